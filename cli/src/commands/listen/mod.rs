//! A receiver on loopback that verifies and prints what arrives.

mod verify;

use std::convert::Infallible;
use std::iter;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use hookspin_api::limits::LARGEST_PAYLOAD;
use http_body_util::{BodyExt, Empty, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::net::TcpListener;

use crate::env;
use crate::output::Output;

const SHOWN_CHARACTERS: usize = 2000;
/// The largest payload, as a batch of one.
const LARGEST_BODY: usize = LARGEST_PAYLOAD + 1024;

#[derive(Deserialize)]
struct Batch<'a> {
    #[serde(borrow)]
    events: Vec<Entry<'a>>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    id: String,
    #[serde(rename = "type")]
    event_type: String,
    #[serde(borrow)]
    payload: &'a RawValue,
}

#[derive(clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long)]
    port: Option<u16>,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let secret: Arc<str> = env::required(env::SIGNING_SECRET)?.into();
    let port = args.port.unwrap_or(0);
    tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?
        .block_on(async {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
                .await
                .with_context(|| format!("cannot listen on port {port}"))?;
            let url = format!("http://{}/", listener.local_addr()?);
            output.report(&json!({ "url": url }), format!("Listening on {url}"))?;
            loop {
                let (stream, _) = listener.accept().await?;
                let secret = secret.clone();
                let service = service_fn(move |request| receive(request, secret.clone(), output));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        })
}

async fn receive(
    request: Request<Incoming>,
    secret: Arc<str>,
    output: Output,
) -> Result<Response<Empty<Bytes>>, Infallible> {
    let (head, body) = request.into_parts();
    let verdict = match Limited::new(body, LARGEST_BODY)
        .collect()
        .await
        .map(|body| body.to_bytes())
    {
        Ok(body) => verify::verify(&head.headers, &body, &secret, SystemTime::now())
            .map(|verified| (verified, body)),
        Err(_) => Err("the body was cut short or is over 1 MiB"),
    };
    let (status, printed) = match verdict {
        Ok((verify::Verified { contract, id }, body)) => {
            let body = String::from_utf8_lossy(&body);
            let record = json!({ "verified": true, "contract": contract, "id": id, "body": body });
            let lines = describe(id.unwrap_or(contract), &body);
            (StatusCode::NO_CONTENT, output.report_lines(&record, lines))
        }
        Err(reason) => {
            let record = json!({ "verified": false, "reason": reason });
            (
                StatusCode::UNAUTHORIZED,
                output.report(&record, format!("rejected because {reason}")),
            )
        }
    };
    if printed.is_err() {
        // The reader has gone, as in `hookspin listen | head`.
        std::process::exit(0);
    }
    let mut response = Response::new(Empty::new());
    *response.status_mut() = status;
    Ok(response)
}

/// A batch gets a line for each event.
fn describe(id: &str, body: &str) -> Vec<String> {
    match serde_json::from_str::<Batch>(body) {
        Ok(Batch { events }) if id.starts_with("batch_") => {
            let heading = format!("verified {id}, a batch of {}", events.len());
            let line = |it: &Entry| {
                format!(
                    "  {} {} {}",
                    it.id,
                    it.event_type,
                    shorten(it.payload.get())
                )
            };
            iter::once(heading).chain(events.iter().map(line)).collect()
        }
        _ => vec![format!("verified {id} {}", shorten(body))],
    }
}

fn shorten(body: &str) -> String {
    let body = body.replace(['\r', '\n', '\t'], " ");
    match body.char_indices().nth(SHOWN_CHARACTERS) {
        Some((end, _)) => format!(
            "{}... ({} bytes; --json shows all)",
            &body[..end],
            body.len()
        ),
        None => body,
    }
}
