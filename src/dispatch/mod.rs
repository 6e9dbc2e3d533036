//! Sending what is due.
//!
//! A *run* is one call of the component. It repeats an *exchange*, one statement that records the
//! outcomes it holds and claims deliveries for its free *slots*, and starts the claimed
//! requests. It decides nothing about retries, and whatever it forgets the ledger recovers.

mod attempt;
mod budget;
mod egress;
mod endpoint;
mod pace;
mod pull;
mod run;
mod test_event;

use std::time::{Duration, Instant};

use hookspin_api::Counts;
use serde::Serialize;

use self::attempt::Sender;
use self::run::Run;
pub use self::{egress::check_egress, pull::pull, test_event::send_test_event};
use crate::config::{self, ConfigError, Egress};
use crate::fault::Fault;
use crate::host;
use crate::ledger::Ledger;
use crate::secrets::Keyring;

/// The kind of run that a caller asks for.
#[derive(Clone, Copy)]
pub struct Plan {
    /// How long it looks for work when nothing is due. `None` is as long as it may.
    pub linger: Option<Duration>,
    /// No run is made if another will go on claiming for this long.
    pub unless_attended_for: Option<Duration>,
}

impl Plan {
    /// Long enough that a burst of publishes shares one run.
    pub const AFTER_PUBLISHING: Self = Self {
        linger: Some(Duration::from_millis(1250)),
        unless_attended_for: Some(Duration::ZERO),
    };
    pub const BY_LINK: Self = Self {
        linger: None,
        unless_attended_for: Some(Duration::ZERO),
    };
}

pub fn run(plan: Plan) -> Result<Counts, Fault> {
    let started = host::started();
    let mut counts = Counts::default();
    let mut egress = None;
    let result = check_egress().and_then(|checked| {
        egress = Some(checked);
        let ledger = Ledger::open()?;
        Run::start(&ledger, plan, started)?.map_or(Ok(()), |run| run.complete(&mut counts))
    });
    if plan.unless_attended_for.is_none() || counts.claimed > 0 || result.is_err() {
        log(counts, started.elapsed(), egress, result.as_ref().err());
    }
    result.map(|()| counts)
}

/// The longest budget that a run is sure to give an attempt in full.
pub fn longest_attempt() -> Result<Duration, ConfigError> {
    Ok(pace::longest_budget(config::limits()?.run_time))
}

fn sender(ledger: &Ledger, ends_at: Instant) -> Result<Sender<'_>, ConfigError> {
    let deadline = ends_at - pace::CLOSING_TIME;
    Ok(Sender::new(
        ledger,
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
