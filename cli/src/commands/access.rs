//! Expiring tokens, and console links that carry them.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::client::Client;
use crate::output::{self, Output, cell};
use crate::times::seconds;
use crate::workspace::{Workspace, without_nulls};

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
    output.report(&minted, cell(&minted["token"]))
}

pub fn console(args: Args, output: Output) -> Result<()> {
    let holder = args
        .workspace
        .as_ref()
        .map_or("an operator".to_owned(), |id| format!("workspace {id}"));
    let minted = mint(args)?;
    let (_, fragment) = minted["consolePath"]
        .as_str()
        .and_then(|path| path.split_once('#'))
        .context("the answer holds no link")?;
    let mut link = Client::from_env()?.url(&["console"])?;
    link.set_fragment(Some(fragment));
    output::note(format!(
        "This link is for {holder} and works until {}.",
        cell(&minted["expiresAt"])
    ));
    output.report(
        &json!({ "url": link.as_str(), "expiresAt": minted["expiresAt"] }),
        &link,
    )
}

pub fn whoami(output: Output) -> Result<()> {
    let client = Client::from_env()?;
    output.record(&client.get(&client.url(&["v1", "caller"])?)?)
}

fn mint(args: Args) -> Result<Value> {
    let Some(workspace) = args.workspace else {
        let client = Client::from_env()?;
        return client.post(
            &client.url(&["v1", "operator-tokens"])?,
            &without_nulls(json!({ "expiresInSeconds": args.expires_in })),
        );
    };
    let access = args.access.as_deref().unwrap_or("manage");
    Workspace::open(&workspace)?.post(
        &["tokens"],
        json!({ "access": access, "expiresInSeconds": args.expires_in }),
    )
}
