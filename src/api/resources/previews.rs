//! Trying a template or a filter before it is saved.

use hookspin_api::{
    FilterTrial, JudgedEvent, Page, TemplatePreset, TemplatePreview, TemplateTrial,
};
use uuid::Builder;

use crate::{
    api::{Call, Json, Problem, Result, Route, allow},
    filter, host,
    template::{Event, PRESETS, Template},
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /v1/template-presets", allow::READERS, presets)
            .named("listTemplatePresets", "Read the presets' templates"),
        Route::new(
            "POST /v1/workspaces/{workspace}/templates/preview",
            allow::OWNERS,
            preview_template,
        )
        .named(
            "previewTemplate",
            "Render a template for an example or a past event",
        ),
        Route::new(
            "POST /v1/workspaces/{workspace}/filters/preview",
            allow::OWNERS,
            preview_filter,
        )
        .named("previewFilter", "Judge the latest 20 events by a filter"),
    ]
}

fn presets(_: &Call, (): ()) -> Result<Json<Page<TemplatePreset>>> {
    let presets = PRESETS.map(|(name, template)| TemplatePreset {
        name: name.into(),
        template: template.into(),
    });
    Ok(Json(Page::whole(presets.into())))
}

fn preview_template(
    call: &Call,
    Json(trial): Json<TemplateTrial>,
) -> Result<Json<TemplatePreview>> {
    let faulty = |fault| Problem::invalid(format!("template: {fault}"));
    let template = Template::new(Template::tidied(&trial.template)).map_err(faulty)?;
    let (id, event_type, payload) = match (trial.event_id, trial.r#type) {
        (Some(id), None) => {
            let event = call.ledger()?.get_event(call.scope(), id)?;
            (id, event.summary.r#type, event.payload)
        }
        (None, Some(name)) => {
            let listed = call.ledger()?.get_event_type(name.trim())?;
            let now = host::now().timestamp_millis().unsigned_abs();
            let id = Builder::from_unix_timestamp_millis(now, &host::random()).into_uuid();
            (
                id,
                listed.name,
                listed.example.map(|example| example.get().to_owned()),
            )
        }
        _ => return Err(Problem::invalid("Give either a type or an eventId.")),
    };
    let payload = payload.ok_or_else(|| {
        Problem::invalid(format!("The catalogue has no example of {event_type}."))
    })?;
    let event = Event {
        id: &id.to_string(),
        event_type: &event_type,
        payload: &payload,
    };
    Ok(Json(TemplatePreview {
        body: template.render(&event).map_err(faulty)?,
    }))
}

fn preview_filter(call: &Call, Json(trial): Json<FilterTrial>) -> Result<Json<Page<JudgedEvent>>> {
    let path = filter::compile(&trial.filter).map_err(Problem::invalid)?;
    let events = call
        .ledger()?
        .preview_filter(call.scope(), path, trial.event_types)?;
    Ok(Json(Page::whole(events)))
}
