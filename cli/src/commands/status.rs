//! How the whole installation is doing.

use anyhow::Result;
use hookspin_api::limits::DEFAULT_OVERVIEW_HOURS;
use hookspin_api::{Backlog, LastRun, Overview, Period, Readiness};
use serde_json::json;

use crate::client::{Client, read};
use crate::output::{self, Column, Output, cell};
use crate::workspace::filtered;

const ENDPOINT_COLUMNS: &[Column] = &[
    ("WORKSPACE", "workspaceId"),
    ("SUBSCRIPTION", "subscriptionId"),
    ("ORIGIN", "origin"),
    ("STATE", "state"),
    ("FAILURES", "failuresInPeriod"),
    ("SINCE", "failingSince"),
    ("LAST", "lastCategory"),
    ("STATUS", "lastStatus"),
];

#[derive(clap::Args)]
pub struct Args {
    /// How far back to count attempts
    #[arg(long, default_value_t = DEFAULT_OVERVIEW_HOURS as u32)]
    hours: u32,
}

pub fn status(args: Args, output: Output) -> Result<()> {
    let client = Client::from_env()?;
    let health = client.get(&client.url(&["health"])?)?;
    let overview = client.get(&filtered(
        client.url(&["v1", "overview"])?,
        &[("hours", Some(args.hours.to_string()))],
    ))?;
    if output.json {
        return output::line(json!({ "health": health, "overview": overview }));
    }
    let health: Readiness = read(&health)?;
    let overview: Overview = read(&overview)?;
    let total = |count: fn(&Period) -> u64| overview.series.iter().map(count).sum::<u64>();
    output::line(format!(
        "Health    {}, schema version {}, egress {}",
        health.status,
        health.schema_version,
        cell(&health.egress)
    ))?;
    output::line(format!("Backlog   {}", backlog(&overview.backlog)))?;
    output::line(format!("Last run  {}", last_run(overview.last_run)))?;
    output::line(format!(
        "Attempts  {} succeeded and {} failed in {} h",
        total(|period| period.succeeded),
        total(|period| period.failed),
        args.hours
    ))?;
    health
        .warnings
        .iter()
        .try_for_each(|warning| output::line(format!("Warning   {warning}")))?;
    if overview.worst_endpoints.is_empty() {
        return Ok(());
    }
    output::verbatim("\nEndpoints with the most failed attempts\n")?;
    let endpoints: Vec<_> = overview
        .worst_endpoints
        .iter()
        .map(|endpoint| json!(endpoint))
        .collect();
    output::table(&endpoints, ENDPOINT_COLUMNS)
}

pub fn metrics() -> Result<()> {
    let client = Client::from_env()?;
    client
        .get_text(&client.url(&["metrics"])?)?
        .lines()
        .try_for_each(output::line)
}

fn backlog(backlog: &Backlog) -> String {
    let age = backlog.oldest_due_seconds.filter(|_| backlog.due != 0);
    let age = age
        .map(|seconds| format!(" (the oldest for {seconds:.0} s)"))
        .unwrap_or_default();
    format!(
        "{} due{age}, {} in flight, {} waiting, {} paused, {} rate-limited",
        backlog.due, backlog.in_flight, backlog.waiting, backlog.paused, backlog.rate_limited
    )
}

fn last_run(run: Option<LastRun>) -> String {
    let Some(run) = run else {
        return "none yet: start `hookspin wake` or the scheduler".to_owned();
    };
    format!(
        "seen {}: claimed {}, succeeded {}, failed {}",
        cell(&run.seen_at),
        run.claimed,
        run.succeeded,
        run.failed
    )
}
