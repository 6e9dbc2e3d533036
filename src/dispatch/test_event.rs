//! A test event's only attempt, made while its caller waits.

use std::time::{Duration, Instant};

use uuid::Uuid;

use super::{attempt::Challenge, check_egress, sender};
use crate::ledger::{Ledger, LedgerError, runs::Test};
use crate::{config, host};

pub struct Sent {
    pub delivery_id: String,
    pub url: String,
    /// What was wrong with the answer to a challenge.
    pub fault: Option<&'static str>,
}

pub fn send_test_event(
    ledger: &Ledger,
    workspace_id: &str,
    subscription_id: Uuid,
    test: Test,
) -> Result<Sent, LedgerError> {
    check_egress()?;
    let asked_at = Instant::now();
    let mut sender = sender(ledger, host::started() + config::limits()?.run_time)?;
    sender.challenge = matches!(test, Test::Challenge).then(|| Challenge {
        text: hex::encode(host::random::<32>()),
        fault: None,
    });
    let request = ledger.lease_test_event(workspace_id, subscription_id, test)?;
    let delivery_id = request.lease.delivery_id.clone();
    let url = request.lease.claim.url.clone().unwrap_or_default();
    sender.send(request, asked_at);
    while sender.in_flight() > 0 {
        sender.wait(Duration::MAX);
    }
    ledger.exchange(None, &sender.outcomes, None)?;
    Ok(Sent {
        delivery_id,
        url,
        fault: sender.challenge.and_then(|challenge| challenge.fault),
    })
}
