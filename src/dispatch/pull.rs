//! Hands a consumer the requests that a run would have sent.

use std::time::{Duration, Instant};

use hookspin_api::PulledDelivery;

use super::{attempt::template_failure, endpoint::Endpoint};
use crate::ledger::work::{Failure, Outcome, Request};
use crate::ledger::{Ledger, LedgerError, pull::Credential};
use crate::secrets::Keyring;
use crate::{config, host, template};

const MOST_ROUNDS: usize = 20;
const LONGEST_SEARCH: Duration = Duration::from_secs(5);

/// An empty answer tells a consumer to wait, so it looks again while all that it finds fails its template.
pub fn pull(
    ledger: &Ledger,
    credential: &Credential,
    how_many: u16,
) -> Result<Vec<PulledDelivery>, LedgerError> {
    let (keyring, exemptions) = (Keyring::load()?, config::exemptions()?);
    let started = Instant::now();
    for _ in 0..MOST_ROUNDS {
        let requests = ledger.pull(credential, how_many, template::MOST_ADDED_BYTES)?;
        let Some(first) = requests.first() else {
            break;
        };
        let endpoint = Endpoint::of(&first.lease.claim, &keyring, &exemptions);
        let deliveries = prepare(ledger, endpoint, requests)?;
        if !deliveries.is_empty() || started.elapsed() > LONGEST_SEARCH {
            return Ok(deliveries);
        }
    }
    Ok(Vec::new())
}

/// The requests are those of one claim.
fn prepare(
    ledger: &Ledger,
    endpoint: Result<Endpoint, Failure>,
    mut requests: Vec<Request>,
) -> Result<Vec<PulledDelivery>, LedgerError> {
    while ledger.load_bodies(&mut requests)? < requests.len() {}

    let timestamp = host::now().timestamp().unsigned_abs();
    let (mut deliveries, mut failures) = (Vec::new(), Vec::new());
    for mut request in requests {
        // With no body, its workspace was erased.
        let Some(payload) = request.body.take() else {
            continue;
        };
        match endpoint
            .as_ref()
            .map(|it| it.prepare(&request, &payload, timestamp))
        {
            Err(&failure) => failures.push(Outcome::new(request.lease, Err(failure))),
            Ok(Err(fault)) => failures.push(template_failure(request.lease, &fault)),
            Ok(Ok((headers, body))) => deliveries.push(PulledDelivery {
                receipt: format!(
                    "{}.{}",
                    request.lease.claim.lease, request.lease.delivery_id
                ),
                event_id: request.event_ids,
                r#type: request.event_type.unwrap_or_default(),
                headers: (headers.into_iter())
                    .map(|(name, value)| (name, String::from_utf8_lossy(&value).into()))
                    .collect(),
                body: body.into(),
            }),
        }
    }
    if !failures.is_empty() {
        ledger.exchange(None, &failures, None)?;
    }
    Ok(deliveries)
}
