//! Destinations: adding, changing, pausing, testing and recovering them.

use anyhow::Result;
use hookspin_api::{
    NewSubscription, PullToken, QueuedTest, RotatedSecret, Rotation, SignatureAlgorithm,
    Subscription, SubscriptionChange, TestEvent, TestResult,
};
use serde_json::{Value, json};
use ureq::http::Method;

use super::recovery;
use super::subscription_settings::{Clearable, Settings, variant};
use crate::client::read;
use crate::env;
use crate::failure::Kind;
use crate::output::{Column, Output, cell};
use crate::resolve::DnsCheck;
use crate::times::{saturated, seconds};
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

const SECRET_COLUMNS: &[Column] = &[
    ("ALGORITHM", "signatureAlgorithm"),
    ("EXPIRES", "expiresAt"),
    ("PUBLIC KEY", "publicKey"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List subscriptions
    List {
        /// Only the one with this id of yours
        #[arg(long, value_name = "ID")]
        external_id: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show one subscription
    Show { id: String },
    /// Add a destination, and show its secret this once
    Create {
        #[command(flatten)]
        destination: Destination,
        /// For a day, the same command with this key makes no second subscription
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
    },
    /// Change the subscription that has --external-id, or else create it
    Put(Destination),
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
    /// List the secrets that sign, with their public keys
    Secrets { id: String },
    /// Stop signing with every secret but the current one
    EndOldSecrets { id: String },
    /// Send a test event now; exits with 1 unless it is accepted
    Test {
        id: String,
        /// Send the catalogue's example of this type
        #[arg(long = "type", value_name = "TYPE")]
        event_type: Option<String>,
    },
    /// Send the URL a challenge; exits with 1 unless it is met
    Verify { id: String },
    /// Print a new token for `hookspin relay`, and end the one before
    PullToken { id: String },
    /// Try every delivery that waits for a retry now
    Retry { id: String },
    /// Send again all that failed, was cancelled by disabling or was missed
    Recover(recovery::Args),
}

#[derive(clap::Args)]
pub struct Destination {
    #[arg(required_unless_present = "pull")]
    url: Option<String>,
    /// In place of a URL: its consumer pulls, with a token from `subscriptions pull-token`
    #[arg(long, conflicts_with = "url")]
    pull: bool,
    /// standard or automcp [default: standard]
    #[arg(long)]
    contract: Option<String>,
    #[command(flatten)]
    secret: OwnSecret,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    dns: DnsCheck,
}

#[derive(clap::Args)]
pub struct OwnSecret {
    /// Use the secret in WEBHOOK_SIGNING_SECRET instead of making one
    #[arg(long)]
    secret_from_env: bool,
    /// hmac, or ed25519 for a receiver that holds only a public key
    #[arg(long, value_name = "ALGORITHM", value_parser = variant::<SignatureAlgorithm>)]
    signature_algorithm: Option<SignatureAlgorithm>,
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
    let subscribe = |method, destination: Destination, key: Option<&str>| {
        let mut body = NewSubscription::new(destination.url, destination.settings.into_change()?);
        body.contract = destination.contract;
        body.secret = destination.secret.read()?;
        body.signature_algorithm = destination.secret.signature_algorithm;
        body.pull = destination.pull.then_some(true);
        body.url
            .iter()
            .try_for_each(|url| destination.dns.check(url))?;
        output.record(
            &workspace
                .client
                .send(method, &workspace.url(&[PATH])?, &body, key)?,
        )
    };
    match command {
        Command::List {
            external_id,
            paging,
        } => output.list(
            &workspace.list(&[PATH], &[("externalId", external_id)], paging)?,
            COLUMNS,
        ),
        Command::Show { id } => output.record(&workspace.get(&[PATH, &id])?),
        Command::Create {
            destination,
            idempotency_key,
        } => subscribe(Method::POST, destination, idempotency_key.as_deref()),
        Command::Put(destination) => subscribe(Method::PUT, destination, None),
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
                    signature_algorithm: secret.signature_algorithm,
                    grace_seconds: grace.map(saturated),
                },
            )?;
            output.report(&rotated, read::<RotatedSecret>(&rotated)?.secret)
        }
        Command::Secrets { id } => output.list(
            &read(&workspace.get(&[PATH, &id, "secrets"])?)?,
            SECRET_COLUMNS,
        ),
        Command::EndOldSecrets { id } => {
            workspace.act(&[PATH, &id, "end-old-secrets"])?;
            output.report(&json!({ "id": id }), "Only the current secret signs.")
        }
        Command::Test { id, event_type } => {
            let outcome =
                workspace.post(&[PATH, &id, "test"], &TestEvent { r#type: event_type })?;
            if outcome.get("succeeded").is_none() {
                let QueuedTest { delivery_id } = read(&outcome)?;
                return output.report(
                    &outcome,
                    format!("Delivery {delivery_id} waits to be pulled."),
                );
            }
            report_test(&outcome, "the test event was not accepted", output)
        }
        Command::Verify { id } => report_test(
            &workspace.act(&[PATH, &id, "verify"])?,
            "the endpoint was not verified",
            output,
        ),
        Command::PullToken { id } => {
            let answer = workspace.act(&[PATH, &id, "pull-token"])?;
            output.report(&answer, read::<PullToken>(&answer)?.token)
        }
        Command::Retry { id } => recovery::retry(&id, workspace, output),
        Command::Recover(args) => recovery::recover(args, workspace, output),
    }
}

fn report_test(outcome: &Value, fault: &'static str, output: Output) -> Result<()> {
    output.record(outcome)?;
    anyhow::ensure!(read::<TestResult>(outcome)?.succeeded, fault);
    Ok(())
}
