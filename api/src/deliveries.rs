//! Deliveries and their attempts.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryState {
    Pending,
    Processing,
    Succeeded,
    Failed,
    Cancelled,
}

/// Why a delivery finished.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Delivered,
    Exhausted,
    Refused,
    Expired,
    CancelRequested,
    SubscriptionDisabled,
    SubscriptionDeleted,
    AuthorityRevoked,
}

/// How an attempt ended.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Category {
    Success,
    HttpError,
    Timeout,
    Network,
    Tls,
    ProtocolError,
    DnsUnavailable,
    MissingConfiguration,
    Interrupted,
    DestinationRejected,
    TemplateError,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub id: Uuid,
    pub event_id: Uuid,
    pub event_type: String,
    pub subscription_id: Uuid,
    pub subscription: SubscriptionSummary,
    pub state: DeliveryState,
    pub reason: Option<Ending>,
    /// Over all cycles.
    pub attempt_count: u32,
    pub replay_count: u32,
    /// The earliest start. Null unless pending, and while paused, disabled or behind an ordering key.
    pub next_attempt_at: Option<DateTime<Utc>>,
    pub last_category: Option<Category>,
    pub last_status: Option<i16>,
    pub created_at: DateTime<Utc>,
    pub finished_at: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub number: u32,
    /// How many replays came before it.
    pub cycle: u32,
    pub started_at: DateTime<Utc>,
    /// Where it went. An operator sees only the origin. Null if that was not yet kept.
    pub url: Option<String>,
    pub duration_ms: Option<i32>,
    /// Null while the attempt is under way.
    pub category: Option<Category>,
    pub status: Option<i16>,
    /// The start of a failed response, if the subscription captures them. Null for operators.
    pub response: Option<String>,
    /// Where a redirect pointed, if the subscription captures responses. Null for operators.
    pub location: Option<String>,
    /// How often the request went again because its connection broke at once.
    pub resends: u8,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeliveryFilter {
    pub state: Option<DeliveryState>,
    pub subscription_id: Option<Uuid>,
    pub event_id: Option<Uuid>,
    /// `*` stands for any text.
    pub event_type: Option<String>,
    /// Only those whose last attempt failed, and that will be tried again.
    pub failing: Option<bool>,
    /// Of events published at or after this time.
    pub since: Option<DateTime<Utc>>,
    /// Of events published before this time.
    pub until: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AttemptFilter {
    pub category: Option<Category>,
}

/// A subscription as history names it, also once it has been deleted.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SubscriptionSummary {
    /// An operator sees only the origin. Null if it is pulled.
    pub url: Option<String>,
    pub description: String,
    pub external_id: Option<String>,
    pub deleted: bool,
}

/// What became of an event at one subscription.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventOutcome {
    pub subscription_id: Uuid,
    pub subscribed_at: DateTime<Utc>,
    pub subscription: SubscriptionSummary,
    pub delivery: Option<Delivery>,
    /// Set when there is no delivery.
    pub why_not: Option<NoDelivery>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoDelivery {
    SubscribedLater,
    SubscriptionDisabled,
    SubscriptionDeleted,
    TypeNotSubscribed,
    FilteredOut,
    OtherContract,
    NotForThisAgent,
    TestEvent,
    Missed,
}
