//! The two ways in which history is deleted: retention, and erasing a workspace.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    api::{Call, Json, NoQuery, Problem, Result, Route, allow},
    ledger::arguments,
};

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

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("required" = ["days"]))]
struct Retention {
    /// Null keeps everything.
    // Naming the deserializer makes the field required, so that an empty body changes nothing.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schemars(range(min = 1, max = 36500))]
    days: Option<i32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Erasure {
    /// The workspace's id again, so that no slip in a path can erase it.
    confirm: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct ErasedBatch {
    /// Subscriptions, events, unfinished deliveries and authority facts deleted by this call.
    erased: u32,
    done: bool,
}

fn get_retention(call: &Call, (): ()) -> Result<Json<Retention>> {
    Ok(Json(call.ledger()?.call("get_retention", arguments![])?))
}

fn set_retention(call: &Call, Json(retention): Json<Retention>) -> Result<Json<Retention>> {
    Ok(Json(call.ledger()?.call(
        "set_retention",
        arguments![days => retention.days],
    )?))
}

fn erase(
    call: &Call,
    (NoQuery, Json(erasure)): (NoQuery, Json<Erasure>),
) -> Result<Json<ErasedBatch>> {
    if erasure.confirm != call.workspace() {
        return Err(Problem::invalid(
            "Nothing was erased: confirm must be the id of the workspace in the path.",
        ));
    }
    Ok(Json(call.ledger()?.call(
        "erase_workspace",
        arguments![workspace_id => call.workspace()],
    )?))
}
