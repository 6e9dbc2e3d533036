//! Tells whether it is safe to put the worker key in a database.
//!
//! The API roles are those that PostgREST or Supabase gives to requests from the internet. The
//! private schemas hold the ledger, or the worker key on its way to the component.

mod catalog;
mod exposure;
mod live;
mod reach;
pub mod report;
mod roles;

use anyhow::{Result, bail};
use postgres::{Client, Transaction};

use self::live::Targets;
use self::report::{Level, Report};
use crate::database::{installed_version, read, script::Source};
use crate::env;
use crate::output::Output;

const LEDGER_SCHEMAS: [&str; 2] = ["hookspin", "hookspin_scheduler"];
const PRIVATE_SCHEMAS: [&str; 6] = [
    "hookspin",
    "hookspin_scheduler",
    "net",
    "vault",
    "pgmq",
    "cron",
];

#[derive(clap::Args)]
pub struct Audit {
    /// A function with dynamic SQL that you have read and found to touch nothing private; repeat for more
    #[arg(long, value_name = "SCHEMA.NAME")]
    reviewed: Vec<String>,
    /// The database has API roles, but no REST or GraphQL API is running that could be asked
    #[arg(long)]
    api_is_off: bool,
}

impl Audit {
    /// Prints the findings only if one of them is a failure.
    pub fn require_pass(&self, database: &mut Client, output: Output) -> Result<()> {
        let report = self.run(database);
        if report.failures() > 0 {
            report.print(output)?;
            bail!("the audit failed, so nothing was scheduled and the key was not stored");
        }
        Ok(())
    }

    pub fn run(&self, database: &mut Client) -> Report {
        let mut report = Report::default();
        report.settle("schema", read(database, check_version));
        match read(database, |database| {
            self.check_access(database, &mut report)
        }) {
            Ok(Some(targets)) => live::check(&targets, &mut report),
            Ok(None) => {}
            Err(error) => report.settle("audit", Err(error)),
        }
        report
    }

    /// Returns what to ask the live API for, if there is one.
    fn check_access(
        &self,
        database: &mut Transaction,
        report: &mut Report,
    ) -> Result<Option<Targets>> {
        // Each function would otherwise be a finding of its own, with the wrong fix.
        let is_open = "select from pg_proc where pronamespace = to_regnamespace('hookspin') and proname = 'refuse'
            and has_function_privilege('public', oid, 'execute')";
        if database.query_opt(is_open, &[])?.is_some() {
            bail!(
                "the ledger has lost its grants, as in a restore without privileges: run `hookspin migrate`"
            );
        }
        let api = roles::check(database, report)?;
        let is_asked_live = env::optional(live::URL).is_some();
        let exposed = exposure::check(database, &api, is_asked_live, report)?;
        reach::check(database, &api.roles, &exposed, &self.reviewed, report)?;
        if is_asked_live {
            return Targets::read(database, exposed, &self.reviewed).map(Some);
        } else if !exposed.is_empty() && self.api_is_off {
            report.add(
                Level::Note,
                live::CHECK,
                "it was not asked, since you say that it is off",
            );
        } else if !exposed.is_empty() {
            report.add(Level::Fail, live::CHECK, format!(
                "this database has an API, which must be asked too: set {} and the tokens that docs/audit.md lists, or pass --api-is-off",
                live::URL
            ));
        }
        Ok(None)
    }
}

fn check_version(database: &mut Transaction) -> Result<String> {
    let known = Source::embedded().version();
    match installed_version(database)? {
        Some(version) if version == known => Ok(format!("the ledger is at version {version}")),
        Some(version) if version > known => bail!(
            "the ledger is at version {version} and this release knows {known}: use a newer hookspin"
        ),
        Some(version) => {
            bail!("the ledger is at version {version}, not {known}: run `hookspin migrate`")
        }
        None => bail!("there is no ledger in this database: run `hookspin migrate`"),
    }
}

fn is_private(schema: &str) -> bool {
    PRIVATE_SCHEMAS.contains(&schema)
}

fn schema_list(list: &str) -> Vec<String> {
    list.split(',')
        .map(|schema| schema.trim().trim_matches(['"', '\'']).to_owned())
        .collect()
}
