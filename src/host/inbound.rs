//! The request that this instance serves, and its answer.

use std::{borrow::Cow, cell::OnceCell, time::Duration};

use wasi::{
    clocks::monotonic_clock,
    http::types::{
        Fields, IncomingBody, IncomingRequest, Method, OutgoingBody, OutgoingResponse,
        ResponseOutparam,
    },
    io::{
        poll::poll,
        streams::{InputStream, OutputStream, StreamError},
    },
};

const READ_BYTES: u64 = 256 * 1024;
const LONGEST_DISCARD: Duration = Duration::from_secs(2);

pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    // A child resource must be dropped before its parent, so the order of these matters.
    headers: Fields,
    body: OnceCell<Option<(InputStream, IncomingBody)>>,
    incoming: IncomingRequest,
}

pub enum BodyError {
    TooLarge,
    Interrupted,
}

impl Request {
    pub fn new(incoming: IncomingRequest) -> Self {
        let method = match &incoming.method() {
            Method::Get => "GET",
            Method::Head => "HEAD",
            Method::Post => "POST",
            Method::Put => "PUT",
            Method::Delete => "DELETE",
            Method::Connect => "CONNECT",
            Method::Options => "OPTIONS",
            Method::Trace => "TRACE",
            Method::Patch => "PATCH",
            Method::Other(name) => name,
        }
        .to_owned();
        let target = incoming.path_with_query().unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((&target, ""));
        Self {
            method,
            path: path.to_owned(),
            query: query.to_owned(),
            headers: incoming.headers(),
            body: OnceCell::new(),
            incoming,
        }
    }

    pub fn header(&self, name: &str) -> Option<Vec<u8>> {
        self.headers.get(name).into_iter().next()
    }

    /// Reads the body, once. A declared length over the limit is refused before any byte is read.
    pub fn body(&self, limit: usize) -> Result<Vec<u8>, BodyError> {
        let declared = self.header("content-length");
        let declared: Option<u64> =
            declared.and_then(|digits| str::from_utf8(&digits).ok()?.parse().ok());
        if declared.is_some_and(|length| length > limit as u64) {
            return Err(BodyError::TooLarge);
        }
        let stream = self.stream().ok_or(BodyError::Interrupted)?;
        let mut bytes = Vec::with_capacity(declared.unwrap_or_default() as usize);
        while declared != Some(bytes.len() as u64) {
            match stream.blocking_read(READ_BYTES) {
                Ok(chunk) if bytes.len() + chunk.len() > limit => return Err(BodyError::TooLarge),
                Ok(chunk) => bytes.extend(chunk),
                Err(StreamError::Closed) if declared.is_none() => break,
                Err(_) => return Err(BodyError::Interrupted),
            }
        }
        Ok(bytes)
    }

    /// Reads what is left of the body. Otherwise the host closes the connection without saying so, and
    /// the caller may lose this answer or its next request.
    pub fn discard_body(&self) {
        let Some(stream) = self.stream() else { return };
        let mut signals = None;
        while stream.skip(READ_BYTES).is_ok() {
            let (timer, more) = signals.get_or_insert_with(|| {
                let timer = monotonic_clock::subscribe_duration(LONGEST_DISCARD.as_nanos() as u64);
                (timer, stream.subscribe())
            });
            super::waiting(|| poll(&[timer, more]));
            if timer.ready() {
                return;
            }
        }
    }

    fn stream(&self) -> Option<&InputStream> {
        let body = self.body.get_or_init(|| {
            let body = self.incoming.consume().ok()?;
            Some((body.stream().ok()?, body))
        });
        body.as_ref().map(|(stream, _)| stream)
    }
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Cow<'static, [u8]>,
}

impl Response {
    pub fn empty(status: u16) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: Cow::Borrowed(&[]),
        }
    }

    pub fn new(status: u16, content_type: &str, body: impl Into<Cow<'static, [u8]>>) -> Self {
        let body = body.into();
        Self::empty(status)
            .with_header("content-type", content_type)
            .with_header("content-length", body.len().to_string())
            .with_header("x-content-type-options", "nosniff")
            .with_body(body)
    }

    pub fn with_header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    fn with_body(self, body: Cow<'static, [u8]>) -> Self {
        Self { body, ..self }
    }

    /// The answer to a HEAD request.
    pub fn without_body(mut self) -> Self {
        self.headers.retain(|(name, _)| *name != "content-length");
        self.with_body(Cow::Borrowed(&[]))
    }

    /// Sends the whole answer. A caller who has gone away is no error: the work is already done.
    pub fn send(self, outparam: ResponseOutparam) {
        let headers = self
            .headers
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value.into_bytes()));
        let headers =
            Fields::from_list(&headers.collect::<Vec<_>>()).expect("our headers are valid");
        let response = OutgoingResponse::new(headers);
        response
            .set_status_code(self.status)
            .expect("our status is valid");
        let body = response.body().expect("the body is taken once");
        let stream = body.write().expect("the stream is taken once");
        // What is written before the head is handed over leaves with it. Spin does not set
        // TCP_NODELAY, so a second small write could wait 40 ms for an acknowledgement.
        let rest = write_what_fits(&stream, &self.body);
        ResponseOutparam::set(outparam, Ok(response));
        let written = rest.and_then(|rest| write_all(&stream, rest));
        drop(stream);
        if written.is_ok() {
            let _ = OutgoingBody::finish(body, None);
        }
    }
}

fn write_what_fits<'a>(stream: &OutputStream, bytes: &'a [u8]) -> Result<&'a [u8], StreamError> {
    let (now, later) = bytes.split_at(stream.check_write()?.min(bytes.len() as u64) as usize);
    if !now.is_empty() {
        stream.write(now)?;
    }
    Ok(later)
}

fn write_all(stream: &OutputStream, mut bytes: &[u8]) -> Result<(), StreamError> {
    while !bytes.is_empty() {
        stream.subscribe().block();
        bytes = write_what_fits(stream, bytes)?;
    }
    Ok(())
}
