//! Takes a database from nothing to ready: the ledger, the component's login, its keys and its settings file.
//!
//! The file is written before the login is made, so that a failure loses no password and a second try completes it.

use anyhow::{Context, Result};
use hookspin_api::DatabaseUrl;
use postgres::config::{Host, SslMode};
use postgres::{Client, Config};
use serde_json::json;
use url::Url;

use super::{keygen, migrate};
use crate::database::{self, begin, explained};
use crate::failure::Kind;
use crate::output::{self, Output};
use crate::settings_file::SettingsFile;
use crate::{database::script::Source, env};

const COMPONENT_URL: &str = "DATABASE_URL";
const SUPABASE_POOLER: &str = ".pooler.supabase.com";

#[derive(clap::Args)]
pub struct Args {
    /// Where the component will run, which sets a run's limits [default: unlimited]
    #[arg(long)]
    host: Option<crate::host::Host>,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let mut file = SettingsFile::read()?;
    let host = args.host.unwrap_or_default();
    for (name, wanted) in host.variables().iter().filter(|_| args.host.is_some()) {
        if let Some(other) = file.variable(name).filter(|value| value != wanted) {
            return Err(Kind::Conflict.because(format!(
                "SPIN_VARIABLE_{name} is {other}, where this host takes {wanted}: change it in {} or the environment, or leave out --host",
                file.path.display()
            )));
        }
    }
    let mut database = database::connect()?;
    let name: String = begin(&mut database)?
        .query_one("select current_database()::text", &[])?
        .get(0);
    let login_url = match file.variable(COMPONENT_URL) {
        Some(url) => url,
        None => new_login_url(&mut database, &name)?,
    };
    let login = login_of(&login_url, &name)?;

    let source = Source::embedded();
    let (_, migrated) = migrate::apply(&mut database, &source, &source.script(None, true)?)?;
    output::note(migrated);
    let has_secrets = begin(&mut database)?
        .query_opt("select from hookspin.sealing_keys limit 1", &[])?
        .is_some();
    if has_secrets && file.variable("SEALING_KEY").is_none() {
        return Err(Kind::Conflict.because(format!(
            "this ledger holds secrets that a new sealing key would not open: restore {}, or set SPIN_VARIABLE_SEALING_KEY",
            file.path.display()
        )));
    }

    let mut settings = vec![(COMPONENT_URL, login_url)];
    settings.extend(
        host.variables()
            .iter()
            .map(|(name, value)| (*name, value.to_string())),
    );
    for key in keygen::KEYS {
        settings.push((key, keygen::random_hex(32)?));
    }
    let settings: Vec<_> = (settings.into_iter())
        .map(|(name, new)| {
            (
                format!("SPIN_VARIABLE_{name}"),
                file.variable(name).unwrap_or(new),
            )
        })
        .collect();
    file.add(
        settings
            .into_iter()
            .chain([(env::URL.into(), format!("http://{}", env::DEFAULT_LISTEN))]),
    )?;
    let user = create_login(&mut database, &login)
        .map_err(|error| explained(error, "the component's login was not made"))?;

    if database::address()?.root_certificates.is_some()
        && !file.values.contains_key("SSL_CERT_FILE")
    {
        output::note(format!(
            "Spin does not read sslrootcert. Add SSL_CERT_FILE to {}, naming a file with that CA and the system's roots.",
            file.path.display()
        ));
    }
    output.report_lines(
        &json!({ "settings": file.path, "login": user }),
        [
            format!(
                "The settings are in {}. Back it up: its sealing key opens your signing secrets.",
                file.path.display()
            ),
            format!(
                "Let your application publish with `grant hookspin_publisher to its_role`, and {}.",
                host.next_step()
            ),
        ],
    )
}

/// The owner's URL with a new login, in a form that Spin takes.
fn new_login_url(database: &mut Client, name: &str) -> Result<String> {
    let (address, config) = (database::address()?, database::config()?);
    let server = begin(database)?.query_one(
        "select current_setting('port')::integer, (select ssl from pg_stat_ssl where pid = pg_backend_pid())",
        &[],
    )?;
    let (host, port) = match config.get_hosts().first() {
        Some(Host::Tcp(host)) => (
            host.as_str(),
            config.get_ports().first().copied().unwrap_or(5432),
        ),
        // Spin cannot use a Unix socket.
        _ => ("127.0.0.1", u16::try_from(server.get::<_, i32>(0))?),
    };
    // Roles belong to the whole cluster, and one that exists may be another deployment's.
    let mut user = format!("hookspin_component_{}", keygen::random_hex(4)?);
    let mut port = port;
    if host.ends_with(SUPABASE_POOLER) {
        // Supabase's pooler finds the project by this ending, and keeps prepared statements only on 5432.
        let owner = config.get_user().unwrap_or_default();
        user += owner.rfind('.').map_or("", |dot| &owner[dot..]);
        port = 5432;
    }
    let host = if host.contains(':') {
        format!("[{host}]")
    } else {
        host.to_owned()
    };
    let mut url = Url::parse(&format!(
        "postgres://{user}:{}@{host}:{port}",
        keygen::random_hex(24)?
    ))
    .context("the host in DATABASE_URL is not one that Spin can reach")?;
    url.path_segments_mut()
        .expect("the URL has a host")
        .push(name);
    let is_plain = database::is_local(&config) && server.get::<_, Option<bool>>(1) != Some(true);
    let sslmode = match config.get_ssl_mode() {
        SslMode::Require => "require",
        SslMode::Prefer if !is_plain => "prefer",
        _ => "disable",
    };
    url.query_pairs_mut().append_pair("sslmode", sslmode);
    if let Some(binding) = address.parameter("channel_binding") {
        url.query_pairs_mut()
            .append_pair("channel_binding", &binding);
    }
    Ok(url.into())
}

fn login_of(url: &str, database: &str) -> Result<Config> {
    let wrong = |fault: &str| Kind::BadInput.because(format!("SPIN_VARIABLE_DATABASE_URL {fault}"));
    let url: DatabaseUrl = url.parse().map_err(|fault: String| wrong(&fault))?;
    let login: Config = url
        .for_driver()
        .parse()
        .map_err(|_| wrong(DatabaseUrl::FORM))?;
    if login.get_dbname() != Some(database) {
        return Err(wrong(&format!(
            "names another database than DATABASE_URL: for a second ledger, name another file in {}",
            env::SETTINGS
        )));
    }
    Ok(login)
}

/// Returns the role's name.
fn create_login(database: &mut Client, login: &Config) -> Result<String> {
    let user = login.get_user().unwrap_or_default();
    let role = match login.get_hosts() {
        [Host::Tcp(host)] if host.ends_with(SUPABASE_POOLER) => {
            user.rsplit_once('.').map_or(user, |(role, _)| role)
        }
        _ => user,
    };
    let password = String::from_utf8_lossy(login.get_password().unwrap_or_default());
    let mut transaction = begin(database)?;
    transaction.execute(
        "select set_config('hookspin.login', $1, true), set_config('hookspin.password', $2, true)",
        &[&role, &password],
    )?;
    transaction.batch_execute(include_str!("../../sql/login.sql"))?;
    transaction.commit()?;
    Ok(role.to_owned())
}
