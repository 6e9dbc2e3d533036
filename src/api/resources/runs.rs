//! The scheduler's routes: make a run, see whether another is needed, and stop making them.

use std::time::Duration;

use hookspin_api::{Counts, RunStatus, Stopping, WakeLink};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    api::{
        Accepted, Call, Json, NoContent, Operation, Output, Problem, Query, Result, Route, allow,
    },
    config::{self, Key},
    dispatch::{self, Plan},
    host::inbound::Response,
    secrets::{derive_key, is_among},
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("POST /dispatch", allow::WORKER, run).named(
            "dispatch",
            "Send what is due. With `Prefer: respond-async`, answer first",
        ),
        Route::new("GET /dispatch", allow::WORKER, status)
            .named("getRunStatus", "Count the runs that are claiming"),
        Route::new("DELETE /dispatch", allow::WORKER, stop).named(
            "stopDispatch",
            "Let this instance finish its attempts and start no more",
        ),
        Route::new("GET /dispatch/link", allow::WORKER, link)
            .named("getWakeLink", "Get the token of a link that starts a run"),
        Route::new("GET /wake/{token}", allow::ANYONE, wake)
            .named("wake", "Make a run, unless one is claiming"),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RunOptions {
    /// With 0, the run ends as soon as nothing is due.
    linger: Option<Switch>,
    /// The whole seconds until the caller's next call. No run is made if one that keeps up will still be claiming then.
    every: Option<u16>,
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
    let plan = Plan {
        linger: matches!(options.linger, Some(Switch::Off)).then_some(Duration::ZERO),
        // The next call may be a little late.
        unless_attended_for: (options.every).map(|every| Duration::from_secs(u64::from(every) + 1)),
    };
    if call
        .header("prefer")?
        .is_some_and(|preferences| preferences.contains("respond-async"))
    {
        call.afterwards.set(Some(plan));
        return Ok(RunAnswer::Started);
    }
    Ok(RunAnswer::Finished(dispatch::run(plan)?))
}

fn status(call: &Call, (): ()) -> Result<Json<RunStatus>> {
    Ok(Json(call.ledger()?.run_status()?))
}

fn stop(call: &Call, (): ()) -> Result<Json<Stopping>> {
    let instance = config::instance().ok_or_else(|| {
        Problem::new(409, "Set the variable instance to a name that is new at each start of Spin, as `hookspin up` does.")
    })?;
    let runs = call.ledger()?.stop_instance(&instance)?;
    Ok(Json(Stopping { runs }))
}

/// One for each worker key, so that a link ends when its key is removed.
fn wake_tokens() -> Result<Vec<String>> {
    let token = |key: &String| hex::encode(derive_key(key, "wake link"));
    Ok(Key::Worker.values()?.iter().map(token).collect())
}

fn link(_: &Call, (): ()) -> Result<Json<WakeLink>> {
    let token = wake_tokens()?.swap_remove(0);
    Ok(Json(WakeLink { token }))
}

/// A URL ends up in other people's logs, so its holder learns nothing: not the counts, nor why a run failed.
fn wake(call: &Call, (): ()) -> Result<NoContent> {
    let presented = call.path_parameter("token").unwrap_or_default();
    if !is_among(presented, &wake_tokens().unwrap_or_default()) {
        return Err(Problem::new(404, "There is no such link."));
    }
    dispatch::run(Plan::BY_LINK)
        .map_err(|_| Problem::new(503, "The run failed: see the component's log."))?;
    Ok(NoContent)
}
