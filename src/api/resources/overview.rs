//! How sending is going, over all workspaces.

use hookspin_api::{Overview, Span, limits::DEFAULT_OVERVIEW_HOURS};

use super::health::diagnose;
use crate::api::{Call, Json, Query, Result, Route, allow};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /v1/overview", allow::OPERATORS, overview).named(
            "getOverview",
            "Read the backlog, the last run, recent activity and the worst endpoints",
        ),
    ]
}

fn overview(call: &Call, Query(span): Query<Span>) -> Result<Json<Overview>> {
    let figures = call
        .ledger()?
        .overview(span.hours.unwrap_or(DEFAULT_OVERVIEW_HOURS))?;
    Ok(Json(Overview {
        fault: diagnose(call).err(),
        ..figures
    }))
}
