//! The statements of a run.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{AsJson, DbValue, Ledger, LedgerError, SCHEMA_VERSION, parameters};

/// A subscription as it stood when its deliveries were claimed.
pub struct Subscription {
    pub workspace_id: String,
    pub id: String,
    pub contract: String,
    pub url: String,
    pub budget: Duration,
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
    /// The host cannot cancel a statement, so the server must end one that hangs.
    pub fn open_for_run() -> Result<Self, LedgerError> {
        let ledger = Self::open()?;
        ledger.execute("set statement_timeout = '10s'", &[])?;
        Ok(ledger)
    }

    pub fn start_run(
        &self,
        key_ids: &[String],
        max_budget: Duration,
        linger: Duration,
        only_if_unattended: bool,
    ) -> Result<Started, LedgerError> {
        self.json(
            "select hookspin.start_run($1, $2, $3, $4, $5)::text",
            parameters![
                SCHEMA_VERSION,
                key_ids.to_vec(),
                milliseconds(max_budget),
                milliseconds(linger),
                only_if_unattended
            ],
        )
    }

    /// Records the outcomes and claims for the capacity, if any, in one transaction. Sending the
    /// same outcomes twice is harmless, since a lease is good only once.
    pub fn exchange(
        &self,
        run_id: Option<&str>,
        key_ids: &[String],
        outcomes: &[Outcome],
        capacity: Option<&Capacity>,
    ) -> Result<Exchanged, LedgerError> {
        let mut rows = self.rows(
            "select (claim).*, more from hookspin.exchange($1::text::uuid, $2, $3, $4::text::json, $5, $6::text::jsonb, $7, $8)",
            parameters![
                run_id,
                SCHEMA_VERSION,
                key_ids.to_vec(),
                AsJson(reports_of(outcomes)),
                capacity.map(|room| room.free_slots.cast_signed()),
                capacity.map(|room| AsJson(&room.slots_by_workspace)),
                capacity.map(|room| milliseconds(room.idle_for)),
                capacity.map(|room| milliseconds(room.patience)),
            ],
        )?;
        let more = matches!(
            rows.pop().and_then(|mut row| row.pop()),
            Some(DbValue::Boolean(true))
        );
        let claims = rows.into_iter().map(claim_of).collect::<Option<_>>();
        Ok(Exchanged {
            claims: claims.ok_or(LedgerError::UnknownSchema)?,
            more,
        })
    }

    pub fn lease_test_event(
        &self,
        key_ids: &[String],
        workspace_id: &str,
        subscription_id: String,
    ) -> Result<Claim, LedgerError> {
        let mut rows = self.rows(
            "select * from hookspin.lease_test_event($1, $2, $3, $4::text::uuid)",
            parameters![
                SCHEMA_VERSION,
                key_ids.to_vec(),
                workspace_id,
                subscription_id
            ],
        )?;
        rows.pop()
            .and_then(claim_of)
            .ok_or(LedgerError::UnknownSchema)
    }

    /// Prunes one batch of old history, and returns whether more is due.
    pub fn tidy(&self) -> Result<bool, LedgerError> {
        self.json("select hookspin.tidy()::text", &[])
    }

    pub fn end_run(&self, run_id: &str) -> Result<(), LedgerError> {
        self.execute(
            "select hookspin.end_run($1::text::uuid)",
            parameters![run_id],
        )
    }
}

fn claim_of(mut row: Vec<DbValue>) -> Option<Claim> {
    use DbValue::{ArrayInt32, ArrayStr, Boolean, Int32, Str};

    row.truncate(13);
    let [
        Str(workspace_id),
        Str(id),
        Str(contract),
        Str(url),
        Int32(budget_ms),
        ArrayStr(sealed_secrets),
        sealed_headers,
        Boolean(capture_responses),
        Str(lease),
        ArrayStr(delivery_ids),
        ArrayStr(event_ids),
        ArrayStr(bodies),
        ArrayInt32(slots),
    ] = <[DbValue; 13]>::try_from(row).ok()?
    else {
        return None;
    };
    let subscription = Rc::new(Subscription {
        workspace_id,
        id,
        contract,
        url,
        budget: Duration::from_millis(budget_ms.try_into().ok()?),
        sealed_secrets: sealed_secrets.into_iter().flatten().collect(),
        sealed_headers: if let Str(sealed) = sealed_headers {
            Some(sealed)
        } else {
            None
        },
        capture_responses,
        lease,
    });
    // An event that was erased has no body, and is left out.
    let deliveries = delivery_ids
        .into_iter()
        .zip(slots)
        .zip(event_ids.into_iter().zip(bodies))
        .filter_map(|((delivery_id, slots), (event_id, body))| {
            let lease = Lease {
                subscription: Rc::clone(&subscription),
                delivery_id: delivery_id?,
                slots: slots?.unsigned_abs(),
            };
            Some(Delivery {
                lease,
                event_id: event_id?,
                body: body?,
            })
        })
        .collect();
    Some(Claim {
        subscription,
        deliveries,
    })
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
