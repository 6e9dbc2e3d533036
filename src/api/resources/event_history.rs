//! Reading stored events.

use hookspin_api::{EventFilter, EventSummary, Page, StoredEvent};
use uuid::Uuid;

use crate::api::{Call, Json, Paging, Query, Result, Route, allow};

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

fn list(
    call: &Call,
    (paging, Query(filter)): (Paging, Query<EventFilter>),
) -> Result<Json<Page<EventSummary>>> {
    let cursor: Option<Uuid> = paging.cursor()?;
    Ok(Json(call.ledger()?.list_events(
        call.scope(),
        filter,
        paging.limit,
        cursor,
    )?))
}

fn get(call: &Call, (): ()) -> Result<Json<StoredEvent>> {
    let id = call.uuid("id")?;
    Ok(Json(call.ledger()?.get_event(call.scope(), id)?))
}
