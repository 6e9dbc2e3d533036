//! Retention, erasing a workspace, and moving secrets to a new sealing key.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use ureq::http::Method;

use crate::client::Client;
use crate::failure::Kind;
use crate::output::{self, Output};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Retention {
    /// Delete finished work once it is this many days old
    #[arg(long)]
    days: Option<u32>,
    /// Keep everything
    #[arg(long, conflicts_with = "days")]
    forever: bool,
}

#[derive(clap::Args)]
pub struct Erase {
    /// The workspace to erase
    #[arg(short, long)]
    workspace: String,
    /// Confirm that this cannot be undone
    #[arg(long)]
    yes: bool,
}

pub fn retention(args: Retention, output: Output) -> Result<()> {
    let client = Client::from_env()?;
    let url = client.url(&["v1", "retention"])?;
    let setting = if args.forever || args.days.is_some() {
        client.send(Method::PUT, &url, &json!({ "days": args.days }), None)?
    } else {
        client.get(&url)?
    };
    match setting["days"].as_u64() {
        Some(days) => output.report(&setting, format!("Days that finished work is kept: {days}")),
        None => output.report(&setting, "Everything is kept."),
    }
}

pub fn erase(args: Erase, output: Output) -> Result<()> {
    if !args.yes {
        return Err(Kind::BadInput.because(format!(
            "this deletes all subscriptions, events and history of {} for good: add --yes",
            args.workspace
        )));
    }
    let workspace = Workspace::open(&args.workspace)?;
    let url = workspace.url(&["erase"])?;
    let confirmation = json!({ "confirm": args.workspace.trim() });
    in_batches("erased", output, || {
        workspace.client.post(&url, &confirmation)
    })
}

pub fn reseal(output: Output) -> Result<()> {
    let client = Client::from_env()?;
    let url = client.url(&["v1", "sealing", "reseal"])?;
    in_batches("resealed", output, || client.act(&url))
}

fn in_batches(
    count: &'static str,
    output: Output,
    next_batch: impl Fn() -> Result<Value>,
) -> Result<()> {
    let progress = output::progress(count)?;
    loop {
        let batch = next_batch()
            .with_context(|| format!("stopped with {} {count}", progress.position()))?;
        let handled = batch[count].as_u64().context("the answer holds no count")?;
        progress.inc(handled);
        if batch["done"] == true {
            progress.finish_and_clear();
            let total = progress.position();
            return output.report(
                &json!({ count: total, "done": true }),
                format!("Done: {total} {count}."),
            );
        }
        if handled == 0 {
            // What is left is in use, as a delivery in flight is.
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
    }
}
