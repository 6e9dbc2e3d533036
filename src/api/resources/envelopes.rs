//! Publishing under the `automcp` and `hermes` contracts. SQL checks the fields and writes the body.

use schemars::JsonSchema;
use serde::Deserialize;
use uuid::Uuid;

use super::publish::{IdempotencyKey, PublishedEvent};
use crate::{
    api::{Accepted, Call, Json, Result, Route, allow},
    ledger::{ParameterValue, parameters},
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
    publish(
        call,
        "select to_json(hookspin.publish_run_event($1::text, $2, $3::text::uuid, $4::text::uuid, $5::text::numeric, $6, $7))::text",
        parameters![
            call.workspace(),
            event.event_type.trim_matches(' '),
            event.app_id,
            event.subject_id,
            version,
            event.state.trim_matches(' '),
            header.key
        ],
    )
}

fn publish_task_event(
    call: &Call,
    (header, Json(event)): (IdempotencyKey, Json<TaskEvent>),
) -> Result<Accepted<PublishedEvent>> {
    publish(
        call,
        "select to_json(hookspin.publish_task_event(
            $1::text, $2, $3::text::uuid, $4, $5::text::uuid, $6::text::uuid, $7::text::uuid, $8
        ))::text",
        parameters![
            call.workspace(),
            event.event_type.trim_matches(' '),
            event.task_id,
            event.task_version,
            event.actor_id,
            event.connection_id,
            event.executor_id,
            header.key
        ],
    )
}

fn publish(
    call: &Call,
    sql: &str,
    parameters: &[ParameterValue],
) -> Result<Accepted<PublishedEvent>> {
    let id = call.ledger()?.json(sql, parameters)?;
    call.run_afterwards();
    Ok(Accepted(PublishedEvent { id }))
}
