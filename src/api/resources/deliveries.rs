//! Deliveries and their attempts: reading them, replaying one and cancelling one.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    api::{Call, Json, Page, Paging, Query, Result, Route, allow},
    ledger::{Label, arguments},
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "GET /v1/workspaces/{workspace}/deliveries",
            allow::READERS,
            list,
        )
        .named(
            "listDeliveries",
            "List deliveries; a page may be short, and only a null cursor ends the list",
        ),
        Route::new(
            "GET /v1/workspaces/{workspace}/deliveries/{id}",
            allow::READERS,
            get,
        )
        .named("getDelivery", "Read a delivery"),
        Route::new(
            "GET /v1/workspaces/{workspace}/deliveries/{id}/attempts",
            allow::READERS,
            list_attempts,
        )
        .named("listAttempts", "List a delivery's attempts"),
        Route::new(
            "POST /v1/workspaces/{workspace}/deliveries/{id}/replay",
            allow::MANAGERS_AND_OPERATORS,
            replay,
        )
        .named(
            "replayDelivery",
            "Give a finished delivery a new cycle of attempts",
        ),
        Route::new(
            "POST /v1/workspaces/{workspace}/deliveries/{id}/cancel",
            allow::MANAGERS_AND_OPERATORS,
            cancel,
        )
        .named(
            "cancelDelivery",
            "Cancel a delivery; an attempt under way may still succeed",
        ),
    ]
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum DeliveryState {
    Pending,
    Processing,
    Succeeded,
    Failed,
    Cancelled,
}

/// Why a delivery finished.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Ending {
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
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Delivery {
    id: Uuid,
    event_id: Uuid,
    event_type: String,
    subscription_id: Uuid,
    state: DeliveryState,
    reason: Option<Ending>,
    /// Over all cycles.
    attempt_count: u32,
    replay_count: u32,
    /// The earliest start. Null unless pending, and while paused, disabled or behind an ordering key.
    next_attempt_at: Option<DateTime<Utc>>,
    last_category: Option<Category>,
    last_status: Option<i16>,
    created_at: DateTime<Utc>,
    finished_at: Option<DateTime<Utc>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Attempt {
    number: u32,
    /// How many replays came before it.
    cycle: u32,
    started_at: DateTime<Utc>,
    duration_ms: Option<i32>,
    /// Null while the attempt is under way.
    category: Option<Category>,
    status: Option<i16>,
    /// The start of a failed response, if the subscription captures them. Null for operators.
    response: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct DeliveryFilter {
    state: Option<DeliveryState>,
    subscription_id: Option<Uuid>,
    event_id: Option<Uuid>,
    event_type: Option<String>,
    /// Of events published at or after this time.
    since: Option<DateTime<Utc>>,
    /// Of events published before this time.
    until: Option<DateTime<Utc>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AttemptFilter {
    category: Option<Category>,
}

fn list(
    call: &Call,
    (paging, Query(filter)): (Paging, Query<DeliveryFilter>),
) -> Result<Json<Page<Delivery>>> {
    let cursor: Option<Uuid> = paging.cursor()?;
    Ok(Json(call.ledger()?.call(
        "list_deliveries", arguments![caller => call.caller.kind(), workspace_id => call.workspace(), page_size => paging.limit, cursor => cursor, state => Label(filter.state), subscription_id => filter.subscription_id, event_id => filter.event_id, event_type => filter.event_type, since => filter.since, until => filter.until],
    )?))
}

fn list_attempts(
    call: &Call,
    (paging, Query(filter)): (Paging, Query<AttemptFilter>),
) -> Result<Json<Page<Attempt>>> {
    let (id, cursor) = (call.uuid("id")?, paging.cursor::<i32>()?);
    Ok(Json(call.ledger()?.call(
        "list_attempts", arguments![caller => call.caller.kind(), workspace_id => call.workspace(), delivery_id => id, page_size => paging.limit, cursor => cursor, category => Label(filter.category)],
    )?))
}

fn get(call: &Call, (): ()) -> Result<Json<Delivery>> {
    on_delivery(call, "get_delivery")
}

fn replay(call: &Call, (): ()) -> Result<Json<Delivery>> {
    let delivery = on_delivery(call, "replay_delivery")?;
    call.run_afterwards();
    Ok(delivery)
}

fn cancel(call: &Call, (): ()) -> Result<Json<Delivery>> {
    on_delivery(call, "cancel_delivery")
}

fn on_delivery(call: &Call, function: &str) -> Result<Json<Delivery>> {
    let id = call.uuid("id")?;
    Ok(Json(call.ledger()?.call(
function, arguments![caller => call.caller.kind(), workspace_id => call.workspace(), delivery_id => id]
    )?))
}
