//! The settings of a subscription, as callers give them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::limits::{
    LARGEST_RATE_COUNT, LONGEST_DESCRIPTION, LONGEST_NAME, LONGEST_RATE_SECONDS,
    LONGEST_RETRY_SECONDS, LONGEST_TEMPLATE, LONGEST_TIMEOUT_SECONDS, MOST_BATCH_EVENTS,
    MOST_EVENT_TYPES, MOST_IN_FLIGHT, MOST_RETRIES,
};

pub type Headers = BTreeMap<String, String>;
pub type Metadata = Map<String, Value>;
pub type Filter = Map<String, Value>;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SignatureAlgorithm {
    #[default]
    Hmac,
    Ed25519,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SignatureForm {
    Svix,
    Stripe,
    Github,
}

/// Another sender's signature, for a receiver that checks that one.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSecondSignature {
    pub form: SignatureForm,
    /// The default is `svix-signature`, `stripe-signature` or `x-hub-signature-256`.
    pub header: Option<String>,
    /// The one that the receiver has. It is stored sealed.
    pub secret: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SecondSignature {
    pub form: SignatureForm,
    pub header: String,
}

/// At most `count` requests start in any `perSeconds`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RateLimit {
    #[schemars(range(min = 1, max = LARGEST_RATE_COUNT))]
    pub count: i32,
    #[schemars(range(min = 1, max = LONGEST_RATE_SECONDS))]
    pub per_seconds: i32,
}

/// Events that are due go together, up to `maxEvents` and 1 MiB in one request.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Batch {
    #[schemars(range(min = 1, max = MOST_BATCH_EVENTS))]
    pub max_events: i32,
}

/// Declares the two request bodies that hold every setting. Serde's `flatten` would do the same,
/// but its errors would no longer name the field.
macro_rules! settings {
    ($($(#[$attribute:meta])* $field:ident: $type:ty,)*) => {
        #[derive(Clone, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        pub struct NewSubscription<Contract> {
            #[schemars(example = &"https://hooks.example.com/hookspin")]
            pub url: Option<String>,
            /// In place of a `url`: its consumer pulls the deliveries.
            pub pull: Option<bool>,
            /// With `ed25519`, the receiver needs only a public key. The default is `hmac`.
            pub signature_algorithm: Option<SignatureAlgorithm>,
            /// The signature scheme and retry policy. The default is `standard`.
            pub contract: Option<Contract>,
            /// A signing secret to use in place of a new one.
            pub secret: Option<String>,
            $($(#[$attribute])* pub $field: $type,)*
        }

        #[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        pub struct SubscriptionChange {
            #[serde(skip_serializing_if = "Option::is_none")]
            pub url: Option<String>,
            /// The saved headers to keep, with their values, beside those in `headers`. The rest are removed.
            #[serde(skip_serializing_if = "Option::is_none")]
            pub keep_headers: Option<Vec<String>>,
            $($(#[$attribute])* pub $field: $type,)*
        }

        impl<Contract> NewSubscription<Contract> {
            pub fn new(url: Option<String>, settings: SubscriptionChange) -> Self {
                Self { url, pull: None, signature_algorithm: None, contract: None, secret: None, $($field: settings.$field,)* }
            }

            pub fn into_settings(self) -> SubscriptionChange {
                SubscriptionChange { url: self.url, keep_headers: None, $($field: self.$field,)* }
            }
        }
    };
}

settings! {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = LONGEST_DESCRIPTION))]
    description: Option<String>,
    /// The application's own id for it, unique in its workspace. A workspace token cannot set it.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = LONGEST_NAME))]
    external_id: Option<Option<String>>,
    /// Up to 4 KiB of the application's own, replaced as a whole. A workspace token can read it, and cannot set it.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    metadata: Option<Option<Metadata>>,
    /// The types to send, where `*` stands for any text. Null admits every type.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = MOST_EVENT_TYPES))]
    event_types: Option<Option<Vec<String>>>,
    /// Whether events with the same ordering key arrive in order, one request at a time.
    #[serde(skip_serializing_if = "Option::is_none")]
    ordered: Option<bool>,
    /// Headers for every request, stored sealed. They replace all earlier ones.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    headers: Option<Option<Headers>>,
    /// The seconds to wait before each retry. Null means the contract's schedule.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = MOST_RETRIES), inner(range(min = 1, max = LONGEST_RETRY_SECONDS)))]
    retry_schedule: Option<Option<Vec<i32>>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    rate_limit: Option<Option<RateLimit>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = MOST_IN_FLIGHT))]
    max_in_flight: Option<Option<i32>>,
    /// Whether to keep the first 1 KiB of each failed response, and where a redirect points.
    #[serde(skip_serializing_if = "Option::is_none")]
    capture_responses: Option<bool>,
    /// How long an attempt may take. Null means 15. The host's limit on a run may allow less than the maximum.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = LONGEST_TIMEOUT_SECONDS))]
    timeout_seconds: Option<Option<i32>>,
    /// Makes every body `{"events": [{"id", "type", "timestamp", "payload"}, …]}`. Null sends each payload alone.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    batch: Option<Option<Batch>>,
    /// Sends only payloads that match, as in `{"order": {"total": {"$gte": 100}}}`.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    filter: Option<Option<Filter>>,
    /// Makes the body from the event, in Jinja's syntax; or `slack`, `discord` or `teams`.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = LONGEST_TEMPLATE))]
    template: Option<Option<String>>,
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    second_signature: Option<Option<NewSecondSignature>>,
    /// Whether deliveries wait until the URL has answered a challenge.
    #[serde(skip_serializing_if = "Option::is_none")]
    require_verification: Option<bool>,
}

/// For `Option<Option<T>>` fields, which tell a null (clear it) from an absent field (keep it).
fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}
