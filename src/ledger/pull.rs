//! The statements of a consumer that pulls.

use serde::Serialize;
use uuid::Uuid;

use super::work::{Failure, Request};
use super::{AsJson, Ledger, LedgerError, SCHEMA_VERSION, Scope, arguments};

/// A pull token, as the ledger knows it.
pub struct Credential {
    pub subscription_id: Uuid,
    pub digest: String,
}

/// One delivery's result, in the form of sql/functions/dispatch/record.sql.
#[derive(Serialize)]
pub struct Report {
    pub subscription_id: Uuid,
    pub lease: Uuid,
    pub delivery_ids: [Uuid; 1],
    pub durations_ms: [Option<u16>; 1],
    pub status: Option<u16>,
    pub retry_after_seconds: Option<u32>,
    pub failure: Option<Failure>,
}

impl Ledger {
    pub fn set_pull_token(&self, scope: Scope, credential: Credential) -> Result<(), LedgerError> {
        let arguments = arguments![id => credential.subscription_id, digest => credential.digest];
        self.call("set_pull_token", scope.acting(arguments))
    }

    /// Large bodies are still to be loaded.
    pub fn pull(
        &self,
        credential: &Credential,
        how_many: u16,
        template_bytes: usize,
    ) -> Result<Vec<Request>, LedgerError> {
        let arguments = arguments![
            schema_version => SCHEMA_VERSION,
            key_ids => self.key_ids.clone(),
            id => credential.subscription_id,
            digest => credential.digest.as_str(),
            how_many => i32::from(how_many),
            template_bytes => template_bytes as i32,
        ];
        Ok(self.call_for_work("pull", arguments)?.requests)
    }

    /// Returns how many were in time.
    pub fn acknowledge(
        &self,
        credential: Credential,
        reports: &[Report],
    ) -> Result<u32, LedgerError> {
        let arguments = arguments![
            id => credential.subscription_id,
            digest => credential.digest,
            reports => AsJson(reports),
        ];
        self.call("acknowledge", arguments)
    }
}
