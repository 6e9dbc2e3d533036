//! The four admin functions of the `hermes` contract, at the paths and with the arguments that
//! PostgREST would give them.

use hookspin_api::{Configure, ListDeliveries, ListSubscriptions, Retry, Rows};

use crate::api::{Call, Json, NoContent, Result, Route, allow, auth::User};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /rpc/list_webhook_subscriptions",
            allow::USERS,
            list_subscriptions,
        )
        .named(
            "listWebhookSubscriptions",
            "List a workspace's agent subscriptions, as its admin",
        ),
        Route::new(
            "POST /rpc/configure_webhook_subscription",
            allow::USERS,
            configure,
        )
        .named(
            "configureWebhookSubscription",
            "Enable, disable or filter an agent subscription, as its admin",
        ),
        Route::new(
            "POST /rpc/list_webhook_deliveries",
            allow::USERS,
            list_deliveries,
        )
        .named(
            "listWebhookDeliveries",
            "List an agent subscription's deliveries, as its admin",
        ),
        Route::new("POST /rpc/retry_webhook_delivery", allow::USERS, retry).named(
            "retryWebhookDelivery",
            "Replay an agent subscription's failed delivery, as its admin",
        ),
    ]
}

fn list_subscriptions(
    call: &Call,
    (user, Json(given)): (User, Json<ListSubscriptions>),
) -> Result<Json<Rows>> {
    Ok(Json(
        call.ledger()?
            .list_webhook_subscriptions(user.claims, given)?,
    ))
}

fn configure(call: &Call, (user, Json(given)): (User, Json<Configure>)) -> Result<NoContent> {
    call.ledger()?
        .configure_webhook_subscription(user.claims, given)?;
    Ok(NoContent)
}

fn list_deliveries(
    call: &Call,
    (user, Json(given)): (User, Json<ListDeliveries>),
) -> Result<Json<Rows>> {
    Ok(Json(
        call.ledger()?.list_webhook_deliveries(user.claims, given)?,
    ))
}

fn retry(call: &Call, (user, Json(given)): (User, Json<Retry>)) -> Result<NoContent> {
    call.ledger()?.retry_webhook_delivery(user.claims, given)?;
    call.run_afterwards();
    Ok(NoContent)
}
