//! The statements of a run.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Argument, AsJson, DbValue, Ledger, LedgerError, SCHEMA_VERSION, arguments};

/// A subscription as it stood when its deliveries were claimed.
#[derive(Deserialize)]
pub struct Subscription {
    pub workspace_id: String,
    pub id: String,
    pub contract: String,
    pub url: String,
    pub budget_ms: u64,
    /// Oldest first.
    pub sealed_secrets: Vec<String>,
    pub sealed_headers: Option<String>,
    pub capture_responses: bool,
    /// The id that the leases of this claim share.
    lease: String,
}

/// The leased deliveries of one subscription.
pub struct Claim {
    pub subscription: Rc<Subscription>,
    pub deliveries: Vec<Delivery>,
}

pub struct Delivery {
    pub lease: Lease,
    pub event_id: String,
    pub body: String,
}

/// The right to record one attempt's outcome.
pub struct Lease {
    pub subscription: Rc<Subscription>,
    pub delivery_id: String,
    pub slots: u32,
}

/// Why an attempt got no status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    Timeout,
    Network,
    Tls,
    ProtocolError,
    DnsUnavailable,
    MissingConfiguration,
    DestinationRejected,
}

pub struct Outcome {
    pub lease: Lease,
    pub elapsed: Duration,
    pub result: Result<u16, Failure>,
    pub retry_after_seconds: Option<u32>,
    pub response: Option<String>,
}

#[derive(Deserialize)]
pub struct Started {
    /// `None` when another run makes this one needless.
    pub id: Option<String>,
    pub longest_budget_ms: u64,
}

/// What a run can take on.
pub struct Capacity<'a> {
    pub free_slots: u32,
    pub slots_by_workspace: BTreeMap<&'a str, u32>,
    pub idle_for: Duration,
    /// How long the ledger may wait for work before it answers.
    pub patience: Duration,
}

#[derive(Default)]
pub struct Exchanged {
    pub claims: Vec<Claim>,
    /// Another exchange at once may find more.
    pub more: bool,
}

impl Ledger {
    pub fn begin_run(
        &self,
        max_budget: Duration,
        linger: Duration,
        only_if_unattended: bool,
    ) -> Result<Started, LedgerError> {
        self.call(
            "begin_run",
            arguments![
                schema_version => SCHEMA_VERSION,
                key_ids => self.key_ids.clone(),
                max_budget_ms => milliseconds(max_budget),
                linger_ms => milliseconds(linger),
                only_if_unattended => only_if_unattended,
            ],
        )
    }

    /// Records the outcomes and claims for the capacity, if any, in one transaction. Sending the
    /// same outcomes twice is harmless, since a lease is good only once.
    pub fn exchange(
        &self,
        run_id: Option<&str>,
        outcomes: &[Outcome],
        capacity: Option<&Capacity>,
    ) -> Result<Exchanged, LedgerError> {
        self.call_for_claims(
            "exchange",
            arguments![
                run_id => run_id,
                schema_version => SCHEMA_VERSION,
                key_ids => self.key_ids.clone(),
                results => AsJson(reports_of(outcomes)),
                free_slots => capacity.map(|room| room.free_slots.cast_signed()),
                busy => capacity.map(|room| AsJson(&room.slots_by_workspace)),
                idle_ms => capacity.map(|room| milliseconds(room.idle_for)),
                patience_ms => capacity.map(|room| milliseconds(room.patience)),
            ],
        )
    }

    pub fn lease_test_event(
        &self,
        workspace_id: &str,
        subscription_id: String,
    ) -> Result<Claim, LedgerError> {
        let mut leased = self.call_for_claims(
            "lease_test_event",
            arguments![
                schema_version => SCHEMA_VERSION,
                key_ids => self.key_ids.clone(),
                workspace_id => workspace_id,
                subscription_id => subscription_id,
            ],
        )?;
        leased.claims.pop().ok_or_else(LedgerError::unknown_schema)
    }

    /// Prunes one batch of old history, and returns whether more is due.
    pub fn tidy(&self) -> Result<bool, LedgerError> {
        self.call("tidy", arguments![])
    }

