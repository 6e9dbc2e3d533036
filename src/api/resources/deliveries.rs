//! Deliveries and their attempts: reading them, and replaying, retrying or cancelling one.

use hookspin_api::{Attempt, AttemptFilter, Delivery, DeliveryFilter, Page};
use uuid::Uuid;

use crate::api::{Call, Json, Paging, Problem, Query, Result, Route, allow};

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
            "POST /v1/workspaces/{workspace}/deliveries/{id}/retry",
            allow::MANAGERS_AND_OPERATORS,
            retry,
        )
        .named("retryDelivery", "Try a pending delivery now"),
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

fn list(
    call: &Call,
    (paging, Query(filter)): (Paging, Query<DeliveryFilter>),
) -> Result<Json<Page<Delivery>>> {
    let cursor: Option<Uuid> = paging.cursor()?;
    if filter.failing == Some(false) {
        return Err(Problem::invalid(
            "failing can only be true: leave it out for every delivery.",
        ));
    }
    Ok(Json(call.ledger()?.list_deliveries(
        call.scope(),
        filter,
        paging.limit,
        cursor,
    )?))
}

fn list_attempts(
    call: &Call,
    (paging, Query(filter)): (Paging, Query<AttemptFilter>),
) -> Result<Json<Page<Attempt>>> {
    let (id, cursor) = (call.uuid("id")?, paging.cursor::<i32>()?);
    Ok(Json(call.ledger()?.list_attempts(
        call.scope(),
        id,
        filter,
        paging.limit,
        cursor,
    )?))
}

fn get(call: &Call, (): ()) -> Result<Json<Delivery>> {
    let id = call.uuid("id")?;
    Ok(Json(call.ledger()?.get_delivery(call.scope(), id)?))
}

fn replay(call: &Call, (): ()) -> Result<Json<Delivery>> {
    let id = call.uuid("id")?;
    let delivery = call.ledger()?.replay_delivery(call.scope(), id)?;
    call.run_afterwards();
    Ok(Json(delivery))
}

fn retry(call: &Call, (): ()) -> Result<Json<Delivery>> {
    let id = call.uuid("id")?;
    let delivery = call.ledger()?.retry_delivery(call.scope(), id)?;
    call.run_afterwards();
    Ok(Json(delivery))
}

fn cancel(call: &Call, (): ()) -> Result<Json<Delivery>> {
    let id = call.uuid("id")?;
    Ok(Json(call.ledger()?.cancel_delivery(call.scope(), id)?))
}
