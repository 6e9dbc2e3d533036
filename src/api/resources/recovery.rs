//! Sending a subscription's events again, or sooner, in batches.

use hookspin_api::{RecoveredBatch, Recovery, RetriedBatch, Retrying, limits::MOST_EVENT_TYPES};

use crate::api::{Call, Json, Problem, Result, Route, allow};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions/{id}/recover",
            allow::MANAGERS,
            recover,
        )
        .named(
            "recoverSubscription",
            "Queue or count one batch of what failed or was missed in a period",
        ),
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions/{id}/retry",
            allow::MANAGERS_AND_OPERATORS,
            retry,
        )
        .named(
            "retrySubscription",
            "Try one batch of the deliveries that wait for a retry now",
        ),
    ]
}

fn recover(call: &Call, Json(recovery): Json<Recovery>) -> Result<Json<RecoveredBatch>> {
    let (id, is_dry_run) = (call.uuid("id")?, recovery.dry_run);
    if recovery
        .event_types
        .as_ref()
        .is_some_and(|types| !(1..=MOST_EVENT_TYPES).contains(&types.len()))
    {
        return Err(Problem::invalid(format!(
            "eventTypes must list 1 to {MOST_EVENT_TYPES} types, or be left out for every type."
        )));
    }
    let batch = call.ledger()?.recover(call.scope(), id, recovery)?;
    if batch.queued > 0 && !is_dry_run {
        call.run_afterwards();
    }
    Ok(Json(batch))
}

fn retry(call: &Call, Json(retrying): Json<Retrying>) -> Result<Json<RetriedBatch>> {
    let id = call.uuid("id")?;
    let batch = call
        .ledger()?
        .retry_subscription(call.scope(), id, retrying.cursor)?;
    call.run_afterwards();
    Ok(Json(batch))
}
