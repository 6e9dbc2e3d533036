//! Trying a template or a filter before it is saved.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{EventSummary, Filter};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TemplateTrial {
    /// A template, or a preset's name.
    pub template: String,
    /// Renders the catalogue's example of this type.
    pub r#type: Option<String>,
    /// Renders this event instead.
    pub event_id: Option<Uuid>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TemplatePreview {
    /// The exact body, as a string.
    pub body: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct TemplatePreset {
    pub name: String,
    pub template: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FilterTrial {
    pub filter: Filter,
    /// Tries only events of these types.
    pub event_types: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct JudgedEvent {
    #[serde(flatten)]
    pub event: EventSummary,
    pub matches: bool,
}
