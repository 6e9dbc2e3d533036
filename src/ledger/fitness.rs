//! Whether runs can work, and what has stopped them lately.

use std::time::Duration;

use serde::Deserialize;

use super::{Label, Ledger, LedgerError, SCHEMA_VERSION, arguments};
use crate::fault::{Cause, Fault};

/// A pooler that loses statements loses only some.
const TRIES_THROUGH_A_POOLER: usize = 20;

#[derive(Deserialize)]
pub struct Fitness {
    /// What stopped the last run that failed, unless one has worked since.
    pub fault: Option<Fault>,
    /// Whether `hookspin migrate` has steps left.
    pub is_migrating: bool,
}

impl Ledger {
    /// A monitor would rather hear that no connection is free than time out.
    pub fn queue_briefly(&self) {
        self.session
            .queueing_left
            .update(|left| left.min(Duration::from_secs(3)));
    }

    /// Fails with whatever would stop a run now.
    pub fn check_fitness(&self) -> Result<Fitness, LedgerError> {
        self.call(
            "check_fitness",
            arguments![schema_version => SCHEMA_VERSION, key_ids => self.key_ids.clone()],
        )
    }

    /// Leaves word of a fault that `check_fitness` cannot see for itself. Word of any other would
    /// only outlast its repair.
    pub fn record_run_fault(&self, fault: &Fault, was_recording: bool) {
        for _ in 0..TRIES_THROUGH_A_POOLER {
            let recorded = self.check_fitness().and_then(|_| {
                self.call::<()>(
                    "record_run_fault",
                    arguments![cause => Label(fault.cause), message => &*fault.message, was_recording => was_recording],
                )
            });
            if !recorded.is_err_and(|error| error.has_cause(Cause::Pooler)) {
                return;
            }
        }
    }
}
