//! Publishing under the `automcp` and `hermes` contracts. SQL checks the fields and writes the body.

use schemars::JsonSchema;
use serde::Deserialize;
use uuid::Uuid;

use super::publish::{IdempotencyKey, PublishedEvent, store_one};
use crate::{
    api::{Accepted, Call, Json, Result, Route, allow},
    ledger::arguments,
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /v1/workspaces/{workspace}/run-events",
            allow::API_KEY,
            publish_run_event,
        )
        .named(
            "publishRunEvent",
            "Publish a run event to automcp subscriptions",
        ),
        Route::new(
            "POST /v1/workspaces/{workspace}/task-events",
            allow::API_KEY,
            publish_task_event,
        )
        .named(
            "publishTaskEvent",
            "Publish a task event to hermes subscriptions",
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RunEvent {
    #[serde(rename = "type")]
    #[schemars(example = &"run.completed")]
    event_type: String,
    app_id: Uuid,
    /// The run or the approval.
    subject_id: Uuid,
    resource_version: Version,
    #[schemars(example = &"RUN_STATE_SUCCEEDED")]
    state: String,
}

/// A whole number, or its digits in a string, which is how protobuf's JSON keeps all 64 bits.
#[derive(Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "a version is a whole number that is not negative, or its digits in a string"
)]
enum Version {
    Number(u64),
    Digits(String),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct TaskEvent {
    #[serde(rename = "type")]
    #[schemars(example = &"task.assigned")]
    event_type: String,
    task_id: Uuid,
    task_version: i64,
    /// Who acted.
    actor_id: Uuid,
    /// The connection through which an agent acted. Null for a human.
    connection_id: Option<Uuid>,
    /// The task's executor, which chooses the recipients and is not sent.
    executor_id: Option<Uuid>,
}

fn publish_run_event(
    call: &Call,
    (header, Json(event)): (IdempotencyKey, Json<RunEvent>),
) -> Result<Accepted<PublishedEvent>> {
    let version = match event.resource_version {
        Version::Number(number) => number.to_string(),
        Version::Digits(digits) => digits,
    };
    store_one(
        call,
        "publish_one_run_event",
        arguments![workspace_id => call.workspace(), event_type => event.event_type.trim_matches(' '), app_id => event.app_id, subject_id => event.subject_id, resource_version => version, state => event.state.trim_matches(' '), idempotency_key => header.key],
    )
}

fn publish_task_event(
    call: &Call,
    (header, Json(event)): (IdempotencyKey, Json<TaskEvent>),
) -> Result<Accepted<PublishedEvent>> {
    store_one(
        call,
        "publish_one_task_event",
        arguments![workspace_id => call.workspace(), event_type => event.event_type.trim_matches(' '), task_id => event.task_id, task_version => event.task_version, actor_id => event.actor_id, connection_id => event.connection_id, executor_id => event.executor_id, idempotency_key => header.key],
    )
}
