//! A subscription's signing secret: made or checked here, and stored only sealed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    api::{Call, Json, Problem, Result},
    config::Key,
    host,
    ledger::arguments,
    secrets::{Keyring, Purpose, is_among},
    signing::Contract,
};

pub struct SealedSecret {
    pub plain: String,
    pub sealed: String,
    /// The component's sealing keys, the first of which was used.
    pub key_ids: Vec<String>,
}

impl SealedSecret {
    /// Seals the given secret, or a new one.
    pub fn new(workspace_id: &str, contract: Contract, given: Option<String>) -> Result<Self> {
        let plain = match given {
            Some(given) => hookspin_api::unquoted(&given).to_owned(),
            None => contract.new_secret(host::random()),
        };
        contract.check_secret(&plain).map_err(Problem::invalid)?;
        // Receivers hold signing secrets, and must not hold our keys.
        if is_among(&plain, Key::every_value()) {
            return Err(Problem::invalid(
                "A signing secret must differ from the worker, API, operator and sealing keys.",
            ));
        }
        let keyring = Keyring::load()?;
        Ok(Self {
            sealed: keyring.seal(workspace_id, Purpose::Secret, &plain),
            key_ids: keyring.ids(),
            plain,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rotation {
    /// A signing secret to use in place of a new one.
    secret: Option<String>,
    /// How long the old secret also signs. The default is the contract's.
    #[schemars(range(min = 0, max = 2_592_000))]
    grace_seconds: Option<i32>,
}

#[derive(Serialize, JsonSchema)]
pub struct RotatedSecret {
    /// The new secret, which is shown only here.
    secret: String,
}

pub fn rotate(call: &Call, Json(rotation): Json<Rotation>) -> Result<Json<RotatedSecret>> {
    let subscription = super::find(call)?;
    let SealedSecret {
        plain,
        sealed,
        key_ids,
    } = SealedSecret::new(call.workspace(), subscription.contract, rotation.secret)?;
    call.ledger()?.call::<()>(
        "rotate_secret", arguments![workspace_id => call.workspace(), id => subscription.id, caller => call.caller.kind(), sealed_secret => sealed, key_ids => key_ids, grace_seconds => rotation.grace_seconds],
    )?;
    Ok(Json(RotatedSecret { secret: plain }))
}
