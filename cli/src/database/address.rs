//! Database URLs as providers print them, with options that the driver does not know.

use std::error::Error;

use anyhow::Result;
use postgres::Config;
use url::form_urlencoded;

use crate::failure::Kind;

pub struct Address {
    pub config: Config,
    pub root_certificates: Option<String>,
}

pub fn parse(url: &str) -> Result<Address> {
    // A password may hold a question mark, so the options are sought after it.
    let host_start = url.find('@').unwrap_or(0);
    let (location, query) = url.split_at(
        url[host_start..]
            .find('?')
            .map_or(url.len(), |at| host_start + at),
    );
    let mut root_certificates = None;
    let mut options = Vec::new();
    for option in query.trim_start_matches('?').split('&') {
        let Some((name, value)) = form_urlencoded::parse(option.as_bytes()).next() else {
            continue;
        };
        match (&*name, &*value) {
            ("sslmode", "verify-ca" | "verify-full") => options.push("sslmode=require"),
            ("sslrootcert", "system")
            | ("pgbouncer" | "supa" | "schema" | "connection_limit", _) => {}
            ("sslrootcert", path) => root_certificates = Some(path.to_owned()),
            _ => options.push(option),
        }
    }
    let separator = if options.is_empty() { "" } else { "?" };
    let config = format!("{location}{separator}{}", options.join("&"))
        .parse()
        .map_err(|error: postgres::Error| {
            // The driver names the option at fault. Its other messages can quote part of a password.
            let cause = error
                .source()
                .map(ToString::to_string)
                .filter(|cause| !query.is_empty() && cause.contains("option"));
            let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
            Kind::BadInput.because(format!(
                "DATABASE_URL must look like postgres://user:password@host:5432/database{cause}"
            ))
        })?;
    Ok(Address {
        config,
        root_certificates,
    })
}

#[cfg(test)]
mod tests {
    use postgres::config::SslMode;

    use super::parse;

    #[test]
    fn providers_options_are_understood() {
        let address = parse("postgresql://u.x:a?b@db.example:6543/app?pgbouncer=true&sslmode=verify-full&sslrootcert=%2Fca.pem").unwrap();
        assert_eq!(address.config.get_ssl_mode(), SslMode::Require);
        assert_eq!(address.config.get_password(), Some(&b"a?b"[..]));
        assert_eq!(address.root_certificates.as_deref(), Some("/ca.pem"));
    }

    #[test]
    fn a_bad_option_is_named_and_the_password_is_not() {
        let message = parse("postgres://u:hunter2@db.example/app?colour=red")
            .err()
            .unwrap()
            .to_string();
        assert!(
            message.contains("colour") && !message.contains("hunter2"),
            "{message}"
        );
    }
}
