//! Minting tokens, and telling a caller who it is.

use chrono::{SubsecRound, TimeDelta};
use hookspin_api::{
    Access, CallerDescription, NewOperatorToken, NewWorkspaceToken, Token,
    limits::{LONGEST_NAME, LONGEST_TOKEN_SECONDS},
};

use crate::{
    api::{
        Call, Created, Json, NoContent, Problem, Result, Role, Route, allow,
        auth::token::{self, Grant, Rights},
    },
    host,
};

const DEFAULT_SECONDS: u32 = 3600;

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
        Route::new(
            "POST /v1/workspaces/{workspace}/tokens/revoke",
            allow::API_KEY,
            revoke,
        )
        .named("revokeWorkspaceTokens", "End every token of one workspace"),
        // A token that could mint another would never expire.
        Route::new(
            "POST /v1/operator-tokens",
            &[Role::Api, Role::OperatorKey],
            mint_operator_token,
        )
        .named("createOperatorToken", "Mint an expiring operator token"),
        Route::new("GET /v1/caller", allow::BEARERS, describe_caller)
            .named("getCaller", "Tell what a key or token is"),
    ]
}

fn mint_workspace_token(call: &Call, Json(new): Json<NewWorkspaceToken>) -> Result<Created<Token>> {
    let rights = Rights::Workspace {
        workspace: call.workspace().to_owned(),
        access: new.access,
        generation: call.ledger()?.token_generation(call.workspace())?,
    };
    mint(rights, new.user, new.expires_in_seconds)
}

fn revoke(call: &Call, (): ()) -> Result<NoContent> {
    call.ledger()?.revoke_tokens(call.workspace())?;
    Ok(NoContent)
}

fn mint_operator_token(_: &Call, Json(new): Json<NewOperatorToken>) -> Result<Created<Token>> {
    mint(Rights::Operator, new.user, new.expires_in_seconds)
}

fn mint(rights: Rights, user: Option<String>, seconds: Option<u32>) -> Result<Created<Token>> {
    if let Some(user) = &user
        && (!(1..=LONGEST_NAME).contains(&user.len()) || user.contains(char::is_control))
    {
        return Err(Problem::invalid(format!(
            "user must be 1 to {LONGEST_NAME} bytes with no control characters."
        )));
    }
    let seconds = seconds.unwrap_or(DEFAULT_SECONDS);
    if !(1..=LONGEST_TOKEN_SECONDS).contains(&seconds) {
        return Err(Problem::invalid(format!(
            "expiresInSeconds must be from 1 to {LONGEST_TOKEN_SECONDS} (7 days)."
        )));
    }
    let expires_at = (host::now() + TimeDelta::seconds(seconds.into())).round_subsecs(0);
    let token = token::mint(Grant { rights, user }, expires_at)?;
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
        user: caller.user.clone(),
        expires_at: caller.expires_at,
    }))
}
