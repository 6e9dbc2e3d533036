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
    let ask = |query: &str| -> Result<Value> {
        let (status, answer) = caller.ask(&url, None, Some(json!({ "query": query })))?;
        ensure!(
            status < 500 && status != 429,
            "GraphQL answered {} with {status}",
            caller.who
        );
        Ok(answer)
    };
    let greeting = ask("{ __typename }")?;
    if greeting["data"].is_null() {
        // pg_graphql is served through PostgREST, which then has a code for what it lacks.
        let is_absent = !targets.has_pg_graphql || greeting["code"].is_string();
        ensure!(
            is_absent && env::optional(URL).is_none(),
            "GraphQL gave {} no answer: set {URL} to its address",
            caller.who
        );
        return Ok(false);
    }

    let schema = &ask(FIELDS)?["data"]["__schema"];
    let listed = ["queryType", "mutationType"].map(|kind| schema[kind]["fields"].as_array());
    let mut offered = Vec::new();
    for (name, is_table) in &targets.graphql_fields {
        for field in [camel_case(name), name.clone()] {
            // Introspection is off by default from pg_graphql 1.6. Asking for a function would call it.
            let is_offered = match schema.is_null() {
                true => {
                    *is_table
                        && ask(&format!("{{ {field}(first: 0) {{ __typename }} }}"))?["data"]
                            [&field]
                            .is_object()
                }
                false => listed
                    .iter()
                    .flatten()
                    .any(|list| list.iter().any(|it| it["name"] == field)),
            };
            offered.extend(is_offered.then_some(field));
        }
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
