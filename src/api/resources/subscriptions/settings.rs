//! The settings that callers give. SQL checks them, except for URLs and headers, whose rules the
//! sender also needs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{
    api::{Problem, Result, present},
    config, destination,
    secrets::{Keyring, Purpose},
    signing::{self, Contract},
};

const MOST_HEADERS: usize = 20;
const MOST_HEADER_BYTES: usize = 8 * 1024;

type Headers = BTreeMap<String, String>;

/// At most `count` attempts start in any `perSeconds`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RateLimit {
    #[schemars(range(min = 1, max = 1_000_000))]
    count: i32,
    #[schemars(range(min = 1, max = 3600))]
    per_seconds: i32,
}

/// Declares a request body of the given fields and every setting. Serde's `flatten` would do the
/// same, but its errors would no longer name the field.
macro_rules! with_settings {
    ($name:ident { $($own_fields:tt)* }) => {
        #[derive(Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        pub struct $name {
            $($own_fields)*
            #[serde(skip_serializing_if = "Option::is_none")]
            #[schemars(length(max = 1000))]
            description: Option<String>,
            /// The types to send, where `*` stands for any text. Null admits every type.
            #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
            #[schemars(length(min = 1, max = 250))]
            event_types: Option<Option<Vec<String>>>,
            /// Whether events with the same ordering key arrive one at a time, in order.
            #[serde(skip_serializing_if = "Option::is_none")]
            ordered: Option<bool>,
            /// Headers for every request, stored sealed. They replace all earlier ones.
            #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
            headers: Option<Option<Headers>>,
            /// The seconds to wait before each retry. Null means the contract's schedule.
            #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
            #[schemars(length(max = 24), inner(range(min = 1, max = 86400)))]
            retry_schedule: Option<Option<Vec<i32>>>,
            #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
            rate_limit: Option<Option<RateLimit>>,
            #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
            #[schemars(range(min = 1, max = 1000))]
            max_in_flight: Option<Option<i32>>,
            /// Whether to keep the first 1 KiB of each failed response.
            #[serde(skip_serializing_if = "Option::is_none")]
            capture_responses: Option<bool>,
        }

        impl $name {
            pub fn for_ledger(&self, workspace_id: &str, contract: Contract) -> Result<Value> {
                let headers = self.headers.clone().map(Option::unwrap_or_default);
                for_ledger(json!(self), headers, workspace_id, contract)
            }
        }
    };
}

with_settings!(NewSubscription {
    #[schemars(example = &"https://hooks.example.com/hookspin")]
    url: String,
    /// The signature scheme and retry policy. The default is `standard`.
    pub contract: Option<Contract>,
    /// A signing secret to use in place of a new one.
    pub secret: Option<String>,
});

with_settings!(SubscriptionChange {
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
});

/// The settings with a clean URL, sealed headers and nothing secret.
fn for_ledger(
    mut settings: Value,
    headers: Option<Headers>,
    workspace_id: &str,
    contract: Contract,
) -> Result<Value> {
    if let Some(fields) = settings.as_object_mut() {
        fields.retain(|name, _| name != "secret" && name != "headers");
    }
    if let Some(url) = settings["url"].as_str() {
        settings["url"] = json!(clean_url(url, contract)?);
    }
    if let Some(headers) = headers.map(clean_headers).transpose()? {
        settings["headerNames"] = headers.keys().cloned().collect();
        if !headers.is_empty() {
            let sealed =
                Keyring::load()?.seal(workspace_id, Purpose::Headers, &json!(headers).to_string());
            settings["sealedHeaders"] = json!(sealed);
        }
    }
    Ok(settings)
}

pub fn clean_url(url: &str, contract: Contract) -> Result<String> {
    let destination = destination::check(url, contract.allows_query(), &config::exempt_origins()?);
    Ok(destination.map_err(Problem::invalid)?.as_str().to_owned())
}

fn clean_headers(given: Headers) -> Result<Headers> {
    let bytes: usize = given
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum();
    if given.len() > MOST_HEADERS || bytes > MOST_HEADER_BYTES {
        return Err(Problem::invalid(format!(
            "A subscription may have at most {MOST_HEADERS} headers, of {MOST_HEADER_BYTES} bytes in all."
        )));
    }
    let mut headers = Headers::new();
    for (name, value) in given {
        let (name, value) = (
            name.trim_matches(' ').to_ascii_lowercase(),
            value.trim_matches([' ', '\t']),
        );
        signing::check_custom_header(&name, value).map_err(Problem::invalid)?;
        if headers.insert(name.clone(), value.to_owned()).is_some() {
            return Err(Problem::invalid(format!(
                "The header {name} is given twice."
            )));
        }
    }
    Ok(headers)
}
