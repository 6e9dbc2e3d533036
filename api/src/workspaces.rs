//! The workspaces that have events or subscriptions.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Workspace {
    pub id: String,
    pub subscriptions: u32,
    /// How many of them have failed since their last success.
    pub failing: u32,
    pub last_event_at: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkspaceFilter {
    /// Text that the id holds, with A to Z in either case.
    pub search: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    /// The id of a subscription, an event or a delivery, or an idempotency key.
    pub text: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Found {
    /// `subscription`, `event` or `delivery`.
    pub kind: String,
    pub workspace_id: String,
    pub id: uuid::Uuid,
}
