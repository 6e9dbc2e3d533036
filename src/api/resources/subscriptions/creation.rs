//! Making a subscription, in ways that are safe to repeat.

use hookspin_api::{CreatedSubscription, NewSubscription, limits::LONGEST_NAME, unquoted};
use serde_json::json;

use super::{change_settings, seal_secret, settings};
use crate::{
    api::{Call, Created, IdempotencyKey, Json, Operation, Output, Problem, Result},
    config::Key,
    host::inbound::Response,
    ledger::subscriptions::{Repetition, Subscription},
    secrets::{Keyring, Purpose, derive_key, is_among},
    signing::Contract,
};

type New = NewSubscription<Contract>;

pub fn create(
    call: &Call,
    (header, Json(new)): (IdempotencyKey, Json<New>),
) -> Result<Created<CreatedSubscription<Contract>>> {
    let repetition = header.key.map(|key| repetition_of(call, &key, &new));
    insert(call, new, repetition.transpose()?).map(Created)
}

/// A key belongs to its caller, since the answer holds a secret.
fn repetition_of(call: &Call, key: &str, new: &New) -> Result<Repetition> {
    if !(1..=LONGEST_NAME).contains(&key.len()) {
        return Err(Problem::invalid(format!(
            "The Idempotency-Key must be 1 to {LONGEST_NAME} bytes."
        )));
    }
    let owned_key = json!([call.workspace(), call.caller.kind(), call.caller.user, key]);
    Ok(Repetition {
        key: hex::encode(derive_key(&owned_key.to_string(), "idempotency key")),
        request: hex::encode(derive_key(
            &Key::Sealing.values()?[0],
            &format!("request {}", json!(new)),
        )),
    })
}

fn insert(
    call: &Call,
    mut new: New,
    repetition: Option<Repetition>,
) -> Result<CreatedSubscription<Contract>> {
    let (contract, given_secret) = (new.contract.unwrap_or_default(), new.secret.take());
    let settings = settings::checked(new.into_settings(), call.workspace(), contract)?;
    let (_, sealed) = seal_secret(call.workspace(), contract, given_secret)?;
    let made =
        call.ledger()?
            .create_subscription(call.scope(), contract, settings, sealed, repetition)?;
    let secret = Keyring::load()?.open(call.workspace(), Purpose::Secret, &made.sealed_secret);
    Ok(CreatedSubscription {
        subscription: made.subscription,
        secret: secret.ok_or_else(|| {
            Problem::new(409, "The subscription's secret does not open: rotate it.")
        })?,
    })
}

pub enum Put {
    Made(CreatedSubscription<Contract>),
    Changed(Subscription),
}

impl Output for Put {
    fn into_response(self) -> Response {
        match self {
            Self::Made(subscription) => Created(subscription).into_response(),
            Self::Changed(subscription) => Json(subscription).into_response(),
        }
    }

    fn describe(operation: &mut Operation) {
        Created::<CreatedSubscription<Contract>>::describe(operation);
        <Json<Subscription> as Output>::describe(operation);
    }
}

pub fn create_or_update(call: &Call, Json(new): Json<New>) -> Result<Put> {
    let external_id = new
        .external_id
        .as_ref()
        .and_then(Option::as_deref)
        .ok_or_else(|| Problem::invalid("This route needs an externalId."))?;
    let find = || -> Result<_> {
        Ok(call
            .ledger()?
            .list_subscriptions(call.scope(), Some(external_id.trim()), None, 1)?
            .pop())
    };
    let found = match find()? {
        Some(found) => found,
        None => match insert(call, new.clone(), None) {
            Ok(made) => return Ok(Put::Made(made)),
            // Another call may have made it meanwhile.
            Err(problem) => find()?.ok_or(problem)?,
        },
    };
    if new
        .contract
        .is_some_and(|contract| contract != found.contract)
    {
        return Err(Problem::new(
            409,
            "The subscription with this externalId has another contract, which cannot change.",
        ));
    }
    if let Some(secret) = &new.secret {
        let (sealed, keyring) = (
            call.ledger()?.current_secret(call.scope(), found.id)?,
            Keyring::load()?,
        );
        let current =
            sealed.and_then(|sealed| keyring.open(call.workspace(), Purpose::Secret, &sealed));
        if !is_among(unquoted(secret), &current) {
            return Err(Problem::new(
                409,
                "The subscription with this externalId has another secret: leave secret out, or rotate it.",
            ));
        }
    }
    change_settings(call, &found, new.into_settings()).map(Put::Changed)
}
