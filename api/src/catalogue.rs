//! The catalogue of event types.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::limits::LONGEST_DESCRIPTION;

/// A type as it is given.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a name")]
pub struct EventTypeDefinition {
    /// Needed only where the path does not name it.
    pub name: Option<String>,
    #[serde(default)]
    #[schemars(length(max = LONGEST_DESCRIPTION))]
    pub description: String,
    /// The payload's JSON Schema, for its receivers. Publishing does not check it.
    #[schemars(with = "Option<Value>")]
    pub schema: Option<Box<RawValue>>,
    /// A payload, which a test event sends byte for byte.
    #[schemars(with = "Option<Value>")]
    pub example: Option<Box<RawValue>>,
    #[serde(default)]
    pub deprecated: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct EventType {
    pub name: String,
    pub description: String,
    /// The payload's JSON Schema.
    #[schemars(with = "Option<Value>")]
    pub schema: Option<Box<RawValue>>,
    /// A payload.
    #[schemars(with = "Option<Value>")]
    pub example: Option<Box<RawValue>>,
    pub deprecated: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(
    rename_all = "camelCase",
    deny_unknown_fields,
    expecting = "an object with eventTypes"
)]
pub struct Catalogue {
    /// Every type. Those that are left out are removed.
    pub event_types: Vec<EventTypeDefinition>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CatalogueChanges {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
}
