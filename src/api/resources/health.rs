//! Liveness for anyone. With a key, also whether a run could do its job.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    api::{Call, Json, Result, Role, Route},
    config::{self, Egress, Key},
    dispatch,
    fault::Fault,
    ledger::{SCHEMA_VERSION, arguments},
    secrets::Keyring,
};

pub fn routes() -> Vec<Route> {
    const CALLERS: &[Role] = &[
        Role::Anonymous,
        Role::Worker,
        Role::Api,
        Role::OperatorKey,
        Role::OperatorToken,
    ];
    vec![
        Route::new("GET /health", CALLERS, check)
            .named("getHealth", "Check liveness, or with a key, readiness"),
    ]
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Health {
    Ready(Readiness),
    Alive { status: &'static str },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Readiness {
    status: &'static str,
    schema_version: i32,
    sealing_key: &'static str,
    egress: Egress,
    warnings: Vec<&'static str>,
    #[serde(flatten)]
    activity: Activity,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all(serialize = "camelCase"))]
struct Activity {
    backlog: Backlog,
    last_run: Option<LastRun>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct Backlog {
    /// How many deliveries could be sent now.
    pub due: u64,
    /// How long the oldest of them has been due.
    pub oldest_due_seconds: Option<f64>,
    pub in_flight: u64,
    /// Waiting for a retry, for an earlier event of their ordering key, or for a failing endpoint's next probe.
    pub waiting: u64,
    /// Queued for paused subscriptions.
    pub paused: u64,
    /// Held back only by a rate limit.
    pub rate_limited: u64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all(serialize = "camelCase"))]
pub struct LastRun {
    pub started_at: DateTime<Utc>,
    pub seen_at: DateTime<Utc>,
    /// Null while the run goes on, and if it was killed.
    pub ended_at: Option<DateTime<Utc>>,
    pub claimed: u64,
    pub succeeded: u64,
    pub failed: u64,
}

fn check(call: &Call, (): ()) -> Result<Json<Health>> {
    if call.caller.role == Role::Anonymous {
        return Ok(Json(Health::Alive { status: "ok" }));
    }
    let Diagnosis {
        egress,
        is_migrating,
    } = diagnose(call)?;
    let activity: Activity = call.ledger()?.call("activity_now", arguments![])?;

    let is_late = activity
        .backlog
        .oldest_due_seconds
        .is_some_and(|seconds| seconds > 120.0);
    let warnings = [
        (
            egress == Egress::Open,
            "egress is open, so deliveries can reach private addresses: do not use this in production.",
        ),
        (
            is_migrating,
            "The last migration has steps left: unless `hookspin migrate` is running, run it again.",
        ),
        (
            is_late,
            "A delivery has been due for over two minutes: check that `hookspin wake` or the scheduler is running.",
        ),
    ];
    Ok(Json(Health::Ready(Readiness {
        status: "ok",
        schema_version: SCHEMA_VERSION,
        sealing_key: "ok",
        egress,
        warnings: warnings
            .into_iter()
            .filter_map(|(applies, warning)| applies.then_some(warning))
            .collect(),
        activity,
    })))
}

pub struct Diagnosis {
    egress: Egress,
    is_migrating: bool,
}

/// Fails with what would stop a run now, or else with what has stopped runs lately.
pub fn diagnose(call: &Call) -> Result<Diagnosis, Fault> {
    for key in Key::ALL {
        key.values()?;
        key.require_distinct()?;
    }
    config::exempt_origins()?;
    config::max_in_flight()?;
    config::run_time()?;
    Keyring::load()?;
    call.ledger()?.queue_briefly();
    let fitness = call.ledger()?.check_fitness()?;
    let egress = dispatch::check_egress()?;
    if let Some(fault) = fitness.fault {
        return Err(Fault::new(
            fault.cause,
            format!("Runs are failing. {fault}"),
        ));
    }
    Ok(Diagnosis {
        egress,
        is_migrating: fitness.is_migrating,
    })
}
