//! Direct connections to Postgres, for the commands that the HTTP API cannot serve.

mod address;
pub mod migrate;
pub mod scheduler;

use std::error::Error;
use std::time::Duration;

use anyhow::Result;
use postgres::config::SslMode;
use postgres::{Client, NoTls};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::env;
use crate::failure::Kind;
use crate::tls;

pub fn connect() -> Result<Client> {
    let address::Address {
        mut config,
        root_certificates,
    } = address::parse(&env::required("DATABASE_URL")?)?;
    if config.get_connect_timeout().is_none() {
        config.connect_timeout(Duration::from_secs(10));
    }
    if let (None, Some(password)) = (config.get_password(), env::optional("PGPASSWORD")) {
        config.password(password);
    }
    let connected = match config.get_ssl_mode() {
        SslMode::Disable => config.connect(NoTls),
        _ => config.connect(MakeRustlsConnect::new(tls::for_postgres(
            root_certificates.as_deref(),
        )?)),
    };
    connected.map_err(|error| not_connected(&error))
}

fn not_connected(error: &postgres::Error) -> anyhow::Error {
    if let Some(refusal) = error.as_db_error() {
        let kind = match &refusal.code().code()[..2] {
            "28" | "42" => Kind::NotAllowed,
            "3D" => Kind::NotFound,
            _ => Kind::Unavailable,
        };
        return kind.because(format!(
            "the database in DATABASE_URL refused the connection: {}",
            refusal.message()
        ));
    }
    let cause = error
        .source()
        .map_or_else(|| error.to_string(), ToString::to_string);
    let fix = if cause.contains("certificate") {
        " (name its CA with sslrootcert=FILE, or use sslmode=disable on a trusted network)"
    } else {
        ""
    };
    Kind::Unavailable.because(format!(
        "cannot connect to the database in DATABASE_URL: {cause}{fix}"
    ))
}
