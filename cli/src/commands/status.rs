//! How the whole installation is doing.

use anyhow::Result;
use serde_json::{Value, json};

use crate::client::Client;
use crate::output::{self, Column, Output, cell, items};
use crate::workspace::filtered;

const ENDPOINT_COLUMNS: &[Column] = &[
    ("WORKSPACE", "workspaceId"),
    ("SUBSCRIPTION", "subscriptionId"),
    ("ORIGIN", "origin"),
    ("STATE", "state"),
    ("FAILURES", "failures"),
    ("SINCE", "failingSince"),
    ("LAST", "lastCategory"),
    ("STATUS", "lastStatus"),
];

#[derive(clap::Args)]
pub struct Args {
    /// How far back to count attempts
    #[arg(long, default_value_t = 24)]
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
    let total = |count| {
        items(&overview["series"])
            .iter()
            .filter_map(|point| point[count].as_u64())
            .sum::<u64>()
    };
    output::line(format!(
        "Health    {}, schema version {}, egress {}",
        cell(&health["status"]),
        health["schemaVersion"],
        cell(&health["egress"])
    ))?;
    output::line(format!("Backlog   {}", backlog(&overview["backlog"])))?;
    output::line(format!("Last run  {}", last_run(&overview["lastRun"])))?;
    output::line(format!(
        "Attempts  {} succeeded and {} failed in {} h",
        total("succeeded"),
        total("failed"),
        args.hours
    ))?;
    items(&health["warnings"])
        .iter()
        .try_for_each(|warning| output::line(format!("Warning   {}", cell(warning))))?;
    match items(&overview["worstEndpoints"]) {
        [] => Ok(()),
        endpoints => output::verbatim("\nFailing endpoints\n")
            .and_then(|()| output::table(endpoints, ENDPOINT_COLUMNS)),
    }
}

pub fn metrics() -> Result<()> {
    let client = Client::from_env()?;
    client
        .get_text(&client.url(&["metrics"])?)?
        .lines()
        .try_for_each(output::line)
}

fn backlog(backlog: &Value) -> String {
    let age = backlog["oldestDueSeconds"]
        .as_f64()
        .filter(|_| backlog["due"] != 0);
    let age = age
        .map(|seconds| format!(" (the oldest for {seconds:.0} s)"))
        .unwrap_or_default();
    format!(
        "{} due{age}, {} in flight, {} waiting, {} paused, {} rate-limited",
        backlog["due"],
        backlog["inFlight"],
        backlog["waiting"],
        backlog["paused"],
        backlog["rateLimited"]
    )
}

fn last_run(run: &Value) -> String {
    if run.is_null() {
        return "none yet: start `hookspin wake` or the scheduler".to_owned();
    }
    let [seen, claimed, succeeded, failed] =
        ["seenAt", "claimed", "succeeded", "failed"].map(|field| cell(&run[field]));
    format!("seen {seen}: claimed {claimed}, succeeded {succeeded}, failed {failed}")
}
