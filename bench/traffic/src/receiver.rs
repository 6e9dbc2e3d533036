//! A webhook receiver that speaks HTTP/1.1, plainly on one port and over TLS on another.
//!
//! `POST /<group>/<delay>/<endpoint>` records a delivery and answers after `delay` milliseconds, or
//! never if that is `hang`, or at once with 500 if it is `fail`.
//! `GET /<group>/summary` and `GET /<group>/arrivals` report.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::arrivals;

#[derive(Deserialize)]
struct Batch<'a> {
    #[serde(borrow)]
    events: Vec<Event<'a>>,
}

#[derive(Deserialize)]
struct Event<'a> {
    id: &'a str,
}

/// Prints its ports and serves until standard input closes, so that it cannot outlive its driver.
pub async fn serve(certificate: &str, key: &str) -> Result<()> {
    #[allow(
        deprecated,
        reason = "it builds quickly, and guards only loopback traffic"
    )]
    let provider = ring::default_provider();
    let config = ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(
            vec![CertificateDer::from_pem_file(certificate)?],
            PrivateKeyDer::from_pem_file(key)?,
        )?;
    let (plain, secure) = (listen()?, listen()?);
    let ports = json!({"http": plain.local_addr()?.port(), "https": secure.local_addr()?.port()});
    println!("{ports}");
    tokio::spawn(accept(plain, None));
    tokio::spawn(accept(secure, Some(TlsAcceptor::from(Arc::new(config)))));
    tokio::task::spawn_blocking(|| std::io::read_to_string(std::io::stdin())).await??;
    Ok(())
}

fn listen() -> Result<TcpListener> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    // Senders open hundreds of connections at once, and one that overflows waits a second.
    Ok(socket.listen(4096)?)
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>) {
    loop {
        let stream = match listener.accept().await {
            Ok((stream, _)) => stream,
            Err(error) => {
                eprintln!("the receiver cannot accept connections: {error}");
                std::process::exit(1);
            }
        };
        let tls = tls.clone();
        tokio::spawn(async move {
            stream.set_nodelay(true)?;
            match tls {
                Some(tls) => converse(tls.accept(stream).await?).await,
                None => converse(stream).await,
            }
        });
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin) -> Result<()> {
    let connection =
        http1::Builder::new().serve_connection(TokioIo::new(stream), service_fn(answer));
    Ok(connection.await?)
}

async fn answer(request: Request<Incoming>) -> Result<Response<String>> {
    let (head, body) = request.into_parts();
    let path = head.uri.path();
    let (group, delay) = match (&head.method, &path.split('/').collect::<Vec<_>>()[..]) {
        (&Method::GET, ["", group, "summary"]) => {
            return Ok(Response::new(arrivals::summary(group).to_string()));
        }
        (&Method::GET, ["", group, "arrivals"]) => {
            return Ok(Response::new(arrivals::list(group).to_string()));
        }
        (&Method::POST, ["", group, delay, _]) => (*group, *delay),
        _ => bail!("no such route"),
    };

    let body = body.collect().await?.to_bytes();
    // A request that is not signed is not the work being measured.
    head.headers.get("webhook-signature").context("unsigned")?;
    let event_id = head.headers.get("webhook-id").context("no event id")?;
    let event_id = event_id.to_str()?;
    if event_id.starts_with("batch_") {
        let batch: Batch = serde_json::from_slice(&body)?;
        arrivals::record(group, path, batch.events.iter().map(|it| it.id), body.len());
    } else {
        arrivals::record(group, path, [event_id], body.len());
    }

    match delay {
        "0" | "fail" => {}
        "hang" => std::future::pending().await,
        milliseconds => tokio::time::sleep(Duration::from_millis(milliseconds.parse()?)).await,
    }
    let mut response = Response::new(String::new());
    *response.status_mut() = match delay {
        "fail" => StatusCode::INTERNAL_SERVER_ERROR,
        _ => StatusCode::NO_CONTENT,
    };
    Ok(response)
}
