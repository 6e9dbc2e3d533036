//! One request: sign it, send it, and name what happened.

use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use hookspin_api::retry_after;

use super::endpoint::Endpoint;
use super::pace;
use crate::destination::Exemptions;
use crate::host::outbound::{self, Fault, Finished, InFlight, Response};
use crate::ledger::Ledger;
use crate::ledger::work::{Claim, Failure, Lease, Outcome, Request};
use crate::secrets::Keyring;
use crate::signing::Signer;

const CAPTURED_BYTES: usize = 1024;
/// A connection that breaks this soon was most likely being closed as the request left.
const AT_ONCE: Duration = Duration::from_secs(2);
const MOST_RESENDS: u8 = 2;
/// A larger body is read again if it must be sent again, so that a run fits in little memory.
const LARGEST_KEPT_BODY: usize = 4096;
/// Nothing waits for a request that has taken this long.
const LONGEST_AWAITED: Duration = Duration::from_secs(1);

type Prepared = Result<Rc<Endpoint>, Failure>;

/// Turns requests into outcomes.
pub struct Sender<'a> {
    ledger: &'a Ledger,
    keyring: Keyring,
    exemptions: Exemptions,
    /// When every attempt must have ended.
    deadline: Instant,
    /// The monotonic clock and the wall clock at one moment, which spares reading both for each request.
    clocks: (Instant, SystemTime),
    /// That of the last claim seen.
    endpoint: Option<(Rc<Claim>, Prepared)>,
    in_flight: InFlight<Attempt>,
    /// Kept until the ledger has taken them.
    pub outcomes: Vec<Outcome>,
    /// Goes with each request.
    pub challenge: Option<Challenge>,
}

pub struct Challenge {
    pub text: String,
    /// What was wrong with a 2xx.
    pub fault: Option<&'static str>,
}

struct Attempt {
    request: Request,
    endpoint: Rc<Endpoint>,
    budget: Duration,
    started: Instant,
    resends: u8,
}

impl Attempt {
    fn claim(&self) -> &Claim {
        &self.request.lease.claim
    }

    fn may_resend(&self, now: Instant) -> bool {
        self.endpoint.contract.may_resend()
            && self.resends < MOST_RESENDS
            && now - self.started < AT_ONCE.min(self.budget / 2)
    }
}

impl AsMut<Request> for Attempt {
    fn as_mut(&mut self) -> &mut Request {
        &mut self.request
    }
}

impl<'a> Sender<'a> {
    pub fn new(
        ledger: &'a Ledger,
        keyring: Keyring,
        exemptions: Exemptions,
        deadline: Instant,
    ) -> Self {
        Self {
            ledger,
            keyring,
            exemptions,
            deadline,
            clocks: (Instant::now(), SystemTime::now()),
            endpoint: None,
            in_flight: InFlight::default(),
            outcomes: Vec::new(),
            challenge: None,
        }
    }

    pub fn in_flight(&self) -> usize {
        self.in_flight.len()
    }

    /// The leases of the requests under way.
    pub fn leases(&self) -> impl Iterator<Item = &Lease> {
        self.in_flight.tags().map(|attempt| &attempt.request.lease)
    }

    /// How many results that other work waits for are here, and how many should come soon.
    pub fn urgent_results(&self, now: Instant) -> (usize, usize) {
        let here = self.outcomes.iter().filter(|it| it.lease.claim.is_urgent);
        let is_awaited = |it: &&Attempt| it.claim().is_urgent && now - it.started < LONGEST_AWAITED;
        (
            here.count(),
            self.in_flight.tags().filter(is_awaited).count(),
        )
    }

    /// Starts a request whose claim was asked for at `asked_at`.
    pub fn send(&mut self, mut request: Request, asked_at: Instant) {
        // With no body, its workspace was erased, and its claim too.
        let Some(body) = request.body.take() else {
            return;
        };
        let lease = &request.lease;
        let endpoint = match self.endpoint_of(&lease.claim) {
            Ok(endpoint) => endpoint,
            Err(failure) => {
                return self
                    .outcomes
                    .push(Outcome::new(request.lease, Err(failure)));
            }
        };
        let now = Instant::now();
        if now - self.clocks.0 > Duration::from_secs(1) {
            self.clocks = (now, SystemTime::now());
        }
        let budget = Duration::from_millis(lease.claim.budget_ms).min(self.deadline - now);
        let lease_term = Duration::from_millis(lease.claim.lease_ms);
        if budget.is_zero() || !pace::lease_covers(lease_term, now - asked_at + budget) {
            return;
        }
        let attempt = Attempt {
            request,
            endpoint,
            budget,
            started: now,
            resends: 0,
        };
        self.start(attempt, body, now);
    }

