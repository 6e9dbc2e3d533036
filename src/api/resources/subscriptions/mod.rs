//! Subscriptions: a workspace's destinations.

mod creation;
mod secret;
mod settings;
mod test_event;

use hookspin_api::{Page, Statistics, SubscriptionChange, SubscriptionFilter, SubscriptionState};

use crate::{
    api::{Call, Json, NoContent, Paging, Place, Query, Result, Route, allow},
    ledger::subscriptions::Subscription,
};

pub use self::{secret::seal_secret, settings::clean_url};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions",
            allow::MANAGERS,
            creation::create,
        )
        .named(
            "createSubscription",
            "Subscribe a URL, and show its secret once",
        ),
        Route::new(
            "PUT /v1/workspaces/{workspace}/subscriptions",
            allow::API_KEY,
            creation::create_or_update,
        )
        .named(
            "putSubscription",
            "Change the subscription that has an externalId, or else create it",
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
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions/{id}/verify",
            allow::MANAGERS,
            test_event::verify,
        )
        .named(
            "verifyEndpoint",
            "Send the URL a challenge, and report whether it was met",
        ),
        Route::new(
            "GET /v1/workspaces/{workspace}/subscriptions/{id}/secrets",
            allow::READERS,
            secret::list,
        )
        .named(
            "listSecrets",
            "List the secrets that sign, newest first, without their values",
        ),
        Route::new(
            "POST /v1/workspaces/{workspace}/subscriptions/{id}/end-old-secrets",
            allow::MANAGERS,
            secret::end_old,
        )
        .named(
            "endOldSecrets",
            "Stop signing with every secret but the current one",
        ),
        Route::new(
            "GET /v1/workspaces/{workspace}/subscriptions/{id}/statistics",
            allow::READERS,
            statistics,
        )
        .named(
            "getStatistics",
            "Read the success rate and latency of the latest attempts",
        ),
        Route::new(
            "GET /v1/public-keys/{id}",
            allow::ANYONE,
            secret::public_keys,
        )
        .named(
            "getPublicKeys",
            "Read the public keys that verify a subscription's requests",
        ),
    ]
}

fn list(
    call: &Call,
    (paging, Query(filter)): (Paging, Query<SubscriptionFilter>),
) -> Result<Json<Page<Subscription>>> {
    let before = paging.cursor()?.map(|Place(time, id)| (time, id));
    let external_id = filter.external_id.as_deref();
    let found = call.ledger()?.list_subscriptions(
        call.scope(),
        external_id,
        before,
        paging.fetch_count(),
    )?;
    Ok(Json(
        paging.page(found, |last| Place(last.created_at, last.id)),
    ))
}

fn find(call: &Call) -> Result<Subscription> {
    let id = call.uuid("id")?;
    Ok(call.ledger()?.get_subscription(call.scope(), id)?)
}

fn get(call: &Call, (): ()) -> Result<Json<Subscription>> {
    find(call).map(Json)
}

fn statistics(call: &Call, (): ()) -> Result<Json<Statistics>> {
    Ok(Json(
        call.ledger()?
            .get_statistics(call.scope(), call.uuid("id")?)?,
    ))
}

fn update(call: &Call, Json(mut change): Json<SubscriptionChange>) -> Result<Json<Subscription>> {
    let subscription = find(call)?;
    if let Some(names) = change.keep_headers.take() {
        let sealed = call
            .ledger()?
            .sealed_headers(call.scope(), subscription.id)?;
        let given = change
            .headers
            .get_or_insert_default()
            .get_or_insert_default();
        settings::keep_headers(given, &names, sealed, call.workspace())?;
    }
    change_settings(call, &subscription, change).map(Json)
}

fn change_settings(
    call: &Call,
    subscription: &Subscription,
    change: SubscriptionChange,
) -> Result<Subscription> {
    let kept_types = subscription.event_types.as_deref().unwrap_or_default();
    let settings = settings::checked(call, change, subscription.contract, kept_types)?;
    Ok(call
        .ledger()?
        .update_subscription(call.scope(), subscription.id, settings)?)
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
