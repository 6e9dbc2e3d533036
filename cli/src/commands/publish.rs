//! Publishing one event, or a file of them in batches. Payloads travel as raw text and are never rewritten.

use std::io::{self, BufRead, IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use hookspin_api::limits::{LARGEST_BATCH, LARGEST_PAYLOAD};
use hookspin_api::{NewBatch, NewEvent, PublishedBatch, PublishedEvent};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use ureq::http::Method;

use crate::client::read;
use crate::failure::Kind;
use crate::input::open;
use crate::output::{self, Output};
use crate::workspace::Workspace;

/// The most that is read as one event or sent as one batch.
const MAX_TEXT_BYTES: usize = 2 * LARGEST_PAYLOAD;

#[derive(clap::Args)]
pub struct Args {
    /// The event's type, such as invoice.paid
    #[arg(value_name = "TYPE", required_unless_present = "lines")]
    event_type: Option<String>,
    /// The payload, as JSON [default: standard input]
    payload: Option<String>,
    /// Read the payload from a file
    #[arg(long, conflicts_with = "payload")]
    file: Option<PathBuf>,
    /// Publishing again with the same key gives the first event
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Ordered subscriptions get events with the same key one at a time
    #[arg(long, value_name = "KEY")]
    ordering_key: Option<String>,
    /// Publish a JSON-lines file, or - for standard input: {"type", "payload", "idempotencyKey"?, "orderingKey"?}
    #[arg(long, value_name = "FILE", conflicts_with_all = ["event_type", "file", "idempotency_key", "ordering_key"])]
    lines: Option<PathBuf>,
}

#[derive(Default)]
struct Batch {
    body: NewBatch,
    line_numbers: Vec<usize>,
    bytes: usize,
}

pub fn run(args: Args, workspace: &Workspace, output: Output) -> Result<()> {
    match &args.lines {
        Some(path) => publish_lines(path, workspace, output),
        None => publish_one(args, workspace, output),
    }
}

fn publish_one(args: Args, workspace: &Workspace, output: Output) -> Result<()> {
    let text = match (args.payload.filter(|payload| payload != "-"), args.file) {
        (Some(text), _) => text,
        (None, None) if io::stdin().is_terminal() => {
            return Err(Kind::BadInput
                .because("give the payload as an argument, with --file or on standard input"));
        }
        (None, file) => read_bounded(
            &mut open(file.as_deref().unwrap_or(Path::new("-")))?,
            Read::read_to_string,
        )
        .context("the payload")?,
    };
    let payload = RawValue::from_string(text)
        .map_err(|error| Kind::BadInput.because(format!("the payload is not JSON: {error}")))?;
    // The component would hang up part of the way through, and its answer could be lost.
    if payload.get().len() > LARGEST_PAYLOAD {
        return Err(too_long());
    }
    let event_type = args.event_type.unwrap_or_default().trim().to_owned();
    let event = NewEvent {
        event_type,
        payload,
        ordering_key: args.ordering_key,
        idempotency_key: None,
    };
    send_event("events", &event, args.idempotency_key, workspace, output)
}

/// Publishes one event of any contract, and prints its id.
pub fn send_event(
    route: &str,
    event: &impl Serialize,
    idempotency_key: Option<String>,
    workspace: &Workspace,
    output: Output,
) -> Result<()> {
    let url = workspace.url(&[route])?;
    let accepted = workspace
        .client
        .send(Method::POST, &url, event, idempotency_key.as_deref())?;
    output.report(&accepted, read::<PublishedEvent>(&accepted)?.id)
}

fn publish_lines(path: &Path, workspace: &Workspace, output: Output) -> Result<()> {
    let mut reader = open(path)?;
    let progress = output::progress("published")?;
    let mut last_published_line = 0;
    let outcome = for_each_batch(&mut reader, |batch| {
        let accepted: PublishedBatch = read(&send(batch, workspace)?)?;
        progress.inc(batch.body.events.len() as u64);
        last_published_line = batch
            .line_numbers
            .last()
            .copied()
            .unwrap_or(last_published_line);
        if !output.json {
            return Ok(());
        }
        let mut published = batch.line_numbers.iter().zip(accepted.data);
        progress.suspend(|| {
            published
                .try_for_each(|(line, event)| output::line(json!({ "line": line, "id": event.id })))
        })
    });
    progress.finish_and_clear();
    // With no answer, the batch may have been stored all the same.
    outcome.map_err(|error| match (last_published_line, Kind::of(&error)) {
        (0, Kind::Unavailable) => error.context("no line is known to be published"),
        (0, _) => error.context("nothing was published"),
        (line, _) => error.context(format!("stopped after publishing up to line {line}")),
    })?;
    if output.json {
        Ok(())
    } else {
        output::line(format!("Events published: {}", progress.position()))
    }
}

fn for_each_batch(
    reader: &mut impl BufRead,
    mut handle: impl FnMut(&Batch) -> Result<()>,
) -> Result<()> {
    let mut batch = Batch::default();
    for number in 1.. {
        let line =
            read_bounded(reader, BufRead::read_line).with_context(|| format!("line {number}"))?;
        if line.is_empty() {
            break;
        }
        if line.trim().is_empty() {
            continue;
        }
        if batch.body.events.len() == LARGEST_BATCH || batch.bytes + line.len() > MAX_TEXT_BYTES {
            handle(&std::mem::take(&mut batch))?;
        }
        batch
            .body
            .events
            .push(serde_json::from_str(line.trim()).map_err(|error| bad_line(number, &error))?);
        batch.line_numbers.push(number);
        batch.bytes += line.len();
    }
    if batch.body.events.is_empty() {
        Ok(())
    } else {
        handle(&batch)
    }
}

fn too_long() -> anyhow::Error {
    Kind::BadInput.because("too long: the limit for a payload is 1 MiB")
}

fn bad_line(number: usize, error: &serde_json::Error) -> anyhow::Error {
    // The parser saw one line, so its own line number would mislead.
    let cause = error
        .to_string()
        .replace(" at line 1 column ", " at column ");
    Kind::BadInput.because(format!("line {number} must hold one whole event, as in {{\"type\": \"a.b\", \"payload\": {{}}}}: {cause}"))
}

fn send(batch: &Batch, workspace: &Workspace) -> Result<Value> {
    workspace
        .client
        .post(&workspace.url(&["events", "batch"])?, &batch.body)
        .map_err(|error| {
            // The component names an event by its place in the batch.
            let message = error.to_string();
            let located = message
                .strip_prefix("events[")
                .and_then(|rest| rest.split_once("]: "))
                .and_then(|(index, cause)| {
                    Some(format!(
                        "line {}: {cause}",
                        batch.line_numbers.get(index.parse::<usize>().ok()?)?
                    ))
                });
            Kind::of(&error).because(located.unwrap_or(message))
        })
}

fn read_bounded<'a, R: BufRead>(
    reader: &'a mut R,
    read: fn(&mut io::Take<&'a mut R>, &mut String) -> io::Result<usize>,
) -> Result<String> {
    let (mut reader, mut text) = (reader.take(MAX_TEXT_BYTES as u64), String::new());
    let outcome = read(&mut reader, &mut text);
    if reader.limit() == 0 {
        return Err(too_long());
    }
    outcome.map_err(|error| Kind::BadInput.because(error.to_string()))?;
    Ok(text)
}
