//! Sending again, in batches, what a subscription has not received.

use hookspin_api::{RecoveredBatch, Recovery};

use crate::api::{Call, Json, Result, Route, allow};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions/{id}/recover",
            allow::MANAGERS,
            recover,
        )
        .named(
            "recoverSubscription",
            "Queue one batch of what failed or was missed since a time",
        ),
    ]
}

fn recover(call: &Call, Json(recovery): Json<Recovery>) -> Result<Json<RecoveredBatch>> {
    let id = call.uuid("id")?;
    let batch = call.ledger()?.recover(call.scope(), id, recovery)?;
    if batch.queued > 0 {
        call.run_afterwards();
    }
    Ok(Json(batch))
}
