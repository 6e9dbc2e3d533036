//! Publishing over HTTP. Each request is one statement, and a payload's bytes are never rewritten.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};
use uuid::Uuid;

use crate::{
    api::{Accepted, Call, Input, Json, Operation, Problem, Result, Route, allow},
    ledger::{Argument, arguments},
};

/// The largest payload, and room for the fields around it.
const EVENT_BODY_LIMIT: usize = (1024 + 16) * 1024;
const BATCH_BODY_LIMIT: usize = 8 * 1024 * 1024;
const LARGEST_BATCH: usize = 1000;
/// This leaves room for the `[999]` that makes a batch's key an event's.
const LONGEST_BATCH_KEY: usize = 250;

pub fn routes() -> Vec<Route> {
    vec![
        Route::new(
            "POST /v1/workspaces/{workspace}/events",
            allow::API_KEY,
            publish,
        )
        .named("publishEvent", "Publish an event")
        .body_limit(EVENT_BODY_LIMIT),
        Route::new(
            "POST /v1/workspaces/{workspace}/events/batch",
            allow::API_KEY,
            publish_batch,
        )
        .named("publishBatch", "Publish several events, all or none")
        .body_limit(BATCH_BODY_LIMIT),
    ]
}

#[derive(JsonSchema)]
pub struct IdempotencyKey {
    /// A request that repeats a key gets the first request's event.
    #[schemars(rename = "Idempotency-Key", length(max = 255))]
    pub key: Option<String>,
}

impl Input for IdempotencyKey {
    fn read(call: &Call) -> Result<Self> {
        Ok(Self {
            key: call.header("idempotency-key")?,
        })
    }

    fn describe(operation: &mut Operation) {
        operation.takes_parameters::<Self>("header");
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct NewEvent {
    #[serde(rename = "type")]
    #[schemars(example = &"invoice.paid", length(min = 1))]
    event_type: String,
    /// Any JSON, of up to 1 MiB and 128 levels. Receivers get these exact bytes.
    #[schemars(with = "Value")]
    payload: Box<RawValue>,
    /// Ordered subscriptions get the events of one key one at a time.
    ordering_key: Option<String>,
    /// An event that repeats a key is not stored again.
    idempotency_key: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewBatch {
    #[schemars(length(max = LARGEST_BATCH))]
    events: Vec<NewEvent>,
}

#[derive(Serialize, JsonSchema)]
pub struct PublishedEvent {
    pub id: Uuid,
}

#[derive(Serialize, JsonSchema)]
struct PublishedBatch {
    /// In the order of the request.
    data: Vec<PublishedEvent>,
}

fn publish(
    call: &Call,
    (header, Json(event)): (IdempotencyKey, Json<NewEvent>),
) -> Result<Accepted<PublishedEvent>> {
    if header.key.is_some()
        && event.idempotency_key.is_some()
        && header.key != event.idempotency_key
    {
        return Err(Problem::invalid(
            "The Idempotency-Key header and idempotencyKey differ: give one of them.",
        ));
    }
    store_one(
        call,
        "publish_one",
        arguments![workspace_id => call.workspace(), event_type => event.event_type.trim_matches(' '), payload => into_text(event.payload), idempotency_key => header.key.or(event.idempotency_key), ordering_key => event.ordering_key],
    )
}

fn publish_batch(
    call: &Call,
    (header, Json(batch)): (IdempotencyKey, Json<NewBatch>),
) -> Result<Accepted<PublishedBatch>> {
    if batch.events.len() > LARGEST_BATCH {
        return Err(Problem::new(
            413,
            format!("A batch may hold at most {LARGEST_BATCH} events."),
        ));
    }
    if header
        .key
        .as_ref()
        .is_some_and(|key| !(1..=LONGEST_BATCH_KEY).contains(&key.len()))
    {
        return Err(Problem::invalid(format!(
            "A batch's Idempotency-Key must be 1 to {LONGEST_BATCH_KEY} bytes."
        )));
    }
    let (mut types, mut payloads, mut idempotency_keys, mut ordering_keys) =
        (vec![], vec![], vec![], vec![]);
    for (index, event) in batch.events.into_iter().enumerate() {
        types.push(event.event_type.trim_matches(' ').to_owned());
        payloads.push(into_text(event.payload));
        // The header's key covers each event that has none of its own.
        idempotency_keys.push(
            event
                .idempotency_key
                .or_else(|| Some(format!("{}[{index}]", header.key.as_ref()?))),
        );
        ordering_keys.push(event.ordering_key);
    }
    let ids: Vec<Uuid> = store(
        call,
        "publish_batch",
        arguments![workspace_id => call.workspace(), event_types => types, payloads => payloads, idempotency_keys => idempotency_keys, ordering_keys => ordering_keys],
    )?;
    Ok(Accepted(PublishedBatch {
        data: ids.into_iter().map(|id| PublishedEvent { id }).collect(),
    }))
}

fn into_text(payload: Box<RawValue>) -> String {
    Box::<str>::from(payload).into()
}

pub fn store_one(
    call: &Call,
    function: &str,
    arguments: Vec<Argument>,
) -> Result<Accepted<PublishedEvent>> {
    let id = store(call, function, arguments)?;
    Ok(Accepted(PublishedEvent { id }))
}

fn store<T: DeserializeOwned>(call: &Call, function: &str, arguments: Vec<Argument>) -> Result<T> {
    #[derive(Deserialize)]
    struct Outcome<T> {
        stored: T,
        attended: bool,
    }

    let Outcome { stored, attended } = call.ledger()?.call(function, arguments)?;
    if !attended {
        call.run_afterwards();
    }
    Ok(stored)
}
