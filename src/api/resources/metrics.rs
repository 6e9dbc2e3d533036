//! The ledger's figures in Prometheus's text format.

use std::fmt::Display;

use super::health::diagnose;
use crate::{
    api::{Call, Result, Route, Text, allow},
    fault::Fault,
    ledger::monitoring::Figures,
};

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /metrics", allow::OPERATORS, metrics)
            .named("getMetrics", "Read metrics for Prometheus"),
    ]
}

/// Answers 200 even when the ledger is out of reach, since a failed scrape cannot name its cause.
fn metrics(call: &Call, (): ()) -> Result<Text> {
    let figures = read_figures(call);
    let fault = figures
        .as_ref()
        .err()
        .cloned()
        .or_else(|| diagnose(call).err());
    let cause = fault
        .as_ref()
        .map(|fault| format!(r#"{{cause="{}"}}"#, fault.cause));
    let families = [
        gauge(
            "healthy",
            "Whether runs can work, and do.",
            f64::from(fault.is_none()),
        ),
        cause.map_or_else(String::new, |cause| {
            family(
                "fault",
                "gauge",
                "What keeps runs from working.",
                &[(&cause, 1.0)],
            )
        }),
        figures.map(ledger_families).unwrap_or_default(),
    ];
    Ok(Text(families.concat()))
}

fn read_figures(call: &Call) -> Result<Figures, Fault> {
    call.ledger()?.queue_briefly();
    Ok(call.ledger()?.metrics()?)
}

fn ledger_families(figures: Figures) -> String {
    let Figures {
        backlog,
        last_run,
        succeeded,
        failed,
        duration_ms,
        attempt_buckets,
        delivery_buckets,
        delivery_count,
        delivery_ms,
        failures,
        claiming,
        failing,
        prune_lag_seconds,
    } = figures;
    // Zero rather than no sample, so that an alert on its age also fires when no run ever started.
    let last_run = last_run.map_or(0, |run| run.seen_at.timestamp());
    let failures: Vec<_> = (failures.into_iter())
        .map(|(category, count)| (format!(r#"{{category="{category}"}}"#), count))
        .collect();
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
            "attempt_failures_total",
            "counter",
            "Attempts that did not succeed.",
            &failures,
        ),
        histogram(
            "attempt_duration_seconds",
            "The time that attempts took.",
            &attempt_buckets,
            duration_ms,
            succeeded + failed,
        ),
        histogram(
            "delivery_duration_seconds",
            "The time from publishing to the recorded success.",
            &delivery_buckets,
            delivery_ms,
            delivery_count,
        ),
        gauge(
            "deliveries_due",
            "Deliveries that a run could claim now.",
            backlog.due as f64,
        ),
        gauge(
            "deliveries_waiting",
            "Deliveries that wait for a retry, their turn in an order, or a probe.",
            backlog.waiting as f64,
        ),
        gauge(
            "deliveries_paused",
            "Deliveries of paused subscriptions.",
            backlog.paused as f64,
        ),
        gauge(
            "deliveries_rate_limited",
            "Deliveries that only a rate limit holds back.",
            backlog.rate_limited as f64,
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
        gauge(
            "prune_lag_seconds",
            "How far pruning is behind the retention period.",
            prune_lag_seconds,
        ),
    ];
    families.concat()
}

fn gauge(name: &str, help: &str, value: f64) -> String {
    family(name, "gauge", help, &[("", value)])
}

fn histogram(name: &str, help: &str, buckets: &[(f64, f64)], total_ms: f64, count: f64) -> String {
    let bucket = |bound: &str, count| (format!(r#"_bucket{{le="{bound}"}}"#), count);
    let samples: Vec<_> = (buckets.iter())
        .map(|(ms, count)| bucket(&(ms / 1000.0).to_string(), *count))
        .chain([
            bucket("+Inf", count),
            ("_sum".into(), total_ms / 1000.0),
            ("_count".into(), count),
        ])
        .collect();
    family(name, "histogram", help, &samples)
}

/// Each sample is what follows the family's name, and a value.
fn family(name: &str, kind: &str, help: &str, samples: &[(impl Display, f64)]) -> String {
    let samples: Vec<_> = samples
        .iter()
        .map(|(suffix, value)| format!("hookspin_{name}{suffix} {value}\n"))
        .collect();
    format!(
        "# HELP hookspin_{name} {help}\n# TYPE hookspin_{name} {kind}\n{}",
        samples.concat()
    )
}
