//! Database URLs as providers print them, turned into what the Rust Postgres driver takes. Spin and
//! the command both use that driver.

use std::str::FromStr;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::unquoted;

const UNDERSTOOD: [&str; 19] = [
    "application_name",
    "channel_binding",
    "connect_timeout",
    "dbname",
    "host",
    "hostaddr",
    "keepalives",
    "keepalives_idle",
    "keepalives_interval",
    "keepalives_retries",
    "load_balance_hosts",
    "options",
    "password",
    "port",
    "sslmode",
    "sslnegotiation",
    "target_session_attrs",
    "tcp_user_timeout",
    "user",
];

/// These are for other clients.
const IGNORED: [&str; 7] = [
    "connection_limit",
    "gssencmode",
    "pgbouncer",
    "pool_timeout",
    "schema",
    "supa",
    "uselibpqcompat",
];

/// What would end a password early.
const DELIMITERS: &AsciiSet = &CONTROLS.add(b'/').add(b'?').add(b'#').add(b'@').add(b' ');

pub struct DatabaseUrl {
    /// All before the parameters.
    location: String,
    /// Values stay percent-encoded as they were written.
    parameters: Vec<(String, String)>,
    /// The file that `sslrootcert` names.
    pub root_certificates: Option<String>,
}

impl DatabaseUrl {
    pub const FORM: &str = "must have the form postgres://user:password@host:5432/database";

    pub fn parameter(&self, name: &str) -> Option<String> {
        let (_, value) = self.parameters.iter().rfind(|(given, _)| given == name)?;
        Some(decoded(value))
    }

    #[must_use]
    pub fn with_defaults(mut self, defaults: &[(&str, &str)]) -> Self {
        for (name, value) in defaults {
            if self.parameter(name).is_none() {
                self.parameters.push(((*name).into(), (*value).into()));
            }
        }
        self
    }

    /// This holds the password.
    pub fn for_driver(&self) -> String {
        let pairs: Vec<_> = self
            .parameters
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        format!("{}?{}", self.location, pairs.join("&"))
    }

    fn add(&mut self, name: &str, value: &str) -> Result<(), String> {
        let (name, value) = match (name, value) {
            // Spin and the command verify the chain and the name under `require`.
            ("sslmode", "verify-ca" | "verify-full") | ("ssl", "true") => ("sslmode", "require"),
            ("sslmode", mode) if !["disable", "prefer", "require"].contains(&mode) => {
                return Err("has an unknown sslmode: use disable, prefer or require".into());
            }
            ("keepalives_count", count) => ("keepalives_retries", count),
            ("target_session_attrs", "primary") => (name, "read-write"),
            ("sslrootcert", file) => {
                self.root_certificates = (file != "system").then(|| decoded(file));
                return Ok(());
            }
            _ if IGNORED.contains(&name) => return Ok(()),
            _ if UNDERSTOOD.contains(&name) => (name, value),
            _ => return Err(format!("has the unknown parameter {name:?}: remove it")),
        };
        self.parameters.push((name.into(), value.into()));
        Ok(())
    }
}

impl FromStr for DatabaseUrl {
    /// Continues a sentence that begins with the variable's name, and never holds the password.
    type Err = String;

    fn from_str(given: &str) -> Result<Self, String> {
        let given = ["psql ", "jdbc:"]
            .iter()
            .find_map(|prefix| given.strip_prefix(prefix))
            .map_or(given, unquoted);
        if given.contains("[YOUR-PASSWORD]") {
            return Err("still holds [YOUR-PASSWORD]: put the password in its place".into());
        }
        let (_, rest) = given
            .split_once("://")
            .filter(|(scheme, _)| ["postgres", "postgresql"].contains(&&*scheme.to_lowercase()))
            .ok_or(Self::FORM)?;
        let (login, rest) = split_login(rest);
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        if place.contains('#') {
            return Err(Self::FORM.into());
        }
        let login = login.map(|login| format!("{}@", utf8_percent_encode(login, DELIMITERS)));
        let mut url = Self {
            location: format!("postgresql://{}{place}", login.unwrap_or_default()),
            parameters: Vec::new(),
            root_certificates: None,
        };
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            url.add(name, value)?;
        }
        Ok(url)
    }
}

