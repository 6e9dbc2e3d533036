//! Tells whether an installation works and is safe.

mod component;

use anyhow::{Result, ensure};

use crate::audit::Audit;
use crate::audit::report::Report;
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
