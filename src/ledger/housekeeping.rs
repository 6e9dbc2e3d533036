//! Retention, erasing a workspace, and moving secrets to a new sealing key.

use hookspin_api::{ErasedBatch, ResealProgress, Retention};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{AsJson, Ledger, LedgerError, arguments};
use crate::secrets::Purpose;

#[derive(Deserialize)]
pub struct StaleSeal {
    pub workspace_id: String,
    pub subscription_id: Uuid,
    pub purpose: Purpose,
    pub sealed: String,
}

/// A sealed value's replacement, which is stored only if the value is still `before`.
#[derive(Serialize)]
pub struct Resealed<'a> {
    pub subscription_id: Uuid,
    pub before: &'a str,
    pub after: String,
}

impl Ledger {
    pub fn get_retention(&self) -> Result<Retention, LedgerError> {
        self.call("get_retention", arguments![])
    }

    pub fn set_retention(&self, retention: Retention) -> Result<Retention, LedgerError> {
        self.call("set_retention", arguments![days => retention.days])
    }

    pub fn erase_workspace(&self, workspace_id: &str) -> Result<ErasedBatch, LedgerError> {
        self.call("erase_workspace", arguments![workspace_id => workspace_id])
    }

    /// One batch of the values that the first key did not seal.
    pub fn list_stale_seals(&self, key_ids: Vec<String>) -> Result<Vec<StaleSeal>, LedgerError> {
        self.call("list_stale_seals", arguments![key_ids => key_ids])
    }

    pub fn reseal(
        &self,
        key_ids: Vec<String>,
        changes: &[Resealed],
    ) -> Result<ResealProgress, LedgerError> {
        self.call(
            "reseal",
            arguments![key_ids => key_ids, changes => AsJson(changes)],
        )
    }
}
