//! The OpenAPI 3.1 document, generated from the route table and the handlers' types.

use hookspin_api::WORKER_HEADER;
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Map, Value, json};

use super::{Call, Json, Result, Route, problem};
use crate::api::{Role, allow};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /v1/openapi.json", allow::ANYONE, document)
            .named("getOpenApi", "Read this document"),
    ]
}

/// One route's entry, which its input and output types fill in.
pub struct Operation<'a> {
    answers: &'a mut SchemaGenerator,
    parameters: Vec<Value>,
    entry: Value,
}

impl Operation<'_> {
    pub fn takes_json<T: JsonSchema>(&mut self) {
        let schema = request_schema::<T>();
        let is_required = schema.get("required").is_some();
        self.entry["requestBody"] =
            json!({"required": is_required, "content": {"application/json": {"schema": schema}}});
    }

    /// Each field of `T` is a parameter in `place`: `query` or `header`.
    pub fn takes_parameters<T: JsonSchema>(&mut self, place: &str) {
        let fields = request_schema::<T>();
        for (name, schema) in fields["properties"].as_object().into_iter().flatten() {
            let is_required = fields["required"]
                .as_array()
                .is_some_and(|names| names.contains(&json!(name)));
            // A parameter can be absent, but never null.
            let mut schema = schema.clone();
            for (keyword, null) in [("type", json!("null")), ("enum", Value::Null)] {
                if let Some(Value::Array(choices)) = schema.get_mut(keyword) {
                    choices.retain(|choice| *choice != null);
                }
            }
            self.parameters.push(
                json!({"name": name, "in": place, "required": is_required, "schema": schema}),
            );
        }
    }

    pub fn gives<T: JsonSchema>(&mut self, status: u16, content_type: &str) {
        self.entry["responses"][status.to_string()] = json!({"description": "Success.", "content": {content_type: {"schema": self.answers.subschema_for::<T>()}}});
    }

    pub fn gives_nothing(&mut self) {
        self.entry["responses"]["204"] = json!({"description": "Done."});
    }
}

/// Request schemas are inlined, because one type can have different rules coming in and going out.
fn request_schema<T: JsonSchema>() -> Value {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().subschema_for::<T>().to_value()
}

fn document(_: &Call, (): ()) -> Result<Json<Map<String, Value>>> {
    let settings = SchemaSettings::draft2020_12().for_serialize();
    let mut answers = settings
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let mut paths = json!({});
    for route in crate::api::routes() {
        if let Some(entry) = describe(&route, &mut answers) {
            paths[route.path][route.method.to_lowercase()] = entry;
        }
    }
    let problem = json!({problem::CONTENT_TYPE: {"schema": answers.subschema_for::<hookspin_api::Problem>()}});
    let document = json!({
        "openapi": "3.1.0",
        "info": {"title": "Hookspin", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION")},
        "paths": paths,
        "components": {
            "schemas": answers.take_definitions(true),
            "responses": {
                "Refused": {"description": "The request was refused. `detail` names the cause.", "content": problem},
                "Unavailable": {"description": "A variable is wrong or the database is unavailable.", "content": problem},
            },
            "securitySchemes": {
                "bearer": {"type": "http", "scheme": "bearer"},
                "workerKey": {"type": "apiKey", "in": "header", "name": WORKER_HEADER},
            },
        },
    });
    Ok(Json(
        serde_json::from_value(document).expect("the document is an object"),
    ))
}

fn describe(route: &Route, answers: &mut SchemaGenerator) -> Option<Value> {
    let parameters = route.path.split('/').filter_map(path_parameter).collect();
    let mut operation = Operation {
        answers,
        parameters,
        entry: json!({}),
    };
    (route.describe)(&mut operation);
    let Operation {
        parameters,
        mut entry,
        ..
    } = operation;
    let responses = entry.get_mut("responses")?;
    responses["4XX"] = json!({"$ref": "#/components/responses/Refused"});
    responses["503"] = json!({"$ref": "#/components/responses/Unavailable"});

    let mut security: Vec<Value> = route
        .allowed
        .iter()
        .map(|role| security_requirement(*role))
        .collect();
    security.dedup();
    entry["security"] = json!(security);
    entry["parameters"] = json!(parameters);
    entry["operationId"] = json!(route.operation_id);
    entry["summary"] = json!(route.summary);
    entry["description"] = json!(format!("Callers: {}.", Role::labels(route.allowed)));
    Some(entry)
}

fn path_parameter(segment: &str) -> Option<Value> {
    let name = segment.strip_prefix('{')?.strip_suffix('}')?;
    let schema = if name == "id" || name.ends_with("Id") {
        json!({"type": "string", "format": "uuid"})
    } else {
        json!({"type": "string", "minLength": 1})
    };
    Some(json!({"name": name, "in": "path", "required": true, "schema": schema}))
}

fn security_requirement(role: Role) -> Value {
    match role {
        Role::Anonymous => json!({}),
        Role::Worker => json!({"workerKey": []}),
        _ => json!({"bearer": []}),
    }
}
