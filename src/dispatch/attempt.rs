//! One attempt: prepare it, send it, and name what happened.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use super::{pace, retry_after};
use crate::destination::{self, Destination, Exemptions};
use crate::host::outbound::{Fault, Finished, InFlight, Request};
use crate::ledger::runs::{Claim, Failure, Lease, Outcome, Subscription};
use crate::secrets::{Keyring, Purpose};
use crate::signing::{Contract, Header, Key, Message};

const USER_AGENT: &str = concat!("Hookspin/", env!("CARGO_PKG_VERSION"));
const CAPTURED_BYTES: usize = 1024;

/// Turns claims into requests, and replies into outcomes.
pub struct Sender {
    keyring: Keyring,
    exemptions: Exemptions,
    in_flight: InFlight<Lease>,
    /// Kept until the ledger has taken them.
    pub outcomes: Vec<Outcome>,
}

/// What the attempts of one claim share.
struct Endpoint {
    contract: Contract,
    destination: Destination,
    keys: Vec<Key>,
    headers: Vec<Header>,
}

impl Sender {
    pub fn new(keyring: Keyring, exemptions: Exemptions) -> Self {
        Self {
            keyring,
            exemptions,
            in_flight: InFlight::default(),
            outcomes: Vec::new(),
        }
    }

    pub fn in_flight(&self) -> usize {
        self.in_flight.len()
    }

    /// The slots that attempts under way hold: all of them, and those of slow endpoints.
    pub fn busy_slots(&self) -> (u32, u32) {
        self.in_flight.tags().fold((0, 0), |(all, slow), lease| {
            (
                all + lease.slots,
                slow + lease.slots * u32::from(lease.subscription.is_slow),
            )
        })
    }

    /// Starts every attempt of a claim that was asked for at `asked_at`.
    pub fn send(&mut self, claim: Claim, asked_at: Instant) {
        let subscription: &Rc<Subscription> = &claim.subscription;
        let endpoint = match self.prepare(subscription) {
            Ok(endpoint) => endpoint,
            Err(failure) => {
                let leases = claim.deliveries.into_iter().map(|delivery| delivery.lease);
                self.outcomes
                    .extend(leases.map(|lease| failed(lease, failure, Duration::ZERO)));
                return;
            }
        };
        let budget = Duration::from_millis(subscription.budget_ms);
        let lease_term = Duration::from_millis(subscription.lease_ms);
        let timestamp = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        for delivery in claim.deliveries {
            let now = Instant::now();
            if !pace::lease_covers(lease_term, now - asked_at + budget) {
                return;
            }
            let message = Message {
                event_id: &delivery.event_id,
                timestamp,
                body: delivery.body.as_bytes(),
            };
            let mut headers = endpoint.contract.sign(&endpoint.keys, &message);
            headers.extend_from_slice(&endpoint.headers);
            let request = Request {
                destination: &endpoint.destination,
                headers,
                body: message.body,
                budget,
                keep_bytes: if subscription.capture_responses {
                    CAPTURED_BYTES
                } else {
                    0
                },
            };
            self.outcomes.extend(
                self.in_flight
                    .start(delivery.lease, request, now)
                    .map(outcome_of),
            );
        }
    }

    pub fn wait(&mut self, timeout: Duration) {
        self.outcomes
            .extend(self.in_flight.wait(timeout).into_iter().map(outcome_of));
    }

    fn prepare(&self, subscription: &Subscription) -> Result<Endpoint, Failure> {
        let contract =
            Contract::named(&subscription.contract).ok_or(Failure::MissingConfiguration)?;
        // The rules may have changed since the URL was stored.
        let destination =
            destination::check(&subscription.url, contract.allows_query(), &self.exemptions)
                .map_err(|_| Failure::DestinationRejected)?;
        let (keys, headers) = self
            .unseal(contract, subscription)
            .ok_or(Failure::MissingConfiguration)?;
        Ok(Endpoint {
            contract,
            destination,
            keys,
            headers,
        })
    }

    fn unseal(
        &self,
        contract: Contract,
        subscription: &Subscription,
    ) -> Option<(Vec<Key>, Vec<Header>)> {
        let open = |purpose: Purpose, sealed: &str| {
            self.keyring
                .open(&subscription.workspace_id, purpose, sealed)
        };
        let key = |sealed: &String| contract.key(&open(Purpose::Secret, sealed)?).ok();
        // An old secret that does not open must not keep the current one from signing.
        let (current, old) = subscription.sealed_secrets.split_last()?;
        let keys: Vec<Key> = old.iter().filter_map(key).chain([key(current)?]).collect();
        let mut headers: Vec<Header> = vec![
            ("content-type".into(), "application/json".into()),
            ("user-agent".into(), USER_AGENT.into()),
        ];
        if let Some(sealed) = &subscription.sealed_headers {
            let custom: BTreeMap<String, String> =
                serde_json::from_str(&open(Purpose::Headers, sealed)?).ok()?;
            headers.extend(
                custom
                    .into_iter()
                    .map(|(name, value)| (name, value.into_bytes())),
            );
        }
        Some((keys, headers))
    }
}

fn outcome_of(finished: Finished<Lease>) -> Outcome {
    let Finished {
        tag: lease,
        reply,
        elapsed,
    } = finished;
    match reply {
        Ok(response) => {
            let is_captured = lease.subscription.capture_responses && response.status >= 300;
            Outcome {
                lease,
                elapsed,
                result: Ok(response.status),
                retry_after_seconds: response
                    .retry_after
                    .and_then(|value| retry_after::seconds(&value, SystemTime::now())),
                response: is_captured.then(|| as_storable_text(&response.body_start)),
            }
        }
        Err(fault) => failed(lease, failure_of(fault), elapsed),
    }
}

fn failed(lease: Lease, failure: Failure, elapsed: Duration) -> Outcome {
    Outcome {
        lease,
        elapsed,
        result: Err(failure),
        retry_after_seconds: None,
        response: None,
    }
}

fn failure_of(fault: Fault) -> Failure {
    match fault {
        Fault::Timeout => Failure::Timeout,
        Fault::Network => Failure::Network,
        Fault::Tls => Failure::Tls,
        Fault::Protocol => Failure::ProtocolError,
        Fault::Dns => Failure::DnsUnavailable,
        Fault::Prohibited => Failure::DestinationRejected,
        // A mistyped allowlist looks just like a forbidden host, so a denial must not be final.
        Fault::Denied | Fault::Unsendable => Failure::MissingConfiguration,
    }
}

/// Postgres refuses NUL in text, and one such response would fail its whole batch.
fn as_storable_text(bytes: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}");
    text.truncate(text.floor_char_boundary(CAPTURED_BYTES));
    text
}
