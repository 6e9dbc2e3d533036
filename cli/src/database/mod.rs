//! Direct connections to Postgres, for the commands that the HTTP API cannot serve.

pub mod cron_job;
pub mod online;
pub mod script;

use std::error::Error;
use std::net::IpAddr;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use hookspin_api::DatabaseUrl;
use postgres::config::{Host, SslMode};
use postgres::error::SqlState;
use postgres::{Client, Config, IsolationLevel, NoTls, Transaction};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::failure::Kind;
use crate::{env, output, tls};

const VARIABLE: &str = "DATABASE_URL";
const DEFAULTS: [(&str, &str); 2] = [
    ("application_name", "hookspin-cli"),
    ("connect_timeout", "10"),
];
const LONGEST_WAIT_FOR_LOCKS: Duration = Duration::from_secs(120);

/// Starts a transaction that works alike under any defaults. Its settings end with it, because a
/// pooler hands the session on to the application.
pub fn begin(database: &mut Client) -> Result<Transaction<'_>, postgres::Error> {
    let mut transaction = database
        .build_transaction()
        .isolation_level(IsolationLevel::ReadCommitted)
        .start()?;
    transaction.batch_execute(include_str!("../../sql/begin.sql"))?;
    Ok(transaction)
}

/// Each check has a transaction of its own, so that one's failure does not fail the next.
pub fn read<T>(
    database: &mut Client,
    check: impl FnOnce(&mut Transaction) -> Result<T>,
) -> Result<T> {
    check(&mut begin(database)?)
}

/// Does the work in a transaction that gives way to the application, and starts over when it has.
pub fn commit_politely<T>(
    database: &mut Client,
    work: impl Fn(&mut Transaction) -> Result<T>,
) -> Result<T> {
    let started = Instant::now();
    loop {
        let mut transaction = begin(database)?;
        transaction.batch_execute("set local lock_timeout = '200ms'")?;
        match work(&mut transaction) {
            Ok(done) => return Ok(transaction.commit().map(|()| done)?),
            Err(error) if gave_way(&error) && started.elapsed() < LONGEST_WAIT_FOR_LOCKS => {
                drop(transaction)
            }
            Err(error) => return Err(error),
        }
        thread::sleep(Duration::from_millis(400));
    }
}

fn gave_way(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(postgres::Error::code);
    matches!(
        code,
        Some(&(SqlState::LOCK_NOT_AVAILABLE | SqlState::T_R_DEADLOCK_DETECTED))
    )
}

/// Gives a failed statement its exit code, and says where it has left the ledger.
pub fn explained(error: anyhow::Error, consequence: &str) -> anyhow::Error {
    let Some(refusal) = error.downcast_ref().and_then(postgres::Error::as_db_error) else {
        return error;
    };
    let kind = match &refusal.code().code()[..2] {
        _ if gave_way(&error) => Kind::Unavailable,
        _ if *refusal.code() == SqlState::INSUFFICIENT_PRIVILEGE => Kind::NotAllowed,
        "2B" | "55" => Kind::Conflict,
        "25" | "53" | "57" => Kind::Unavailable,
        _ => Kind::Failed,
    };
    kind.because(format!("{consequence}: {}", refusal.message()))
}

pub fn installed_version(database: &mut Transaction) -> Result<Option<i32>> {
    if database
        .query_one("select to_regclass('hookspin.migrations') is null", &[])?
        .get(0)
    {
        return Ok(None);
    }
    Ok(database
        .query_one("select max(version) from hookspin.migrations", &[])?
        .get(0))
}

pub fn address() -> Result<DatabaseUrl> {
    let address: DatabaseUrl = env::required(VARIABLE)?.parse().map_err(wrong_address)?;
    Ok(address.with_defaults(&DEFAULTS))
}

fn wrong_address(fault: String) -> anyhow::Error {
    Kind::BadInput.because(format!("{VARIABLE} {fault}"))
}

pub fn config() -> Result<Config> {
    let address = address()?;
    // The driver names the parameter at fault, and not its value.
    let mut config: Config = address
        .for_driver()
        .parse()
        .map_err(|error: postgres::Error| {
            let cause = error.source().map(|cause| format!(" ({cause})"));
            wrong_address(format!(
                "{}{}",
                DatabaseUrl::FORM,
                cause.unwrap_or_default()
            ))
        })?;
    config.notice_callback(|notice| {
        if notice.parsed_severity() == Some(postgres::error::Severity::Info) {
            output::note(notice.message());
        }
    });
    if let (None, Some(password)) = (config.get_password(), env::optional("PGPASSWORD")) {
        config.password(password);
    }
    Ok(config)
}

/// Whether a connection stays on this machine.
pub fn is_local(config: &Config) -> bool {
    config.get_hostaddrs().is_empty()
        && config.get_hosts().iter().all(|host| match host {
            Host::Tcp(name) => {
                name == "localhost" || name.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
            }
            Host::Unix(_) => true,
        })
}

pub fn connect() -> Result<Client> {
    let (address, mut config) = (address()?, config()?);
    let mut connected = match config.get_ssl_mode() {
        SslMode::Disable => config.connect(NoTls),
        _ => config.connect(MakeRustlsConnect::new(tls::for_postgres(
            address.root_certificates.as_deref(),
        )?)),
    };
    // Debian's server comes with a self-signed certificate, and `prefer` allows plain text.
    if config.get_ssl_mode() == SslMode::Prefer
        && is_local(&config)
        && connected
            .as_ref()
            .is_err_and(|error| cause_of(error).contains("certificate"))
    {
        connected = config
            .ssl_mode(SslMode::Disable)
            .connect(NoTls)
            .or(connected);
    }
    connected.map_err(|error| not_connected(&error))
}

fn cause_of(error: &postgres::Error) -> String {
    error
        .source()
        .map_or_else(|| error.to_string(), ToString::to_string)
}

fn not_connected(error: &postgres::Error) -> anyhow::Error {
    if let Some(refusal) = error.as_db_error() {
        let kind = match &refusal.code().code()[..2] {
            "28" | "42" => Kind::NotAllowed,
            "3D" => Kind::NotFound,
            _ => Kind::Unavailable,
        };
        return kind.because(format!(
            "the database in DATABASE_URL refused the connection: {}",
            refusal.message()
        ));
    }
    let cause = cause_of(error);
    let fix = if cause.contains("certificate") {
        " (name its CA with sslrootcert=FILE, or use sslmode=disable on a trusted network)"
    } else {
        ""
    };
    Kind::Unavailable.because(format!(
        "cannot connect to the database in DATABASE_URL: {cause}{fix}"
    ))
}
