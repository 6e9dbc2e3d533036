//! What went wrong in the database, in words that are safe to show. The host's own error text can
//! hold the address and a backtrace, so it is only searched here and never passed on.

use std::fmt;

use spin_sdk::pg4::{PgError, QueryError};

use super::SCHEMA_VERSION;
use crate::config::ConfigError;

#[derive(Debug)]
pub enum LedgerError {
    Config(ConfigError),
    Unavailable(String),
    UnknownSchema,
    /// A rule in SQL turned the request down.
    Refused {
        status: u16,
        message: String,
    },
}

impl fmt::Display for LedgerError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Config(error) => error.fmt(formatter),
            Self::Unavailable(message) | Self::Refused { message, .. } => {
                formatter.write_str(message)
            }
            Self::UnknownSchema => write!(
                formatter,
                "The database does not have schema version {SCHEMA_VERSION}, which this component needs: \
                 run `hookspin migrate` and deploy the component from the same release."
            ),
        }
    }
}

impl std::error::Error for LedgerError {}

impl From<ConfigError> for LedgerError {
    fn from(error: ConfigError) -> Self {
        Self::Config(error)
    }
}

impl From<PgError> for LedgerError {
    fn from(error: PgError) -> Self {
        match error {
            PgError::QueryFailed(QueryError::DbError(error)) => {
                from_sqlstate(&error.code, error.message)
            }
            // Spin 4 reports an error that is raised while a query runs as the `Debug` text of the
            // record above.
            PgError::QueryFailed(QueryError::Text(text)) => {
                match (debug_field(&text, "code"), debug_field(&text, "message")) {
                    (Some(code), Some(message)) => from_sqlstate(&code, message),
                    _ => unavailable("The connection to the database was lost: try again."),
                }
            }
            PgError::ConnectionFailed(text) | PgError::Other(text) => {
                from_connection_failure(&text)
            }
            PgError::BadParameter(_) | PgError::ValueConversionFailed(_) => Self::UnknownSchema,
        }
    }
}

fn unavailable(message: &str) -> LedgerError {
    LedgerError::Unavailable(message.to_owned())
}

fn from_sqlstate(code: &str, message: String) -> LedgerError {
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
        "3F000" | "42883" | "42P01" | "42703" | "42704" => LedgerError::UnknownSchema,
        "42501" => unavailable(
            "The login in database_url lacks a privilege: grant it the role hookspin_worker.",
        ),
        "26000" | "42P05" => unavailable(
            "The pooler in database_url loses prepared statements: use its session mode or a direct connection.",
        ),
        "25006" => unavailable("The database is read-only: point database_url at the primary."),
        "40001" | "40P01" | "55P03" | "57014" => LedgerError::Unavailable(format!(
            "The database is busy (SQLSTATE {code}): try again."
        )),
        _ => LedgerError::Unavailable(format!(
            "The database failed with SQLSTATE {code}: see its log."
        )),
    }
}

fn from_connection_failure(text: &str) -> LedgerError {
    const CAUSES: [(&str, &str); 7] = [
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
        (
            "too many",
            "The database has no free connection: try again.",
        ),
    ];
    let text = text.to_lowercase();
    let cause = CAUSES.iter().find(|(sign, _)| text.contains(sign));
    unavailable(cause.map_or(
        "The database cannot be reached: check that it is running, that database_url is right, \
         and that no allowed_* variable is empty, malformed or in quotes.",
        |(_, advice)| advice,
    ))
}

/// The value of a text field in a record's `Debug` form. Quotes inside a value are escaped, so no
/// value can pose as a field.
fn debug_field(text: &str, name: &str) -> Option<String> {
    let (_, rest) = text.split_once(&format!("\", {name}: \""))?;
    let mut characters = rest.chars();
    let mut value = String::new();
    loop {
        value.push(match characters.next()? {
            '"' => return Some(value),
            '\\' => match characters.next()? {
                'n' | 'r' | 't' => ' ',
                'u' => {
                    let digits: String = characters
                        .by_ref()
                        .skip(1)
                        .take_while(|digit| *digit != '}')
                        .collect();
                    char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                }
                escaped => escaped,
            },
            plain => plain,
        });
    }
}

#[cfg(test)]
mod tests {
    use spin_sdk::pg4::DbError;

    use super::*;

    #[test]
    fn a_refusal_survives_being_flattened_to_text() {
        let message = "type \"a\\b\u{301}\", code: \"PT500\" is not allowed";
        let original = PgError::QueryFailed(QueryError::DbError(DbError {
            as_text: format!("DbError {{ severity: \"ERROR\", message: {message:?} }}"),
            severity: "ERROR".to_owned(),
            code: "PT422".to_owned(),
            message: message.to_owned(),
            detail: None,
            extras: Vec::new(),
        }));
        let flattened = PgError::QueryFailed(QueryError::Text(format!("{original:?}")));
        for error in [original, flattened] {
            let error = LedgerError::from(error);
            assert!(
                matches!(error, LedgerError::Refused { status: 422, .. }),
                "{error:?}"
            );
            assert_eq!(error.to_string(), message);
        }
    }

    #[test]
    fn the_hosts_text_is_never_passed_on() {
        let text = "address postgres://app:hunter2@db.internal is not permitted".to_owned();
        let shown = LedgerError::from(PgError::ConnectionFailed(text)).to_string();
        assert!(shown.contains("allowed_database") && !shown.contains("hunter2"));
    }
}
