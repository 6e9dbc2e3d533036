//! Overlapping POSTs through the host's outbound HTTP.
//!
//! The host goes on with a request while the guest is busy, so there is no executor here: start
//! requests, then wait for whichever finish. Host calls are most of a delivery's cost, and each
//! one below is needed.

use std::time::{Duration, Instant};

use wasi::clocks::monotonic_clock;
use wasi::http::outgoing_handler;
use wasi::http::types::{
    ErrorCode, Fields, FutureIncomingResponse, IncomingBody, IncomingResponse, Method,
    OutgoingBody, OutgoingRequest, RequestOptions, Scheme,
};
use wasi::io::poll::{Pollable, poll};
use wasi::io::streams::InputStream;

use crate::destination::Destination;

const MAX_HEADER_BYTES: usize = 16 * 1024;
const MAX_BODY_BYTES: usize = 64 * 1024;
/// How long after its deadline a request is dropped if the host's own timeout has not fired.
const HOST_GRACE: Duration = Duration::from_millis(500);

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
    pub body_start: Vec<u8>,
}

/// Why there was no response. The host's own text is never kept: it may quote the receiver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Timeout,
    Network,
    Tls,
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
    pub elapsed: Duration,
}

/// The requests under way, each with a tag of the caller's.
pub struct InFlight<T> {
    calls: Vec<(T, Call)>,
}

struct Call {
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
        Self { calls: Vec::new() }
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

    /// Hands a request to the host. Returns it as finished if it could not even start.
    pub fn start(&mut self, tag: T, request: Request, now: Instant) -> Option<Finished<T>> {
        let (budget, keep_bytes) = (request.budget, request.keep_bytes);
        match send(request) {
            Ok(pending) => {
                let call = Call {
                    signal: pending.subscribe(),
                    stage: Stage::Head(pending),
                    started: now,
                    budget,
                    keep_bytes,
                };
                self.calls.push((tag, call));
                None
            }
            Err(fault) => Some(Finished {
                tag,
                reply: Err(fault),
                elapsed: Duration::ZERO,
            }),
        }
    }

    /// Waits until some request makes progress, for at most `patience`. Returns those that finished.
    pub fn wait(&mut self, patience: Duration) -> Vec<Finished<T>> {
        let before = Instant::now();
        let first_deadline = self.calls.iter().map(|(_, call)| call.deadline()).min();
        let patience = first_deadline.map_or(patience, |at| {
            patience.min(at.saturating_duration_since(before))
        });
        let timer = monotonic_clock::subscribe_duration(nanoseconds(patience));
        let signals: Vec<&Pollable> = self
            .calls
            .iter()
            .map(|(_, call)| &call.signal)
            .chain([&timer])
            .collect();
        let mut is_ready = vec![false; signals.len()];
        for index in poll(&signals) {
            is_ready[index as usize] = true;
        }
        // One poll may report only some of the answers that wait, so silence from a request counts
        // only when all are silent. An answer that we were late to look at is not a timeout.
        let all_silent = !is_ready[..self.calls.len()].contains(&true);

        let now = Instant::now();
        let mut finished = Vec::new();
        for index in (0..self.calls.len()).rev() {
            let call = &mut self.calls[index].1;
            let mut reply = if is_ready[index] {
                call.advance()
            } else {
                None
            };
            if reply.is_none() && before >= call.deadline() {
                reply = match &mut call.stage {
                    Stage::Head(_) => all_silent.then_some(Err(Fault::Timeout)),
                    Stage::Body { response, .. } => Some(Ok(std::mem::take(response))),
                };
            }
            if let Some(reply) = reply {
                let (tag, call) = self.calls.swap_remove(index);
                let elapsed = (now - call.started).min(call.budget);
                finished.push(Finished {
                    tag,
                    reply,
                    elapsed,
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

fn send(request: Request) -> Result<FutureIncomingResponse, Fault> {
    let budget = request.budget;
    let outgoing = build(request).ok_or(Fault::Unsendable)?;
    // The host's timer closes the socket on time even while the guest waits for the database.
    let options = RequestOptions::new();
    let _ = options.set_first_byte_timeout(Some(nanoseconds(budget)));
    outgoing_handler::handle(outgoing, Some(options)).map_err(|code| fault_of(&code))
}

fn build(request: Request) -> Option<OutgoingRequest> {
    let Request {
        destination,
        mut headers,
        body,
        ..
    } = request;
    // Without a length the host sends the body in chunks, which some receivers refuse.
    headers.push(("content-length".into(), body.len().to_string().into_bytes()));
    let outgoing = OutgoingRequest::new(Fields::from_list(&headers).ok()?);
    outgoing.set_method(&Method::Post).ok()?;
    let scheme = if destination.is_https() {
        Scheme::Https
    } else {
        Scheme::Http
    };
    outgoing.set_scheme(Some(&scheme)).ok()?;
    outgoing.set_authority(Some(destination.authority())).ok()?;
    outgoing
        .set_path_with_query(Some(destination.path_and_query()))
        .ok()?;

    // Finishing the body first lets head and body leave in one packet. Sent apart, they wait about
    // 40 ms for an acknowledgement, as the host leaves Nagle's algorithm on.
    let outgoing_body = outgoing.body().ok()?;
    let stream = outgoing_body.write().ok()?;
    if stream.check_write().ok()? < body.len() as u64 {
        return None;
    }
    stream.write(body).ok()?;
    drop(stream);
    OutgoingBody::finish(outgoing_body, None).ok()?;
    Some(outgoing)
}

/// Returns the response so far, and whether a body follows.
fn read_head(incoming: &IncomingResponse) -> Result<(Response, bool), Fault> {
    let status = incoming.status();
    let headers = incoming.headers().entries();
    let size: usize = headers
        .iter()
        .map(|(name, value)| name.len() + value.len() + ": \r\n".len())
        .sum();
    if size > MAX_HEADER_BYTES || status < 200 {
        return Err(Fault::Protocol);
    }
    let value_of = |wanted: &str| {
        headers
            .iter()
            .find(|(name, _)| name == wanted)
            .map(|(_, value)| value)
    };
    let has_body = status != 204 && value_of("content-length").is_none_or(|length| length != b"0");
    let response = Response {
        status,
        retry_after: value_of("retry-after").cloned(),
        body_start: Vec::new(),
    };
    Ok((response, has_body))
}

fn fault_of(code: &ErrorCode) -> Fault {
    use ErrorCode::*;
    match code {
        HttpRequestDenied => Fault::Denied,
        DestinationIpProhibited => Fault::Prohibited,
        DnsError(_) | DnsTimeout | DestinationNotFound => Fault::Dns,
        ConnectionTimeout
        | ConnectionReadTimeout
        | ConnectionWriteTimeout
        | HttpResponseTimeout => Fault::Timeout,
        TlsProtocolError | TlsCertificateError | TlsAlertReceived(_) => Fault::Tls,
        ConnectionRefused
        | ConnectionTerminated
        | DestinationUnavailable
        | DestinationIpUnroutable => Fault::Network,
        ConnectionLimitReached | ConfigurationError | HttpRequestUriInvalid => Fault::Unsendable,
        _ => Fault::Protocol,
    }
}

fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
