//! Pulling a subscription's deliveries, and acknowledging them.

use std::collections::BTreeSet;

use hookspin_api::{
    Acknowledged, Acknowledgement, Acknowledgements, ConsumerFailure, Pull, PullToken,
    PulledDeliveries, limits::MOST_PULLED,
};
use sha2::{Digest, Sha256};
use uuid::Uuid;

use crate::{
    api::{Call, Created, Input, Json, Problem, Result, Route, allow},
    dispatch, host,
    ledger::{
        pull::{Credential, Report},
        work::Failure,
    },
};

const PREFIX: &str = "whpull_";
const DEFAULT_LIMIT: u16 = 10;

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions/{id}/pull-token",
            allow::MANAGERS,
            issue_token,
        )
        .named(
            "createPullToken",
            "Make a consumer's token, and end the one before",
        ),
        Route::new("POST /v1/pull", allow::CONSUMERS, pull)
            .named("pull", "Lease the deliveries that are due"),
        Route::new("POST /v1/pull/acknowledge", allow::CONSUMERS, acknowledge)
            .named("acknowledge", "Say what became of pulled deliveries"),
    ]
}

/// A token is the prefix, its subscription's id, `_` and 32 random bytes.
fn credential_of(token: &str) -> Option<Credential> {
    let (id, _) = token.strip_prefix(PREFIX)?.split_once('_')?;
    Some(Credential {
        subscription_id: id.parse().ok()?,
        digest: hex::encode(Sha256::digest(token)),
    })
}

impl Input for Credential {
    fn read(call: &Call) -> Result<Self> {
        call.bearer()?
            .as_deref()
            .and_then(credential_of)
            .ok_or_else(|| {
                Problem::new(
                    401,
                    "Send a subscription's pull token in the header `Authorization: Bearer ...`.",
                )
            })
    }
}

fn issue_token(call: &Call, (): ()) -> Result<Created<PullToken>> {
    let token = format!(
        "{PREFIX}{}_{}",
        call.uuid("id")?.simple(),
        hex::encode(host::random::<32>())
    );
    let credential = credential_of(&token).expect("a new token has the form of one");
    call.ledger()?.set_pull_token(call.scope(), credential)?;
    Ok(Created(PullToken { token }))
}

fn pull(
    call: &Call,
    (credential, Json(asked)): (Credential, Json<Pull>),
) -> Result<Json<PulledDeliveries>> {
    let limit = asked.limit.unwrap_or(DEFAULT_LIMIT);
    if !(1..=MOST_PULLED).contains(&limit) {
        return Err(Problem::invalid(format!(
            "limit must be from 1 to {MOST_PULLED}."
        )));
    }
    let data = dispatch::pull(call.ledger()?, &credential, limit)?;
    Ok(Json(PulledDeliveries { data }))
}

fn acknowledge(
    call: &Call,
    (credential, Json(given)): (Credential, Json<Acknowledgements>),
) -> Result<Json<Acknowledged>> {
    if given.results.len() > MOST_PULLED.into() {
        return Err(Problem::invalid(format!(
            "results can hold at most {MOST_PULLED}."
        )));
    }
    let mut reports = Vec::new();
    for (index, result) in given.results.iter().enumerate() {
        let report = report_of(credential.subscription_id, result);
        reports
            .push(report.map_err(|fault| Problem::invalid(format!("results[{index}]: {fault}.")))?);
    }
    // The ledger would count a delivery as often as one call names it.
    let mut seen = BTreeSet::new();
    reports.retain(|report| seen.insert((report.lease, report.delivery_ids)));
    let recorded = call.ledger()?.acknowledge(credential, &reports)?;
    Ok(Json(Acknowledged { recorded }))
}

fn report_of(subscription_id: Uuid, result: &Acknowledgement) -> Result<Report, &'static str> {
    let (lease, delivery_id): (Uuid, Uuid) = (result.receipt.split_once('.'))
        .and_then(|(lease, delivery_id)| lease.parse().ok().zip(delivery_id.parse().ok()))
        .ok_or("the receipt is not one that pulling gave")?;
    let (status, failure) = match (result.status, result.failure) {
        (None, Some(ConsumerFailure::Timeout)) => (None, Some(Failure::Timeout)),
        (None, Some(ConsumerFailure::Network)) => (None, Some(Failure::Network)),
        (None | Some(200..600), None) => (result.status.or(Some(200)), None),
        _ => return Err("give a status from 200 to 599, or else a failure"),
    };
    Ok(Report {
        subscription_id,
        lease,
        delivery_ids: [delivery_id],
        durations_ms: [result.duration_ms],
        retry_after_seconds: result.retry_after_seconds,
        status,
        failure,
    })
}
