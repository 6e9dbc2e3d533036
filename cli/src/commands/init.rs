//! Takes a database from nothing to ready: the ledger, the component's login, its keys and its settings file.
//!
//! The file is written before the login is made, so that a failure loses no password and a second try completes it.

use anyhow::{Context, Result};
use hookspin_api::DatabaseUrl;
use hookspin_api::keys::{keys_in, sealing_key_id};
use hookspin_api::limits::SHORTEST_KEY;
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
    check_server(&mut database, &login)?;
    check_key_lengths(&file)?;

    let source = Source::embedded();
    let (_, migrated) = migrate::apply(&mut database, &source, &source.script(None, true)?)?;
    output::note(migrated);
    check_sealing_key(&mut database, &file)?;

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

    note_other_logins(&mut database, &user)?;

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
    if let Some(project) = supabase_project(&config) {
        user = format!("{user}.{project}");
        // Supabase's pooler keeps prepared statements only here.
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

/// Supabase's pooler finds the project by the ending of the user's name.
fn supabase_project(config: &Config) -> Option<&str> {
    let is_pooled =
        matches!(config.get_hosts(), [Host::Tcp(host)] if host.ends_with(SUPABASE_POOLER));
    Some(config.get_user()?.rsplit_once('.')?.1).filter(|_| is_pooled)
}

fn role_of(login: &Config) -> &str {
    let user = login.get_user().unwrap_or_default();
    supabase_project(login).map_or(user, |project| &user[..user.len() - project.len() - 1])
}

/// Databases on two servers often have one name. A login that is not here yet must at least be for this address.
fn check_server(database: &mut Client, login: &Config) -> Result<()> {
    let owner = database::config()?;
    let exists = "select from pg_roles where rolname = $1";
    let is_same = owner.get_hosts() == login.get_hosts()
        && supabase_project(&owner) == supabase_project(login);
    if is_same
        || (database::is_local(&owner) && database::is_local(login))
        || begin(database)?
            .query_opt(exists, &[&role_of(login)])?
            .is_some()
    {
        return Ok(());
    }
    Err(Kind::Conflict.because(format!(
        "SPIN_VARIABLE_DATABASE_URL names another server than DATABASE_URL, and a login that is not on this one: for a second ledger, name another file in {}",
        env::SETTINGS
    )))
}

fn check_key_lengths(file: &SettingsFile) -> Result<()> {
    let is_short = |name: &&str| {
        keys_in(&file.variable(name).unwrap_or_default())
            .any(|key| key.chars().count() < SHORTEST_KEY)
    };
    match keygen::KEYS.into_iter().find(is_short) {
        Some(name) => Err(Kind::BadInput.because(format!(
            "SPIN_VARIABLE_{name} holds a key of under {SHORTEST_KEY} characters"
        ))),
        None => Ok(()),
    }
}

fn check_sealing_key(database: &mut Client, file: &SettingsFile) -> Result<()> {
    let ids: Vec<_> = keys_in(&file.variable("SEALING_KEY").unwrap_or_default())
        .map(sealing_key_id)
        .collect();
    let lacking = "select from hookspin.sealing_keys where id <> all ($1) limit 1";
    match begin(database)?.query_opt(lacking, &[&ids])? {
        None => Ok(()),
        Some(_) => Err(Kind::Conflict.because(format!(
            "this ledger holds secrets that {} would not open: restore {}, or set SPIN_VARIABLE_SEALING_KEY",
            if ids.is_empty() { "a new sealing key" } else { "the given sealing key" },
            file.path.display()
        ))),
    }
}

fn note_other_logins(database: &mut Client, user: &str) -> Result<()> {
    let others = "select role_name from hookspin.workers join pg_roles on rolname = role_name where role_name <> $1";
    for other in begin(database)?.query(others, &[&user])? {
        let name: &str = other.get(0);
        output::note(format!(
            "{name} can also act as the component. If it is no longer used, drop that role."
        ));
    }
    Ok(())
}

/// Returns the role's name.
fn create_login(database: &mut Client, login: &Config) -> Result<String> {
    let role = role_of(login);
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
