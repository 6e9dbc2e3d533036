//! Moves sealed values to the first sealing key, a batch at a time, so that the others can be dropped.

use hookspin_api::ResealProgress;

use crate::{
    api::{Call, Json, Problem, Result, Route, allow},
    ledger::housekeeping::Resealed,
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

fn reseal(call: &Call, (): ()) -> Result<Json<ResealProgress>> {
    let keyring = Keyring::load()?;
    let ledger = call.ledger()?;
    let batch = ledger.list_stale_seals(keyring.ids())?;
    let changes = batch.iter().filter_map(|stale| {
        let text = keyring.open(&stale.workspace_id, stale.purpose, &stale.sealed)?;
        Some(Resealed {
            subscription_id: stale.subscription_id,
            before: &stale.sealed,
            after: keyring.seal(&stale.workspace_id, stale.purpose, &text),
        })
    });
    let changes: Vec<_> = changes.collect();
    if let (Some(damaged), []) = (batch.first(), &changes[..]) {
        let fix = match damaged.purpose {
            Purpose::Secret => "rotate its secret and let the grace pass",
            Purpose::SecondSecret => "set its second signature again",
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
    Ok(Json(ledger.reseal(keyring.ids(), &changes)?))
}
