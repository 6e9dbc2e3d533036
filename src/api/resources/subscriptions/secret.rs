//! A subscription's signing secret: made or checked here, and stored only sealed.

use hookspin_api::{RotatedSecret, Rotation};

use crate::{
    api::{Call, Json, Problem, Result},
    config::Key,
    host,
    ledger::subscriptions::SealedSecret,
    secrets::{Keyring, Purpose, is_among},
    signing::Contract,
};

/// The given secret or a new one, in plain text and sealed.
pub fn seal_secret(
    workspace_id: &str,
    contract: Contract,
    given: Option<String>,
) -> Result<(String, SealedSecret)> {
    let plain = match given {
        Some(given) => hookspin_api::unquoted(&given).to_owned(),
        None => contract.new_secret(host::random()),
    };
    contract.check_secret(&plain).map_err(Problem::invalid)?;
    // Receivers hold signing secrets, and must not hold our keys.
    if is_among(&plain, Key::every_value()) {
        return Err(Problem::invalid(
            "A signing secret must differ from the worker, API, operator, publish and sealing keys.",
        ));
    }
    let keyring = Keyring::load()?;
    let sealed = SealedSecret {
        sealed: keyring.seal(workspace_id, Purpose::Secret, &plain),
        key_ids: keyring.ids(),
    };
    Ok((plain, sealed))
}

pub fn rotate(call: &Call, Json(rotation): Json<Rotation>) -> Result<Json<RotatedSecret>> {
    let subscription = super::find(call)?;
    let (secret, sealed) = seal_secret(call.workspace(), subscription.contract, rotation.secret)?;
    call.ledger()?.rotate_secret(
        call.scope(),
        subscription.id,
        sealed,
        rotation.grace_seconds,
    )?;
    Ok(Json(RotatedSecret { secret }))
}
