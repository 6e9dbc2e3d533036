//! Minting tokens, and telling a caller who it is.

use chrono::{SubsecRound, TimeDelta};
use hookspin_api::{
    Access, CallerDescription, NewOperatorToken, NewWorkspaceToken, Token,
    limits::LONGEST_TOKEN_SECONDS,
};

use crate::{
    api::{
        Call, Created, Json, Problem, Result, Role, Route, allow,
        auth::token::{self, Grant},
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

fn mint_workspace_token(call: &Call, Json(new): Json<NewWorkspaceToken>) -> Result<Created<Token>> {
    call.ledger()?.check_tenant(call.workspace())?;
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
    if !(1..=LONGEST_TOKEN_SECONDS).contains(&seconds) {
        return Err(Problem::invalid(format!(
            "expiresInSeconds must be from 1 to {LONGEST_TOKEN_SECONDS} (7 days)."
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
