//! Posts one body over several connections to a loopback port, as fast as it is answered.
//!
//! Standard input gives `{"paths", "authorization", "body"}`, and the paths are used in turn. It
//! prints the seconds taken, and fails on the first answer that is not a success.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::client::conn::http1;
use hyper::{Request, header};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::task::JoinSet;

struct Load {
    port: u16,
    count: usize,
    paths: Vec<String>,
    authorization: String,
    body: Bytes,
    started: AtomicUsize,
}

pub async fn generate(port: u16, connections: usize, count: usize) -> Result<()> {
    let mut plan: Value = serde_json::from_reader(std::io::stdin())?;
    let load = Arc::new(Load {
        port,
        count,
        paths: serde_json::from_value(plan["paths"].take()).context("paths")?,
        authorization: serde_json::from_value(plan["authorization"].take())
            .context("authorization")?,
        body: serde_json::from_value::<String>(plan["body"].take())
            .context("body")?
            .into(),
        started: AtomicUsize::new(0),
    });
    ensure!(!load.paths.is_empty(), "there is no path to post to");

    let began = Instant::now();
    let mut clients: JoinSet<_> = (0..connections).map(|_| post(load.clone())).collect();
    while let Some(outcome) = clients.join_next().await {
        outcome??;
    }
    println!("{}", began.elapsed().as_secs_f64());
    Ok(())
}

async fn post(load: Arc<Load>) -> Result<()> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, load.port)).await?;
    stream.set_nodelay(true)?;
    let host = stream.peer_addr()?.to_string();
    let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    loop {
        let number = load.started.fetch_add(1, Ordering::Relaxed);
        if number >= load.count {
            return Ok(());
        }
        let request = Request::post(&load.paths[number % load.paths.len()])
            .header(header::HOST, &host)
            .header(header::AUTHORIZATION, &load.authorization)
            .header(header::CONTENT_TYPE, "application/json")
            .body(Full::new(load.body.clone()))?;
        sender.ready().await?;
        let response = sender.send_request(request).await?;
        let status = response.status();
        let answer = response.collect().await?.to_bytes();
        ensure!(
            status.is_success(),
            "request {number} got {status}: {}",
            String::from_utf8_lossy(&answer)
        );
    }
}
