//! Checks that only the running component can make: its schema, its keys and the network guard.

use anyhow::{Result, bail, ensure};
use hookspin_api::{Egress, Health, Readiness};

use crate::audit::report::{Level, Report};
use crate::client::{Client, read};
use crate::env;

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

fn health() -> Result<Readiness> {
    let client = Client::with_first_key(&KEYS)?;
    match read(&client.get(&client.url(&["health"])?)?)? {
        Health::Ready(health) => Ok(health),
        Health::Alive { .. } => bail!("the component did not take the key"),
    }
}

fn describe(health: &Readiness, report: &mut Report) {
    report.add(
        Level::Ok,
        "component",
        format!(
            "it works with schema version {}, and its sealing key fits",
            health.schema_version
        ),
    );
    match health.egress {
        Egress::Guarded => report.add(Level::Ok, "guard", "the host refuses private addresses"),
        Egress::Allowlist => report.add(Level::Note, "guard", "only the host's allowlist limits where deliveries go"),
        Egress::Open => report.add(Level::Fail, "guard", "egress is open, so deliveries can reach private addresses: use guarded or allowlist in production"),
    }
    for warning in &health.warnings {
        report.add(Level::Note, "component", warning);
    }
    if health.activity.last_run.is_none() {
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
