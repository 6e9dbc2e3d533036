//! What an exchange hands out and takes back, in the forms of sql/functions/dispatch/{work,record}.sql.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt::{Display, Write};
use std::rc::Rc;
use std::time::Duration;

use hookspin_api::SecondSignature;
use serde::{Deserialize, Serialize};

use super::DbValue;

/// No id, event type or JSON text holds this.
const SEPARATOR: char = '\u{1e}';

/// A lease on some deliveries, and their subscription as it then stood. `load_work` lists the fields in this order.
#[derive(Deserialize)]
pub struct Claim {
    pub subscription_id: String,
    pub workspace_id: String,
    pub contract: String,
    /// `None` if it is pulled.
    pub url: Option<String>,
    pub lease: String,
    pub lease_ms: u64,
    pub budget_ms: u64,
    /// Its endpoint has not shown that it answers promptly.
    pub is_slow: bool,
    /// Other work waits for its results.
    pub is_urgent: bool,
    pub is_respelled: bool,
    requests: usize,
    /// How many events it has, if they all go in one request.
    pub batch_size: Option<u64>,
    /// Oldest first.
    pub sealed_secrets: Vec<String>,
    pub sealed_headers: Option<String>,
    pub template: Option<String>,
    pub second_signature: Option<SecondSignature>,
    pub sealed_second_secret: Option<String>,
    pub capture_responses: bool,
    /// Some of its outcomes have been reported without the rest, whether or not the ledger took them.
    #[serde(skip)]
    is_split: Cell<bool>,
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
        use DbValue::{ArrayInt32, Boolean, DbNull, Int32, Str};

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
            Str(delivery_ids),
            Str(event_ids),
            Str(event_types),
            Str(bodies),
            ArrayInt32(slots),
        ] = <[DbValue; 6]>::try_from(row).ok()?
        else {
            return None;
        };
        // One body too many would hand each later request its neighbour's, so then all are read again.
        let bodies: Vec<&str> = bodies.split(SEPARATOR).collect();
        let is_aligned = bodies.len() == slots.len();
        let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let events = event_ids.split(SEPARATOR).zip(event_types.split(SEPARATOR));
        let mut columns = (delivery_ids.split(SEPARATOR).zip(slots)).zip(events.zip(bodies));
        for claim in serde_json::from_str::<Vec<Claim>>(&claims).ok()? {
            let claim = Rc::new(claim);
            for number in 0..claim.requests {
                let ((delivery_id, slots), ((event_ids, event_type), body)) = columns.next()?;
                let lease = Lease {
                    claim: Rc::clone(&claim),
                    delivery_id: delivery_id.to_owned(),
                    slots: slots?.unsigned_abs(),
                    is_overflow: false,
                    is_extra: false,
                    number,
                };
                work.requests.push(Request {
                    lease,
                    event_ids: event_ids.to_owned(),
                    event_type: given(event_type),
                    body: given(body).filter(|_| is_aligned),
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
    #[serde(skip_serializing_if = "Option::is_none")]
    delivery_ids: Option<String>,
    durations_ms: String,
}

/// A claim that ends all at once and alike needs no ids, since its durations are in its order.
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
        let claim = &group[0].lease.claim;
        claim
            .is_split
            .update(|was| was || group.len() < claim.requests);
        Report {
            ending,
            delivery_ids: (claim.is_split.get())
                .then(|| array_of(group.iter().map(|it| &it.lease.delivery_id))),
            durations_ms: array_of(group.iter().map(|it| it.elapsed.as_millis() as u64)),
        }
    };
    groups.into_iter().map(report).collect()
}

/// There must be at least one value.
fn array_of(values: impl Iterator<Item = impl Display>) -> String {
    let mut text = String::with_capacity(40);
    for value in values {
        let before = if text.is_empty() { '{' } else { ',' };
        write!(text, "{before}{value}").expect("a string takes any text");
    }
    text + "}"
}

#[cfg(test)]
pub mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// One claim's requests, whose delivery ids are a, b, c and so on.
    pub fn requests(bodies: &[&str], is_slow: bool) -> Vec<Request> {
        let claims = format!(
            r#"[["s", "acme", "standard", null, "l", 1, 1, {is_slow}, false, false, {}, null, [], null, null, null, null, false]]"#,
            bodies.len()
        );
        let ids: Vec<String> = ('a'..).take(bodies.len()).map(String::from).collect();
        let separator = SEPARATOR.to_string();
        let mut row = vec![DbValue::Str(claims)];
        row.extend(vec![DbValue::Str(ids.join(&separator)); 3]);
        row.push(DbValue::Str(bodies.join(&separator)));
        row.push(DbValue::ArrayInt32(vec![Some(1); bodies.len()]));
        row.resize(Work::COLUMNS.len(), DbValue::DbNull);
        Work::read(row).unwrap().requests
    }

    /// Each took as many milliseconds as its place in the claim.
    fn successes(count: usize) -> Vec<Outcome> {
        let succeed = |Request { lease, .. }| Outcome {
            elapsed: Duration::from_millis(lease.number as u64),
            ..Outcome::new(lease, Ok(200))
        };
        requests(&vec!["1"; count], false)
            .into_iter()
            .map(succeed)
            .collect()
    }

    fn reported(outcomes: &[Outcome]) -> Value {
        let reports = reports_of(outcomes).into_iter();
        reports
            .map(|it| json!([it.delivery_ids, it.durations_ms]))
            .collect()
    }

    #[test]
    fn no_request_gets_its_neighbours_body() {
        let bodies = |given| requests(given, false).into_iter().map(|it| it.body);
        assert!(bodies(&["1", "", "3"]).eq([Some("1".into()), None, Some("3".into())]));
        assert!(bodies(&["1\u{1e}2", "3"]).eq([None, None]));
    }

    #[test]
    fn a_whole_claim_is_reported_in_its_order_with_no_ids() {
        let mut outcomes = successes(3);
        outcomes.reverse();
        assert_eq!(reported(&outcomes), json!([[null, "{0,1,2}"]]));
        outcomes[1].result = Ok(500);
        assert_eq!(
            reported(&outcomes),
            json!([["{a,c}", "{0,2}"], ["{b}", "{1}"]])
        );
    }

    #[test]
    fn a_claim_that_the_ledger_may_have_shortened_is_reported_by_id() {
        let outcomes = successes(2);
        assert_eq!(reported(&outcomes[..1]), json!([["{a}", "{0}"]]));
        assert_eq!(reported(&outcomes), json!([["{a,b}", "{0,1}"]]));
    }
}
