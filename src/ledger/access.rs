//! Calls for callers other than the application: its users and its tenants.

use hookspin_api::{Configure, ListDeliveries, ListSubscriptions, Retry, Rows};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use super::{AsJson, Ledger, LedgerError, arguments};

/// The claims of a verified JWT.
pub type Claims = Map<String, Value>;

impl Ledger {
    /// Fails unless a token may be minted for this workspace.
    pub fn check_tenant(&self, workspace_id: &str) -> Result<(), LedgerError> {
        self.call("check_tenant", arguments![workspace_id => workspace_id])
    }

    pub fn list_webhook_subscriptions(
        &self,
        claims: Claims,
        given: ListSubscriptions,
    ) -> Result<Rows, LedgerError> {
        self.act_as_user(claims, "list_webhook_subscriptions", given)
    }

    pub fn configure_webhook_subscription(
        &self,
        claims: Claims,
        given: Configure,
    ) -> Result<(), LedgerError> {
        self.act_as_user(claims, "configure_webhook_subscription", given)
    }

    pub fn list_webhook_deliveries(
        &self,
        claims: Claims,
        given: ListDeliveries,
    ) -> Result<Rows, LedgerError> {
        self.act_as_user(claims, "list_webhook_deliveries", given)
    }

    pub fn retry_webhook_delivery(&self, claims: Claims, given: Retry) -> Result<(), LedgerError> {
        self.act_as_user(claims, "retry_webhook_delivery", given)
    }

    fn act_as_user<T: DeserializeOwned>(
        &self,
        claims: Claims,
        name: &str,
        given: impl Serialize,
    ) -> Result<T, LedgerError> {
        self.call(
            "act_as_user",
            arguments![claims => AsJson(claims), name => name, arguments => AsJson(given)],
        )
    }
}
