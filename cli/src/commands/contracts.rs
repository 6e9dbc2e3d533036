//! Run events, task events, and the subscription of an agent's connection.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use ureq::http::Method;

use crate::env;
use crate::output::{Output, cell};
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

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RunEvent {
    /// The event's type, such as run.completed
    #[arg(value_name = "TYPE")]
    #[serde(rename = "type")]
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

#[derive(clap::Args, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TaskEvent {
    /// The event's type, such as task.assigned
    #[arg(value_name = "TYPE")]
    #[serde(rename = "type")]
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

pub fn publish(
    route: &str,
    args: &Publication<impl clap::Args + Serialize>,
    workspace: &Workspace,
    output: Output,
) -> Result<()> {
    let accepted = workspace.client.send(
        Method::POST,
        &workspace.url(&[route])?,
        &args.event,
        args.idempotency_key.as_deref(),
    )?;
    output.report(&accepted, cell(&accepted["id"]))
}

pub fn set_up_subscription(dns: &DnsCheck, output: Output) -> Result<()> {
    let (workspace_id, connection_id) = (
        env::required("WEBHOOK_WORKSPACE_ID")?,
        env::required("WEBHOOK_CONNECTION_ID")?,
    );
    let target = env::required("WEBHOOK_TARGET_URL")?;
    let body = json!({ "adminUserId": env::required("WEBHOOK_ADMIN_USER_ID")?, "url": target, "secret": env::required(env::SIGNING_SECRET)? });
    let workspace = Workspace::open(&workspace_id)?;
    dns.check(&target)?;
    let url = workspace.url(&["connections", &connection_id, "subscription"])?;
    output.record(&workspace.client.send(Method::PUT, &url, &body, None)?)
}
