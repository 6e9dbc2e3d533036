//! The options that creating and changing a subscription share.

use std::path::PathBuf;

use anyhow::Result;
use hookspin_api::{
    Batch, Filter, Headers, Metadata, NewSecondSignature, RateLimit, SignatureForm,
    SubscriptionChange, limits::LONGEST_TEMPLATE,
};
use serde::de::{
    DeserializeOwned,
    value::{Error, StrDeserializer},
};

use crate::failure::Kind;
use crate::times::{saturated, seconds};
use crate::{env, input};

#[derive(clap::Args)]
pub struct Settings {
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Your own id for it, unique in its workspace
    #[arg(long, value_name = "ID")]
    external_id: Option<String>,
    /// A JSON object of your own
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    metadata: Option<Metadata>,
    /// Send only these types; `*` is a wildcard, as in 'invoice.*'
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    event_types: Option<Vec<String>>,
    /// Send events that share an ordering key one at a time
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    ordered: Option<bool>,
    /// Send a header whose value is in an environment variable; repeat for more
    #[arg(long, value_name = "NAME=VARIABLE")]
    header_from_env: Vec<String>,
    /// The waits between attempts, such as 5s,5m,1h; with none, there is one attempt
    #[arg(long, value_name = "SPANS", num_args = 0..=1, value_delimiter = ',', value_parser = seconds)]
    retry_schedule: Option<Vec<u64>>,
    /// The most requests in a span, such as 100/1m
    #[arg(long, value_name = "COUNT/SPAN", value_parser = rate_limit)]
    rate_limit: Option<RateLimit>,
    /// The most requests under way at once
    #[arg(long, value_name = "COUNT")]
    max_in_flight: Option<u32>,
    /// Keep the first KiB of failed responses, and where redirects point
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    capture_responses: Option<bool>,
    /// How long an attempt may take, such as 20s
    #[arg(long, value_name = "SPAN", value_parser = seconds)]
    timeout: Option<u64>,
    /// Send up to this many events in one request, as {"events": [...]}
    #[arg(long, value_name = "MAX_EVENTS")]
    batch: Option<u32>,
    /// Send only payloads that match, such as '{"total": {"$gte": 100}}'
    #[arg(long, value_name = "JSON", value_parser = json_object)]
    filter: Option<Filter>,
    #[command(flatten)]
    template: TemplateArgs,
    /// Also sign as svix, stripe or github does, with the secret in HOOKSPIN_SECOND_SECRET
    #[arg(long, value_name = "FORM", value_parser = variant::<SignatureForm>)]
    second_signature: Option<SignatureForm>,
    /// That signature's header [default: the vendor's]
    #[arg(long, value_name = "NAME", requires = "second_signature")]
    second_signature_header: Option<String>,
    /// Hold deliveries until `subscriptions verify` has succeeded
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    require_verification: Option<bool>,
}

#[derive(clap::Args)]
pub struct TemplateArgs {
    /// Make the body with this template, or with the preset slack, discord or teams
    #[arg(long, value_name = "TEXT")]
    template: Option<String>,
    /// Read that template from a file
    #[arg(long, value_name = "FILE", conflicts_with = "template")]
    template_file: Option<PathBuf>,
}

