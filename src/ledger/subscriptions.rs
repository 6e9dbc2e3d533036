//! Making, reading and changing subscriptions.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use hookspin_api::{
    JudgedEvent, RateLimit, SignatureForm, SubscriptionChange, SubscriptionState, TestResult,
};
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{AsJson, Label, Ledger, LedgerError, Scope, arguments};
use crate::signing::Contract;

pub type Subscription = hookspin_api::Subscription<Contract>;

pub struct SealedSecret {
    pub sealed: String,
    /// The component's sealing keys, the first of which was used.
    pub key_ids: Vec<String>,
}

/// Keyed digests, by which the ledger knows a request that it has seen without holding its secrets.
pub struct Repetition {
    pub key: String,
    pub request: String,
}

#[derive(Deserialize)]
pub struct Creation {
    pub subscription: Subscription,
    /// For a request that was repeated, this is the first one's.
    pub sealed_secret: String,
}

pub struct SealedHeaders {
    pub names: Vec<String>,
    /// `None` when there are no headers.
    pub sealed: Option<String>,
}

pub struct SealedSecondSignature {
    pub form: SignatureForm,
    /// The signature's is last.
    pub header_names: Vec<String>,
    pub sealed: String,
}

#[derive(Deserialize)]
pub struct StoredSecret {
    pub workspace_id: String,
    pub sealed: String,
    pub expires_at: Option<DateTime<Utc>>,
}

/// Settings that have been checked. An absent one keeps its value, and null restores the default.
pub struct Settings {
    pub change: SubscriptionChange,
    /// These are stored in place of the headers in `change`.
    pub headers: Option<SealedHeaders>,
    pub second_signature: Option<Option<SealedSecondSignature>>,
    /// The filter in `change`, compiled.
    pub filter_path: Option<Option<String>>,
}

impl Settings {
    /// The columns of the subscriptions table that change, with their new values.
    fn columns(self) -> BTreeMap<&'static str, Value> {
        let Self {
            change,
            headers,
            second_signature,
            filter_path,
        } = self;
        let second = |part: fn(&SealedSecondSignature) -> Value| {
            second_signature
                .as_ref()
                .map(|given| given.as_ref().map(part).into())
        };
        let rate =
            |part: fn(RateLimit) -> i32| change.rate_limit.map(|limit| limit.map(part).into());
        let (header_names, sealed_headers) = headers
            .map(|headers| (headers.names.into(), headers.sealed.into()))
            .unzip();
        let columns = [
            ("url", change.url.map(Value::from)),
            ("description", change.description.map(Value::from)),
            ("external_id", change.external_id.map(Value::from)),
            (
                "metadata",
                change
                    .metadata
                    .map(|given| given.unwrap_or_default().into()),
            ),
            ("event_types", change.event_types.map(Value::from)),
            ("ordered", change.ordered.map(Value::from)),
            ("wait_seconds", change.retry_schedule.map(Value::from)),
            ("max_in_flight", change.max_in_flight.map(Value::from)),
            ("rate_count", rate(|limit| limit.count)),
            ("rate_seconds", rate(|limit| limit.per_seconds)),
            (
                "capture_responses",
                change.capture_responses.map(Value::from),
            ),
            ("timeout_seconds", change.timeout_seconds.map(Value::from)),
            (
                "batch_events",
                change
                    .batch
                    .map(|batch| batch.map(|batch| batch.max_events).into()),
            ),
            ("filter", change.filter.map(Value::from)),
            ("filter_path", filter_path.map(Value::from)),
            ("template", change.template.map(Value::from)),
            (
                "second_signature",
                second(
                    |it| json!({"form": it.form, "header": it.header_names.last(), "header_names": it.header_names}),
                ),
            ),
            ("sealed_second_secret", second(|it| json!(it.sealed))),
            (
                "requires_verification",
                change.require_verification.map(Value::from),
            ),
            ("header_names", header_names),
            ("sealed_headers", sealed_headers),
        ];
        columns
            .into_iter()
            .filter_map(|(column, value)| Some((column, value?)))
            .collect()
    }
}

impl Ledger {
    pub fn create_subscription(
        &self,
        scope: Scope,
        contract: Contract,
        settings: Settings,
        secret: SealedSecret,
        repetition: Option<Repetition>,
    ) -> Result<Creation, LedgerError> {
        let (key_digest, request_digest) = repetition.map(|it| (it.key, it.request)).unzip();
        let arguments = arguments![
            contract => contract.name(),
            settings => AsJson(settings.columns()),
            sealed_secret => secret.sealed,
            key_ids => secret.key_ids,
            key_digest => key_digest,
            request_digest => request_digest,
        ];
        self.call("create_subscription", scope.acting(arguments))
    }

