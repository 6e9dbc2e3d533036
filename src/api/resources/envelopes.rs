//! Publishing under the `automcp` and `hermes` contracts. SQL checks the fields and writes the body.

use hookspin_api::{PublishedEvent, RunEvent, TaskEvent};

use super::publish::send_soon;
use crate::api::{Accepted, Call, IdempotencyKey, Json, Result, Route, allow};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /v1/workspaces/{workspace}/run-events",
            allow::PUBLISHERS,
            publish_run_event,
        )
        .named(
            "publishRunEvent",
            "Publish a run event to automcp subscriptions",
        ),
        Route::new(
            "POST /v1/workspaces/{workspace}/task-events",
            allow::PUBLISHERS,
            publish_task_event,
        )
        .named(
            "publishTaskEvent",
            "Publish a task event to hermes subscriptions",
        ),
    ]
}

fn publish_run_event(
    call: &Call,
    (header, Json(event)): (IdempotencyKey, Json<RunEvent>),
) -> Result<Accepted<PublishedEvent>> {
    let published = call
        .ledger()?
        .publish_run_event(call.workspace(), event, header.key)?;
    Ok(Accepted(PublishedEvent {
        id: send_soon(call, published),
    }))
}

fn publish_task_event(
    call: &Call,
    (header, Json(event)): (IdempotencyKey, Json<TaskEvent>),
) -> Result<Accepted<PublishedEvent>> {
    let published = call
        .ledger()?
        .publish_task_event(call.workspace(), event, header.key)?;
    Ok(Accepted(PublishedEvent {
        id: send_soon(call, published),
    }))
}
