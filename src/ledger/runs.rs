//! The statements of a run.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Argument, AsJson, DbValue, Ledger, LedgerError, Parameter, SCHEMA_VERSION, arguments};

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
    /// Its endpoint has not shown that it answers promptly.
    pub is_slow: bool,
    pub lease_ms: u64,
    lease: String,
    /// How many deliveries the claim has.
    count: usize,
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
    /// A run that makes no exchange for this long counts as dead.
    pub timeout_ms: u64,
}

/// What a run can take on.
pub struct Capacity {
    pub slots: u32,
    pub busy_slots: u32,
    /// Those of the busy slots that slow endpoints hold.
    pub slow_slots: u32,
    pub idle_for: Duration,
    /// How long the ledger may wait for work before it answers.
    pub max_wait: Duration,
}

#[derive(Default)]
pub struct Work {
    pub claims: Vec<Claim>,
    /// Another exchange at once may find more.
    pub more: bool,
    /// Work is waiting for results to make room.
    pub has_backlog: bool,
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
    ) -> Result<Work, LedgerError> {
        self.call_for_work(
            "exchange",
            arguments![
                run_id => run_id,
                schema_version => SCHEMA_VERSION,
                key_ids => self.key_ids.clone(),
                reports => AsJson(reports_of(outcomes)),
                max_slots => capacity.map(|room| room.slots.cast_signed()),
                busy_slots => capacity.map(|room| room.busy_slots.cast_signed()),
                slow_slots => capacity.map(|room| room.slow_slots.cast_signed()),
                idle_ms => capacity.map(|room| milliseconds(room.idle_for)),
                max_wait_ms => capacity.map(|room| milliseconds(room.max_wait)),
            ],
        )
    }

    pub fn lease_test_event(
        &self,
        workspace_id: &str,
        subscription_id: String,
    ) -> Result<Claim, LedgerError> {
        let mut leased = self.call_for_work(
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
    pub fn prune_history(&self) -> Result<bool, LedgerError> {
        self.call("prune_history", arguments![])
    }

    pub fn end_run(&self, run_id: &str) -> Result<(), LedgerError> {
        self.call("end_run", arguments![run_id => run_id])
    }

    fn call_for_work(&self, function: &str, arguments: Vec<Argument>) -> Result<Work, LedgerError> {
        const COLUMNS: [&str; 7] = [
            "claims",
            "delivery_ids",
            "event_ids",
            "bodies",
            "slots",
            "more",
            "has_backlog",
        ];
        let row = self.call_for_row(function, arguments, &COLUMNS)?;
        let mut work = read_work(row).ok_or_else(LedgerError::unknown_schema)?;
        self.load_large_bodies(&mut work.claims)?;
        Ok(work)
    }

    /// Fills in the bodies that are empty, which no JSON is. An event that was erased has none, and is left out.
    fn load_large_bodies(&self, claims: &mut [Claim]) -> Result<(), LedgerError> {
        let deliveries = claims.iter_mut().flat_map(|claim| &mut claim.deliveries);
        let missing: Vec<_> = deliveries
            .filter(|delivery| delivery.body.is_empty())
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        let (workspace_ids, event_ids): (Vec<_>, Vec<_>) = missing
            .iter()
            .map(|delivery| {
                (
                    delivery.lease.subscription.workspace_id.clone(),
                    delivery.event_id.clone(),
                )
            })
            .unzip();
        let rows = self.session.rows(
            "select * from hookspin.worker_load_bodies($1, $2)",
            &[workspace_ids.parameter(), event_ids.parameter()],
        )?;
        for (delivery, mut row) in missing.into_iter().zip(rows) {
            if let Some(DbValue::Str(body)) = row.pop() {
                delivery.body = body;
            }
        }
        for claim in claims {
            claim
                .deliveries
                .retain(|delivery| !delivery.body.is_empty());
        }
        Ok(())
    }
}

/// Reads a row of the SQL type `work`.
fn read_work(mut row: Vec<DbValue>) -> Option<Work> {
    use DbValue::{ArrayInt32, ArrayStr, Boolean, DbNull, Str};

    let mut work = Work {
        has_backlog: matches!(row.pop()?, Boolean(true)),
        more: matches!(row.pop()?, Boolean(true)),
        claims: Vec::new(),
    };
    if let DbNull = row.first()? {
        return Some(work);
    }
    let [
        Str(claims),
        ArrayStr(delivery_ids),
        ArrayStr(event_ids),
        ArrayStr(bodies),
        ArrayInt32(slots),
    ] = <[DbValue; 5]>::try_from(row).ok()?
    else {
        return None;
    };
    let mut columns = delivery_ids
        .into_iter()
        .zip(slots)
        .zip(event_ids.into_iter().zip(bodies));
    for subscription in serde_json::from_str::<Vec<Subscription>>(&claims).ok()? {
        let subscription = Rc::new(subscription);
        let deliveries = columns.by_ref().take(subscription.count).filter_map(
            |((delivery_id, slots), (event_id, body))| {
                let lease = Lease {
                    subscription: Rc::clone(&subscription),
                    delivery_id: delivery_id?,
                    slots: slots?.unsigned_abs(),
                };
                Some(Delivery {
                    lease,
                    event_id: event_id?,
                    body: body.unwrap_or_default(),
                })
            },
        );
        let deliveries = deliveries.collect();
        work.claims.push(Claim {
            subscription,
            deliveries,
        });
    }
    Some(work)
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
