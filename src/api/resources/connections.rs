//! Provisioning: the only way to make a `hermes` subscription or to change its destination.

use hookspin_api::{Provisioning, unquoted};

use super::subscriptions::{clean_url, seal_secret};
use crate::{
    api::{Call, Json, Result, Route, allow},
    ledger::subscriptions::Subscription,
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

fn provision(call: &Call, Json(given): Json<Provisioning>) -> Result<Json<Subscription>> {
    let connection_id = call.uuid("connectionId")?;
    let url = clean_url(&given.url, Contract::Hermes)?;
    let secret = seal_secret(call.workspace(), Contract::Hermes, unquoted(&given.secret))?;
    Ok(Json(call.ledger()?.provision_subscription(
        call.workspace(),
        connection_id,
        given.admin_user_id,
        &url,
        secret,
    )?))
}
