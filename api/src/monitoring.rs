//! How sending is going. An alias is the name that SQL gives to a field.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Category, Fault, limits::LONGEST_OVERVIEW_HOURS};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Health {
    Ready(Readiness),
    Alive { status: String },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Readiness {
    pub status: String,
    pub schema_version: i32,
    pub sealing_key: String,
    pub egress: Egress,
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub activity: Activity,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Activity {
    pub backlog: Backlog,
    #[serde(alias = "last_run")]
    pub last_run: Option<LastRun>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Backlog {
    /// How many deliveries could be sent now.
    pub due: u64,
    /// How long the oldest of them has been due.
    #[serde(alias = "oldest_due_seconds")]
    pub oldest_due_seconds: Option<f64>,
    #[serde(alias = "in_flight")]
    pub in_flight: u64,
    /// Waiting for a retry, for an earlier event of their ordering key, for a failing endpoint's next probe, for verification or to be pulled.
    pub waiting: u64,
    /// Queued for paused subscriptions.
    pub paused: u64,
    /// Held back only by a rate limit.
    #[serde(alias = "rate_limited")]
    pub rate_limited: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LastRun {
    #[serde(alias = "started_at")]
    pub started_at: DateTime<Utc>,
    #[serde(alias = "seen_at")]
    pub seen_at: DateTime<Utc>,
    /// Null while the run goes on, and if it was killed.
    #[serde(alias = "ended_at")]
    pub ended_at: Option<DateTime<Utc>>,
    pub claimed: u64,
    pub succeeded: u64,
    pub failed: u64,
}

/// What stands between deliveries and private addresses.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Egress {
    Guarded,
    Allowlist,
    Open,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunStatus {
    /// How many runs are claiming.
    pub claiming: u32,
    /// How many of them lately had more work than slots.
    pub saturated: u32,
    /// How many of them are limited by their host's processors, and not by waiting.
    #[serde(default, alias = "cpu_bound")]
    pub cpu_bound: u32,
    /// The time until the last of them stops claiming.
    #[serde(alias = "claiming_seconds")]
    pub claiming_seconds: f64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Stopping {
    /// How many of this instance's runs are still finishing their attempts.
    pub runs: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct WakeLink {
    /// The last segment of `/wake/{token}`.
    pub token: String,
}

/// The attempts of one run.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub claimed: u64,
    /// Answered with a 2xx.
    pub succeeded: u64,
    /// Ended in any other way, whether or not they will be retried.
    pub failed: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Span {
    /// How far back to look; 24 unless given.
    #[schemars(range(min = 1, max = LONGEST_OVERVIEW_HOURS))]
    pub hours: Option<i32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    /// The database's time.
    pub at: DateTime<Utc>,
    /// Null while all is well.
    pub fault: Option<Fault>,
    pub backlog: Backlog,
    pub last_run: Option<LastRun>,
    /// Equal periods, oldest first.
    pub series: Vec<Period>,
    /// Those with the most failed attempts in the period.
    pub worst_endpoints: Vec<FailingEndpoint>,
}

/// The attempts of the runs that started in a period.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Period {
    pub at: DateTime<Utc>,
    pub succeeded: u64,
    pub failed: u64,
    pub average_ms: Option<f64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FailingEndpoint {
    pub workspace_id: String,
    pub subscription_id: Uuid,
    pub origin: Option<String>,
    pub description: String,
    pub state: String,
    /// Counted in periods of ten minutes, so the first few minutes may be left out.
    pub failures_in_period: u64,
    /// Failed attempts since its last success.
    pub failures: u32,
    /// Null if it has succeeded since, or the failures were not its fault.
    pub failing_since: Option<DateTime<Utc>>,
    pub last_category: Option<Category>,
    pub last_status: Option<i16>,
}

/// A subscription's latest 200 attempts, or fewer.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Statistics {
    pub attempts: u32,
    pub succeeded: u32,
    /// When the oldest of them began.
    pub since: Option<DateTime<Utc>>,
    /// Of those that were answered.
    pub median_ms: Option<u32>,
    pub p95_ms: Option<u32>,
}
