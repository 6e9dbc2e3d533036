//! Making a subscription, in ways that are safe to repeat.

use hookspin_api::{CreatedSubscription, NewSubscription, limits::LONGEST_NAME, unquoted};
use serde_json::json;

use super::{change_settings, seal_secret, secret, settings};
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
    if new.url.is_some() == new.pull.unwrap_or(false) {
        return Err(Problem::invalid("Give either a url, or \"pull\": true."));
    }
    let contract = new.contract.unwrap_or_default();
    let chosen = secret::choose(contract, new.secret.take(), new.signature_algorithm)?;
    let settings = settings::checked(call, new.into_settings(), contract, &[])?;
    let sealed = seal_secret(call.workspace(), contract, &chosen)?;
    let made =
        call.ledger()?
            .create_subscription(call.scope(), contract, settings, sealed, repetition)?;
    let opened = Keyring::load()?.open(call.workspace(), Purpose::Secret, &made.sealed_secret);
    Ok(CreatedSubscription {
        subscription: made.subscription,
        secret: opened
            .map(|it| secret::for_receiver(contract, it))
            .ok_or_else(|| {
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
    if new.pull.is_some_and(|pull| pull != found.pull) {
        return Err(Problem::new(
            409,
            "The subscription with this externalId differs in pull, which cannot change.",
        ));
    }
    if new.secret.is_some() || new.signature_algorithm.is_some() {
        let current = secret::current(call, &found)?;
        let algorithm = current
            .as_ref()
            .map(|it| secret::algorithm_of(found.contract, it));
        if (new.secret.as_ref()).is_some_and(|given| !is_among(unquoted(given), &current))
            || new
                .signature_algorithm
                .is_some_and(|wanted| Some(wanted) != algorithm)
        {
            return Err(Problem::new(
                409,
                "The subscription with this externalId has another secret: leave secret and signatureAlgorithm out, or rotate it.",
            ));
        }
    }
    change_settings(call, &found, new.into_settings()).map(Put::Changed)
}
