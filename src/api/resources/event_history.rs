//! Reading stored events.

use hookspin_api::{EventFilter, EventOutcome, EventSummary, Page, StoredEvent};
use uuid::Uuid;

use crate::api::{Call, Json, Paging, Place, Query, Result, Route, allow};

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
        Route::new(
            "GET /v1/workspaces/{workspace}/events/{id}/outcomes",
            allow::READERS,
            list_outcomes,
        )
        .named(
            "listEventOutcomes",
            "Tell what became of an event at each subscription",
        ),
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

fn list_outcomes(call: &Call, paging: Paging) -> Result<Json<Page<EventOutcome>>> {
    let (id, before) = (
        call.uuid("id")?,
        paging.cursor()?.map(|Place(time, id)| (time, id)),
    );
    let found = call
        .ledger()?
        .list_outcomes(call.scope(), id, before, paging.fetch_count())?;
    Ok(Json(paging.page(found, |last| {
        Place(last.subscribed_at, last.subscription_id)
    })))
}
