//! Publishing over HTTP. Each request is one statement, and a payload's bytes are never rewritten.

use hookspin_api::{
    NewBatch, NewEvent, PublishedBatch, PublishedEvent,
    limits::{LARGEST_BATCH, LARGEST_PAYLOAD},
};

use crate::{
    api::{Accepted, Call, IdempotencyKey, Json, Problem, Result, Route, allow},
    ledger::publish::Published,
};

/// The largest payload, and room for the fields around it.
const EVENT_BODY_LIMIT: usize = LARGEST_PAYLOAD + 16 * 1024;
const BATCH_BODY_LIMIT: usize = 8 * 1024 * 1024;
/// This leaves room for the `[999]` that makes a batch's key an event's.
const LONGEST_BATCH_KEY: usize = 250;

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /v1/workspaces/{workspace}/events",
            allow::PUBLISHERS,
            publish,
        )
        .named("publishEvent", "Publish an event")
        .body_limit(EVENT_BODY_LIMIT),
        Route::new(
            "POST /v1/workspaces/{workspace}/events/batch",
            allow::PUBLISHERS,
            publish_batch,
        )
        .named("publishBatch", "Publish several events, all or none")
        .body_limit(BATCH_BODY_LIMIT),
    ]
}

fn publish(
    call: &Call,
    (header, Json(mut event)): (IdempotencyKey, Json<NewEvent>),
) -> Result<Accepted<PublishedEvent>> {
    if header.key.is_some()
        && event.idempotency_key.is_some()
        && header.key != event.idempotency_key
    {
        return Err(Problem::invalid(
            "The Idempotency-Key header and idempotencyKey differ: give one of them.",
        ));
    }
    event.idempotency_key = header.key.or(event.idempotency_key);
    let published = call.ledger()?.publish_event(call.workspace(), event)?;
    Ok(Accepted(PublishedEvent {
        id: send_soon(call, published),
    }))
}

fn publish_batch(
    call: &Call,
    (header, Json(mut batch)): (IdempotencyKey, Json<NewBatch>),
) -> Result<Accepted<PublishedBatch>> {
    if batch.events.len() > LARGEST_BATCH {
        return Err(Problem::new(
            413,
            format!("A batch may hold at most {LARGEST_BATCH} events."),
        ));
    }
    if header
        .key
        .as_ref()
        .is_some_and(|key| !(1..=LONGEST_BATCH_KEY).contains(&key.len()))
    {
        return Err(Problem::invalid(format!(
            "A batch's Idempotency-Key must be 1 to {LONGEST_BATCH_KEY} bytes."
        )));
    }
    // The header's key covers each event that has none of its own.
    if let Some(key) = header.key {
        for (index, event) in batch.events.iter_mut().enumerate() {
            event
                .idempotency_key
                .get_or_insert_with(|| format!("{key}[{index}]"));
        }
    }
    let published = call
        .ledger()?
        .publish_batch(call.workspace(), batch.events)?;
    let ids = send_soon(call, published);
    Ok(Accepted(PublishedBatch {
        data: ids.into_iter().map(|id| PublishedEvent { id }).collect(),
    }))
}

/// Asks for a run unless one is claiming, and returns what was stored.
pub fn send_soon<T>(call: &Call, published: Published<T>) -> T {
    if !published.attended {
        call.run_afterwards();
    }
    published.stored
}
