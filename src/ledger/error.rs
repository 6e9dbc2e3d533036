//! What went wrong in the database, in words that are safe to show. The host's own error text can
//! hold the address and a backtrace, so it is only searched here and never passed on.

use spin_sdk::pg4::{PgError, QueryError};

use super::SCHEMA_VERSION;
use crate::{
    config::ConfigError,
    fault::{Cause, Fault},
};

#[derive(Debug)]
pub enum LedgerError {
    Fault(Fault),
    /// A rule in SQL turned the request down.
    Refused {
        status: u16,
        message: String,
    },
}

impl LedgerError {
    /// The ledger's functions are not those that this build calls.
    pub fn unknown_schema() -> Self {
        fault(
            Cause::Schema,
            format!(
                "The database does not have schema version {SCHEMA_VERSION}, which this component needs: \
                 run `hookspin migrate` and deploy the component from the same release."
            ),
        )
    }

    pub(super) fn has_cause(&self, cause: Cause) -> bool {
        matches!(self, Self::Fault(fault) if fault.cause == cause)
    }
}

impl From<Fault> for LedgerError {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<ConfigError> for LedgerError {
    fn from(error: ConfigError) -> Self {
        Self::Fault(error.into())
    }
}

/// Where no caller's input is involved, a refusal is the database's fault.
impl From<LedgerError> for Fault {
    fn from(error: LedgerError) -> Self {
        match error {
            LedgerError::Fault(fault) => fault,
            LedgerError::Refused { message, .. } => Self::new(Cause::Database, message),
        }
    }
}

impl From<PgError> for LedgerError {
    fn from(error: PgError) -> Self {
        match error {
            PgError::QueryFailed(QueryError::DbError(error)) => {
                from_sqlstate(&error.code, error.message)
            }
            // The ledger returns its errors as values, so this is seldom a statement's own.
            PgError::QueryFailed(QueryError::Text(_)) => fault(Cause::Connection, CONNECTION_LOST),
            PgError::ConnectionFailed(text) | PgError::Other(text) => {
                from_connection_failure(&text)
            }
            PgError::BadParameter(_) | PgError::ValueConversionFailed(_) => Self::unknown_schema(),
        }
    }
}

const CONNECTION_LOST: &str =
    "The connection to the database was lost, or the statement did not finish: try again.";
const NO_FREE_CONNECTION: &str = "The database has no free connection: try again.";

fn fault(cause: Cause, message: impl ToString) -> LedgerError {
    Fault::new(cause, message).into()
}

pub(super) fn from_sqlstate(code: &str, message: String) -> LedgerError {
    if let Some(status) = code
        .strip_prefix("PT")
        .and_then(|status| status.parse().ok())
    {
        return LedgerError::Refused { status, message };
    }
    let invalid = |message| LedgerError::Refused {
        status: 422,
        message,
    };
    match code {
        "22021" | "22P05" => invalid("Text cannot contain a NUL character.".to_owned()),
        // These are values that do not fit their SQL type.
        "22003" | "22007" | "22008" | "22009" | "22015" | "22P02" => invalid(message),
        "HS001" => fault(Cause::Schema, message),
        "HS002" => fault(Cause::SealingKey, message),
        "HS003" => fault(Cause::Privileges, message),
        // Anything else that is missing was named by a trigger of the user's.
        "3F000" | "42883" | "42P01" | "42703" | "42704" if message.contains("hookspin") => {
            LedgerError::unknown_schema()
        }
        "42501" => fault(
            Cause::Privileges,
            "The login in database_url lacks a privilege: run `hookspin migrate`, and grant it the role hookspin_worker.",
        ),
        "26000" | "42P05" => fault(
            Cause::Pooler,
            "The pooler in database_url loses prepared statements: use its session mode or a direct connection.",
        ),
        "25006" => fault(
            Cause::ReadOnly,
            "The database is read-only: point database_url at the primary, and check default_transaction_read_only.",
        ),
        "40001" | "40P01" | "55P03" | "57014" => fault(
            Cause::Busy,
            format!("The database is busy (SQLSTATE {code}: {message}): try again."),
        ),
        "57P01" | "57P02" | "57P05" => fault(Cause::Connection, CONNECTION_LOST),
        // The messages of these classes name objects and limits. Others can quote stored values.
        _ if ["0A", "23", "25", "42", "53", "54", "55"]
            .iter()
            .any(|class| code.starts_with(class)) =>
        {
            fault(
                Cause::Database,
                format!("The database failed with SQLSTATE {code}: {message}."),
            )
        }
        _ => fault(
            Cause::Database,
            format!("The database failed with SQLSTATE {code}: see its log."),
        ),
    }
}

fn from_connection_failure(text: &str) -> LedgerError {
    const ADVICE: [(&str, &str); 7] = [
        (
            "not permitted to log in",
            "The user in database_url may not log in: give it the LOGIN attribute.",
        ),
        (
            "not permitted",
            "Spin's allowlist does not admit the database: check allowed_database and the allowed_host variables.",
        ),
        (
            "connection string",
            "Spin cannot read database_url: check its parameters.",
        ),
        (
            "authentication failed",
            "The database refused the login: check the user and password in database_url.",
        ),
        (
            "does not exist",
            "The database or the user in database_url does not exist.",
        ),
        (
            "certificate",
            "The database's certificate is not trusted: name its CA in SSL_CERT_FILE in Spin's environment.",
        ),
        (
            "support tls",
            "The database does not offer TLS: turn it on, or change sslmode in database_url.",
        ),
    ];
    // What Postgres, PgBouncer and Supavisor say when they are full.
    const FULL: [&str; 5] = [
        "too many",
        "remaining connection slots",
        "no more connections",
        "max client",
        "maxclients",
    ];

    let text = text.to_lowercase();
    if FULL.iter().any(|sign| text.contains(sign)) {
        return fault(Cause::Busy, NO_FREE_CONNECTION);
    }
    let known = ADVICE.iter().find(|(sign, _)| text.contains(sign));
    let advice = known.map_or(
        "The database cannot be reached: check that it is running, that database_url is right, \
         and that no allowed_* variable is empty, malformed or in quotes.",
        |(_, advice)| advice,
    );
    fault(Cause::Connection, advice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hosts_text_is_never_passed_on() {
        let text = "address postgres://app:hunter2@db.internal is not permitted".to_owned();
        let shown = Fault::from(LedgerError::from(PgError::ConnectionFailed(text))).message;
        assert!(shown.contains("allowed_database") && !shown.contains("hunter2"));
    }
}
