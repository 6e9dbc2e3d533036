//! A subscription's signing secrets: made or checked here, and stored only sealed.

use hookspin_api::{
    Page, PublicKeys, RotatedSecret, Rotation, SignatureAlgorithm, SigningSecret, unquoted,
};
use uuid::Uuid;

use crate::{
    api::{Call, Json, NoContent, Problem, Result},
    config::Key,
    host,
    ledger::subscriptions::{SealedSecret, Subscription},
    secrets::{Keyring, Purpose, is_among},
    signing::{Contract, KeyPair},
};

fn public_key(contract: Contract, secret: &str) -> Option<String> {
    Some(contract.key_pair(secret)?.ok()?.public_key())
}

pub fn algorithm_of(contract: Contract, secret: &str) -> SignatureAlgorithm {
    match contract.key_pair(secret) {
        Some(_) => SignatureAlgorithm::Ed25519,
        None => SignatureAlgorithm::Hmac,
    }
}

/// What a receiver verifies with. A private key is never shown.
pub fn for_receiver(contract: Contract, secret: String) -> String {
    public_key(contract, &secret).unwrap_or(secret)
}

/// The given secret, or a new one if there is none.
pub fn choose(
    contract: Contract,
    given: Option<String>,
    algorithm: Option<SignatureAlgorithm>,
) -> Result<String> {
    let secret = match (given, algorithm) {
        (Some(given), _) => unquoted(&given).to_owned(),
        (None, Some(SignatureAlgorithm::Ed25519)) => KeyPair::new_secret(host::random()),
        (None, _) => contract.new_secret(host::random()),
    };
    if algorithm.is_some_and(|wanted| wanted != algorithm_of(contract, &secret)) {
        return Err(Problem::invalid(match contract {
            Contract::Standard => {
                "The secret is not one for that signatureAlgorithm: leave one of them out."
            }
            _ => "Only the standard contract has another signatureAlgorithm.",
        }));
    }
    Ok(secret)
}

pub fn seal_secret(workspace_id: &str, contract: Contract, secret: &str) -> Result<SealedSecret> {
    contract.check_secret(secret).map_err(Problem::invalid)?;
    refuse_our_keys(secret)?;
    let keyring = Keyring::load()?;
    Ok(SealedSecret {
        sealed: keyring.seal(workspace_id, Purpose::Secret, secret),
        key_ids: keyring.ids(),
    })
}

/// Receivers hold signing secrets, and must not hold our keys.
pub fn refuse_our_keys(secret: &str) -> Result<()> {
    match is_among(secret, Key::every_value()) {
        true => Err(Problem::invalid(
            "A signing secret must differ from the worker, API, operator, publish and sealing keys.",
        )),
        false => Ok(()),
    }
}

/// `None` if it does not open.
pub fn current(call: &Call, subscription: &Subscription) -> Result<Option<String>> {
    let (stored, keyring) = (
        call.ledger()?.signing_secrets(subscription.id)?,
        Keyring::load()?,
    );
    Ok(stored
        .first()
        .and_then(|it| keyring.open(&it.workspace_id, Purpose::Secret, &it.sealed)))
}

pub fn rotate(call: &Call, Json(rotation): Json<Rotation>) -> Result<Json<RotatedSecret>> {
    let subscription = super::find(call)?;
    let contract = subscription.contract;
    let algorithm = match (&rotation.secret, rotation.signature_algorithm) {
        (None, None) => current(call, &subscription)?.map(|secret| algorithm_of(contract, &secret)),
        (_, given) => given,
    };
    let secret = choose(contract, rotation.secret, algorithm)?;
    let sealed = seal_secret(call.workspace(), contract, &secret)?;
    call.ledger()?.rotate_secret(
        call.scope(),
        subscription.id,
        sealed,
        rotation.grace_seconds,
    )?;
    Ok(Json(RotatedSecret {
        secret: for_receiver(contract, secret),
    }))
}

fn described(call: &Call, id: Uuid, contract: Contract) -> Result<Vec<SigningSecret>> {
    let (stored, keyring) = (call.ledger()?.signing_secrets(id)?, Keyring::load()?);
    let opened = stored.iter().filter_map(|it| {
        let secret = keyring.open(&it.workspace_id, Purpose::Secret, &it.sealed)?;
        Some(SigningSecret {
            signature_algorithm: algorithm_of(contract, &secret),
            public_key: public_key(contract, &secret),
            expires_at: it.expires_at,
        })
    });
    Ok(opened.collect())
}

pub fn list(call: &Call, (): ()) -> Result<Json<Page<SigningSecret>>> {
    let subscription = super::find(call)?;
    Ok(Json(Page::whole(described(
        call,
        subscription.id,
        subscription.contract,
    )?)))
}

pub fn end_old(call: &Call, (): ()) -> Result<NoContent> {
    call.ledger()?
        .end_old_secrets(call.scope(), call.uuid("id")?)?;
    Ok(NoContent)
}

pub fn public_keys(call: &Call, (): ()) -> Result<Json<PublicKeys>> {
    let secrets = described(call, call.uuid("id")?, Contract::Standard)?;
    let keys: Vec<String> = secrets.into_iter().filter_map(|it| it.public_key).collect();
    match keys.is_empty() {
        true => Err(Problem::new(
            404,
            "No subscription with this id has a public key.",
        )),
        false => Ok(Json(PublicKeys { keys })),
    }
}
