//! Retention, erasing a workspace, and moving secrets to a new sealing key.

use anyhow::{Context, Result};
use hookspin_api::{ErasedBatch, Erasure, Lenient, ResealProgress};
use serde_json::json;
use ureq::http::Method;

use crate::client::{Client, read};
use crate::failure::Kind;
use crate::output::{self, Output};
use crate::times::saturated;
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
        let days = args.days.map(saturated);
        client.send(Method::PUT, &url, &hookspin_api::Retention { days }, None)?
    } else {
        client.get(&url)?
    };
    let Lenient::<hookspin_api::Retention> { known } = read(&setting)?;
    match known.days {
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
    let confirmation = Erasure {
        confirm: args.workspace.trim().to_owned(),
    };
    in_batches("erased", output, || {
        let ErasedBatch { erased, done } = read(&workspace.client.post(&url, &confirmation)?)?;
        Ok((erased, done))
    })
}

pub fn reseal(output: Output) -> Result<()> {
    let client = Client::from_env()?;
    let url = client.url(&["v1", "sealing", "reseal"])?;
    in_batches("resealed", output, || {
        let ResealProgress { resealed, done } = read(&client.act(&url)?)?;
        Ok((resealed, done))
    })
}

/// `next_batch` returns how many it handled, and whether that was all.
fn in_batches(
    count: &'static str,
    output: Output,
    next_batch: impl Fn() -> Result<(u32, bool)>,
) -> Result<()> {
    let progress = output::progress(count)?;
    loop {
        let (handled, is_done) = next_batch()
            .with_context(|| format!("stopped with {} {count}", progress.position()))?;
        progress.inc(handled.into());
        if is_done {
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
