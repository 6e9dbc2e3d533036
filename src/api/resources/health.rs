//! Liveness for anyone. With a key, also whether a run could do its job.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    api::{Call, Json, Result, Role, Route},
    config::{self, Egress, Key},
    dispatch,
    ledger::{SCHEMA_VERSION, parameters},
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
    /// How many deliveries are due and not yet claimed.
    pub due: u64,
    /// How long the oldest of them has been due.
    pub oldest_due_seconds: Option<f64>,
    pub in_flight: u64,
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
    for key in Key::ALL {
        key.values()?;
        key.require_distinct()?;
    }
    config::exempt_origins()?;
    config::max_in_flight()?;
    config::run_time()?;
    let activity: Activity = call.ledger()?.json(
        "select hookspin.check_health($1, $2)::text",
        parameters![SCHEMA_VERSION, Keyring::load()?.ids()],
    )?;
    let egress = dispatch::check_egress()?;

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
