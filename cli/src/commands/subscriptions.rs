//! Destinations: adding, changing, pausing, testing and recovering them.

use anyhow::{Context, Result};
use hookspin_api::{
    NewSubscription, RecoveredBatch, Recovery, RotatedSecret, Rotation, Subscription,
    SubscriptionChange, TestResult,
};
use serde_json::json;
use ureq::http::Method;

use super::subscription_settings::{Clearable, Settings};
use crate::client::read;
use crate::env;
use crate::failure::Kind;
use crate::output::{self, Column, Output, cell};
use crate::resolve::DnsCheck;
use crate::times::{saturated, seconds, time};
use crate::workspace::{Paging, Workspace};

const PATH: &str = "subscriptions";
const COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("STATE", "state"),
    ("CONTRACT", "contract"),
    ("TYPES", "eventTypes"),
    ("URL", "url"),
    ("DESCRIPTION", "description"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List subscriptions
    List(Paging),
    /// Show one subscription
    Show { id: String },
    /// Add a destination, and show its secret this once
    Create {
        url: String,
        /// standard or automcp [default: standard]
        #[arg(long)]
        contract: Option<String>,
        #[command(flatten)]
        secret: OwnSecret,
        #[command(flatten)]
        settings: Settings,
        #[command(flatten)]
        dns: DnsCheck,
    },
    /// Change the settings that are given, and keep the rest
    Update {
        id: String,
        #[arg(long)]
        url: Option<String>,
        #[command(flatten)]
        settings: Settings,
        /// Put settings back to their defaults
        #[arg(long, value_name = "SETTINGS", value_delimiter = ',')]
        clear: Vec<Clearable>,
        #[command(flatten)]
        dns: DnsCheck,
    },
    /// Stop sending and go on queueing
    Pause { id: String },
    /// Send again after a pause or after being disabled
    Resume { id: String },
    /// Stop queueing, and cancel what is queued
    Disable { id: String },
    /// Delete a subscription, and cancel what is queued
    Delete { id: String },
    /// Replace the signing secret, and show the new one this once
    RotateSecret {
        id: String,
        /// How long the old secret also signs [default: the contract's]
        #[arg(long, value_name = "SPAN", value_parser = seconds)]
        grace: Option<u64>,
        #[command(flatten)]
        secret: OwnSecret,
    },
    /// Send a test event now; exits with 1 unless it is accepted
    Test { id: String },
    /// Queue again all that failed, was cancelled by disabling or was missed
    Recover {
        id: String,
        /// A span ago (6h, 7d), a UTC date or an RFC 3339 time
        #[arg(long, value_name = "TIME", value_parser = time)]
        since: String,
    },
}

#[derive(clap::Args)]
pub struct OwnSecret {
    /// Use the secret in WEBHOOK_SIGNING_SECRET instead of making one
    #[arg(long)]
    secret_from_env: bool,
}

impl OwnSecret {
    fn read(&self) -> Result<Option<String>> {
        self.secret_from_env
            .then(|| env::required(env::SIGNING_SECRET))
            .transpose()
    }
}

pub fn run(command: Command, workspace: &Workspace, output: Output) -> Result<()> {
    let change_state = |id: &str, action| {
        let answer = workspace.act(&[PATH, id, action])?;
        let Subscription::<String> { state, .. } = read(&answer)?;
        output.report(&answer, format!("Subscription {id} is {}.", cell(&state)))
    };
    match command {
        Command::List(paging) => output.list(&workspace.list(&[PATH], &[], paging)?, COLUMNS),
        Command::Show { id } => output.record(&workspace.get(&[PATH, &id])?),
        Command::Create {
            url,
            contract,
            secret,
            settings,
            dns,
        } => {
            let mut body = NewSubscription::new(url, settings.into_change()?);
            body.contract = contract;
            body.secret = secret.read()?;
            dns.check(&body.url)?;
            output.record(&workspace.post(&[PATH], &body)?)
        }
        Command::Update {
            id,
            url,
            settings,
            clear,
            dns,
        } => {
            let mut body = SubscriptionChange {
                url,
                ..settings.into_change()?
            };
            clear
                .iter()
                .try_for_each(|setting| setting.clear_in(&mut body))?;
            if body == SubscriptionChange::default() {
                return Err(Kind::BadInput.because("give at least one setting to change"));
            }
            body.url.iter().try_for_each(|url| dns.check(url))?;
            output.record(&workspace.client.send(
                Method::PATCH,
                &workspace.url(&[PATH, &id])?,
                &body,
                None,
            )?)
        }
        Command::Pause { id } => change_state(&id, "pause"),
        Command::Resume { id } => change_state(&id, "resume"),
        Command::Disable { id } => change_state(&id, "disable"),
        Command::Delete { id } => {
            workspace.client.delete(&workspace.url(&[PATH, &id])?)?;
            output.report(
                &json!({ "id": id, "deleted": true }),
                format!("Subscription {id} is deleted."),
            )
        }
        Command::RotateSecret { id, grace, secret } => {
            let rotated = workspace.post(
                &[PATH, &id, "rotate-secret"],
                &Rotation {
                    secret: secret.read()?,
                    grace_seconds: grace.map(saturated),
                },
            )?;
            output.report(&rotated, read::<RotatedSecret>(&rotated)?.secret)
        }
        Command::Test { id } => {
            let outcome = workspace.act(&[PATH, &id, "test"])?;
            output.record(&outcome)?;
            anyhow::ensure!(
                read::<TestResult>(&outcome)?.succeeded,
                "the test event was not accepted"
            );
            Ok(())
        }
        Command::Recover { id, since } => {
            let queued = recover(workspace, &id, &since)?;
            output.report(
                &json!({ "queued": queued }),
                format!("Deliveries queued again: {queued}"),
            )
        }
    }
}

fn recover(workspace: &Workspace, id: &str, since: &str) -> Result<u64> {
    let progress = output::progress("queued")?;
    let mut cursor = None;
    loop {
        let answer = workspace
            .post(&[PATH, id, "recover"], &Recovery { since, cursor })
            .with_context(|| format!("stopped after queueing {}", progress.position()))?;
        let batch: RecoveredBatch = read(&answer)?;
        progress.inc(batch.queued.into());
        cursor = batch.next_cursor;
        if cursor.is_none() {
            return Ok(progress.position());
        }
    }
}
