//! Sending a subscription's events again, or sooner, batch after batch.

use anyhow::{Context, Result};
use hookspin_api::{RecoveredBatch, Recovery, RetriedBatch, Retrying};
use serde_json::json;

use crate::client::read;
use crate::output::{self, Output, cell};
use crate::times::time;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// A span ago (6h, 7d), a UTC date or an RFC 3339 time [default: when the last outage began]
    #[arg(long, value_name = "TIME", value_parser = time)]
    since: Option<String>,
    /// Only events published before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<String>,
    /// Only these types; `*` is a wildcard
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    event_types: Option<Vec<String>>,
    /// Also send again what succeeded
    #[arg(long, requires = "since")]
    include_succeeded: bool,
    /// Also send events from before the subscription existed, or took their type
    #[arg(long, requires = "since")]
    include_earlier: bool,
    /// Count, and send nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn recover(args: Args, workspace: &Workspace, output: Output) -> Result<()> {
    let mut recovery = Recovery {
        since: args.since,
        until: args.until,
        event_types: args.event_types,
        include_succeeded: args.include_succeeded,
        include_earlier: args.include_earlier,
        dry_run: args.dry_run,
        cursor: None,
    };
    let progress = output::progress(if args.dry_run { "counted" } else { "queued" })?;
    loop {
        let answer = workspace
            .post(&["subscriptions", &args.id, "recover"], &recovery)
            .with_context(|| format!("stopped after {}", progress.position()))?;
        let batch: RecoveredBatch = read(&answer)?;
        progress.inc(batch.queued.into());
        recovery.since = batch.since.map(|since| cell(&since));
        recovery.cursor = batch.next_cursor;
        if recovery.cursor.is_none() {
            break;
        }
    }
    progress.finish_and_clear();
    let queued = progress.position();
    let sentence = match (&recovery.since, args.dry_run) {
        (None, _) => {
            "This subscription has had no outage: give --since to look further.".to_owned()
        }
        (Some(since), true) => format!("Deliveries since {since} that would be sent: {queued}"),
        (Some(_), false) => format!("Deliveries queued again: {queued}"),
    };
    output.report(
        &json!({ "queued": queued, "since": recovery.since }),
        sentence,
    )
}

pub fn retry(id: &str, workspace: &Workspace, output: Output) -> Result<()> {
    let (mut retrying, mut retried) = (Retrying { cursor: None }, 0);
    loop {
        let answer = workspace.post(&["subscriptions", id, "retry"], &retrying);
        let batch: RetriedBatch =
            read(&answer.with_context(|| format!("stopped after {retried}"))?)?;
        retried += u64::from(batch.retried);
        retrying.cursor = batch.next_cursor;
        if retrying.cursor.is_none() {
            return output.report(
                &json!({ "retried": retried }),
                format!(
                    "Deliveries made due now: {retried}. `subscriptions recover` sends those that have failed for good."
                ),
            );
        }
    }
}
