//! Errors as RFC 9457 problem documents.

use http::StatusCode;

use crate::{config::ConfigError, fault::Fault, host::inbound::Response, ledger::LedgerError};

pub const CONTENT_TYPE: &str = "application/problem+json";
/// A detail may quote the caller's input, which can be long.
const LONGEST_DETAIL: usize = 1000;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Problem(Box<hookspin_api::Problem>);

impl Problem {
    pub fn new(status: u16, detail: impl ToString) -> Self {
        let title = StatusCode::from_u16(status)
            .ok()
            .and_then(|status| status.canonical_reason());
        let mut detail = detail.to_string();
        detail.truncate(detail.floor_char_boundary(LONGEST_DETAIL));
        Self(Box::new(hookspin_api::Problem {
            kind: "about:blank".into(),
            title: title.unwrap_or("Error").into(),
            status,
            detail,
            code: None,
            message: None,
        }))
    }

    /// Adds what a client of PostgREST reads.
    pub fn for_postgrest(mut self) -> Self {
        self.0.code = Some(format!("PT{}", self.0.status));
        self.0.message = Some(self.0.detail.clone());
        self
    }

    /// The request is well formed, but a value in it is not acceptable.
    pub fn invalid(detail: impl ToString) -> Self {
        Self::new(422, detail)
    }

    pub fn into_response(self) -> Response {
        let body = serde_json::to_vec(&self.0).expect("a problem is plain data");
        let response = Response::new(self.0.status, CONTENT_TYPE, body);
        match self.0.status {
            401 => response.with_header("www-authenticate", "Bearer"),
            _ => response,
        }
    }
}

impl From<ConfigError> for Problem {
    fn from(error: ConfigError) -> Self {
        Self::new(503, error)
    }
}

impl From<LedgerError> for Problem {
    fn from(error: LedgerError) -> Self {
        match error {
            LedgerError::Refused { status, message } => Self::new(status, message),
            LedgerError::Fault(fault) => fault.into(),
        }
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        Self::new(503, fault)
    }
}
