//! The four admin functions of the `hermes` contract, at the paths and with the arguments that
//! PostgREST would give them.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use uuid::Uuid;

use crate::{
    api::{Call, Json, NoContent, Result, Route, allow, auth::User},
    ledger::{AsJson, arguments},
};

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

type Rows = Vec<Map<String, Value>>;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListSubscriptions {
    p_workspace_id: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Configure {
    p_workspace_id: String,
    p_subscription_id: Uuid,
    p_enabled: bool,
    p_event_types: Vec<String>,
    /// Whether to send only tasks whose executor is the agent. True unless given.
    p_filter_executor: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListDeliveries {
    p_workspace_id: String,
    p_subscription_id: Uuid,
    /// The `createdAt` of the last delivery on the page before.
    p_before: Option<DateTime<Utc>>,
    /// From 1 to 100, and 50 unless given.
    p_limit: Option<i32>,
    /// The `id` of the last delivery on the page before.
    p_before_id: Option<Uuid>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Retry {
    p_workspace_id: String,
    p_delivery_id: Uuid,
}

fn list_subscriptions(call: &Call, input: (User, Json<ListSubscriptions>)) -> Result<Json<Rows>> {
    call_as_user(call, "list_webhook_subscriptions", input).map(Json)
}

fn configure(call: &Call, input: (User, Json<Configure>)) -> Result<NoContent> {
    call_as_user(call, "configure_webhook_subscription", input).map(|()| NoContent)
}

fn list_deliveries(call: &Call, input: (User, Json<ListDeliveries>)) -> Result<Json<Rows>> {
    call_as_user(call, "list_webhook_deliveries", input).map(Json)
}

fn retry(call: &Call, input: (User, Json<Retry>)) -> Result<NoContent> {
    let () = call_as_user(call, "retry_webhook_delivery", input)?;
    call.run_afterwards();
    Ok(NoContent)
}

fn call_as_user<T: DeserializeOwned>(
    call: &Call,
    name: &str,
    input: (User, Json<impl Serialize>),
) -> Result<T> {
    let (user, Json(arguments)) = input;
    Ok(call.ledger()?.call(
        "act_as_user",
        arguments![claims => AsJson(user.claims), name => name, arguments => AsJson(arguments)],
    )?)
}
