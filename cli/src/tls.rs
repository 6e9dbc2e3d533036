//! Like Spin, the command checks every server's certificate and name against the system's roots.

use std::sync::Arc;

use anyhow::{Context, Result};
use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls_platform_verifier::Verifier;
use ureq::tls::{RootCerts, TlsConfig};

pub fn for_http() -> TlsConfig {
    TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(provider())
        .build()
}

pub fn for_postgres(root_certificates: Option<&str>) -> Result<ClientConfig> {
    let mut extra_roots = Vec::new();
    if let Some(path) = root_certificates {
        extra_roots = CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect)
            .with_context(|| format!("cannot read the sslrootcert file {path}"))?;
    }
    let verifier = Verifier::new_with_extra_roots(extra_roots, provider())?;
    let builder =
        ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but the other provider is a long C build"
)]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
