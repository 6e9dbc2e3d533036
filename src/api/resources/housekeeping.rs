//! The two ways in which history is deleted: retention, and erasing a workspace.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    api::{Call, Json, Result, Route, allow},
    ledger::parameters,
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /v1/retention", allow::OPERATORS, get_retention)
            .named("getRetention", "Read how long history is kept"),
        Route::new("PUT /v1/retention", allow::API_KEY, set_retention)
            .named("setRetention", "Set how long history is kept"),
        Route::new("DELETE /v1/workspaces/{workspace}", allow::API_KEY, erase).named(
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

#[derive(Serialize, Deserialize, JsonSchema)]
struct ErasedBatch {
    /// Subscriptions, events, unfinished deliveries and authority facts deleted by this call.
    erased: u32,
    done: bool,
}

fn get_retention(call: &Call, (): ()) -> Result<Json<Retention>> {
    Ok(Json(
        call.ledger()?
            .json("select hookspin.get_retention()::text", &[])?,
    ))
}

fn set_retention(call: &Call, Json(retention): Json<Retention>) -> Result<Json<Retention>> {
    Ok(Json(call.ledger()?.json(
        "select hookspin.set_retention($1)::text",
        parameters![retention.days],
    )?))
}

fn erase(call: &Call, (): ()) -> Result<Json<ErasedBatch>> {
    Ok(Json(call.ledger()?.json(
        "select hookspin.erase_workspace($1)::text",
        parameters![call.workspace()],
    )?))
}
