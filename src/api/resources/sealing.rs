//! Moves sealed values to the first sealing key, a batch at a time, so that the others can be dropped.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use uuid::Uuid;

use crate::{
    api::{Call, Json, Problem, Result, Route, allow},
    ledger::{AsJson, arguments},
    secrets::{Keyring, Purpose},
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("POST /v1/sealing/reseal", allow::API_KEY, reseal).named(
            "reseal",
            "Seal one batch of secrets again, with the first sealing key",
        ),
    ]
}

#[derive(Deserialize)]
struct StaleSeal {
    workspace_id: String,
    subscription_id: Uuid,
    purpose: Purpose,
    sealed: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ResealProgress {
    resealed: u32,
    /// Whether only the first key is still needed.
    done: bool,
}

fn reseal(call: &Call, (): ()) -> Result<Json<ResealProgress>> {
    let keyring = Keyring::load()?;
    let ledger = call.ledger()?;
    let batch: Vec<StaleSeal> =
        ledger.call("list_stale_seals", arguments![key_ids => keyring.ids()])?;
    let change = |stale: &StaleSeal| {
        let text = keyring.open(&stale.workspace_id, stale.purpose, &stale.sealed)?;
        let after = keyring.seal(&stale.workspace_id, stale.purpose, &text);
        Some(
            json!({"subscription_id": stale.subscription_id, "before": stale.sealed, "after": after}),
        )
    };
    let changes: Vec<_> = batch.iter().filter_map(change).collect();
    if let (Some(damaged), []) = (batch.first(), &changes[..]) {
        let fix = match damaged.purpose {
            Purpose::Secret => "rotate its secret and let the grace pass",
            Purpose::Headers => "set its headers again",
        };
        return Err(Problem::new(
            409,
            format!(
                "A sealed value of subscription {} in workspace {} does not open: {fix}, or delete the subscription.",
                damaged.subscription_id, damaged.workspace_id
            ),
        ));
    }
    Ok(Json(ledger.call(
        "reseal",
        arguments![key_ids => keyring.ids(), changes => AsJson(changes)],
    )?))
}
