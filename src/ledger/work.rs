//! What an exchange hands out and takes back, in the forms of sql/functions/dispatch/{work,record}.sql.

use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::rc::Rc;
use std::time::Duration;

use hookspin_api::SecondSignature;
use serde::{Deserialize, Serialize};

use super::DbValue;

/// No JSON text holds this.
const BODY_SEPARATOR: char = '\u{1e}';

/// A lease on some deliveries, and their subscription as it then stood.
#[derive(Deserialize)]
pub struct Claim {
    pub workspace_id: String,
    pub subscription_id: String,
    pub contract: String,
    /// `None` if it is pulled.
    pub url: Option<String>,
    pub budget_ms: u64,
    /// Oldest first.
    pub sealed_secrets: Vec<String>,
    pub sealed_headers: Option<String>,
    pub template: Option<String>,
    pub second_signature: Option<SecondSignature>,
    pub sealed_second_secret: Option<String>,
    pub capture_responses: bool,
    /// Its endpoint has not shown that it answers promptly.
    pub is_slow: bool,
    /// Other work waits for its results.
    pub is_urgent: bool,
    pub is_respelled: bool,
    /// How many events it has, if they all go in one request.
    pub batch_size: Option<u64>,
    pub lease_ms: u64,
    pub lease: String,
    requests: usize,
}

impl Claim {
    pub fn deliveries_in_a_request(&self) -> u64 {
        self.batch_size.unwrap_or(1)
    }
}

pub struct Request {
    pub lease: Lease,
    /// One id, or a batch's list.
    pub event_ids: String,
    /// A batch has none.
    pub event_type: Option<String>,
    /// A batch's body and a large one come later, from `Ledger::load_bodies`.
    pub body: Option<String>,
}

impl AsMut<Request> for Request {
    fn as_mut(&mut self) -> &mut Request {
        self
    }
}

/// The right to record one request's outcome.
pub struct Lease {
    pub claim: Rc<Claim>,
    /// A batch is reported by its first.
    pub delivery_id: String,
    pub slots: u32,
    /// It was claimed ahead and started with no slot free.
    pub is_overflow: bool,
    /// It was claimed ahead, beyond the slots that slow endpoints share.
    pub is_extra: bool,
    /// Its place in its claim.
    number: usize,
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
    TemplateError,
}

pub struct Outcome {
    pub lease: Lease,
    pub result: Result<u16, Failure>,
    pub elapsed: Duration,
    pub resends: u8,
    pub retry_after_seconds: Option<u32>,
    pub response: Option<String>,
    pub location: Option<String>,
}

impl Outcome {
    pub fn new(lease: Lease, result: Result<u16, Failure>) -> Self {
        Self {
            lease,
            result,
            elapsed: Duration::ZERO,
            resends: 0,
            retry_after_seconds: None,
            response: None,
            location: None,
        }
    }
}

#[derive(Default)]
pub struct Work {
    pub requests: Vec<Request>,
    /// Another exchange at once may find more.
    pub more: bool,
    /// The part of the call's time that the database spent.
    pub took: Duration,
    /// The run must claim no more.
    pub is_stopping: bool,
    /// How soon a lane's retry, rest or pace comes due.
    pub next_timer: Option<Duration>,
}

impl Work {
    pub(super) const COLUMNS: [&str; 10] = [
        "claims",
        "delivery_ids",
        "event_ids",
        "event_types",
        "bodies",
        "slots",
        "more",
        "is_stopping",
        "took_ms",
        "next_timer_ms",
    ];

    pub(super) fn read(mut row: Vec<DbValue>) -> Option<Self> {
        use DbValue::{ArrayInt32, ArrayStr, Boolean, DbNull, Int32, Str};

        let duration = |value| match value {
            Int32(ms) => Some(Duration::from_millis(ms.try_into().unwrap_or(0))),
            _ => None,
        };
        let mut work = Self {
            next_timer: duration(row.pop()?),
            took: duration(row.pop()?).unwrap_or_default(),
            is_stopping: matches!(row.pop()?, Boolean(true)),
            more: matches!(row.pop()?, Boolean(true)),
            requests: Vec::new(),
        };
        if let DbNull = row.first()? {
            return Some(work);
        }
        let [
            Str(claims),
            ArrayStr(delivery_ids),
            ArrayStr(event_ids),
            ArrayStr(event_types),
            Str(bodies),
            ArrayInt32(slots),
        ] = <[DbValue; 6]>::try_from(row).ok()?
        else {
            return None;
        };
        // One body too many would hand each later request its neighbour's, so then all are read again.
        let bodies: Vec<&str> = bodies.split(BODY_SEPARATOR).collect();
        let is_aligned = bodies.len() == delivery_ids.len();
        let bodies = (bodies.into_iter())
            .map(|body| (is_aligned && !body.is_empty()).then(|| body.to_owned()));
        let mut columns = (delivery_ids.into_iter().zip(slots))
            .zip(event_ids.into_iter().zip(event_types).zip(bodies));
        for claim in serde_json::from_str::<Vec<Claim>>(&claims).ok()? {
            let claim = Rc::new(claim);
            for number in 0..claim.requests {
                let ((delivery_id, slots), ((event_ids, event_type), body)) = columns.next()?;
                let lease = Lease {
                    claim: Rc::clone(&claim),
                    delivery_id: delivery_id?,
                    slots: slots?.unsigned_abs(),
                    is_overflow: false,
                    is_extra: false,
                    number,
                };
                work.requests.push(Request {
                    lease,
                    event_ids: event_ids?,
                    event_type,
                    body,
                });
            }
        }
        Some(work)
    }
}

/// What requests of one claim that ended alike have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Ending<'a> {
    subscription_id: &'a str,
    lease: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<u16>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Failure>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resends: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    retry_after_seconds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    location: Option<&'a str>,
}

/// Postgres reads its own form of an array several times faster than JSON's.
#[derive(Serialize)]
pub(super) struct Report<'a> {
    #[serde(flatten)]
    ending: Ending<'a>,
    delivery_ids: String,
    durations_ms: String,
}

/// Keeping a claim's order lets the ledger see at a glance that all of it has ended.
pub(super) fn reports_of(outcomes: &[Outcome]) -> Vec<Report<'_>> {
    let mut groups: BTreeMap<Ending, Vec<&Outcome>> = BTreeMap::new();
    for outcome in outcomes {
        let claim = &outcome.lease.claim;
        let ending = Ending {
            lease: &claim.lease,
            subscription_id: &claim.subscription_id,
            status: outcome.result.ok(),
            failure: outcome.result.err(),
            resends: Some(outcome.resends).filter(|&count| count > 0),
            retry_after_seconds: outcome.retry_after_seconds,
            response: outcome.response.as_deref(),
            location: outcome.location.as_deref(),
        };
        groups.entry(ending).or_default().push(outcome);
    }
    let report = |(ending, mut group): (_, Vec<&Outcome>)| {
        group.sort_unstable_by_key(|outcome| outcome.lease.number);
        Report {
            ending,
            delivery_ids: array_of(group.iter().map(|it| &it.lease.delivery_id)),
            durations_ms: array_of(group.iter().map(|it| it.elapsed.as_millis() as u64)),
        }
    };
    groups.into_iter().map(report).collect()
}

fn array_of(values: impl Iterator<Item = impl Display>) -> String {
    let mut text = String::with_capacity(40);
    for value in values {
        let before = if text.is_empty() { '{' } else { ',' };
        write!(text, "{before}{value}").expect("a string takes any text");
    }
    text + "}"
}
