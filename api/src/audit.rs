//! Who did what.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

#[derive(Serialize, Deserialize, JsonSchema)]
pub enum Action {
    #[serde(rename = "subscription.created")]
    SubscriptionCreated,
    #[serde(rename = "subscription.updated")]
    SubscriptionUpdated,
    #[serde(rename = "subscription.paused")]
    SubscriptionPaused,
    #[serde(rename = "subscription.resumed")]
    SubscriptionResumed,
    #[serde(rename = "subscription.disabled")]
    SubscriptionDisabled,
    #[serde(rename = "subscription.deleted")]
    SubscriptionDeleted,
    #[serde(rename = "subscription.retried")]
    SubscriptionRetried,
    #[serde(rename = "subscription.recovered")]
    SubscriptionRecovered,
    #[serde(rename = "secret.rotated")]
    SecretRotated,
    #[serde(rename = "subscription.verified")]
    SubscriptionVerified,
    #[serde(rename = "secret.grace_ended")]
    SecretGraceEnded,
    #[serde(rename = "pull_token.issued")]
    PullTokenIssued,
    #[serde(rename = "delivery.replayed")]
    DeliveryReplayed,
    #[serde(rename = "delivery.retried")]
    DeliveryRetried,
    #[serde(rename = "delivery.cancelled")]
    DeliveryCancelled,
    #[serde(rename = "tokens.revoked")]
    TokensRevoked,
    #[serde(rename = "workspace.erased")]
    WorkspaceErased,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    pub id: Uuid,
    pub at: DateTime<Utc>,
    pub action: Action,
    /// `api`, `operator`, `workspace` (a token), `user` (an admin of a hermes subscription) or `hookspin`.
    pub caller: String,
    /// The application's name for who acted. A workspace token sees only the names in other such tokens.
    pub user: Option<String>,
    pub subscription_id: Option<Uuid>,
    pub details: Map<String, Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AuditFilter {
    pub subscription_id: Option<Uuid>,
    pub action: Option<Action>,
    /// Done at or after this time.
    pub since: Option<DateTime<Utc>>,
    /// Done before this time.
    pub until: Option<DateTime<Utc>>,
}
