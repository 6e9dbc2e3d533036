//! Expiring tokens, and console links that carry them.

use anyhow::{Context, Result};
use hookspin_api::{Access, NewOperatorToken, NewWorkspaceToken, Token};
use serde_json::{Value, json};

use crate::client::{Client, read};
use crate::output::{self, Output, cell};
use crate::times::{saturated, seconds};
use crate::workspace::Workspace;

#[derive(clap::Args)]
pub struct Args {
    /// For a customer of this workspace, instead of an operator
    #[arg(short, long)]
    workspace: Option<String>,
    /// What the customer may do [default: manage]
    #[arg(long, requires = "workspace", value_parser = ["read", "manage"])]
    access: Option<String>,
    /// How long it works, such as 15m or 8h
    #[arg(long, value_name = "SPAN", value_parser = seconds)]
    expires_in: Option<u64>,
    /// Your name for its holder, which the audit log records
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
}

/// Names its holder outright, since an operator's token handed to a customer by oversight would show every workspace.
#[derive(clap::Args)]
pub struct TokenArgs {
    #[command(flatten)]
    grant: Args,
    /// For an operator
    #[arg(
        long,
        required_unless_present = "workspace",
        conflicts_with = "workspace"
    )]
    operator: bool,
}

pub fn token(args: TokenArgs, output: Output) -> Result<()> {
    let minted = mint(args.grant)?;
    output.report(&minted, read::<Token>(&minted)?.token)
}

pub fn console(args: Args, output: Output) -> Result<()> {
    let holder = args
        .workspace
        .as_ref()
        .map_or("an operator".to_owned(), |id| format!("workspace {id}"));
    let minted: Token = read(&mint(args)?)?;
    let (_, fragment) = minted
        .console_path
        .split_once('#')
        .context("the answer holds no link")?;
    let mut link = Client::from_env()?.url(&["console"])?;
    link.set_fragment(Some(fragment));
    output::note(format!(
        "This link is for {holder} and works until {}.",
        cell(&minted.expires_at)
    ));
    output.report(
        &json!({ "url": link.as_str(), "expiresAt": minted.expires_at }),
        &link,
    )
}

#[derive(clap::Args)]
pub struct Revoke {
    /// The workspace whose tokens end
    #[arg(short, long)]
    workspace: String,
}

pub fn revoke(args: Revoke, output: Output) -> Result<()> {
    Workspace::open(&args.workspace)?.act(&["tokens", "revoke"])?;
    output.report(
        &json!({ "revoked": true }),
        format!("Every token of {} has ended.", args.workspace),
    )
}

pub fn whoami(output: Output) -> Result<()> {
    let client = Client::from_env()?;
    output.record(&client.get(&client.url(&["v1", "caller"])?)?)
}

fn mint(args: Args) -> Result<Value> {
    let expires_in_seconds = args.expires_in.map(|span| saturated(span).unsigned_abs());
    let Some(workspace) = args.workspace else {
        let client = Client::from_env()?;
        return client.post(
            &client.url(&["v1", "operator-tokens"])?,
            &NewOperatorToken {
                expires_in_seconds,
                user: args.user,
            },
        );
    };
    let access = match args.access.as_deref() {
        Some("read") => Access::Read,
        _ => Access::Manage,
    };
    Workspace::open(&workspace)?.post(
        &["tokens"],
        &NewWorkspaceToken {
            access,
            expires_in_seconds,
            user: args.user,
        },
    )
}
