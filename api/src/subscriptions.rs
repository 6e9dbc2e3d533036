//! Subscriptions, their secrets and their test events.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use uuid::Uuid;

use crate::{
    Batch, Filter, Lenient, Metadata, RateLimit, SecondSignature, SignatureAlgorithm,
    limits::LONGEST_GRACE_SECONDS,
};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Subscription<Contract> {
    pub id: Uuid,
    pub workspace_id: String,
    pub contract: Contract,
    /// An operator sees only the origin. Null if it is pulled.
    pub url: Option<String>,
    pub pull: bool,
    pub description: String,
    pub external_id: Option<String>,
    pub metadata: Metadata,
    pub state: SubscriptionState,
    pub disabled_reason: Option<DisabledReason>,
    /// Null admits every type.
    pub event_types: Option<Vec<String>>,
    pub ordered: bool,
    /// The names of the custom headers. Their values are never shown.
    pub header_names: Vec<String>,
    /// The seconds to wait before each retry. Null means the contract's schedule.
    pub retry_schedule: Option<Vec<i32>>,
    #[serde(deserialize_with = "lenient")]
    pub rate_limit: Option<RateLimit>,
    pub max_in_flight: Option<i32>,
    pub capture_responses: bool,
    /// Null means the contract's.
    pub timeout_seconds: Option<i32>,
    #[serde(deserialize_with = "lenient")]
    pub batch: Option<Batch>,
    pub filter: Option<Filter>,
    /// An operator sees only `(hidden)`.
    pub template: Option<String>,
    pub second_signature: Option<SecondSignature>,
    pub require_verification: bool,
    /// When its current URL last answered a challenge.
    pub verified_at: Option<DateTime<Utc>>,
    /// Set while nothing is sent because the endpoint has answered 429 or 503.
    pub resting_until: Option<DateTime<Utc>>,
    /// The most requests a second that are sent for now, after such answers.
    pub pace: Option<f64>,
    /// When the failures began, if nothing has succeeded since.
    pub failing_since: Option<DateTime<Utc>>,
    /// When the oldest event was published that its last outage lost or still holds up. Recovery begins here unless told otherwise.
    pub last_outage_since: Option<DateTime<Utc>>,
    /// Set while a failing endpoint gets one attempt at a time.
    pub next_probe_at: Option<DateTime<Utc>>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SubscriptionFilter {
    pub external_id: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SubscriptionState {
    Active,
    Paused,
    Disabled,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DisabledReason {
    Requested,
    Gone,
    Failing,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreatedSubscription<Contract> {
    #[serde(flatten)]
    pub subscription: Subscription<Contract>,
    /// The signing secret, which is shown only here; under `ed25519`, the public key.
    pub secret: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rotation {
    /// A signing secret to use in place of a new one.
    pub secret: Option<String>,
    /// The default is the current one.
    pub signature_algorithm: Option<SignatureAlgorithm>,
    /// How long the old secret also signs. The default is the contract's.
    #[schemars(range(min = 0, max = LONGEST_GRACE_SECONDS))]
    pub grace_seconds: Option<i32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct RotatedSecret {
    /// The new secret, which is shown only here; under `ed25519`, the public key.
    pub secret: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TestResult {
    pub delivery_id: Uuid,
    pub succeeded: bool,
    /// What happened, as in a delivery's attempts.
    pub category: String,
    /// The receiver's HTTP status, if it answered.
    pub status: Option<u16>,
    pub duration_ms: Option<u32>,
    /// Where a template failed, or what was wrong with the answer to a challenge.
    pub error: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TestEvent {
    /// Sends the catalogue's example of this type.
    pub r#type: Option<String>,
}

/// A test event that waits to be pulled.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueuedTest {
    pub delivery_id: Uuid,
}

/// A secret that signs, without its value.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SigningSecret {
    pub signature_algorithm: SignatureAlgorithm,
    pub public_key: Option<String>,
    /// Null for the current one.
    pub expires_at: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PublicKeys {
    /// Newest first.
    pub keys: Vec<String>,
}

fn lenient<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    let setting = Option::<Lenient<T>>::deserialize(deserializer)?;
    Ok(setting.map(|setting| setting.known))
}
