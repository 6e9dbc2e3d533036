//! Reading how sending is going.

use std::collections::BTreeMap;

use hookspin_api::{Activity, Backlog, LastRun, Overview, RunStatus};
use serde::Deserialize;

use super::{Ledger, LedgerError, arguments};

#[derive(Deserialize)]
pub struct Figures {
    pub backlog: Backlog,
    pub last_run: Option<LastRun>,
    pub succeeded: f64,
    pub failed: f64,
    pub duration_ms: f64,
    /// Each bound in milliseconds, with how many took no longer.
    pub attempt_buckets: Vec<(f64, f64)>,
    pub delivery_buckets: Vec<(f64, f64)>,
    pub delivery_count: f64,
    pub delivery_ms: f64,
    pub failures: BTreeMap<String, f64>,
    pub claiming: f64,
    pub failing: f64,
    #[serde(default)]
    pub prune_lag_seconds: f64,
}

impl Ledger {
    pub fn activity(&self) -> Result<Activity, LedgerError> {
        self.call("activity_now", arguments![])
    }

    pub fn run_status(&self) -> Result<RunStatus, LedgerError> {
        self.call("run_status", arguments![])
    }

    pub fn metrics(&self) -> Result<Figures, LedgerError> {
        self.call("metrics", arguments![])
    }

    pub fn overview(&self, hours: i32) -> Result<Overview, LedgerError> {
        self.call("overview", arguments![hours => hours])
    }
}
