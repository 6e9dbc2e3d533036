//! Retention, erasing a workspace, and moving secrets to a new sealing key.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::LONGEST_RETENTION_DAYS;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("required" = ["days"]))]
pub struct Retention {
    /// Null keeps everything.
    // Naming the deserializer makes the field required, so that an empty body changes nothing.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schemars(range(min = 1, max = LONGEST_RETENTION_DAYS))]
    pub days: Option<i32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Erasure {
    /// The workspace's id again, so that no slip in a path can erase it.
    pub confirm: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ErasedBatch {
    /// Subscriptions, events, unfinished deliveries and authority facts deleted by this call.
    pub erased: u32,
    pub done: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ResealProgress {
    pub resealed: u32,
    /// Whether only the first key is still needed.
    pub done: bool,
}
