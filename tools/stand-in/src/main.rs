//! A stand-in for `spin up`, for tests and `scripts/dev` where Spin is not installed. It is not Spin.
//!
//! It runs the same component from the same manifest, and offers only what that component imports.
//! Where Spin would hang or misbehave quietly, it traps.

mod allowlist;
mod compile;
mod instance;
mod manifest;
mod outbound;
mod postgres;
mod values;

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use clap::Parser;
use hyper::{server::conn::http1, service::service_fn};
use hyper_rustls::ConfigBuilderExt;
use hyper_util::rt::TokioIo;
use rustls::crypto::ring;
use tokio::net::TcpListener;
use wasmtime_wasi_http::p2::bindings::ProxyPre;

use crate::{
    instance::Instance,
    manifest::Manifest,
    outbound::Outbound,
    postgres::{ErrorForm, Pools},
};

#[derive(Parser)]
#[command(version, about)]
enum Command {
    /// Serve a manifest's component. Variables come from SPIN_VARIABLE_*.
    Up {
        #[arg(short, long, default_value = "spin.toml")]
        from: PathBuf,
        #[arg(long, default_value = "127.0.0.1:3000")]
        listen: SocketAddr,
        #[arg(long, env = "RUNTIME_CONFIG_FILE")]
        runtime_config_file: Option<PathBuf>,
        /// Taken as Spin takes it. The stand-in keeps no state.
        #[arg(long)]
        state_dir: Option<String>,
        /// In bytes. The default is the larger of the hosted runtimes' limits.
        #[arg(long, env = "SPIN_MAX_INSTANCE_MEMORY", default_value_t = 128 << 20)]
        max_instance_memory: usize,
        /// The form of an error that is raised while a query runs.
        #[arg(long, env = "STAND_IN_ERRORS", default_value = "message")]
        errors: ErrorForm,
    },
}

/// What all requests share.
struct App {
    manifest: Manifest,
    component: ProxyPre<Instance>,
    outbound: Outbound,
    pools: Pools,
    max_instance_memory: usize,
    errors: ErrorForm,
}

fn main() -> Result<()> {
    let Command::Up {
        from,
        listen,
        runtime_config_file,
        state_dir: _,
        max_instance_memory,
        errors,
    } = Command::parse();
    let manifest = Manifest::read(&from)?;
    let config = runtime_config_file
        .as_deref()
        .map(manifest::runtime_config)
        .transpose()?;
    // These roots are the system's, or those in SSL_CERT_FILE.
    #[expect(deprecated, reason = "the other provider is a long C build")]
    let tls = rustls::ClientConfig::builder_with_provider(ring::default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_native_roots()?
        .with_no_client_auth();
    let app = App {
        component: instance::link(&compile::cached(&manifest.source)?)?,
        outbound: Outbound::new(tls.clone(), config.unwrap_or_default()),
        pools: Pools::new(tls),
        manifest,
        max_instance_memory,
        errors,
    };
    tokio::runtime::Runtime::new()?.block_on(serve(Arc::new(app), listen))
}

async fn serve(app: Arc<App>, address: SocketAddr) -> Result<()> {
    let listener = TcpListener::bind(address)
        .await
        .with_context(|| format!("cannot listen on {address}"))?;
    println!(
        "Serving http://{} on the stand-in runtime",
        listener.local_addr()?
    );
    loop {
        let (stream, _) = listener.accept().await?;
        let app = app.clone();
        let service = service_fn(move |request| instance::handle(app.clone(), request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}
