//! Finding a workspace, and reading who did what in one.

use anyhow::Result;

use super::history::Period;
use crate::client::Client;
use crate::output::{Column, Output};
use crate::workspace::{self, Paging, Workspace};

const WORKSPACE_COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("SUBSCRIPTIONS", "subscriptions"),
    ("FAILING", "failing"),
    ("LAST EVENT", "lastEventAt"),
];
const AUDIT_COLUMNS: &[Column] = &[
    ("AT", "at"),
    ("ACTION", "action"),
    ("CALLER", "caller"),
    ("USER", "user"),
    ("SUBSCRIPTION", "subscriptionId"),
    ("DETAILS", "details"),
];

#[derive(clap::Args)]
pub struct Workspaces {
    /// Only those whose id holds this text
    search: Option<String>,
    #[command(flatten)]
    paging: Paging,
}

#[derive(clap::Args)]
pub struct Audit {
    /// Only what was done to this subscription or its deliveries
    #[arg(long, value_name = "ID")]
    subscription: Option<String>,
    /// Only this action, such as subscription.deleted
    #[arg(long)]
    action: Option<String>,
    #[command(flatten)]
    period: Period,
    #[command(flatten)]
    paging: Paging,
}

pub fn workspaces(args: Workspaces, output: Output) -> Result<()> {
    let client = Client::from_env()?;
    let (url, filters) = (
        client.url(&["v1", "workspaces"])?,
        [("search", args.search)],
    );
    output.list(
        &workspace::list(&client, url, &filters, args.paging)?,
        WORKSPACE_COLUMNS,
    )
}

pub fn audit(args: Audit, workspace: &Workspace, output: Output) -> Result<()> {
    let filters = [
        ("subscriptionId", args.subscription),
        ("action", args.action),
        ("since", args.period.since),
        ("until", args.period.until),
    ];
    output.list(
        &workspace.list(&["audit"], &filters, args.paging)?,
        AUDIT_COLUMNS,
    )
}
