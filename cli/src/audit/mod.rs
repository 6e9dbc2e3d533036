//! Tells whether it is safe to put the worker key in a database.
//!
//! The API roles are those that PostgREST or Supabase gives to requests from the internet. The
//! private schemas hold the ledger, or the worker key on its way to the component.

mod catalog;
mod exposure;
mod reach;
pub mod report;
mod rest;

use anyhow::{Result, bail};
use postgres::{Client, Transaction};

use self::report::{Level, Report};
use crate::database::{installed_version, read, script::Source};
use crate::env;
use crate::output::Output;

const API_ROLES: [&str; 2] = ["anon", "authenticated"];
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
        if let Err(error) = read(database, |database| {
            self.check_access(database, &mut report)
        }) {
            report.settle("audit", Err(error));
        }
        if env::optional(rest::URL).is_some() {
            rest::check(&mut report);
        }
        report
    }

    fn check_access(&self, database: &mut Transaction, report: &mut Report) -> Result<()> {
        // Each function would otherwise be a finding of its own, with the wrong fix.
        let is_open = "select from pg_proc where pronamespace = to_regnamespace('hookspin') and proname = 'refuse'
            and has_function_privilege('public', oid, 'execute')";
        if database.query_opt(is_open, &[])?.is_some() {
            bail!(
                "the ledger has lost its grants, as in a restore without privileges: run `hookspin migrate`"
            );
        }
        let roles = check_roles(database, report)?;
        let exposed =
            exposure::check(database, &roles, env::optional(rest::URL).is_some(), report)?;
        reach::check(database, &roles, &exposed, &self.reviewed, report)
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

/// Returns the API roles that exist.
fn check_roles(database: &mut Transaction, report: &mut Report) -> Result<Vec<String>> {
    let query = "select rolname::text, rolcanlogin from pg_roles where rolname = any ($1::text[]) order by 1";
    let mut roles = Vec::new();
    for row in database.query(query, &[&&API_ROLES[..]])? {
        let role: String = row.get(0);
        if row.get(1) {
            report.add(Level::Fail, "roles", format!("{role} can log in, and so could forge a user's claims: alter role {role} nologin"));
        } else {
            report.add(Level::Ok, "roles", format!("{role} cannot log in"));
        }
        roles.push(role);
    }
    Ok(roles)
}

fn is_private(schema: &str) -> bool {
    PRIVATE_SCHEMAS.contains(&schema)
}

fn schema_list(list: &str) -> Vec<String> {
    list.split(',')
        .map(|schema| schema.trim().trim_matches(['"', '\'']).to_owned())
        .collect()
}