    pub fn provision_subscription(
        &self,
        workspace_id: &str,
        connection_id: Uuid,
        admin_user_id: Uuid,
        url: &str,
        secret: SealedSecret,
    ) -> Result<Subscription, LedgerError> {
        self.call(
            "provision_subscription",
            arguments![
                workspace_id => workspace_id,
                connection_id => connection_id,
                admin_user_id => admin_user_id,
                url => url,
                sealed_secret => secret.sealed,
                key_ids => secret.key_ids,
            ],
        )
    }

    /// Newest first. `before` is the creation time and id of the last one already seen.
    pub fn list_subscriptions(
        &self,
        scope: Scope,
        external_id: Option<&str>,
        before: Option<(DateTime<Utc>, Uuid)>,
        how_many: i32,
    ) -> Result<Vec<Subscription>, LedgerError> {
        let (before_time, before_id) = before.unzip();
        let arguments = arguments![
            external_id => external_id,
            before_time => before_time,
            before_id => before_id,
            how_many => how_many,
        ];
        self.call("list_subscriptions", scope.reading(arguments))
    }

    pub fn get_subscription(&self, scope: Scope, id: Uuid) -> Result<Subscription, LedgerError> {
        self.call("get_subscription", scope.reading(arguments![id => id]))
    }

    /// Newest first. This does not ask who is calling.
    pub fn signing_secrets(&self, id: Uuid) -> Result<Vec<StoredSecret>, LedgerError> {
        self.call("signing_secrets", arguments![id => id])
    }

    pub fn sealed_headers(&self, scope: Scope, id: Uuid) -> Result<Option<String>, LedgerError> {
        self.call("sealed_headers", scope.reading(arguments![id => id]))
    }

    pub fn end_old_secrets(&self, scope: Scope, id: Uuid) -> Result<(), LedgerError> {
        self.call("end_old_secrets", scope.acting(arguments![id => id]))
    }

    pub fn confirm_endpoint(&self, scope: Scope, id: Uuid, url: &str) -> Result<(), LedgerError> {
        self.call(
            "confirm_endpoint",
            scope.acting(arguments![id => id, url => url]),
        )
    }

    pub fn preview_filter(
        &self,
        scope: Scope,
        filter_path: Option<String>,
        event_types: Option<Vec<String>>,
    ) -> Result<Vec<JudgedEvent>, LedgerError> {
        let arguments = arguments![filter_path => filter_path, event_types => event_types];
        self.call("preview_filter", scope.reading(arguments))
    }

    /// Returns the delivery's id.
    pub fn queue_test_event(
        &self,
        workspace_id: &str,
        id: Uuid,
        event_type: Option<&str>,
    ) -> Result<Uuid, LedgerError> {
        self.call("queue_test_event", arguments![workspace_id => workspace_id, subscription_id => id, event_type => event_type])
    }

    pub fn update_subscription(
        &self,
        scope: Scope,
        id: Uuid,
        settings: Settings,
    ) -> Result<Subscription, LedgerError> {
        let arguments = arguments![
            id => id,
            settings => AsJson(settings.columns()),
            key_ids => self.key_ids.clone(),
        ];
        self.call("update_subscription", scope.acting(arguments))
    }

    pub fn set_subscription_state(
        &self,
        scope: Scope,
        id: Uuid,
        state: SubscriptionState,
    ) -> Result<Subscription, LedgerError> {
        self.set_state(scope, id, state)
    }

    pub fn delete_subscription(&self, scope: Scope, id: Uuid) -> Result<(), LedgerError> {
        self.set_state(scope, id, "deleted").map(|IgnoredAny| ())
    }

    pub fn rotate_secret(
        &self,
        scope: Scope,
        id: Uuid,
        secret: SealedSecret,
        grace_seconds: Option<i32>,
    ) -> Result<(), LedgerError> {
        self.call(
            "rotate_secret",
            scope.acting(arguments![
                id => id,
                sealed_secret => secret.sealed,
                key_ids => secret.key_ids,
                grace_seconds => grace_seconds,
            ]),
        )
    }

    pub fn get_test_result(
        &self,
        workspace_id: &str,
        delivery_id: &str,
    ) -> Result<Option<TestResult>, LedgerError> {
        self.call(
            "get_test_result",
            arguments![workspace_id => workspace_id, delivery_id => delivery_id],
        )
    }

    fn set_state<T: DeserializeOwned>(
        &self,
        scope: Scope,
        id: Uuid,
        state: impl Serialize,
    ) -> Result<T, LedgerError> {
        self.call(
            "set_subscription_state",
            scope.acting(arguments![
                id => id,
                state => Label(state),
            ]),
        )
    }
}
