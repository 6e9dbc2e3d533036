//! Installs or upgrades the ledger, as one transaction built from the embedded SQL.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use include_dir::{Dir, File, include_dir};
use postgres::Client;
use postgres::error::SqlState;
use serde_json::json;

use crate::failure::Kind;
use crate::output::{self, Output};

static SQL: Dir = include_dir!("$CARGO_MANIFEST_DIR/../sql");

/// Shorter than the deadlock timeout, so that the migration gives way and publishers and runs never have to.
const LOCK_TIMEOUT: &str = "set local lock_timeout = '400ms'";
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Args {
    /// Print the SQL instead of running it
    #[arg(long)]
    print: bool,
    /// Also put the four admin functions in a schema that PostgREST or Supabase exposes
    #[arg(long, value_name = "SCHEMA")]
    expose: Option<String>,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let script = script(args.expose.as_deref().map(str::trim))?;
    if args.print {
        return output::verbatim(format!("begin;\n{script}\ncommit;\n"));
    }
    let mut database = super::connect()?;
    let before = installed_version(&mut database)?;
    apply_patiently(&mut database, &script)?;
    let version = known_version()?;
    let sentence = match before {
        None => format!("Installed the ledger at version {version}."),
        Some(before) if before == version => {
            format!("The ledger is at version {version}; its functions were reloaded.")
        }
        Some(before) => format!("Upgraded the ledger from version {before} to {version}."),
    };
    output.report(
        &json!({ "previousVersion": before, "version": version }),
        sentence,
    )
}

pub fn known_version() -> Result<i32> {
    files_in("migrations")
        .into_iter()
        .try_fold(0, |_, file| version_of(file))
}

pub fn installed_version(database: &mut Client) -> Result<Option<i32>> {
    if !database
        .query_one("select to_regclass('hookspin.migrations') is not null", &[])?
        .get::<_, bool>(0)
    {
        return Ok(None);
    }
    Ok(database
        .query_one("select max(version) from hookspin.migrations", &[])?
        .get(0))
}

fn apply_patiently(database: &mut Client, script: &str) -> Result<()> {
    let started = Instant::now();
    loop {
        let Err(error) = apply(database, script) else {
            return Ok(());
        };
        let Some(refusal) = error.as_db_error() else {
            return Err(error.into());
        };
        let kind = match *refusal.code() {
            SqlState::LOCK_NOT_AVAILABLE | SqlState::T_R_DEADLOCK_DETECTED
                if started.elapsed() < PATIENCE =>
            {
                output::note("Waiting for another transaction that is using the ledger.");
                thread::sleep(Duration::from_secs(1));
                continue;
            }
            SqlState::LOCK_NOT_AVAILABLE | SqlState::T_R_DEADLOCK_DETECTED => Kind::Unavailable,
            SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE => Kind::Conflict,
            SqlState::INSUFFICIENT_PRIVILEGE => Kind::NotAllowed,
            _ => Kind::Failed,
        };
        return Err(kind.because(format!("nothing was changed: {}", refusal.message())));
    }
}

fn apply(database: &mut Client, script: &str) -> Result<(), postgres::Error> {
    // A migrator that waited its turn must see what the one before it committed.
    let mut transaction = database
        .build_transaction()
        .isolation_level(postgres::IsolationLevel::ReadCommitted)
        .start()?;
    transaction.batch_execute(LOCK_TIMEOUT)?;
    transaction.batch_execute(script)?;
    transaction.commit()
}

fn script(exposed_schema: Option<&str>) -> Result<String> {
    let mut parts = vec![
        text_at("install/prepare.sql")?,
        refuse_newer_ledger(known_version()?),
    ];
    for file in files_in("migrations") {
        let (version, text) = (version_of(file)?, text_of(file));
        parts.push(format!(
            "do $migration$ begin if not exists (select from hookspin.migrations where version = {version}) then\n\
             {text}\n\
             insert into hookspin.migrations (version) values ({version}); end if; end $migration$;\n"
        ));
    }
    parts.extend(files_in("functions").into_iter().map(text_of));
    parts.extend(SQL.get_file("views.sql").map(text_of));
    parts.push(text_at("install/finish.sql")?);
    if let Some(schema) = exposed_schema {
        parts.push(format!(
            "set local search_path = \"{}\";",
            schema.replace('"', "\"\"")
        ));
        parts.push(text_at("expose.sql")?);
    }
    Ok(parts.join("\n"))
}

fn refuse_newer_ledger(known: i32) -> String {
    format!(
        "do $$
declare
    installed constant integer := (select max(version) from hookspin.migrations);
begin
    if installed > {known} then
        raise object_not_in_prerequisite_state using message = format(
            'the ledger is at version %s and this release knows only version {known}: use a newer hookspin', installed);
    end if;
end $$;
"
    )
}

fn files_in(folder: &str) -> Vec<&'static File<'static>> {
    let files = SQL.get_dir(folder).into_iter().flat_map(Dir::files);
    let mut files: Vec<_> = files
        .filter(|file| {
            file.path()
                .extension()
                .is_some_and(|ending| ending == "sql")
        })
        .collect();
    files.sort_by_key(|file| file.path());
    files
}

fn version_of(migration: &File) -> Result<i32> {
    let name = migration
        .path()
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let version = name
        .split_once('_')
        .and_then(|(number, _)| number.parse().ok());
    version.ok_or_else(|| anyhow!("the migration {name} has no number"))
}

fn text_at(path: &str) -> Result<String> {
    SQL.get_file(path)
        .map(text_of)
        .ok_or_else(|| anyhow!("this build lacks sql/{path}"))
}

fn text_of(file: &File) -> String {
    String::from_utf8_lossy(file.contents()).into_owned()
}
