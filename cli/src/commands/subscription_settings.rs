//! The options that creating and changing a subscription share.

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::env;
use crate::failure::Kind;
use crate::times::seconds;
use crate::workspace::without_nulls;

#[derive(clap::Args)]
pub struct Settings {
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Send only these types; `*` is a wildcard, as in 'invoice.*'
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    event_types: Option<Vec<String>>,
    /// Send events that share an ordering key one at a time
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    ordered: Option<bool>,
    /// Send a header whose value is in an environment variable; repeat for more
    #[arg(long, value_name = "NAME=VARIABLE")]
    header_from_env: Vec<String>,
    /// The waits between attempts, such as 5s,5m,1h
    #[arg(long, value_name = "SPANS", value_delimiter = ',', value_parser = seconds)]
    retry_schedule: Option<Vec<u64>>,
    /// The most attempts in a span, such as 100/1m
    #[arg(long, value_name = "COUNT/SPAN", value_parser = rate_limit)]
    rate_limit: Option<Value>,
    /// The most attempts under way at once
    #[arg(long, value_name = "COUNT")]
    max_in_flight: Option<u32>,
    /// Keep the first KiB of failed responses
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    capture_responses: Option<bool>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Clearable {
    EventTypes,
    Headers,
    RetrySchedule,
    RateLimit,
    MaxInFlight,
}

impl Clearable {
    pub fn clear_in(self, body: &mut Value) {
        match self {
            Self::EventTypes => body["eventTypes"] = Value::Null,
            Self::Headers => body["headers"] = json!({}),
            Self::RetrySchedule => body["retrySchedule"] = Value::Null,
            Self::RateLimit => body["rateLimit"] = Value::Null,
            Self::MaxInFlight => body["maxInFlight"] = Value::Null,
        }
    }
}

impl Settings {
    /// A request body with the settings that were given.
    pub fn body(&self, url: Option<&str>) -> Result<Value> {
        let headers = self
            .header_from_env
            .iter()
            .map(|pair| header(pair))
            .collect::<Result<Map<_, _>>>()?;
        let event_types = self
            .event_types
            .as_ref()
            .map(|types| types.iter().map(|name| name.trim()).collect::<Vec<_>>());
        Ok(without_nulls(json!({
            "url": url,
            "description": self.description,
            "eventTypes": event_types,
            "ordered": self.ordered,
            "headers": (!headers.is_empty()).then_some(headers),
            "retrySchedule": self.retry_schedule,
            "rateLimit": self.rate_limit,
            "maxInFlight": self.max_in_flight,
            "captureResponses": self.capture_responses,
        })))
    }
}

/// The error repeats nothing, in case the value itself was typed here.
fn header(pair: &str) -> Result<(String, Value)> {
    pair.split_once('=')
        .and_then(|(name, variable)| Some((name.trim().to_owned(), env::optional(variable.trim())?.into())))
        .ok_or_else(|| Kind::BadInput.because("--header-from-env takes NAME=VARIABLE, where the variable is set and holds the value"))
}

fn rate_limit(text: &str) -> Result<Value, String> {
    let parsed = text.split_once('/').and_then(|(count, span)| {
        let per_seconds = seconds(span)
            .or_else(|_| seconds(&format!("1{}", span.trim())))
            .ok()?;
        Some(json!({ "count": count.trim().parse::<u32>().ok()?, "perSeconds": per_seconds }))
    });
    parsed.ok_or_else(|| "give a count and a span, such as 10/s or 100/5m".to_owned())
}
