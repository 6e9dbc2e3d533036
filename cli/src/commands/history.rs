//! Reading events, deliveries and attempts, and replaying, retrying or cancelling one delivery.

use std::io::{self, IsTerminal};

use anyhow::Result;
use hookspin_api::{Delivery, StoredEvent};
use serde_json::Value;

use crate::client::read;
use crate::failure::Kind;
use crate::output::{self, Column, Output, cell};
use crate::times::time;
use crate::workspace::{Filter, Paging, Workspace};

const EVENT_COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("CREATED", "createdAt"),
    ("TYPE", "type"),
    ("CONTRACT", "contract"),
    ("IDEMPOTENCY KEY", "idempotencyKey"),
    ("ORDERING KEY", "orderingKey"),
];
const OUTCOME_COLUMNS: &[Column] = &[
    ("SUBSCRIPTION", "subscriptionId"),
    ("URL", "subscription/url"),
    ("DELIVERY", "delivery/id"),
    ("STATE", "delivery/state"),
    ("ATTEMPTS", "delivery/attemptCount"),
    ("STATUS", "delivery/lastStatus"),
    ("WHY NOT", "whyNot"),
];
const DELIVERY_COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("CREATED", "createdAt"),
    ("TYPE", "eventType"),
    ("STATE", "state"),
    ("ATTEMPTS", "attemptCount"),
    ("LAST", "lastCategory"),
    ("STATUS", "lastStatus"),
    ("NEXT ATTEMPT", "nextAttemptAt"),
    ("URL", "subscription/url"),
];
const ATTEMPT_COLUMNS: &[Column] = &[
    ("NUMBER", "number"),
    ("CYCLE", "cycle"),
    ("STARTED", "startedAt"),
    ("MS", "durationMs"),
    ("OUTCOME", "category"),
    ("STATUS", "status"),
    ("RESENDS", "resends"),
    ("URL", "url"),
    ("LOCATION", "location"),
    ("RESPONSE", "response"),
];

#[derive(clap::Subcommand)]
pub enum Events {
    /// List events
    List {
        /// Only the event with this key
        #[arg(long, value_name = "KEY")]
        idempotency_key: Option<String>,
        /// Only this event type; `*` is a wildcard
        #[arg(long = "type", value_name = "TYPE")]
        event_type: Option<String>,
        #[command(flatten)]
        period: Period,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show one event
    Show { id: String },
    /// Show what became of an event at each subscription, or why it got no delivery
    Outcomes {
        id: String,
        #[command(flatten)]
        paging: Paging,
    },
    /// Print an event's payload, byte for byte unless to a terminal
    Payload { id: String },
}

#[derive(clap::Subcommand)]
pub enum Deliveries {
    /// List deliveries
    List {
        /// Only those in this state
        #[arg(long, value_parser = ["pending", "processing", "succeeded", "failed", "cancelled"])]
        state: Option<String>,
        /// Only those whose last attempt failed, and that will be tried again
        #[arg(long)]
        failing: bool,
        /// Only those of this event
        #[arg(long, value_name = "ID")]
        event: Option<String>,
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        period: Period,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show one delivery
    Show { id: String },
    /// List a delivery's attempts
    Attempts {
        id: String,
        /// Only those with this outcome, such as timeout or http_error
        #[arg(long)]
        category: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Send a finished delivery again
    Replay { id: String },
    /// Try a pending delivery now
    Retry { id: String },
    /// Stop trying an unfinished delivery
    Cancel { id: String },
}

#[derive(clap::Args)]
pub struct Selection {
    /// Only deliveries to this subscription
    #[arg(long, value_name = "ID")]
    subscription: Option<String>,
    /// Only deliveries of this event type; `*` is a wildcard
    #[arg(long = "type", value_name = "TYPE")]
    event_type: Option<String>,
}

impl Selection {
    pub fn filters(self) -> [Filter; 2] {
        [
            ("subscriptionId", self.subscription),
            ("eventType", self.event_type),
        ]
    }
}

#[derive(clap::Args)]
pub struct Period {
    /// Created from this time: a span ago (6h, 7d), a UTC date or an RFC 3339 time
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub since: Option<String>,
    /// Created before this time
    #[arg(long, value_name = "TIME", value_parser = time)]
    pub until: Option<String>,
}

pub fn events(command: Events, workspace: &Workspace, output: Output) -> Result<()> {
    match command {
        Events::List {
            idempotency_key,
            event_type,
            period,
            paging,
        } => {
            let filters = [
                ("type", event_type),
                ("idempotencyKey", idempotency_key),
                ("since", period.since),
                ("until", period.until),
            ];
            output.list(
                &workspace.list(&["events"], &filters, paging)?,
                EVENT_COLUMNS,
            )
        }
        Events::Show { id } => output.record(&workspace.get(&["events", &id])?),
        Events::Outcomes { id, paging } => output.list(
            &workspace.list(&["events", &id, "outcomes"], &[], paging)?,
            OUTCOME_COLUMNS,
        ),
        Events::Payload { id } => {
            match read::<StoredEvent>(&workspace.get(&["events", &id])?)?.payload {
                None => Err(Kind::NotAllowed
                    .because("an operator cannot read payloads: set HOOKSPIN_API_KEY")),
                Some(payload) if io::stdout().is_terminal() => {
                    payload.lines().try_for_each(output::line)
                }
                Some(payload) => output::verbatim(payload),
            }
        }
    }
}

pub fn deliveries(command: Deliveries, workspace: &Workspace, output: Output) -> Result<()> {
    let report = |answer: Value| {
        let Delivery { id, state, .. } = read(&answer)?;
        output.report(&answer, format!("Delivery {id} is {}.", cell(&state)))
    };
    match command {
        Deliveries::List {
            state,
            failing,
            event,
            selection,
            period,
            paging,
        } => {
            let mut filters = vec![
                ("state", state),
                ("failing", failing.then(|| "true".into())),
                ("eventId", event),
                ("since", period.since),
                ("until", period.until),
            ];
            filters.extend(selection.filters());
            output.list(
                &workspace.list(&["deliveries"], &filters, paging)?,
                DELIVERY_COLUMNS,
            )
        }
        Deliveries::Show { id } => output.record(&workspace.get(&["deliveries", &id])?),
        Deliveries::Attempts {
            id,
            category,
            paging,
        } => output.list(
            &workspace.list(
                &["deliveries", &id, "attempts"],
                &[("category", category)],
                paging,
            )?,
            ATTEMPT_COLUMNS,
        ),
        Deliveries::Replay { id } => report(workspace.act(&["deliveries", &id, "replay"])?),
        Deliveries::Retry { id } => report(workspace.act(&["deliveries", &id, "retry"])?),
        Deliveries::Cancel { id } => report(workspace.act(&["deliveries", &id, "cancel"])?),
    }
}
