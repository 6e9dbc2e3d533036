//! Overlapping POSTs through the host's outbound HTTP.
//!
//! The host goes on with a request while the guest is busy, so there is no executor here: start
//! requests, then wait for whichever finish. Host calls are most of a delivery's cost, and each
//! one made here is needed.

mod wire;

use std::time::{Duration, Instant};

use wasi::clocks::monotonic_clock;
use wasi::http::types::{FutureIncomingResponse, IncomingBody};
use wasi::io::poll::{Pollable, poll};
use wasi::io::streams::InputStream;

use self::wire::{fault_of, nanoseconds, read_head, send};
use crate::destination::Destination;

const MAX_BODY_BYTES: usize = 64 * 1024;
/// How long after its deadline a request is dropped if the host's own timeout has not fired.
const HOST_GRACE: Duration = Duration::from_millis(500);

/// The host's work in a poll grows with the requests in it. So while younger ones are under way, those
/// older than this are in only one poll each `BETWEEN_FULL_POLLS`.
const OLD_AGE: Duration = Duration::from_secs(1);
const BETWEEN_FULL_POLLS: Duration = Duration::from_millis(50);

pub struct Request<'a> {
    pub destination: &'a Destination,
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: &'a [u8],
    /// For everything from DNS to the end of the response.
    pub budget: Duration,
    /// How much of the response body to keep.
    pub keep_bytes: usize,
}

#[derive(Debug, Default)]
pub struct Response {
    pub status: u16,
    pub retry_after: Option<Vec<u8>>,
    pub location: Option<Vec<u8>>,
    pub challenge_response: Option<Vec<u8>>,
    pub body_start: Vec<u8>,
}

/// Why there was no response. The host's own text is never kept: it may quote the receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Timeout,
    Network,
    Tls,
    /// The connection closed, or gave something that is not HTTP. The host does not say which.
    Broken,
    Protocol,
    Dns,
    /// The host's allowlist does not have the origin.
    Denied,
    /// The host's network guard blocks every address of the name.
    Prohibited,
    /// The host would not take the request as we built it.
    Unsendable,
}

pub struct Finished<T> {
    pub tag: T,
    pub reply: Result<Response, Fault>,
    pub at: Instant,
}

/// The requests under way, each with a tag of the caller's.
pub struct InFlight<T> {
    calls: Vec<(T, Call)>,
    full_poll_at: Instant,
}

pub struct Call {
    // Fields drop in order, and the host traps if a resource outlives its parent.
    signal: Pollable,
    stage: Stage,
    started: Instant,
    budget: Duration,
    keep_bytes: usize,
}

enum Stage {
    Head(FutureIncomingResponse),
    Body {
        stream: InputStream,
        _body: IncomingBody,
        response: Response,
        bytes_read: usize,
    },
}

impl<T> Default for InFlight<T> {
    fn default() -> Self {
        Self {
            calls: Vec::new(),
            full_poll_at: Instant::now(),
        }
    }
}

impl<T> InFlight<T> {
    pub fn len(&self) -> usize {
        self.calls.len()
    }

    pub fn is_empty(&self) -> bool {
        self.calls.is_empty()
    }

    pub fn tags(&self) -> impl Iterator<Item = &T> {
        self.calls.iter().map(|(tag, _)| tag)
    }

    pub fn push(&mut self, tag: T, call: Call) {
        self.calls.push((tag, call));
    }

