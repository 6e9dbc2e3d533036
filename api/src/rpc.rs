//! The arguments of the four admin functions of the `hermes` contract, as PostgREST names them.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

pub type Rows = Vec<Map<String, Value>>;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListSubscriptions {
    pub p_workspace_id: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Configure {
    pub p_workspace_id: String,
    pub p_subscription_id: Uuid,
    pub p_enabled: bool,
    pub p_event_types: Vec<String>,
    /// Whether to send only tasks whose executor is the agent. True unless given.
    pub p_filter_executor: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListDeliveries {
    pub p_workspace_id: String,
    pub p_subscription_id: Uuid,
    /// The `createdAt` of the last delivery on the page before.
    pub p_before: Option<DateTime<Utc>>,
    /// From 1 to 100, and 50 unless given.
    pub p_limit: Option<i32>,
    /// The `id` of the last delivery on the page before.
    pub p_before_id: Option<Uuid>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    pub p_workspace_id: String,
    pub p_delivery_id: Uuid,
}
