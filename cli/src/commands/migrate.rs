//! Installs or upgrades the ledger: one short transaction, then the slow steps beside the application.

use std::path::PathBuf;

use anyhow::Result;
use postgres::Client;
use serde_json::{Value, json};

use crate::database::script::Source;
use crate::database::{begin, connect, explained, installed_version, online};
use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Args {
    /// Print the SQL, as one statement for your own migration tool, instead of running it
    #[arg(long)]
    print: bool,
    /// Also put the four admin functions in a schema that PostgREST or Supabase exposes
    #[arg(long, value_name = "SCHEMA")]
    expose: Option<String>,
    /// Take the SQL from a checkout's sql folder, while working on it
    #[arg(long, value_name = "FOLDER", hide = true)]
    sql: Option<PathBuf>,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let source = args
        .sql
        .as_deref()
        .map_or_else(|| Ok(Source::embedded()), Source::read)?;
    let exposed_schema = args.expose.as_deref().map(str::trim);
    if args.print {
        return output::verbatim(source.script(exposed_schema, false)?);
    }
    // A fault in the SQL is named before any connection is tried.
    let script = source.script(exposed_schema, true)?;
    let (versions, sentence) = apply(&mut connect()?, &source, &script)?;
    output.report(&versions, sentence)
}

/// Returns what was done, as JSON and in words.
pub fn apply(database: &mut Client, source: &Source, script: &str) -> Result<(Value, String)> {
    let before =
        commit(database, script).map_err(|error| explained(error, "nothing was changed"))?;
    online::run(database, &source.online_steps()).map_err(|error| {
        explained(
            error,
            "the ledger works, but steps are left, so run this again",
        )
    })?;

    let version = source.version();
    let sentence = match before {
        None => format!("Installed the ledger at version {version}."),
        Some(before) if before == version => {
            format!("The ledger is at version {version}; its functions were reloaded.")
        }
        Some(before) => format!("Upgraded the ledger from version {before} to {version}."),
    };
    Ok((
        json!({ "previousVersion": before, "version": version }),
        sentence,
    ))
}

/// Returns the version that the ledger had.
fn commit(database: &mut Client, script: &str) -> Result<Option<i32>> {
    // The lock that reading takes would keep another migrator from altering that table.
    let before = installed_version(&mut begin(database)?)?;
    let mut transaction = begin(database)?;
    transaction.batch_execute(script)?;
    transaction.commit()?;
    Ok(before)
}
