//! Outbound HTTP: the allowlist, blocked networks, pooled connections and Spin's error codes.

use std::{
    error::Error,
    iter,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use http_body_util::BodyExt;
use hyper::{Request, Uri, header::HOST};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{self, Client},
    rt::{TokioExecutor, TokioIo},
};
use tokio::{
    net::{TcpStream, lookup_host},
    time::timeout,
};
use wasmtime_wasi_http::p2::{
    HttpError, HttpResult, WasiHttpHooks,
    bindings::http::types::{DnsErrorPayload, ErrorCode},
    body::HyperOutgoingBody,
    hyper_response_error,
    types::{HostFutureIncomingResponse, IncomingResponse, OutgoingRequestConfig},
};

use crate::{
    App,
    allowlist::default_port,
    manifest::{BlockedNetworks, RuntimeConfig},
};

tokio::task_local! {
    /// The pool's connector is shared, so each request hands it its own timeout this way.
    static CONNECT_TIMEOUT: Duration;
}

#[derive(Clone)]
pub struct Outbound(Client<HttpsConnector<Connector>, HyperOutgoingBody>);

impl Outbound {
    pub fn new(tls: rustls::ClientConfig, config: RuntimeConfig) -> Self {
        let builder = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_all_versions();
        Self(
            Client::builder(TokioExecutor::new())
                .pool_max_idle_per_host(if config.closes_connections {
                    0
                } else {
                    usize::MAX
                })
                .build(builder.wrap_connector(Connector(Arc::new(config.blocked)))),
        )
    }

    async fn send(
        self,
        mut request: Request<HyperOutgoingBody>,
        config: OutgoingRequestConfig,
    ) -> Result<IncomingResponse, ErrorCode> {
        // The client names the host in the way that the protocol's version asks for.
        request.headers_mut().remove(HOST);
        let sending = CONNECT_TIMEOUT.scope(config.connect_timeout, self.0.request(request));
        let answered = timeout(config.first_byte_timeout, sending).await;
        let response = answered
            .map_err(|_| ErrorCode::ConnectionReadTimeout)?
            .map_err(error_code)?;
        Ok(IncomingResponse {
            resp: response.map(|body| body.map_err(hyper_response_error).boxed_unsync()),
            worker: None,
            between_bytes_timeout: config.between_bytes_timeout,
        })
    }
}

fn error_code(error: legacy::Error) -> ErrorCode {
    let mut causes = iter::successors(error.source(), |&cause| cause.source());
    match causes.find_map(|cause| cause.downcast_ref::<ErrorCode>()) {
        Some(code) => code.clone(),
        None if error.is_connect() => ErrorCode::TlsProtocolError,
        None => ErrorCode::HttpProtocolError,
    }
}

pub struct Hooks(pub Arc<App>);

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        request: Request<HyperOutgoingBody>,
        config: OutgoingRequestConfig,
    ) -> HttpResult<HostFutureIncomingResponse> {
        let (scheme, host, port) = origin(request.uri())?;
        if !self.0.manifest.allowlist.admits(scheme, host, port) {
            return Ok(HostFutureIncomingResponse::ready(Ok(Err(
                ErrorCode::HttpRequestDenied,
            ))));
        }
        if host == "self.alt" || host.ends_with(".spin.internal") {
            return Err(HttpError::trap(wasmtime::format_err!(
                "on Spin, {host} would reach the application itself"
            )));
        }
        let sending = self.0.outbound.clone().send(request, config);
        Ok(HostFutureIncomingResponse::pending(
            wasmtime_wasi::runtime::spawn(async { Ok(sending.await) }),
        ))
    }
}

fn origin(uri: &Uri) -> Result<(&str, &str, u16), ErrorCode> {
    let parts = || {
        let scheme = uri.scheme_str()?;
        Some((
            scheme,
            uri.host()?,
            uri.port_u16().or(default_port(scheme))?,
        ))
    };
    parts().ok_or(ErrorCode::HttpRequestUriInvalid)
}

#[derive(Clone)]
struct Connector(Arc<BlockedNetworks>);

impl tower_service::Service<Uri> for Connector {
    type Response = TokioIo<TcpStream>;
    type Error = ErrorCode;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, ErrorCode>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), ErrorCode>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        let blocked = self.0.clone();
        let limit = CONNECT_TIMEOUT.try_get().unwrap_or(Duration::MAX);
        Box::pin(async move {
            let (_, host, port) = origin(&uri)?;
            let resolved = lookup_host(format!("{host}:{port}")).await;
            let resolved = resolved.map_err(|_| {
                ErrorCode::DnsError(DnsErrorPayload {
                    rcode: None,
                    info_code: None,
                })
            })?;
            let allowed: Vec<_> = resolved
                .filter(|address| !blocked.contains(address.ip()))
                .collect();
            if allowed.is_empty() {
                return Err(ErrorCode::DestinationIpProhibited);
            }
            let connected = timeout(limit, TcpStream::connect(&allowed[..])).await;
            let stream = connected.map_err(|_| ErrorCode::ConnectionTimeout)?;
            Ok(TokioIo::new(
                stream.map_err(|_| ErrorCode::ConnectionRefused)?,
            ))
        })
    }
}
