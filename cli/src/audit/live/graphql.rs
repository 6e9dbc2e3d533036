//! What pg_graphql must not offer. It names a table's field `<table>Collection`, in snake or camel case.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};
use url::Url;

use super::{Caller, Targets};
use crate::client::below;
use crate::env;

const URL: &str = "HOOKSPIN_GRAPHQL_URL";
const FIELDS: &str =
    "{ __schema { queryType { fields { name } } mutationType { fields { name } } } }";

/// Returns whether there is a GraphQL API.
pub(super) fn check(caller: &Caller, targets: &Targets) -> Result<bool> {
    let url = address(&caller.base)?;
    let data = |query: &str| -> Result<Value> {
        let (status, mut answer) = caller.ask(&url, None, Some(json!({ "query": query })))?;
        ensure!(
            status < 500 && status != 429,
            "GraphQL answered {} with {status}",
            caller.who
        );
        Ok(answer.get_mut("data").map(Value::take).unwrap_or_default())
    };
    if data("{ __typename }")?.is_null() {
        ensure!(
            !targets.has_pg_graphql && env::optional(URL).is_none(),
            "GraphQL gave {} no answer: set {URL} to its address",
            caller.who
        );
        return Ok(false);
    }

    let tables = targets
        .relations
        .iter()
        .map(|name| format!("{name}Collection"));
    let schema = &data(FIELDS)?["__schema"];
    let mut offered = Vec::new();
    if schema.is_null() {
        // Introspection is off, as it is by default from pg_graphql 1.6.
        for field in tables.flat_map(|name| [camel_case(&name), name]) {
            if data(&format!("{{ {field}(first: 0) {{ __typename }} }}"))?[&field].is_object() {
                offered.push(field);
            }
        }
    } else {
        let fields = ["queryType", "mutationType"].map(|kind| schema[kind]["fields"].as_array());
        let is_field = |name: &String| {
            fields
                .iter()
                .flatten()
                .any(|list| list.iter().any(|it| it["name"] == *name))
        };
        let functions = targets.functions.iter().map(|(name, _)| name.clone());
        offered.extend(
            tables
                .chain(functions)
                .flat_map(|name| [camel_case(&name), name])
                .filter(is_field),
        );
    }
    offered.dedup();
    if !offered.is_empty() {
        bail!("GraphQL offers {} to {}", offered.join(", "), caller.who);
    }
    Ok(true)
}

/// Supabase has it beside the REST API. Elsewhere it is a function of that API.
fn address(rest: &Url) -> Result<Url> {
    if env::optional(URL).is_some() {
        return env::http_url(URL);
    }
    Ok(
        match rest.path().trim_end_matches('/').strip_suffix("/rest/v1") {
            Some(root) => rest.join(&format!("{root}/graphql/v1"))?,
            None => below(rest, &["rpc", "graphql"]),
        },
    )
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut camel = words.next().unwrap_or_default().to_owned();
    for word in words {
        let mut letters = word.chars();
        camel.extend(letters.next().map(|first| first.to_ascii_uppercase()));
        camel.extend(letters);
    }
    camel
}
