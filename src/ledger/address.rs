//! The database URL, within what Spin's Postgres client can do.

use hookspin_api::DatabaseUrl;
use url::Url;

use crate::config::ConfigError;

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

pub fn for_spin(given: &str) -> Result<DatabaseUrl, ConfigError> {
    let wrong = |fault: &str| ConfigError::new(VARIABLE, fault);
    if given.is_empty() {
        return Err(wrong(
            "is not set: give it postgres://user:password@host:5432/database",
        ));
    }
    let address: DatabaseUrl = given.parse().map_err(|fault: String| wrong(&fault))?;
    let one_host = || {
        wrong(&format!(
            "{}, with one host over TCP, as Spin requires",
            DatabaseUrl::FORM
        ))
    };
    let url = Url::parse(&address.for_driver()).map_err(|_| one_host())?;
    let host = url.host_str().unwrap_or_default();
    let names_another = ["host", "hostaddr", "port"]
        .iter()
        .any(|name| address.parameter(name).is_some());
    if host.is_empty() || host.contains('%') || names_another {
        return Err(one_host());
    }
    if url.port() == Some(6543) && host.ends_with(".pooler.supabase.com") {
        return Err(wrong(
            "names Supabase's transaction pooler, which loses prepared statements: use port 5432",
        ));
    }
    Ok(address.with_defaults(&DEFAULTS))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_are_bounded() {
        let address = for_spin("postgres://u@db/x").unwrap().for_driver();
        assert!(
            address.contains("connect_timeout=3&tcp_user_timeout=10"),
            "{address}"
        );
    }

    #[test]
    fn a_url_that_spin_cannot_use_gets_the_fix_and_is_not_repeated() {
        for (given, fix) in [
            ("", "is not set"),
            ("postgres:///x?host=/run/hunter2", "must have the form"),
            ("postgres://u:hunter2@%2Frun/x", "must have the form"),
            (
                "postgres://u:hunter2@aws-0.pooler.supabase.com:6543/postgres",
                "use port 5432",
            ),
        ] {
            let shown = for_spin(given).err().unwrap().to_string();
            assert!(shown.contains(fix) && shown.contains(VARIABLE), "{shown}");
            assert!(!shown.contains("hunter2"), "{shown}");
        }
    }
}
