//! What PostgREST must refuse.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{Caller, PRIVATE_SCHEMAS, Targets, URL, profile_header};
use crate::client::below;

/// Nothing has this name, so an API that does serve the schema reads and changes nothing.
const PROBE: &str = "hookspin_doctor_probe";
const UNKNOWN_SCHEMA: &str = "PGRST106";
const UNKNOWN_FUNCTION: &str = "PGRST202";
const NO_ANONYMOUS_ROLE: &str = "PGRST302";
const NO_PRIVILEGE: &str = "42501";

/// Whether the API serves no anonymous request at all.
pub(super) fn needs_a_token(caller: &Caller) -> Result<bool> {
    let (_, answer) = caller.ask(&below(&caller.base, &[PROBE]), None, None)?;
    Ok(answer["code"] == NO_ANONYMOUS_ROLE)
}

pub(super) fn check_schemas(caller: &Caller) -> Result<()> {
    let (who, table) = (caller.who, below(&caller.base, &[PROBE]));
    // A caller that is turned away everywhere would prove nothing.
    let (status, _) = caller.ask(&table, None, None)?;
    ensure!(
        status == 404,
        "the API answered {who} with {status} for a table that does not exist: check {URL} and the token"
    );
    let function = below(&caller.base, &["rpc", PROBE]);
    for schema in PRIVATE_SCHEMAS {
        for (url, body) in [(&table, None), (&function, Some(json!({})))] {
            let header = profile_header(&body);
            let (status, answer) = caller.ask(url, Some(schema), body)?;
            ensure!(
                status == 406 && answer["code"] == UNKNOWN_SCHEMA,
                "the API did not refuse {header}: {schema} from {who} as an unexposed schema (it answered {status})"
            );
        }
    }
    Ok(())
}

/// PostgREST serves a GET in a read-only transaction, so a function that is found can do nothing.
pub(super) fn check_functions(caller: &Caller, targets: &Targets) -> Result<()> {
    // The first is the default.
    let others = targets
        .exposed
        .iter()
        .skip(1)
        .map(|schema| Some(schema.as_str()));
    for schema in [None].into_iter().chain(others) {
        for (name, parameters) in &targets.functions {
            let mut url = below(&caller.base, &["rpc", name]);
            for parameter in parameters {
                url.query_pairs_mut().append_pair(parameter, "");
            }
            let (status, answer) = caller.ask(&url, schema, None)?;
            ensure!(
                [UNKNOWN_FUNCTION, UNKNOWN_SCHEMA, NO_PRIVILEGE]
                    .iter()
                    .any(|code| answer["code"] == *code),
                "the API did not refuse the function {name} to {} (it answered {status}): revoke it, or if it is your own, pass --reviewed {}.{name}",
                caller.who,
                schema.unwrap_or("public")
            );
        }
    }
    Ok(())
}
