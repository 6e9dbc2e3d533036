//! The two ways in which history is deleted: retention, and erasing a workspace.

use hookspin_api::{ErasedBatch, Erasure, Retention};

use crate::api::{Call, Json, Problem, Result, Route, allow};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /v1/retention", allow::OPERATORS, get_retention)
            .named("getRetention", "Read how long history is kept"),
        Route::new("PUT /v1/retention", allow::API_KEY, set_retention)
            .named("setRetention", "Set how long history is kept"),
        Route::new(
            "POST /v1/workspaces/{workspace}/erase",
            allow::API_KEY,
            erase,
        )
        .named(
            "eraseWorkspace",
            "Erase one batch of a workspace; repeat until it is done",
        ),
    ]
}

fn get_retention(call: &Call, (): ()) -> Result<Json<Retention>> {
    Ok(Json(call.ledger()?.get_retention()?))
}

fn set_retention(call: &Call, Json(retention): Json<Retention>) -> Result<Json<Retention>> {
    Ok(Json(call.ledger()?.set_retention(retention)?))
}

fn erase(call: &Call, Json(erasure): Json<Erasure>) -> Result<Json<ErasedBatch>> {
    if erasure.confirm != call.workspace() {
        return Err(Problem::invalid(
            "Nothing was erased: confirm must be the id of the workspace in the path.",
        ));
    }
    Ok(Json(call.ledger()?.erase_workspace(call.workspace())?))
}
