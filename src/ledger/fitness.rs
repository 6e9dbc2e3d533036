//! Whether runs can work, and what has stopped them lately.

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
    /// Fails with whatever would stop a run now.
    pub fn check_fitness(&self) -> Result<Fitness, LedgerError> {
        self.call(
            "check_fitness",
            arguments![schema_version => SCHEMA_VERSION, key_ids => self.key_ids.clone()],
        )
    }

    /// Leaves word of a fault that `check_fitness` cannot see for itself. Word of any other would
    /// only outlast its repair.
    pub fn record_run_fault(&self, fault: &Fault) {
        for _ in 0..TRIES_THROUGH_A_POOLER {
            let recorded = self.check_fitness().and_then(|_| {
                self.call::<()>(
                    "record_run_fault",
                    arguments![cause => Label(fault.cause), message => &*fault.message],
                )
            });
            if !recorded.is_err_and(|error| error.has_cause(Cause::Pooler)) {
                return;
            }
        }
    }
}
