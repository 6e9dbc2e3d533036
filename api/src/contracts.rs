//! The requests of the `automcp` and `hermes` contracts.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RunEvent<Id = Uuid> {
    #[serde(rename = "type")]
    #[schemars(example = &"run.completed")]
    pub event_type: String,
    pub app_id: Id,
    /// The run or the approval.
    pub subject_id: Id,
    pub resource_version: Version,
    #[schemars(example = &"RUN_STATE_SUCCEEDED")]
    pub state: String,
}

/// A whole number, or its digits in a string, which is how protobuf's JSON keeps all 64 bits.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "a version is a whole number that is not negative, or its digits in a string"
)]
pub enum Version {
    Number(u64),
    Digits(String),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TaskEvent<Id = Uuid> {
    #[serde(rename = "type")]
    #[schemars(example = &"task.assigned")]
    pub event_type: String,
    pub task_id: Id,
    pub task_version: i64,
    /// Who acted.
    pub actor_id: Id,
    /// The connection through which an agent acted. Null for a human.
    pub connection_id: Option<Id>,
    /// The task's executor, which chooses the recipients and is not sent.
    pub executor_id: Option<Id>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Provisioning<Id = Uuid> {
    /// A user who owns or administers the workspace now.
    pub admin_user_id: Id,
    pub url: String,
    /// The secret of the receiver's route. It replaces an earlier one at once.
    pub secret: String,
}
