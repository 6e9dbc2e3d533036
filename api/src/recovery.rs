//! Sending a subscription's events again, or sooner, a batch at a time.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::limits::MOST_EVENT_TYPES;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Recovery<Time = DateTime<Utc>> {
    /// Covers events published at or after this time. The default is the subscription's `lastOutageSince`.
    pub since: Option<Time>,
    /// Covers events published before this time.
    pub until: Option<Time>,
    /// Only these types, where `*` stands for any text.
    #[schemars(length(min = 1, max = MOST_EVENT_TYPES))]
    pub event_types: Option<Vec<String>>,
    /// Also sends again what succeeded.
    #[serde(default)]
    pub include_succeeded: bool,
    /// Also sends events from before the subscription existed, or took their type.
    #[serde(default)]
    pub include_earlier: bool,
    /// Counts, and sends nothing.
    #[serde(default)]
    pub dry_run: bool,
    /// The `nextCursor` of the batch before.
    pub cursor: Option<Uuid>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RecoveredBatch {
    /// How many deliveries this batch made due, or would have.
    pub queued: u32,
    /// How many of them were waiting for a retry.
    pub retried: u32,
    /// Null if none was given and there has been no outage.
    pub since: Option<DateTime<Utc>>,
    /// Null once every event has been looked at.
    pub next_cursor: Option<Uuid>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retrying {
    /// The `nextCursor` of the batch before.
    pub cursor: Option<Uuid>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RetriedBatch {
    pub retried: u32,
    /// Null once every waiting delivery has been made due.
    pub next_cursor: Option<Uuid>,
}
