//! The ledger's figures in Prometheus's text format.

use serde::Deserialize;

use super::health::{Backlog, LastRun};
use crate::api::{Call, Result, Route, Text, allow};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /metrics", allow::OPERATORS, metrics)
            .named("getMetrics", "Read metrics for Prometheus"),
    ]
}

#[derive(Deserialize)]
struct Figures {
    backlog: Backlog,
    last_run: Option<LastRun>,
    succeeded: f64,
    failed: f64,
    duration_ms: f64,
    claiming: f64,
    failing: f64,
}

fn metrics(call: &Call, (): ()) -> Result<Text> {
    let Figures {
        backlog,
        last_run,
        succeeded,
        failed,
        duration_ms,
        claiming,
        failing,
    } = call
        .ledger()?
        .json("select hookspin.metrics()::text", &[])?;
    // Zero rather than no sample, so that an alert on its age also fires when no run ever started.
    let last_run = last_run.map_or(0, |run| run.seen_at.timestamp());
    let families = [
        family(
            "attempts_total",
            "counter",
            "Closed attempts.",
            &[
                (r#"{result="succeeded"}"#, succeeded),
                (r#"{result="failed"}"#, failed),
            ],
        ),
        family(
            "attempt_duration_seconds",
            "summary",
            "The time that attempts took.",
            &[
                ("_sum", duration_ms / 1000.0),
                ("_count", succeeded + failed),
            ],
        ),
        gauge(
            "deliveries_due",
            "Deliveries that a run could claim now.",
            backlog.due as f64,
        ),
        gauge(
            "oldest_due_age_seconds",
            "How long the oldest has been due.",
            backlog.oldest_due_seconds.unwrap_or(0.0),
        ),
        gauge(
            "attempts_in_flight",
            "Attempts under way.",
            backlog.in_flight as f64,
        ),
        gauge(
            "subscriptions_failing",
            "Enabled subscriptions that have failed since their last success.",
            failing,
        ),
        gauge("runs_claiming", "Runs that are looking for work.", claiming),
        gauge(
            "last_run_timestamp_seconds",
            "When a run last looked for work.",
            last_run as f64,
        ),
    ];
    Ok(Text(families.concat()))
}

fn gauge(name: &str, help: &str, value: f64) -> String {
    family(name, "gauge", help, &[("", value)])
}

/// Each sample is what follows the family's name, and a value.
fn family(name: &str, kind: &str, help: &str, samples: &[(&str, f64)]) -> String {
    let samples: Vec<_> = samples
        .iter()
        .map(|(suffix, value)| format!("hookspin_{name}{suffix} {value}\n"))
        .collect();
    format!(
        "# HELP hookspin_{name} {help}\n# TYPE hookspin_{name} {kind}\n{}",
        samples.concat()
    )
}
