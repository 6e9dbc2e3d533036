//! The catalogue of event types.

use hookspin_api::{CatalogueChanges, EventType, EventTypeDefinition};
use serde::Deserialize;
use serde_json::{json, value::RawValue};

use super::{AsJson, Ledger, LedgerError, arguments};

#[derive(Deserialize)]
pub struct Unlisted {
    pub pattern: String,
    /// The whole catalogue's.
    pub names: Vec<String>,
}

impl Ledger {
    /// In the order of their names.
    pub fn list_event_types(
        &self,
        after: Option<String>,
        how_many: Option<i32>,
    ) -> Result<Vec<EventType>, LedgerError> {
        self.call(
            "list_event_types",
            arguments![after => after, how_many => how_many],
        )
    }

    pub fn get_event_type(&self, name: &str) -> Result<EventType, LedgerError> {
        self.call("get_event_type", arguments![name => name])
    }

    pub fn put_event_types(
        &self,
        types: &[EventTypeDefinition],
        is_whole: bool,
    ) -> Result<CatalogueChanges, LedgerError> {
        let row = |given: &EventTypeDefinition| {
            json!({
                "name": given.name,
                "description": given.description,
                "schema": given.schema.as_deref().map(RawValue::get),
                "example": given.example.as_deref().map(RawValue::get),
                "deprecated": given.deprecated,
            })
        };
        let rows: Vec<_> = types.iter().map(row).collect();
        self.call(
            "put_event_types",
            arguments![given => AsJson(rows), is_whole => is_whole],
        )
    }

    pub fn delete_event_type(&self, name: &str) -> Result<(), LedgerError> {
        self.call("delete_event_type", arguments![name => name])
    }

    /// The first pattern that matches no type, if there is a catalogue.
    pub fn find_unlisted(&self, patterns: Vec<String>) -> Result<Option<Unlisted>, LedgerError> {
        self.call("find_unlisted", arguments![event_types => patterns])
    }
}
