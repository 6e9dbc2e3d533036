//! Minting tokens, and telling a caller who it is.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    api::{
        Call, Created, Json, Problem, Result, Role, Route, allow,
        auth::token::{self, Access, Grant},
    },
    host,
    ledger::arguments,
};

const DEFAULT_SECONDS: u32 = 3600;
const LONGEST_SECONDS: u32 = 7 * 24 * 3600;

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /v1/workspaces/{workspace}/tokens",
            allow::API_KEY,
            mint_workspace_token,
        )
        .named(
            "createWorkspaceToken",
            "Mint an expiring token for one workspace",
        ),
        // A token that could mint another would never expire.
        Route::new(
            "POST /v1/operator-tokens",
            &[Role::Api, Role::OperatorKey],
            mint_operator_token,
        )
        .named("createOperatorToken", "Mint an expiring operator token"),
        Route::new("GET /v1/caller", allow::READERS, describe_caller)
            .named("getCaller", "Tell what a key or token is"),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewWorkspaceToken {
    access: Access,
    /// The default is an hour.
    #[schemars(range(min = 1, max = LONGEST_SECONDS))]
    expires_in_seconds: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewOperatorToken {
    /// The default is an hour.
    #[schemars(range(min = 1, max = LONGEST_SECONDS))]
    expires_in_seconds: Option<u32>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Token {
    token: String,
    expires_at: DateTime<Utc>,
    /// Opens the console with this token, when put after the component's origin.
    console_path: String,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CallerDescription {
    #[schemars(extend("enum" = ["api", "operator", "workspace"]))]
    kind: &'static str,
    workspace_id: Option<String>,
    access: Option<Access>,
    expires_at: Option<DateTime<Utc>>,
}

fn mint_workspace_token(call: &Call, Json(new): Json<NewWorkspaceToken>) -> Result<Created<Token>> {
    call.ledger()?
        .call::<()>("check_tenant", arguments![workspace_id => call.workspace()])?;
    mint(
        Grant::Workspace {
            workspace: call.workspace().to_owned(),
            access: new.access,
        },
        new.expires_in_seconds,
    )
}

fn mint_operator_token(_: &Call, Json(new): Json<NewOperatorToken>) -> Result<Created<Token>> {
    mint(Grant::Operator, new.expires_in_seconds)
}

fn mint(grant: Grant, seconds: Option<u32>) -> Result<Created<Token>> {
    let seconds = seconds.unwrap_or(DEFAULT_SECONDS);
    if !(1..=LONGEST_SECONDS).contains(&seconds) {
        return Err(Problem::invalid(format!(
            "expiresInSeconds must be from 1 to {LONGEST_SECONDS} (7 days)."
        )));
    }
    let expires_at = (host::now() + TimeDelta::seconds(seconds.into())).round_subsecs(0);
    let token = token::mint(grant, expires_at)?;
    // Browsers send no fragment to a server, in a request or in a referrer.
    Ok(Created(Token {
        console_path: format!("/console#token={token}"),
        token,
        expires_at,
    }))
}

fn describe_caller(Call { caller, .. }: &Call, (): ()) -> Result<Json<CallerDescription>> {
    let access = match caller.role {
        Role::Manager => Some(Access::Manage),
        Role::Reader => Some(Access::Read),
        _ => None,
    };
    Ok(Json(CallerDescription {
        kind: caller.kind(),
        workspace_id: caller.workspace_id.clone(),
        access,
        expires_at: caller.expires_at,
    }))
}
