//! Sets up or removes the pg_cron job that wakes the component.

use anyhow::Result;
use hookspin_api::limits::SHORTEST_KEY;
use serde_json::json;
use url::{Host, Url};

use crate::audit::Audit;
use crate::database::cron_job::{self, Installed, JOB};
use crate::database::{begin, commit_politely, connect, explained, read};
use crate::failure::Kind;
use crate::output::Output;
use crate::{env, resolve};

#[derive(clap::Args)]
pub struct Args {
    /// Unschedule the job and delete the stored URL and key; the ledger stays as it is
    #[arg(long, conflicts_with_all = ["wait", "reviewed", "api_is_off"])]
    remove: bool,
    /// Keep each call open until its run ends, for hosts that stop a component once it has answered
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    audit: Audit,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    if args.remove {
        let removed = commit_politely(&mut connect()?, cron_job::remove)?;
        let sentence = if removed {
            format!("Removed the job {JOB}.")
        } else {
            format!("There is no job {JOB}.")
        };
        return output.report(&json!({ "job": JOB, "removed": removed }), sentence);
    }
    let (url, key) = (dispatch_url()?, env::key(env::WORKER_KEY)?);
    if key.len() < SHORTEST_KEY {
        return Err(Kind::BadInput.because(format!(
            "{} must have at least {SHORTEST_KEY} characters",
            env::WORKER_KEY
        )));
    }
    let mut database = connect()?;
    read(&mut database, cron_job::require_extensions)?;
    args.audit.require_pass(&mut database, output)?;

    let mut transaction = begin(&mut database)?;
    let Installed {
        schedule,
        every_seconds,
        store,
    } = cron_job::install(&mut transaction, url.as_str(), &key, args.wait).map_err(|error| {
        explained(
            error,
            "nothing was scheduled (docs/scheduler.md lists the rights that this needs)",
        )
    })?;
    transaction.commit()?;
    output.report(
        &json!({ "job": JOB, "schedule": schedule, "store": store }),
        format!("The job {JOB} ({schedule}) calls the component every {every_seconds} s. Its URL and key are in {store}."),
    )
}

fn dispatch_url() -> Result<Url> {
    let url = env::http_url(env::DISPATCH_URL)?;
    let is_local = match url.host() {
        Some(Host::Domain(name)) => {
            !name.contains('.')
                || [".internal", ".local", ".svc"]
                    .iter()
                    .any(|ending| name.ends_with(ending))
        }
        Some(Host::Ipv4(address)) => !resolve::is_public(address.into()),
        Some(Host::Ipv6(address)) => !resolve::is_public(address.into()),
        None => false,
    };
    if url.scheme() != "https" && !is_local {
        return Err(Kind::BadInput.because(format!(
            "{} must use https, since the worker key goes with each call",
            env::DISPATCH_URL
        )));
    }
    if !url.path().ends_with("/dispatch") {
        return Err(Kind::BadInput.because(format!(
            "{} must be the component's URL with /dispatch at its end",
            env::DISPATCH_URL
        )));
    }
    Ok(url)
}
