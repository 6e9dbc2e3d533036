//! Pulling, for receivers with no public address.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Headers, limits::MOST_PULLED};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PullToken {
    /// Shown only here. It works until another is made.
    pub token: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pull {
    /// The most to take. The default is 10. Fewer may come although more are due.
    #[schemars(range(min = 1, max = MOST_PULLED))]
    pub limit: Option<u16>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PulledDeliveries {
    pub data: Vec<PulledDelivery>,
}

/// The request that a receiver with a URL would have got. It is leased for 60 seconds.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PulledDelivery {
    /// Names this attempt in its acknowledgement.
    pub receipt: String,
    pub event_id: String,
    pub r#type: String,
    pub headers: Headers,
    /// The exact body that was signed, as a string.
    pub body: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Acknowledgements {
    #[schemars(length(max = MOST_PULLED))]
    pub results: Vec<Acknowledgement>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Acknowledgement {
    pub receipt: String,
    /// Counts as a receiver's answer would. The default is 200.
    #[schemars(range(min = 200, max = 599))]
    pub status: Option<u16>,
    /// In place of a status, why there was no answer.
    pub failure: Option<ConsumerFailure>,
    pub duration_ms: Option<u16>,
    /// Counts as a receiver's `Retry-After` would.
    pub retry_after_seconds: Option<u32>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ConsumerFailure {
    Timeout,
    Network,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Acknowledged {
    /// How many counted. The rest had been acknowledged already, or their leases had expired and they will come again.
    pub recorded: u32,
}