    pub fn end_run(&self, run_id: &str) -> Result<(), LedgerError> {
        self.call("end_run", arguments![run_id => run_id])
    }

    fn call_for_claims(
        &self,
        function: &str,
        arguments: Vec<Argument>,
    ) -> Result<Exchanged, LedgerError> {
        const COLUMNS: [&str; 7] = [
            "subscriptions",
            "subscription_ids",
            "delivery_ids",
            "event_ids",
            "bodies",
            "slots",
            "more",
        ];
        read_claims(self.call_for_row(function, arguments, &COLUMNS)?)
            .ok_or_else(LedgerError::unknown_schema)
    }
}

/// Reads a row of the SQL type `claims`.
fn read_claims(mut row: Vec<DbValue>) -> Option<Exchanged> {
    use DbValue::{ArrayInt32, ArrayStr, Boolean, DbNull, Str};

    let more = matches!(row.pop()?, Boolean(true));
    if let DbNull = row.first()? {
        return Some(Exchanged {
            claims: Vec::new(),
            more,
        });
    }
    let [
        Str(subscriptions),
        ArrayStr(subscription_ids),
        ArrayStr(delivery_ids),
        ArrayStr(event_ids),
        ArrayStr(bodies),
        ArrayInt32(slots),
    ] = <[DbValue; 6]>::try_from(row).ok()?
    else {
        return None;
    };
    let subscriptions: Vec<Subscription> = serde_json::from_str(&subscriptions).ok()?;
    let places: BTreeMap<String, usize> = subscriptions
        .iter()
        .map(|subscription| subscription.id.clone())
        .zip(0..)
        .collect();
    let mut claims: Vec<_> = subscriptions
        .into_iter()
        .map(|subscription| Claim {
            subscription: Rc::new(subscription),
            deliveries: Vec::new(),
        })
        .collect();
    let leases = subscription_ids.into_iter().zip(delivery_ids).zip(slots);
    for (((subscription_id, delivery_id), slots), (event_id, body)) in
        leases.zip(event_ids.into_iter().zip(bodies))
    {
        // An event that was erased has no body, and is left out.
        let Some(body) = body else { continue };
        let claim = &mut claims[*places.get(&subscription_id?)?];
        let lease = Lease {
            subscription: Rc::clone(&claim.subscription),
            delivery_id: delivery_id?,
            slots: slots?.unsigned_abs(),
        };
        claim.deliveries.push(Delivery {
            lease,
            event_id: event_id?,
            body,
        });
    }
    Some(Exchanged { claims, more })
}

/// What attempts of one claim that ended alike have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Ending<'a> {
    subscription_id: &'a str,
    workspace_id: &'a str,
    lease: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_seconds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response: Option<&'a str>,
}

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    ending: Ending<'a>,
    delivery_ids: Vec<&'a str>,
    durations_ms: Vec<i32>,
}

/// Grouping spares Postgres most of the JSON that it would have to parse.
fn reports_of(outcomes: &[Outcome]) -> Vec<Report<'_>> {
    let mut groups: BTreeMap<Ending, (Vec<&str>, Vec<i32>)> = BTreeMap::new();
    for outcome in outcomes {
        let subscription = &outcome.lease.subscription;
        let ending = Ending {
            subscription_id: &subscription.id,
            workspace_id: &subscription.workspace_id,
            lease: &subscription.lease,
            status: outcome.result.ok(),
            failure: outcome.result.err(),
            retry_after_seconds: outcome.retry_after_seconds,
            response: outcome.response.as_deref(),
        };
        let (delivery_ids, durations_ms) = groups.entry(ending).or_default();
        delivery_ids.push(&outcome.lease.delivery_id);
        durations_ms.push(milliseconds(outcome.elapsed));
    }
    let report = |(ending, (delivery_ids, durations_ms))| Report {
        ending,
        delivery_ids,
        durations_ms,
    };
    groups.into_iter().map(report).collect()
}

fn milliseconds(duration: Duration) -> i32 {
    duration.as_millis().try_into().unwrap_or(i32::MAX)
}
