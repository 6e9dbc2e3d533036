//! Sending again, in batches, what a subscription has not received.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    api::{Call, Json, Result, Route, allow},
    ledger::arguments,
};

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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recovery {
    /// Covers events published at or after this time.
    since: DateTime<Utc>,
    /// The `nextCursor` of the batch before.
    cursor: Option<Uuid>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RecoveredBatch {
    queued: u32,
    /// Null once every event has been looked at.
    next_cursor: Option<Uuid>,
}

fn recover(call: &Call, Json(recovery): Json<Recovery>) -> Result<Json<RecoveredBatch>> {
    let id = call.uuid("id")?;
    let batch: RecoveredBatch = call.ledger()?.call(
        "recover", arguments![caller => call.caller.kind(), workspace_id => call.workspace(), subscription_id => id, since => recovery.since, cursor => recovery.cursor],
    )?;
    if batch.queued > 0 {
        call.run_afterwards();
    }
    Ok(Json(batch))
}
