//! Tells whether an installation works and is safe.

mod component;

use anyhow::{Result, ensure};
use postgres::Transaction;

use crate::audit::Audit;
use crate::audit::report::{Level, Report};
use crate::database::{self, cron_job, read};
use crate::output::Output;

#[derive(clap::Args)]
pub struct Args {
    /// Check the database only, and leave the component alone
    #[arg(long)]
    audit_only: bool,
    #[command(flatten)]
    audit: Audit,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let mut report = Report::default();
    match database::connect() {
        Ok(mut database) => {
            report = args.audit.run(&mut database);
            if let Err(error) = read(&mut database, |database| {
                check_triggers(database, &mut report)
            }) {
                report.settle("triggers", Err(error));
            }
            report.settle("scheduler", read(&mut database, cron_job::describe));
        }
        Err(error) => report.settle("database", Err(error)),
    }
    if !args.audit_only {
        component::check(&mut report);
    }
    report.print(output)?;
    ensure!(
        report.failures() == 0,
        "checks that failed: {}",
        report.failures()
    );
    Ok(())
}

/// The triggers that publish a table's changes.
fn check_triggers(database: &mut Transaction, report: &mut Report) -> Result<()> {
    let is_installed = "select from pg_proc where pronamespace = to_regnamespace('hookspin') and proname = 'check_watches'";
    if database.query_opt(is_installed, &[])?.is_none() {
        return Ok(());
    }
    for row in database.query("select * from hookspin.check_watches()", &[])? {
        let trigger: &str = row.get("trigger");
        let advice =
            |cause: &str| format!("{trigger}: {cause}: make it again with hookspin.watch_table");
        match (row.get("fault"), row.get("risk")) {
            (Some(fault), _) => report.add(Level::Fail, "triggers", advice(fault)),
            (None, Some(risk)) => report.add(Level::Note, "triggers", advice(risk)),
            (None, None) => report.add(Level::Ok, "triggers", format!("{trigger} publishes")),
        }
    }
    Ok(())
}
