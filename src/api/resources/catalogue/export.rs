//! The catalogue as an OpenAPI 3.1 document of `webhooks`.

use std::collections::BTreeMap;

use hookspin_api::EventType;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::api::{Call, Json, Result};

#[derive(Serialize, JsonSchema)]
pub struct WebhooksDocument {
    openapi: &'static str,
    #[schemars(with = "BTreeMap<String, Value>")]
    info: Value,
    #[schemars(with = "BTreeMap<String, Value>")]
    webhooks: BTreeMap<String, Box<RawValue>>,
    #[schemars(with = "BTreeMap<String, Value>")]
    components: Value,
}

const HEADERS: [(&str, &str); 3] = [
    (
        "webhook-id",
        "The event's id, which is the same in every attempt.",
    ),
    (
        "webhook-timestamp",
        "When the attempt was signed, in Unix seconds.",
    ),
    (
        "webhook-signature",
        "Standard Webhooks signatures, with spaces between them.",
    ),
];

pub fn document(call: &Call, (): ()) -> Result<Json<WebhooksDocument>> {
    let types = call.ledger()?.list_event_types(None, None)?;
    let parameters: BTreeMap<_, _> = (HEADERS.iter())
        .map(|(name, description)| {
            (name, json!({"name": name, "in": "header", "required": true, "description": description, "schema": {"type": "string"}}))
        })
        .collect();
    Ok(Json(WebhooksDocument {
        openapi: "3.1.0",
        info: json!({"title": "Webhooks", "version": "1"}),
        webhooks: types
            .into_iter()
            .map(|listed| (listed.name.clone(), path_item(listed)))
            .collect(),
        components: json!({"parameters": parameters}),
    }))
}

fn path_item(listed: EventType) -> Box<RawValue> {
    #[derive(Serialize)]
    struct Media {
        schema: Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        example: Option<Box<RawValue>>,
    }
    let schema = listed
        .schema
        .and_then(|schema| serde_json::from_str(schema.get()).ok());
    let mut media = Media {
        schema: schema.unwrap_or(json!({})),
        example: listed.example,
    };
    let place = format!(
        "#/webhooks/{}/post/requestBody/content/application~1json/schema",
        listed.name.replace('/', "~1")
    );
    rebase_references(&mut media.schema, &place);

    let parameters =
        HEADERS.map(|(name, _)| json!({"$ref": format!("#/components/parameters/{name}")}));
    // As text, since a `Value` would change the example's numbers.
    let item = format!(
        r#"{{"post":{{"operationId":{},"description":{},"deprecated":{},"parameters":{},"requestBody":{{"required":true,"content":{{"application/json":{}}}}},"responses":{}}}}}"#,
        json!(listed.name),
        json!(listed.description),
        listed.deprecated,
        json!(parameters),
        to_raw_value(&media).expect("a schema is plain data"),
        json!({"2XX": {"description": "Received. Any other answer is retried."}}),
    );
    RawValue::from_string(item).expect("its parts are JSON")
}

/// Inside the document, `#` would mean the document. Below an `$id` it still means that schema.
fn rebase_references(schema: &mut Value, place: &str) {
    match schema {
        Value::Object(fields) if !fields.get("$id").is_some_and(Value::is_string) => {
            for (keyword, value) in fields {
                match value.as_str().and_then(|text| text.strip_prefix('#')) {
                    Some(pointer)
                        if keyword == "$ref"
                            && (pointer.is_empty() || pointer.starts_with('/')) =>
                    {
                        *value = json!(format!("{place}{pointer}"));
                    }
                    _ => rebase_references(value, place),
                }
            }
        }
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| rebase_references(item, place)),
        _ => {}
    }
}
