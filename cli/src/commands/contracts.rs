//! Run events, task events, and the subscription of an agent's connection.

use anyhow::Result;
use hookspin_api::{Provisioning, Version};
use ureq::http::Method;

use super::publish::send_event;
use crate::env;
use crate::failure::Kind;
use crate::output::Output;
use crate::resolve::DnsCheck;
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Publication<T: clap::Args> {
    #[command(flatten)]
    event: T,
    /// Publishing again with the same key gives the first event
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

#[derive(clap::Args)]
pub struct RunEvent {
    /// The event's type, such as run.completed
    #[arg(value_name = "TYPE")]
    event_type: String,
    #[arg(long, value_name = "UUID")]
    app_id: String,
    /// The run or the approval
    #[arg(long, value_name = "UUID")]
    subject_id: String,
    #[arg(long, value_name = "NUMBER")]
    resource_version: String,
    /// An enum name, such as RUN_STATE_SUCCEEDED
    #[arg(long)]
    state: String,
}

#[derive(clap::Args)]
pub struct TaskEvent {
    /// The event's type, such as task.assigned
    #[arg(value_name = "TYPE")]
    event_type: String,
    #[arg(long, value_name = "UUID")]
    task_id: String,
    #[arg(long, value_name = "NUMBER")]
    task_version: u64,
    /// Who acted
    #[arg(long, value_name = "UUID")]
    actor_id: String,
    /// The connection that an agent acted through
    #[arg(long, value_name = "UUID")]
    connection_id: Option<String>,
    /// The agent that the task is assigned to
    #[arg(long, value_name = "UUID")]
    executor_id: Option<String>,
}

pub fn publish_run_event(
    Publication {
        event,
        idempotency_key,
    }: Publication<RunEvent>,
    workspace: &Workspace,
    output: Output,
) -> Result<()> {
    let event = hookspin_api::RunEvent {
        event_type: event.event_type,
        app_id: event.app_id,
        subject_id: event.subject_id,
        resource_version: Version::Digits(event.resource_version),
        state: event.state,
    };
    send_event("run-events", &event, idempotency_key, workspace, output)
}

pub fn publish_task_event(
    Publication {
        event,
        idempotency_key,
    }: Publication<TaskEvent>,
    workspace: &Workspace,
    output: Output,
) -> Result<()> {
    let too_large = |_| Kind::BadInput.because("--task-version is too large");
    let event = hookspin_api::TaskEvent {
        event_type: event.event_type,
        task_id: event.task_id,
        task_version: event.task_version.try_into().map_err(too_large)?,
        actor_id: event.actor_id,
        connection_id: event.connection_id,
        executor_id: event.executor_id,
    };
    send_event("task-events", &event, idempotency_key, workspace, output)
}

pub fn set_up_subscription(dns: &DnsCheck, output: Output) -> Result<()> {
    let (workspace_id, connection_id) = (
        env::required("WEBHOOK_WORKSPACE_ID")?,
        env::required("WEBHOOK_CONNECTION_ID")?,
    );
    let target = env::required("WEBHOOK_TARGET_URL")?;
    let body = Provisioning {
        admin_user_id: env::required("WEBHOOK_ADMIN_USER_ID")?,
        url: target,
        secret: env::required(env::SIGNING_SECRET)?,
    };
    let workspace = Workspace::open(&workspace_id)?;
    dns.check(&body.url)?;
    let url = workspace.url(&["connections", &connection_id, "subscription"])?;
    output.record(&workspace.client.send(Method::PUT, &url, &body, None)?)
}