    /// Waits until some request makes progress, for at most `timeout`. Returns those that finished.
    pub fn wait(&mut self, timeout: Duration) -> Vec<Finished<T>> {
        let before = Instant::now();
        let mut watched: Vec<usize> = (0..self.len())
            .filter(|&index| before < self.calls[index].1.started + OLD_AGE)
            .collect();
        let mut timeout = timeout;
        if watched.is_empty() || watched.len() == self.len() || before >= self.full_poll_at {
            watched = (0..self.len()).collect();
            self.full_poll_at = before + BETWEEN_FULL_POLLS;
        } else {
            timeout = timeout.min(self.full_poll_at - before);
        }
        let calls = || watched.iter().map(|&index| &self.calls[index].1);
        if let Some(at) = calls().map(Call::deadline).min() {
            timeout = timeout.min(at.saturating_duration_since(before));
        }
        let timer = monotonic_clock::subscribe_duration(nanoseconds(timeout));
        let signals: Vec<&Pollable> = calls().map(|call| &call.signal).chain([&timer]).collect();
        let mut is_ready = vec![false; signals.len()];
        for place in super::waiting(|| poll(&signals)) {
            is_ready[place as usize] = true;
        }
        // One poll may report only some of the answers that wait, so silence from a request counts
        // only when all are silent. An answer that we were late to look at is not a timeout.
        let all_silent = !is_ready[..watched.len()].contains(&true);

        let now = Instant::now();
        let mut finished = Vec::new();
        for (index, is_ready) in watched.into_iter().zip(is_ready).rev() {
            let call = &mut self.calls[index].1;
            let mut reply = if is_ready { call.advance() } else { None };
            if reply.is_none() && before >= call.deadline() {
                reply = match &mut call.stage {
                    Stage::Head(_) => all_silent.then_some(Err(Fault::Timeout)),
                    Stage::Body { response, .. } => Some(Ok(std::mem::take(response))),
                };
            }
            if let Some(reply) = reply {
                let (tag, _) = self.calls.swap_remove(index);
                finished.push(Finished {
                    tag,
                    reply,
                    at: now,
                });
            }
        }
        finished
    }

    /// Waits for every request.
    pub fn drain(&mut self) -> Vec<Finished<T>> {
        let mut finished = Vec::new();
        while !self.is_empty() {
            finished.extend(self.wait(Duration::MAX));
        }
        finished
    }
}

impl Call {
    /// Hands a request to the host.
    pub fn start(request: Request, now: Instant) -> Result<Self, Fault> {
        let (budget, keep_bytes) = (request.budget, request.keep_bytes);
        let pending = send(request)?;
        Ok(Self {
            signal: pending.subscribe(),
            stage: Stage::Head(pending),
            started: now,
            budget,
            keep_bytes,
        })
    }

    fn deadline(&self) -> Instant {
        match self.stage {
            Stage::Head(_) => self.started + self.budget + HOST_GRACE,
            Stage::Body { .. } => self.started + self.budget,
        }
    }

    fn advance(&mut self) -> Option<Result<Response, Fault>> {
        if let Stage::Head(pending) = &self.stage {
            let incoming = match pending.get()?.ok()? {
                Ok(incoming) => incoming,
                Err(code) => return Some(Err(fault_of(&code))),
            };
            let (response, has_body) = match read_head(&incoming) {
                Ok(head) => head,
                Err(fault) => return Some(Err(fault)),
            };
            // A connection whose body is left unread cannot be used again.
            let body = has_body.then(|| incoming.consume().ok()).flatten();
            let Some((stream, body)) = body.and_then(|body| Some((body.stream().ok()?, body)))
            else {
                return Some(Ok(response));
            };
            self.signal = stream.subscribe();
            self.stage = Stage::Body {
                stream,
                _body: body,
                response,
                bytes_read: 0,
            };
        }
        self.read_body().map(Ok)
    }

    /// The status stands however the body ends.
    fn read_body(&mut self) -> Option<Response> {
        let Stage::Body {
            stream,
            response,
            bytes_read,
            ..
        } = &mut self.stage
        else {
            return None;
        };
        while *bytes_read < MAX_BODY_BYTES {
            let Ok(chunk) = stream.read((MAX_BODY_BYTES - *bytes_read) as u64) else {
                break;
            };
            if chunk.is_empty() {
                return None;
            }
            let wanted = self.keep_bytes.saturating_sub(*bytes_read).min(chunk.len());
            response.body_start.extend_from_slice(&chunk[..wanted]);
            *bytes_read += chunk.len();
        }
        Some(std::mem::take(response))
    }
}