impl TemplateArgs {
    pub fn read(self) -> Result<Option<String>> {
        match self.template_file {
            Some(path) => Ok(Some(
                input::read(&path, 2 * LONGEST_TEMPLATE)?.replace("\r\n", "\n"),
            )),
            None => Ok(self.template),
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Clearable {
    ExternalId,
    Metadata,
    EventTypes,
    Headers,
    RetrySchedule,
    RateLimit,
    MaxInFlight,
    Timeout,
    Batch,
    Filter,
    Template,
    SecondSignature,
}

impl Clearable {
    pub fn clear_in(self, change: &mut SubscriptionChange) -> Result<()> {
        fn clear<T>(setting: &mut Option<Option<T>>) -> bool {
            setting.replace(None).flatten().is_some()
        }
        let was_given = match self {
            Self::ExternalId => clear(&mut change.external_id),
            Self::Metadata => clear(&mut change.metadata),
            Self::EventTypes => clear(&mut change.event_types),
            Self::Headers => clear(&mut change.headers),
            Self::RetrySchedule => clear(&mut change.retry_schedule),
            Self::RateLimit => clear(&mut change.rate_limit),
            Self::MaxInFlight => clear(&mut change.max_in_flight),
            Self::Timeout => clear(&mut change.timeout_seconds),
            Self::Batch => clear(&mut change.batch),
            Self::Filter => clear(&mut change.filter),
            Self::Template => clear(&mut change.template),
            Self::SecondSignature => clear(&mut change.second_signature),
        };
        match was_given {
            true => Err(Kind::BadInput.because("a setting cannot be both given and cleared")),
            false => Ok(()),
        }
    }
}

impl Settings {
    /// A change of the settings that were given.
    pub fn into_change(self) -> Result<SubscriptionChange> {
        let headers = self.header_from_env.iter().map(|pair| header(pair));
        let headers = headers.collect::<Result<Headers>>()?;
        let trimmed = |types: Vec<String>| types.iter().map(|name| name.trim().into()).collect();
        let waits = |spans: Vec<u64>| spans.into_iter().map(saturated).collect();
        let second_signature = match self.second_signature {
            Some(form) => Some(Some(NewSecondSignature {
                form,
                header: self.second_signature_header,
                secret: env::required("HOOKSPIN_SECOND_SECRET")?,
            })),
            None => None,
        };
        Ok(SubscriptionChange {
            url: None,
            keep_headers: None,
            filter: self.filter.map(Some),
            template: self.template.read()?.map(Some),
            second_signature,
            require_verification: self.require_verification,
            description: self.description,
            external_id: self.external_id.map(Some),
            metadata: self.metadata.map(Some),
            event_types: self.event_types.map(trimmed).map(Some),
            ordered: self.ordered,
            headers: (!headers.is_empty()).then_some(Some(headers)),
            retry_schedule: self.retry_schedule.map(waits).map(Some),
            rate_limit: self.rate_limit.map(Some),
            max_in_flight: self.max_in_flight.map(saturated).map(Some),
            capture_responses: self.capture_responses,
            timeout_seconds: self.timeout.map(saturated).map(Some),
            batch: self.batch.map(|count| {
                Some(Batch {
                    max_events: saturated(count),
                })
            }),
        })
    }
}

/// The error repeats nothing, in case the value itself was typed here.
fn header(pair: &str) -> Result<(String, String)> {
    pair.split_once('=')
        .and_then(|(name, variable)| Some((name.trim().to_owned(), env::optional(variable.trim())?)))
        .ok_or_else(|| Kind::BadInput.because("--header-from-env takes NAME=VARIABLE, where the variable is set and holds the value"))
}

/// One of an enum's variants, by its name in the API.
pub fn variant<T: DeserializeOwned>(name: &str) -> Result<T, Error> {
    T::deserialize(StrDeserializer::new(&name.trim().to_lowercase()))
}

pub fn json_object(text: &str) -> Result<Metadata, String> {
    serde_json::from_str(text).map_err(|error| format!("give a JSON object ({error})"))
}

fn rate_limit(text: &str) -> Result<RateLimit, String> {
    let parsed = text.split_once('/').and_then(|(count, span)| {
        let per_seconds = seconds(span)
            .or_else(|_| seconds(&format!("1{}", span.trim())))
            .ok()?;
        Some(RateLimit {
            count: saturated(count.trim().parse::<u32>().ok()?),
            per_seconds: saturated(per_seconds),
        })
    });
    parsed.ok_or_else(|| "give a count and a span, such as 10/s or 100/5m".to_owned())
}
