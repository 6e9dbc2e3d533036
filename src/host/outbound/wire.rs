//! One request, its response's head and its faults, in the host's terms.

use std::num::NonZero;
use std::time::Duration;

use wasi::http::outgoing_handler;
use wasi::http::types::{
    ErrorCode, Fields, FutureIncomingResponse, IncomingResponse, Method, OutgoingBody,
    OutgoingRequest, RequestOptions, Scheme,
};

use super::{Fault, Request, Response};

const MAX_HEADER_BYTES: usize = 16 * 1024;

pub(super) fn send(request: Request) -> Result<FutureIncomingResponse, Fault> {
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
    // The host takes two writes before it has the request, and only the largest event in a batch needs both.
    let mut unwritten = body;
    while !unwritten.is_empty() {
        let room = usize::try_from(stream.check_write().ok()?).ok()?;
        let (part, rest) = unwritten.split_at(unwritten.len().min(NonZero::new(room)?.get()));
        stream.write(part).ok()?;
        unwritten = rest;
    }
    drop(stream);
    OutgoingBody::finish(outgoing_body, None).ok()?;
    Some(outgoing)
}

/// Returns the response so far, and whether a body follows.
pub(super) fn read_head(incoming: &IncomingResponse) -> Result<(Response, bool), Fault> {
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
        location: value_of("location").cloned(),
        challenge_response: value_of("webhook-challenge-response").cloned(),
        body_start: Vec::new(),
    };
    Ok((response, has_body))
}

pub(super) fn fault_of(code: &ErrorCode) -> Fault {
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
        HttpProtocolError => Fault::Broken,
        _ => Fault::Protocol,
    }
}

pub(super) fn nanoseconds(duration: Duration) -> u64 {
    duration.as_nanos().try_into().unwrap_or(u64::MAX)
}