    pub fn wait(&mut self, timeout: Duration) {
        let mut broken = Vec::new();
        for Finished { tag, reply, at } in self.in_flight.wait(timeout) {
            match reply {
                Err(Fault::Broken) if tag.may_resend(at) => broken.push(tag),
                reply => self.finish(tag, reply, at),
            }
        }
        while !broken.is_empty() {
            let loaded = self.ledger.load_bodies(&mut broken).unwrap_or(broken.len());
            for mut attempt in broken.drain(..loaded) {
                let now = Instant::now();
                match attempt.request.body.take() {
                    Some(body) if attempt.may_resend(now) => {
                        attempt.resends += 1;
                        self.start(attempt, body, now);
                    }
                    Some(_) => self.finish(attempt, Err(Fault::Broken), now),
                    // The ledger did not give the body, which is not the endpoint's fault.
                    None => self.finish(attempt, Err(Fault::Unsendable), now),
                }
            }
        }
    }

    fn endpoint_of(&mut self, claim: &Rc<Claim>) -> Prepared {
        self.endpoint.take_if(|(last, _)| !Rc::ptr_eq(last, claim));
        let (_, endpoint) = self.endpoint.get_or_insert_with(|| {
            let mut endpoint = Endpoint::of(claim, &self.keyring, &self.exemptions);
            if self.challenge.is_some() {
                // A template is written for the application's events, and would fail on a challenge.
                endpoint = endpoint.map(Endpoint::without_template);
            }
            (Rc::clone(claim), endpoint.map(Rc::new))
        });
        endpoint.clone()
    }

    fn start(&mut self, mut attempt: Attempt, body: String, now: Instant) {
        let wall_clock = self.clocks.1 + (now - self.clocks.0);
        let since_epoch = wall_clock.duration_since(SystemTime::UNIX_EPOCH);
        let endpoint = Rc::clone(&attempt.endpoint);
        let Some(destination) = &endpoint.destination else {
            return self.finish(attempt, Err(Fault::Unsendable), now);
        };
        let timestamp = since_epoch.unwrap_or_default().as_secs();
        let (mut headers, sent) = match endpoint.prepare(&attempt.request, &body, timestamp) {
            Ok(prepared) => prepared,
            Err(fault) => {
                return self
                    .outcomes
                    .push(template_failure(attempt.request.lease, &fault));
            }
        };
        if let Some(challenge) = &self.challenge {
            headers.push((
                Signer::CHALLENGE_HEADER.into(),
                challenge.text.clone().into_bytes(),
            ));
        }
        let request = outbound::Request {
            destination,
            headers,
            body: sent.as_bytes(),
            budget: attempt.budget.saturating_sub(now - attempt.started),
            keep_bytes: match attempt.claim().capture_responses {
                true => CAPTURED_BYTES,
                false => 0,
            },
        };
        let call = outbound::Call::start(request, now);
        attempt.request.body = Some(body).filter(|body| body.len() <= LARGEST_KEPT_BODY);
        match call {
            Ok(call) => self.in_flight.push(attempt, call),
            Err(fault) => self.finish(attempt, Err(fault), now),
        }
    }

    fn finish(&mut self, attempt: Attempt, reply: Result<Response, Fault>, at: Instant) {
        let status = reply.as_ref().map(|response| response.status);
        let is_captured = attempt.claim().capture_responses && status.is_ok_and(|it| it >= 300);
        let mut outcome = Outcome::new(
            attempt.request.lease,
            status.map_err(|&fault| failure_of(fault)),
        );
        outcome.elapsed = (at - attempt.started).min(attempt.budget);
        outcome.resends = attempt.resends;
        if let Ok(response) = reply {
            if let Some(challenge) = self.challenge.as_mut().filter(|_| response.status < 300) {
                challenge.fault = match &response.challenge_response {
                    Some(given) if attempt.endpoint.signer.accepts(&challenge.text, given) => None,
                    Some(_) => {
                        Some("webhook-challenge-response is wrong: check the receiver's secret")
                    }
                    None => Some("the answer has no webhook-challenge-response header"),
                };
                if challenge.fault.is_some() {
                    outcome.result = Err(Failure::ProtocolError);
                }
            }
            outcome.retry_after_seconds = response
                .retry_after
                .and_then(|value| retry_after::seconds(&value, SystemTime::now()));
            if is_captured {
                outcome.response = Some(as_storable_text(&response.body_start));
                outcome.location = response.location.as_deref().map(as_storable_text);
            }
        }
        self.outcomes.push(outcome);
    }
}

pub fn template_failure(lease: Lease, fault: &str) -> Outcome {
    Outcome {
        response: Some(as_storable_text(fault.as_bytes())),
        ..Outcome::new(lease, Err(Failure::TemplateError))
    }
}

fn failure_of(fault: Fault) -> Failure {
    match fault {
        Fault::Timeout => Failure::Timeout,
        Fault::Network => Failure::Network,
        Fault::Tls => Failure::Tls,
        Fault::Broken | Fault::Protocol => Failure::ProtocolError,
        Fault::Dns => Failure::DnsUnavailable,
        Fault::Prohibited => Failure::DestinationRejected,
        // A mistyped allowlist looks just like a forbidden host, so a denial must not be final.
        Fault::Denied | Fault::Unsendable => Failure::MissingConfiguration,
    }
}

/// Postgres refuses NUL in text, and one such response would fail its whole exchange.
fn as_storable_text(bytes: &[u8]) -> String {
    let mut text = String::from_utf8_lossy(bytes).replace('\0', "\u{fffd}");
    text.truncate(text.floor_char_boundary(CAPTURED_BYTES));
    text
}
