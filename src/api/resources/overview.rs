//! How sending is going, over all workspaces.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{
    deliveries::Category,
    health::{Backlog, LastRun, diagnose},
};
use crate::{
    api::{Call, Json, Query, Result, Route, allow},
    fault::Fault,
    ledger::arguments,
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /v1/overview", allow::OPERATORS, overview).named(
            "getOverview",
            "Read the backlog, the last run, recent activity and the worst endpoints",
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Span {
    /// How far back to look; 24 unless given.
    #[schemars(range(min = 1, max = 720))]
    hours: Option<i32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Overview {
    /// Null while all is well.
    fault: Option<Fault>,
    backlog: Backlog,
    last_run: Option<LastRun>,
    /// Equal periods, oldest first.
    series: Vec<Period>,
    worst_endpoints: Vec<FailingEndpoint>,
}

/// The attempts of the runs that started in a period.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Period {
    at: DateTime<Utc>,
    succeeded: u64,
    failed: u64,
    average_ms: Option<f64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FailingEndpoint {
    workspace_id: String,
    subscription_id: Uuid,
    origin: Option<String>,
    state: String,
    /// Failed attempts since its last success.
    failures: u32,
    failing_since: DateTime<Utc>,
    last_category: Option<Category>,
    last_status: Option<i16>,
}

fn overview(call: &Call, Query(span): Query<Span>) -> Result<Json<Overview>> {
    let figures = call
        .ledger()?
        .call("overview", arguments![hours => span.hours.unwrap_or(24)])?;
    Ok(Json(Overview {
        fault: diagnose(call).err(),
        ..figures
    }))
}
