//! Liveness for anyone. With a key, also whether a run could do its job.

use hookspin_api::{Egress, Health, Readiness};

use crate::{
    api::{Call, Json, Result, Role, Route},
    config::{self, Key},
    dispatch,
    fault::Fault,
    ledger::SCHEMA_VERSION,
    secrets::Keyring,
};

pub fn routes() -> Vec<Route> {
    const CALLERS: &[Role] = &[
        Role::Anonymous,
        Role::Worker,
        Role::Api,
        Role::OperatorKey,
        Role::OperatorToken,
    ];
    vec![
        Route::new("GET /health", CALLERS, check)
            .named("getHealth", "Check liveness, or with a key, readiness"),
    ]
}

fn check(call: &Call, (): ()) -> Result<Json<Health>> {
    if call.caller.role == Role::Anonymous {
        return Ok(Json(Health::Alive {
            status: "ok".into(),
        }));
    }
    let Diagnosis {
        egress,
        is_migrating,
    } = diagnose(call)?;
    let activity = call.ledger()?.activity()?;

    let is_late = activity
        .backlog
        .oldest_due_seconds
        .is_some_and(|seconds| seconds > 120.0);
    let warnings = [
        (
            egress == Egress::Open,
            "egress is open, so deliveries can reach private addresses: do not use this in production.",
        ),
        (
            is_migrating,
            "The last migration has steps left: unless `hookspin migrate` is running, run it again.",
        ),
        (
            is_late,
            "A delivery has been due for over two minutes: check that `hookspin wake` or the scheduler is running.",
        ),
    ];
    Ok(Json(Health::Ready(Readiness {
        status: "ok".into(),
        schema_version: SCHEMA_VERSION,
        sealing_key: "ok".into(),
        egress,
        warnings: warnings
            .into_iter()
            .filter_map(|(applies, warning)| applies.then_some(warning.into()))
            .collect(),
        activity,
    })))
}

pub struct Diagnosis {
    egress: Egress,
    is_migrating: bool,
}

/// Fails with what would stop a run now, or else with what has stopped runs lately.
pub fn diagnose(call: &Call) -> Result<Diagnosis, Fault> {
    for key in Key::ALL {
        key.values()?;
        key.require_distinct()?;
    }
    config::exemptions()?;
    config::limits()?;
    Keyring::load()?;
    call.ledger()?.queue_briefly();
    let fitness = call.ledger()?.check_fitness()?;
    let egress = dispatch::check_egress()?;
    if let Some(fault) = fitness.fault {
        return Err(Fault::new(
            fault.cause,
            format!("Runs are failing. {fault}"),
        ));
    }
    Ok(Diagnosis {
        egress,
        is_migrating: fitness.is_migrating,
    })
}
