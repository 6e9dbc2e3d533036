//! Calls for callers other than the application: its users and its tenants.

use hookspin_api::{Configure, ListDeliveries, ListSubscriptions, Retry, Rows};
use serde_json::{Map, Value};

use super::{AsJson, Ledger, LedgerError, arguments};

/// The claims of a verified JWT.
pub type Claims = Map<String, Value>;

impl Ledger {
    /// Fails unless this workspace may have tokens.
    pub fn token_generation(&self, workspace_id: &str) -> Result<u32, LedgerError> {
        self.call("token_generation", arguments![workspace_id => workspace_id])
    }

    pub fn revoke_tokens(&self, workspace_id: &str) -> Result<(), LedgerError> {
        self.call("revoke_tokens", arguments![workspace_id => workspace_id])
    }

    pub fn list_webhook_subscriptions(
        &self,
        claims: Claims,
        given: ListSubscriptions,
    ) -> Result<Rows, LedgerError> {
        self.call(
            "list_subscriptions_as",
            arguments![claims => AsJson(claims), workspace_id => given.p_workspace_id],
        )
    }

    pub fn configure_webhook_subscription(
        &self,
        claims: Claims,
        given: Configure,
    ) -> Result<(), LedgerError> {
        self.call(
            "configure_subscription_as",
            arguments![
                claims => AsJson(claims),
                workspace_id => given.p_workspace_id,
                subscription_id => given.p_subscription_id,
                enabled => given.p_enabled,
                event_types => given.p_event_types,
                filter_executor => given.p_filter_executor,
            ],
        )
    }

    pub fn list_webhook_deliveries(
        &self,
        claims: Claims,
        given: ListDeliveries,
    ) -> Result<Rows, LedgerError> {
        self.call(
            "list_deliveries_as",
            arguments![
                claims => AsJson(claims),
                workspace_id => given.p_workspace_id,
                subscription_id => given.p_subscription_id,
                before_time => given.p_before,
                page_size => given.p_limit,
                before_id => given.p_before_id,
            ],
        )
    }

    pub fn retry_webhook_delivery(&self, claims: Claims, given: Retry) -> Result<(), LedgerError> {
        self.call(
            "retry_delivery_as",
            arguments![
                claims => AsJson(claims),
                workspace_id => given.p_workspace_id,
                delivery_id => given.p_delivery_id,
            ],
        )
    }
}
