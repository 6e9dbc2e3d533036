//! Subscriptions: a workspace's destinations.

mod secret;
mod settings;
mod test_event;

use std::{fmt, str::FromStr};

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned, de::IgnoredAny};
use uuid::Uuid;

use self::settings::{NewSubscription, RateLimit, SubscriptionChange};
pub use self::{secret::SealedSecret, settings::clean_url};
use crate::{
    api::{Call, Created, Json, NoContent, Page, Paging, Result, Route, allow},
    ledger::{AsJson, arguments},
    secrets::Keyring,
    signing::Contract,
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions",
            allow::MANAGERS,
            create,
        )
        .named(
            "createSubscription",
            "Subscribe a URL, and show its secret once",
        ),
        Route::new(
            "GET /v1/workspaces/{workspace}/subscriptions",
            allow::READERS,
            list,
        )
        .named("listSubscriptions", "List subscriptions"),
        Route::new(
            "GET /v1/workspaces/{workspace}/subscriptions/{id}",
            allow::READERS,
            get,
        )
        .named("getSubscription", "Read a subscription"),
        Route::new(
            "PATCH /v1/workspaces/{workspace}/subscriptions/{id}",
            allow::MANAGERS,
            update,
        )
        .named("updateSubscription", "Change the settings that are given"),
        Route::new(
            "DELETE /v1/workspaces/{workspace}/subscriptions/{id}",
            allow::MANAGERS,
            delete,
        )
        .named(
            "deleteSubscription",
            "Delete a subscription and cancel its queue",
        ),
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions/{id}/pause",
            allow::MANAGERS,
            pause,
        )
        .named("pauseSubscription", "Stop sending, and go on queueing"),
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions/{id}/resume",
            allow::MANAGERS,
            resume,
        )
        .named(
            "resumeSubscription",
            "Make a paused or disabled subscription active",
        ),
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions/{id}/disable",
            allow::MANAGERS,
            disable,
        )
        .named("disableSubscription", "Stop queueing, and cancel the queue"),
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions/{id}/rotate-secret",
            allow::MANAGERS,
            secret::rotate,
        )
        .named("rotateSecret", "Replace the signing secret"),
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions/{id}/test",
            allow::MANAGERS,
            test_event::send,
        )
        .named(
            "sendTestEvent",
            "Send a test event now, and report the outcome",
        ),
    ]
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Subscription {
    id: Uuid,
    workspace_id: String,
    contract: Contract,
    /// An operator sees only the origin.
    url: String,
    description: String,
    state: SubscriptionState,
    disabled_reason: Option<DisabledReason>,
    /// Null admits every type.
    event_types: Option<Vec<String>>,
    ordered: bool,
    /// The names of the custom headers. Their values are never shown.
    header_names: Vec<String>,
    /// The seconds to wait before each retry. Null means the contract's schedule.
    retry_schedule: Option<Vec<i32>>,
    rate_limit: Option<RateLimit>,
    max_in_flight: Option<i32>,
    capture_responses: bool,
    /// When the failures began, if nothing has succeeded since.
    failing_since: Option<DateTime<Utc>>,
    /// Set while a failing endpoint gets one attempt at a time.
    next_probe_at: Option<DateTime<Utc>>,
    created_at: DateTime<Utc>,
    updated_at: DateTime<Utc>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum SubscriptionState {
    Active,
    Paused,
    Disabled,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum DisabledReason {
    Requested,
    Gone,
    Failing,
}

#[derive(Serialize, JsonSchema)]
struct CreatedSubscription {
    #[serde(flatten)]
    subscription: Subscription,
    /// The signing secret, which is shown only here.
    secret: String,
}

fn create(call: &Call, Json(new): Json<NewSubscription>) -> Result<Created<CreatedSubscription>> {
    let contract = new.contract.unwrap_or(Contract::Standard);
    let settings = new.for_ledger(call.workspace(), contract)?;
    let secret = SealedSecret::new(call.workspace(), contract, new.secret)?;
    let subscription = call.ledger()?.call(
        "create_subscription", arguments![workspace_id => call.workspace(), caller => call.caller.kind(), contract => contract.name(), settings => AsJson(settings), sealed_secret => secret.sealed, key_ids => secret.key_ids],
    )?;
    Ok(Created(CreatedSubscription {
        subscription,
        secret: secret.plain,
    }))
}

/// A place in the list. It stays valid when the subscription that it came from is deleted.
#[derive(Clone, Copy)]
struct Cursor(DateTime<Utc>, Uuid);

impl fmt::Display for Cursor {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{}.{}",
            self.0.timestamp_micros(),
            self.1.simple()
        )
    }
}

impl FromStr for Cursor {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (microseconds, id) = text.split_once('.').ok_or(())?;
        let created_at = microseconds
            .parse()
            .ok()
            .and_then(DateTime::from_timestamp_micros);
        Ok(Self(created_at.ok_or(())?, id.parse().map_err(|_| ())?))
    }
}

fn list(call: &Call, paging: Paging) -> Result<Json<Page<Subscription>>> {
    let (before_time, before_id) = paging.cursor()?.map(|Cursor(time, id)| (time, id)).unzip();
    let found = call.ledger()?.call(
        "list_subscriptions", arguments![workspace_id => call.workspace(), caller => call.caller.kind(), before_time => before_time, before_id => before_id, how_many => paging.fetch_count()],
    )?;
    Ok(Json(paging.page(found, |last: &Subscription| {
        Cursor(last.created_at, last.id)
    })))
}

fn find(call: &Call) -> Result<Subscription> {
    let id = call.uuid("id")?;
    Ok(call.ledger()?.call(
        "get_subscription",
        arguments![workspace_id => call.workspace(), id => id, caller => call.caller.kind()],
    )?)
}

fn get(call: &Call, (): ()) -> Result<Json<Subscription>> {
    find(call).map(Json)
}

fn update(call: &Call, Json(change): Json<SubscriptionChange>) -> Result<Json<Subscription>> {
    let Subscription { id, contract, .. } = find(call)?;
    let settings = change.for_ledger(call.workspace(), contract)?;
    Ok(Json(call.ledger()?.call(
        "update_subscription", arguments![workspace_id => call.workspace(), id => id, caller => call.caller.kind(), settings => AsJson(settings), key_ids => Keyring::load()?.ids()],
    )?))
}

fn set_state<T: DeserializeOwned>(call: &Call, state: &str) -> Result<T> {
    let id = call.uuid("id")?;
    Ok(call.ledger()?.call(
        "set_subscription_state", arguments![workspace_id => call.workspace(), id => id, caller => call.caller.kind(), state => state],
    )?)
}

fn pause(call: &Call, (): ()) -> Result<Json<Subscription>> {
    set_state(call, "paused").map(Json)
}

fn resume(call: &Call, (): ()) -> Result<Json<Subscription>> {
    set_state(call, "active").map(Json)
}

fn disable(call: &Call, (): ()) -> Result<Json<Subscription>> {
    set_state(call, "disabled").map(Json)
}

fn delete(call: &Call, (): ()) -> Result<NoContent> {
    set_state(call, "deleted").map(|IgnoredAny| NoContent)
}
