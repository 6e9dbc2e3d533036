//! Turns a database URL, as providers print it, into one that Spin's Postgres client takes.

use url::{Url, form_urlencoded};

use crate::config::{ConfigError, unquoted};

pub const VARIABLE: &str = "database_url";

/// Spin cancels nothing, so these bound the wait for a server that has vanished. Times are seconds.
const DEFAULTS: [(&str, &str); 6] = [
    ("application_name", "hookspin"),
    ("connect_timeout", "3"),
    ("tcp_user_timeout", "10"),
    ("keepalives_idle", "5"),
    ("keepalives_interval", "2"),
    ("keepalives_retries", "3"),
];

const UNDERSTOOD: [&str; 9] = [
    "user",
    "password",
    "dbname",
    "options",
    "sslnegotiation",
    "channel_binding",
    "keepalives",
    "target_session_attrs",
    "load_balance_hosts",
];

/// These are for other clients. Spin takes its roots from the system and SSL_CERT_FILE.
const IGNORED: [&str; 8] = [
    "pgbouncer",
    "supa",
    "schema",
    "connection_limit",
    "pool_timeout",
    "uselibpqcompat",
    "gssencmode",
    "sslrootcert",
];

pub fn for_spin(given: &str) -> Result<String, ConfigError> {
    let wrong = |fault: &str| ConfigError::new(VARIABLE, fault);
    let given = ["psql ", "jdbc:"]
        .iter()
        .find_map(|prefix| given.strip_prefix(prefix))
        .map_or(given, unquoted);
    if given.is_empty() {
        return Err(wrong(
            "is not set: give it postgres://user:password@host:5432/database",
        ));
    }
    if given.contains("[YOUR-PASSWORD]") {
        return Err(wrong(
            "still holds [YOUR-PASSWORD]: put the password in its place",
        ));
    }
    let mut url = Url::parse(given)
        .ok()
        .filter(is_postgres_over_tcp)
        .ok_or_else(|| {
            wrong(
                "must have the form postgres://user:password@host:5432/database, \
             with any # ? or / in the password percent-encoded",
            )
        })?;
    if is_supabase_transaction_pooler(&url) {
        return Err(wrong(
            "names Supabase's transaction pooler, which loses prepared statements: use port 5432",
        ));
    }

    // Pairs stay as they were written, because Postgres clients do not read `+` as a space.
    let mut pairs = Vec::new();
    let mut defaults = DEFAULTS.to_vec();
    for pair in url.query().unwrap_or_default().split('&') {
        let Some((name, value)) = form_urlencoded::parse(pair.as_bytes()).next() else {
            continue;
        };
        let has_default = DEFAULTS.iter().any(|(known, _)| *known == name);
        defaults.retain(|(known, _)| *known != name);
        pairs.push(match (&*name, &*value) {
            ("sslmode", "disable" | "prefer" | "require") => pair.to_owned(),
            // Spin's `require` verifies the chain and the name.
            ("sslmode", "verify-ca" | "verify-full") | ("ssl", "true") => {
                "sslmode=require".to_owned()
            }
            ("sslmode", _) => {
                return Err(wrong(
                    "has an unknown sslmode: use disable, prefer or require",
                ));
            }
            (name, _) if has_default || UNDERSTOOD.contains(&name) => pair.to_owned(),
            (name, _) if IGNORED.contains(&name) => continue,
            (name, _) => {
                return Err(wrong(&format!(
                    "has the parameter {name:?}, which Spin does not take: remove it"
                )));
            }
        });
    }
    pairs.extend(
        defaults
            .iter()
            .map(|(name, value)| format!("{name}={value}")),
    );
    url.set_query(Some(&pairs.join("&")));
    Ok(url.into())
}

/// An `@` after the host means that a password's punctuation ended the authority early.
fn is_postgres_over_tcp(url: &Url) -> bool {
    let is_split_password =
        url.username().is_empty() && url.as_str().contains('@') && url.port().is_some();
    matches!(
        url.scheme().to_lowercase().as_str(),
        "postgres" | "postgresql"
    ) && url
        .host_str()
        .is_some_and(|host| !host.is_empty() && !host.contains('%'))
        && url.fragment().is_none()
        && !url.path().contains('@')
        && !is_split_password
}

fn is_supabase_transaction_pooler(url: &Url) -> bool {
    url.port() == Some(6543)
        && url
            .host_str()
            .is_some_and(|host| host.ends_with(".pooler.supabase.com"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn providers_urls_are_accepted() {
        for (given, start) in [
            (
                "psql 'postgresql://u:p@ep-a.aws.neon.tech/db?sslmode=require&channel_binding=require",
                "postgresql://u:p@ep-a.aws.neon.tech/db?sslmode=require&channel_binding=require&application_name",
            ),
            (
                "postgres://u.ref:p@aws-0.pooler.supabase.com:5432/postgres?pgbouncer=true&supa=base-pooler.x",
                "postgres://u.ref:p@aws-0.pooler.supabase.com:5432/postgres?application_name",
            ),
            (
                "jdbc:postgresql://a.rds.amazonaws.com/db?user=u&sslmode=verify-full&sslrootcert=./bundle.pem",
                "postgresql://a.rds.amazonaws.com/db?user=u&sslmode=require&application_name",
            ),
            (
                "postgres://u:p@ss@db/x?options=-c%20a%3Db",
                "postgres://u:p%40ss@db/x?options=-c%20a%3Db&",
            ),
        ] {
            let address = for_spin(given).unwrap();
            assert!(address.starts_with(start), "{address}");
            assert!(
                address.contains("connect_timeout=3&tcp_user_timeout=10"),
                "{address}"
            );
        }
    }

    #[test]
    fn a_given_timeout_replaces_the_default() {
        let address = for_spin("postgres://u@db/x?connect_timeout=9").unwrap();
        assert!(address.contains("connect_timeout=9") && !address.contains("connect_timeout=3"));
    }

    #[test]
    fn a_wrong_url_gets_the_fix_and_is_not_repeated() {
        for (given, fix) in [
            ("", "is not set"),
            ("host=hunter2 dbname=x", "must have the form"),
            ("postgres://u:hunter2#x@db/x", "percent-encoded"),
            ("postgres://u:12/hunter2@db/x", "percent-encoded"),
            ("postgres://u:12?hunter2@db/x", "percent-encoded"),
            ("postgres:///x?host=/run/hunter2", "must have the form"),
            (
                "postgresql://postgres:[YOUR-PASSWORD]@db.ref.supabase.co/postgres",
                "put the password",
            ),
            (
                "postgres://u:hunter2@aws-0.pooler.supabase.com:6543/postgres",
                "use port 5432",
            ),
            ("postgres://u:hunter2@db/x?sslcert=a", "\"sslcert\""),
        ] {
            let shown = for_spin(given).unwrap_err().to_string();
            assert!(shown.contains(fix) && shown.contains(VARIABLE), "{shown}");
            assert!(!shown.contains("hunter2"), "{shown}");
        }
    }
}
