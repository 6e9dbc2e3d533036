//! Hands a consumer the requests that a run would have sent.

use hookspin_api::PulledDelivery;

use super::{attempt::template_failure, endpoint::Endpoint};
use crate::ledger::work::Outcome;
use crate::ledger::{Ledger, LedgerError, pull::Credential};
use crate::secrets::Keyring;
use crate::{config, host};

pub fn pull(
    ledger: &Ledger,
    credential: &Credential,
    how_many: u16,
) -> Result<Vec<PulledDelivery>, LedgerError> {
    let (keyring, exemptions) = (Keyring::load()?, config::exemptions()?);
    let mut requests = ledger.pull(credential, how_many)?;
    let Some(first) = requests.first() else {
        return Ok(Vec::new());
    };
    let endpoint = Endpoint::of(&first.lease.claim, &keyring, &exemptions);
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
