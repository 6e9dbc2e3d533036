//! Provisioning: the only way to make a `hermes` subscription or to change its destination.

use schemars::JsonSchema;
use serde::Deserialize;
use uuid::Uuid;

use super::subscriptions::{SealedSecret, Subscription, clean_url};
use crate::{
    api::{Call, Json, Result, Route, allow},
    ledger::arguments,
    signing::Contract,
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "PUT /v1/workspaces/{workspace}/connections/{connectionId}/subscription",
            allow::API_KEY,
            provision,
        )
        .named(
            "provisionSubscription",
            "Subscribe an agent's connection, or replace its URL and secret",
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Provisioning {
    /// A user who owns or administers the workspace now.
    admin_user_id: Uuid,
    url: String,
    /// The secret of the receiver's route. It replaces an earlier one at once.
    secret: String,
}

fn provision(call: &Call, Json(given): Json<Provisioning>) -> Result<Json<Subscription>> {
    let connection_id = call.uuid("connectionId")?;
    let url = clean_url(&given.url, Contract::Hermes)?;
    let secret = SealedSecret::new(call.workspace(), Contract::Hermes, Some(given.secret))?;
    Ok(Json(call.ledger()?.call(
        "provision_subscription", arguments![workspace_id => call.workspace(), connection_id => connection_id, admin_user_id => given.admin_user_id, url => url, sealed_secret => secret.sealed, key_ids => secret.key_ids],
    )?))
}
