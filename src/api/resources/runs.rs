//! The scheduler's routes: make a run, and see whether another is needed.

use hookspin_api::{Counts, RunStatus};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    api::{Accepted, Call, Json, Operation, Output, Query, Result, Route, allow},
    dispatch::{self, Mode},
    host::inbound::Response,
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("POST /dispatch", allow::WORKER, run).named(
            "dispatch",
            "Send what is due. With `Prefer: respond-async`, answer first",
        ),
        Route::new("GET /dispatch", allow::WORKER, status)
            .named("getRunStatus", "Count the runs that are claiming"),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunOptions {
    /// With 0, the run ends as soon as nothing is due.
    linger: Option<Switch>,
}

#[derive(Deserialize, JsonSchema)]
enum Switch {
    #[serde(rename = "0", alias = "false")]
    Off,
    #[serde(rename = "1", alias = "true")]
    On,
}

#[derive(Serialize, JsonSchema)]
struct RunStarted {}

enum RunAnswer {
    Finished(Counts),
    Started,
}

impl Output for RunAnswer {
    fn into_response(self) -> Response {
        match self {
            Self::Finished(counts) => Json(counts).into_response(),
            Self::Started => Accepted(RunStarted {})
                .into_response()
                .with_header("preference-applied", "respond-async"),
        }
    }

    fn describe(operation: &mut Operation) {
        <Json<Counts> as Output>::describe(operation);
        Accepted::<RunStarted>::describe(operation);
    }
}

fn run(call: &Call, Query(options): Query<RunOptions>) -> Result<RunAnswer> {
    let mode = match options.linger {
        Some(Switch::Off) => Mode::UntilIdle,
        Some(Switch::On) | None => Mode::Linger,
    };
    if call
        .header("prefer")?
        .is_some_and(|preferences| preferences.contains("respond-async"))
    {
        call.afterwards.set(Some(mode));
        return Ok(RunAnswer::Started);
    }
    Ok(RunAnswer::Finished(dispatch::run(mode)?))
}

fn status(call: &Call, (): ()) -> Result<Json<RunStatus>> {
    Ok(Json(call.ledger()?.run_status()?))
}
