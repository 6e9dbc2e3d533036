//! Checks that only the running component can make: its schema, its keys and the network guard.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::audit::report::{Level, Report};
use crate::client::Client;
use crate::env;
use crate::output::{cell, items};

const KEYS: [&str; 3] = [env::WORKER_KEY, env::API_KEY, env::OPERATOR_KEY];

pub fn check(report: &mut Report) {
    match health() {
        Ok(health) => describe(&health, report),
        Err(error) => return report.settle("component", Err(error)),
    }
    for variable in KEYS
        .into_iter()
        .filter(|variable| env::optional(variable).is_some())
    {
        report.settle("keys", check_key(variable));
    }
}

fn health() -> Result<Value> {
    let client = Client::with_first_key(&KEYS)?;
    let health = client.get(&client.url(&["health"])?)?;
    ensure!(
        health["schemaVersion"].is_number(),
        "the component did not take the key"
    );
    Ok(health)
}

fn describe(health: &Value, report: &mut Report) {
    report.add(
        Level::Ok,
        "component",
        format!(
            "it works with schema version {}, and its sealing key fits",
            health["schemaVersion"]
        ),
    );
    match health["egress"].as_str() {
        Some("guarded") => report.add(Level::Ok, "guard", "the host refuses private addresses"),
        Some("allowlist") => report.add(Level::Note, "guard", "only the host's allowlist limits where deliveries go"),
        _ => report.add(Level::Fail, "guard", "egress is open, so deliveries can reach private addresses: use guarded or allowlist in production"),
    }
    for warning in items(&health["warnings"]) {
        report.add(Level::Note, "component", cell(warning));
    }
    if health["lastRun"].is_null() {
        report.add(
            Level::Note,
            "component",
            "no run has happened yet: start `hookspin wake` or the scheduler",
        );
    }
}

fn check_key(variable: &'static str) -> Result<String> {
    let mut others = KEYS
        .into_iter()
        .chain([env::SIGNING_SECRET])
        .filter(|other| *other != variable);
    let twin = others.find(|other| env::optional(other) == env::optional(variable));
    ensure!(
        twin.is_none(),
        "{variable} is the same as {}: make different keys with `hookspin keygen`",
        twin.unwrap_or_default()
    );
    let client = Client::with_first_key(&[variable])?;
    client.get(&client.url(if variable == env::WORKER_KEY {
        &["dispatch"]
    } else {
        &["v1", "caller"]
    })?)?;
    Ok(format!("{variable} is accepted"))
}
