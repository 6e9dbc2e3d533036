//! Events, as they are published and as they are read.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use uuid::Uuid;

use crate::limits::LARGEST_BATCH;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "an object with a type and a payload"
)]
pub struct NewEvent {
    #[serde(rename = "type")]
    #[schemars(example = &"invoice.paid", length(min = 1))]
    pub event_type: String,
    /// Any JSON, of up to 1 MiB and 128 levels. Receivers get these exact bytes.
    #[schemars(with = "Value")]
    pub payload: Box<RawValue>,
    /// Ordered subscriptions get the events of one key one at a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ordering_key: Option<String>,
    /// An event that repeats a key is not stored again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewBatch {
    #[schemars(length(max = LARGEST_BATCH))]
    pub events: Vec<NewEvent>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PublishedEvent {
    pub id: Uuid,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PublishedBatch {
    /// In the order of the request.
    pub data: Vec<PublishedEvent>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventSummary {
    pub id: Uuid,
    pub r#type: String,
    pub contract: String,
    /// Null for workspace tokens.
    pub idempotency_key: Option<String>,
    pub ordering_key: Option<String>,
    pub created_at: DateTime<Utc>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StoredEvent {
    #[serde(flatten)]
    pub summary: EventSummary,
    /// The exact body, as a string. Null for operators.
    pub payload: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EventFilter {
    pub idempotency_key: Option<String>,
    /// `*` stands for any text.
    pub r#type: Option<String>,
    /// Published at or after this time.
    pub since: Option<DateTime<Utc>>,
    /// Published before this time.
    pub until: Option<DateTime<Utc>>,
}
