//! Sending what is due.
//!
//! A *run* is one call of the component. It repeats an *exchange*, one statement that records the
//! outcomes it holds and claims deliveries for its free *slots*, and starts the claimed
//! requests. It decides nothing about retries, and whatever it forgets the ledger recovers.

mod attempt;
mod egress;
mod endpoint;
mod pace;
mod retry_after;
mod run;

use std::time::{Duration, Instant};

use hookspin_api::Counts;
use serde::Serialize;

use self::attempt::Sender;
pub use self::egress::check_egress;
use self::run::Run;
use crate::config::{self, ConfigError, Egress};
use crate::fault::Fault;
use crate::ledger::{Ledger, LedgerError};
use crate::secrets::Keyring;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Keep looking for work for as long as the run may.
    Linger,
    /// Return as soon as nothing is due.
    UntilIdle,
    /// A short run, and none at all if another is claiming.
    IfUnattended,
    /// As `Linger`, but none at all if another is claiming.
    LingerIfUnattended,
}

impl Mode {
    fn is_spare(self) -> bool {
        matches!(self, Self::IfUnattended | Self::LingerIfUnattended)
    }
}

pub fn run(mode: Mode) -> Result<Counts, Fault> {
    let started = Instant::now();
    let mut counts = Counts::default();
    let mut egress = None;
    let result = check_egress().and_then(|checked| {
        egress = Some(checked);
        let ledger = Ledger::open()?;
        Run::start(&ledger, mode, started)?.map_or(Ok(()), |run| run.complete(&mut counts))
    });
    if !mode.is_spare() || counts.claimed > 0 || result.is_err() {
        log(counts, started.elapsed(), egress, result.as_ref().err());
    }
    result.map(|()| counts)
}

/// Makes a test event's only attempt, and returns the delivery's id.
pub fn send_test_event(
    ledger: &Ledger,
    workspace_id: &str,
    subscription_id: impl ToString,
) -> Result<String, LedgerError> {
    check_egress()?;
    let asked_at = Instant::now();
    let mut sender = sender(asked_at + config::run_time()?)?;
    let request = ledger.lease_test_event(workspace_id, subscription_id.to_string())?;
    let delivery_id = request.lease.delivery_id.clone();
    sender.send(request, asked_at);
    while sender.in_flight() > 0 {
        sender.wait(Duration::MAX);
    }
    ledger.exchange(None, &sender.outcomes, None)?;
    Ok(delivery_id)
}

/// The longest budget that a run is sure to give an attempt in full.
pub fn longest_attempt() -> Result<Duration, ConfigError> {
    Ok(pace::max_budget(config::run_time()?, pace::YOUTH))
}

fn sender(ends_at: Instant) -> Result<Sender, ConfigError> {
    let deadline = ends_at - pace::CLOSING_TIME;
    Ok(Sender::new(
        Keyring::load()?,
        config::exemptions()?,
        deadline,
    ))
}

fn log(counts: Counts, elapsed: Duration, egress: Option<Egress>, error: Option<&Fault>) {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Line {
        event: &'static str,
        #[serde(flatten)]
        counts: Counts,
        duration_ms: u128,
        #[serde(skip_serializing_if = "Option::is_none")]
        warning: Option<&'static str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    }
    let line = Line {
        event: "run",
        counts,
        duration_ms: elapsed.as_millis(),
        warning: matches!(egress, Some(Egress::Open))
            .then_some("egress is open: private addresses can be reached"),
        error: error.map(Fault::to_string),
    };
    println!(
        "{}",
        serde_json::to_string(&line).expect("the line has text keys")
    );
}
