//! Subscriptions: a workspace's destinations.

mod secret;
mod settings;
mod test_event;

use std::{fmt, str::FromStr};

use chrono::{DateTime, Utc};
use hookspin_api::{
    CreatedSubscription, NewSubscription, Page, SubscriptionChange, SubscriptionState,
};
use uuid::Uuid;

use crate::{
    api::{Call, Created, Json, NoContent, Paging, Result, Route, allow},
    ledger::subscriptions::Subscription,
    secrets::Keyring,
    signing::Contract,
};

pub use self::{secret::seal_secret, settings::clean_url};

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

fn create(
    call: &Call,
    Json(mut new): Json<NewSubscription<Contract>>,
) -> Result<Created<CreatedSubscription<Contract>>> {
    let (contract, given_secret) = (new.contract.unwrap_or_default(), new.secret.take());
    let settings = settings::checked(new.into_settings(), call.workspace(), contract)?;
    let (secret, sealed) = seal_secret(call.workspace(), contract, given_secret)?;
    let subscription =
        call.ledger()?
            .create_subscription(call.scope(), contract, settings, sealed)?;
    Ok(Created(CreatedSubscription {
        subscription,
        secret,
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
    let before = paging.cursor()?.map(|Cursor(time, id)| (time, id));
    let found = call
        .ledger()?
        .list_subscriptions(call.scope(), before, paging.fetch_count())?;
    Ok(Json(paging.page(found, |last: &Subscription| {
        Cursor(last.created_at, last.id)
    })))
}

fn find(call: &Call) -> Result<Subscription> {
    let id = call.uuid("id")?;
    Ok(call.ledger()?.get_subscription(call.scope(), id)?)
}

fn get(call: &Call, (): ()) -> Result<Json<Subscription>> {
    find(call).map(Json)
}

fn update(call: &Call, Json(change): Json<SubscriptionChange>) -> Result<Json<Subscription>> {
    let Subscription { id, contract, .. } = find(call)?;
    let settings = settings::checked(change, call.workspace(), contract)?;
    Ok(Json(call.ledger()?.update_subscription(
        call.scope(),
        id,
        settings,
        Keyring::load()?.ids(),
    )?))
}

fn set_state(call: &Call, state: SubscriptionState) -> Result<Json<Subscription>> {
    let id = call.uuid("id")?;
    Ok(Json(call.ledger()?.set_subscription_state(
        call.scope(),
        id,
        state,
    )?))
}

fn pause(call: &Call, (): ()) -> Result<Json<Subscription>> {
    set_state(call, SubscriptionState::Paused)
}

fn resume(call: &Call, (): ()) -> Result<Json<Subscription>> {
    set_state(call, SubscriptionState::Active)
}

fn disable(call: &Call, (): ()) -> Result<Json<Subscription>> {
    set_state(call, SubscriptionState::Disabled)
}

fn delete(call: &Call, (): ()) -> Result<NoContent> {
    let id = call.uuid("id")?;
    call.ledger()?.delete_subscription(call.scope(), id)?;
    Ok(NoContent)
}