/// People paste passwords without encoding them, so the login ends at the last `@` that is not in
/// a parameter's value.
fn split_login(text: &str) -> (Option<&str>, &str) {
    let begins_parameter = |at: &usize| {
        let name = text[at + 1..].split_once('=').map_or("", |(name, _)| name);
        UNDERSTOOD.contains(&name) || name == "sslrootcert"
    };
    let values_start = text
        .match_indices(['?', '&'])
        .map(|(at, _)| at)
        .find(begins_parameter);
    match text[..values_start.unwrap_or(text.len())].rfind('@') {
        Some(at) => (Some(&text[..at]), &text[at + 1..]),
        None => (None, text),
    }
}

/// Postgres clients do not read `+` as a space.
fn decoded(value: &str) -> String {
    percent_decode_str(value).decode_utf8_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::DatabaseUrl;

    fn parse(given: &str) -> DatabaseUrl {
        given.parse().unwrap()
    }

    #[test]
    fn urls_are_taken_as_providers_print_them_and_people_paste_them() {
        for (given, clean) in [
            (
                "psql 'postgresql://u:p@ep-a.aws.neon.tech/db?sslmode=require&channel_binding=require",
                "u:p@ep-a.aws.neon.tech/db?sslmode=require&channel_binding=require",
            ),
            (
                "postgres://u.ref:p@db:5432/x?pgbouncer=true&supa=base-pooler.x&pool_timeout=10",
                "u.ref:p@db:5432/x?",
            ),
            (
                "jdbc:postgresql://db/x?user=u@server&sslmode=verify-full",
                "db/x?user=u@server&sslmode=require",
            ),
            (
                "POSTGRES://u:p@ss@db/x?options=-c%20a%3Db",
                "u:p%40ss@db/x?options=-c%20a%3Db",
            ),
            (
                "postgres://u:12/a?b=c#d@db/x?ssl=true",
                "u:12%2Fa%3Fb=c%23d@db/x?sslmode=require",
            ),
            (
                "postgres://u:a%2Fb@db/x?application_name=a@b",
                "u:a%2Fb@db/x?application_name=a@b",
            ),
            (
                "postgres:///x?host=/run/postgresql",
                "/x?host=/run/postgresql",
            ),
        ] {
            assert_eq!(parse(given).for_driver(), format!("postgresql://{clean}"));
        }
    }

    #[test]
    fn a_root_certificate_is_kept_apart() {
        let named =
            |file: &str| parse(&format!("postgres://db/x?sslrootcert={file}")).root_certificates;
        assert_eq!(named("%2Fa+b.pem").as_deref(), Some("/a+b.pem"));
        assert_eq!(named("system"), None);
    }

    #[test]
    fn a_given_parameter_replaces_its_default() {
        let url = parse("postgres://db/x?connect_timeout=9")
            .with_defaults(&[("connect_timeout", "3"), ("keepalives", "1")]);
        assert_eq!(
            url.for_driver(),
            "postgresql://db/x?connect_timeout=9&keepalives=1"
        );
    }

    #[test]
    fn a_wrong_url_gets_the_fix_and_is_not_repeated() {
        for (given, fix) in [
            ("host=hunter2 dbname=x", "must have the form"),
            ("mysql://u:hunter2@db/x", "must have the form"),
            (
                "postgresql://postgres:[YOUR-PASSWORD]@db.ref.supabase.co/postgres",
                "put the password",
            ),
            ("postgres://u:a?hunter2=b@db/x?sslcert=a", "\"sslcert\""),
            ("postgres://u:hunter2@db/x?sslmode=allow", "unknown sslmode"),
        ] {
            let shown = given.parse::<DatabaseUrl>().err().unwrap();
            assert!(shown.contains(fix) && !shown.contains("hunter2"), "{shown}");
        }
    }
}
