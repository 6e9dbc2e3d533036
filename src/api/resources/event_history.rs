//! Reading stored events.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    api::{Call, Json, Page, Paging, Query, Result, Route, allow},
    ledger::arguments,
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "GET /v1/workspaces/{workspace}/events",
            allow::READERS,
            list,
        )
        .named("listEvents", "List events"),
        Route::new(
            "GET /v1/workspaces/{workspace}/events/{id}",
            allow::READERS,
            get,
        )
        .named("getEvent", "Read an event with its payload"),
    ]
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct EventSummary {
    id: Uuid,
    r#type: String,
    contract: String,
    ordering_key: Option<String>,
    created_at: DateTime<Utc>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct StoredEvent {
    #[serde(flatten)]
    summary: EventSummary,
    /// The exact body, as a string. Null for operators.
    payload: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct EventFilter {
    r#type: Option<String>,
    /// Published at or after this time.
    since: Option<DateTime<Utc>>,
    /// Published before this time.
    until: Option<DateTime<Utc>>,
}

fn list(
    call: &Call,
    (paging, Query(filter)): (Paging, Query<EventFilter>),
) -> Result<Json<Page<EventSummary>>> {
    let cursor: Option<Uuid> = paging.cursor()?;
    Ok(Json(call.ledger()?.call(
        "list_events", arguments![caller => call.caller.kind(), workspace_id => call.workspace(), page_size => paging.limit, cursor => cursor, event_type => filter.r#type, since => filter.since, until => filter.until],
    )?))
}

fn get(call: &Call, (): ()) -> Result<Json<StoredEvent>> {
    let id = call.uuid("id")?;
    Ok(Json(call.ledger()?.call(
        "get_event",
        arguments![caller => call.caller.kind(), workspace_id => call.workspace(), event_id => id],
    )?))
}
