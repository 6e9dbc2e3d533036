//! Templates that make a request's body from its event. Customers write them, and they run inside a
//! run that serves everyone, so time, memory, stack and output are all bounded.

mod chat;
mod filters;
mod guard;
mod output;
mod payload;

use std::time::Duration;

use chrono::{DateTime, SecondsFormat};
use hookspin_api::limits::LONGEST_TEMPLATE;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, context};
use serde::de::IgnoredAny;
use uuid::Uuid;

pub const PRESETS: [(&str, &str); 3] = [
    ("slack", include_str!("presets/slack.j2")),
    ("discord", include_str!("presets/discord.j2")),
    ("teams", include_str!("presets/teams.j2")),
];

const NAME: &str = "template";
/// One fuel is a step, or 64 bytes that are made or read. A larger payload brings more.
const FUEL: u64 = 10_000;
const PAYLOAD_BYTES_PER_FUEL: u64 = 16;
const TIME: Duration = Duration::from_millis(20);
const TIME_PER_BYTE: Duration = Duration::from_nanos(60);
/// How much longer than the payload a body may be, which a run's slots have room for.
pub const MOST_ADDED_BYTES: usize = 64 * 1024;

pub struct Template(Environment<'static>);

pub struct Event<'a> {
    pub id: &'a str,
    pub event_type: &'a str,
    pub payload: &'a str,
}

impl Template {
    /// Without what an editor leaves around it.
    pub fn tidied(source: &str) -> &str {
        source.trim_start_matches('\u{feff}').trim_end()
    }

    /// Takes a template or a preset's name. An error says where it is wrong.
    pub fn new(source: &str) -> Result<Self, String> {
        let preset = PRESETS
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(source.trim()));
        let source = preset.map_or(source, |(_, source)| source);
        if source.len() > LONGEST_TEMPLATE {
            return Err(format!("it is over {LONGEST_TEMPLATE} bytes"));
        }
        if !source.trim_start().starts_with(['{', '[', '"']) {
            return Err(
                "it must give a JSON object or array, or be slack, discord or teams".into(),
            );
        }
        let mut engine = Environment::new();
        engine.set_auto_escape_callback(|_| AutoEscape::None);
        filters::add_to(&mut engine);
        engine
            .add_template_owned(NAME, guard::guarded(source, &filters::NAMES)?)
            .map_err(describe)?;
        let names = engine
            .get_template(NAME)
            .map_err(describe)?
            .undeclared_variables(false);
        let known = [
            "payload",
            "type",
            "id",
            "timestamp",
            "range",
            "loop",
            "in_time",
        ];
        if let Some(name) = names
            .iter()
            .filter(|name| !known.contains(&name.as_str()))
            .min()
        {
            return Err(format!(
                "there is no {name}; a template has payload, type, id and timestamp"
            ));
        }
        Ok(Self(engine))
    }

    pub fn render(&self, event: &Event) -> Result<String, String> {
        let mut engine = self.0.clone();
        engine.set_fuel(Some(
            FUEL + event.payload.len() as u64 / PAYLOAD_BYTES_PER_FUEL,
        ));
        filters::start_timer(TIME + TIME_PER_BYTE * event.payload.len() as u32);
        let payload = payload::Payload::new(event.payload);
        let variables = context! {
            id => event.id,
            type => event.event_type,
            timestamp => published_at(event.id),
            payload => payload.value(),
        };
        let mut body = output::Body::with_limit(event.payload.len() + MOST_ADDED_BYTES);
        let rendered = (engine.get_template(NAME))
            .and_then(|template| template.render_captured_to(variables, &mut body).map(drop));
        // What could not be opened looked empty, so the body would be wrong.
        payload.check_budget()?;
        let body = body.into_text()?;
        rendered.map_err(describe)?;
        match serde_json::from_str::<IgnoredAny>(&body) {
            Ok(_) => Ok(body),
            Err(error) => Err(format!("what it gives is not JSON: {error} of the body")),
        }
    }
}

fn published_at(event_id: &str) -> Option<String> {
    let (seconds, nanoseconds) = Uuid::parse_str(event_id).ok()?.get_timestamp()?.to_unix();
    let time = DateTime::from_timestamp(seconds.try_into().ok()?, nanoseconds)?;
    Some(time.to_rfc3339_opts(SecondsFormat::Millis, true))
}

fn describe(error: Error) -> String {
    let what = match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => "it does more work than a template may".to_owned(),
        (ErrorKind::UndefinedError, None) => {
            "undefined value: it names a field of one that is missing".to_owned()
        }
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    };
    format!("line {}: {what}", error.line().unwrap_or(1))
}
