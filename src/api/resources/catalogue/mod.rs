//! The application's catalogue of event types.

mod export;

use hookspin_api::{
    Catalogue, CatalogueChanges, EventType, EventTypeDefinition, Page,
    limits::{LARGEST_CATALOGUE_FILE, LARGEST_EVENT_TYPE, LONGEST_DESCRIPTION},
};
use serde_json::{Value, json};

use crate::api::{Call, Json, NoContent, Paging, Problem, Result, Route, allow};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /v1/event-types", allow::READERS, list)
            .named("listEventTypes", "List the catalogue, by name"),
        Route::new("PUT /v1/event-types", allow::API_KEY, replace)
            .named("putCatalogue", "Replace the whole catalogue")
            .body_limit(LARGEST_CATALOGUE_FILE),
        Route::new("GET /v1/event-types/{name}", allow::READERS, get)
            .named("getEventType", "Read an event type"),
        Route::new("PUT /v1/event-types/{name}", allow::API_KEY, put)
            .named("putEventType", "Add or replace an event type")
            .body_limit(2 * LARGEST_EVENT_TYPE),
        Route::new("DELETE /v1/event-types/{name}", allow::API_KEY, delete)
            .named("deleteEventType", "Take an event type out of the catalogue"),
        Route::new("GET /v1/webhooks.json", allow::READERS, export::document).named(
            "exportCatalogue",
            "Read the catalogue as OpenAPI 3.1 webhooks",
        ),
    ]
}

/// Refuses a pattern that matches nothing in the catalogue, if there is one.
pub fn require_listed(call: &Call, patterns: Vec<String>) -> Result<()> {
    let Some(unlisted) = call.ledger()?.find_unlisted(patterns)? else {
        return Ok(());
    };
    let typed = unlisted.pattern.to_lowercase();
    let nearest = (unlisted.names.iter())
        .min_by_key(|name| strsim::levenshtein(&typed, &name.to_lowercase()));
    Err(Problem::invalid(format!(
        "No event type in the catalogue matches {}. The nearest is {}.",
        unlisted.pattern,
        nearest.map_or("", String::as_str)
    )))
}

fn name<'a>(call: &'a Call) -> &'a str {
    call.path_parameter("name").unwrap_or_default().trim()
}

fn list(call: &Call, paging: Paging) -> Result<Json<Page<EventType>>> {
    let types = call
        .ledger()?
        .list_event_types(paging.cursor()?, Some(paging.fetch_count()))?;
    Ok(Json(paging.page(types, |last| last.name.clone())))
}

fn get(call: &Call, (): ()) -> Result<Json<EventType>> {
    Ok(Json(call.ledger()?.get_event_type(name(call))?))
}

fn put(call: &Call, Json(mut given): Json<EventTypeDefinition>) -> Result<Json<EventType>> {
    if given
        .name
        .replace(name(call).into())
        .is_some_and(|other| other.trim() != name(call))
    {
        return Err(Problem::invalid(
            "The name in the body is not the one in the path.",
        ));
    }
    check(&mut given).map_err(Problem::invalid)?;
    call.ledger()?.put_event_types(&[given], false)?;
    get(call, ())
}

fn replace(call: &Call, Json(mut given): Json<Catalogue>) -> Result<Json<CatalogueChanges>> {
    for (index, listed) in given.event_types.iter_mut().enumerate() {
        check(listed).map_err(|fault| Problem::invalid(format!("eventTypes[{index}]: {fault}")))?;
    }
    Ok(Json(
        call.ledger()?.put_event_types(&given.event_types, true)?,
    ))
}

fn delete(call: &Call, (): ()) -> Result<NoContent> {
    call.ledger()?.delete_event_type(name(call))?;
    Ok(NoContent)
}

/// SQL checks the name's form.
fn check(given: &mut EventTypeDefinition) -> Result<(), String> {
    given.name = Some(given.name.as_deref().ok_or("it has no name")?.trim().into());
    if given.description.chars().count() > LONGEST_DESCRIPTION {
        return Err(format!(
            "description can be at most {LONGEST_DESCRIPTION} characters"
        ));
    }
    let bytes: usize = given
        .schema
        .iter()
        .chain(&given.example)
        .map(|json| json.get().len())
        .sum();
    if bytes > LARGEST_EVENT_TYPE {
        return Err(format!(
            "schema and example can be at most {} KiB together",
            LARGEST_EVENT_TYPE / 1024
        ));
    }
    match given
        .schema
        .as_ref()
        .map(|schema| serde_json::from_str(schema.get()))
    {
        None | Some(Ok(Value::Object(_) | Value::Bool(_))) => Ok(()),
        Some(Ok(_)) => Err(format!(
            "schema must be a JSON Schema, such as {}",
            json!({"type": "object"})
        )),
        Some(Err(error)) => Err(format!("schema: {error}")),
    }
}
