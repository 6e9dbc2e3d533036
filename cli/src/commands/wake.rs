//! Keeps a run claiming at all times, and adds runs while there is more work than they have slots for.
//!
//! The ledger says which runs are claiming, whoever started them, so several wakers share the job.

use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use hookspin_api::limits::LONGEST_RUN_SECONDS;
use hookspin_api::{Counts, RunStatus, WakeLink};
use serde_json::{Value, json};
use url::Url;

use crate::client::{Client, read};
use crate::env;
use crate::failure::Kind;
use crate::output::{self, Output};

const BUSY_POLL: Duration = Duration::from_millis(500);
const IDLE_POLL: Duration = Duration::from_secs(2);
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
/// A new run soon shows whether it needs help, so looks begin this close together and spread out.
const FIRST_LOOK: Duration = Duration::from_millis(20);
const LONGEST_BACKOFF: Duration = Duration::from_secs(2);
/// How long before the last run stops claiming the next one starts.
const OVERLAP: Duration = Duration::from_secs(1);
/// How long a new run may take to show in the ledger before another is started in its place.
const START_UP: Duration = Duration::from_secs(3);
const POLL_TIMEOUT: Duration = Duration::from_secs(10);
/// A little more than the longest run that the component allows.
const RUN_TIMEOUT: Duration = Duration::from_secs(LONGEST_RUN_SECONDS as u64 + 60);

#[derive(clap::Args)]
pub struct Args {
    /// The most runs to keep claiming during a backlog; each uses up to one core [default: 4, or
    /// this machine's cores while they are the limit]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=64))]
    max_runs: Option<u32>,
}

impl Args {
    /// More runs than cores only get in each other's way, unless they are waiting.
    fn max_runs(&self, status: &RunStatus) -> u32 {
        let cores = thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 4));
        let by_default = if status.cpu_bound > 0 {
            cores as u32
        } else {
            4
        };
        self.max_runs.unwrap_or(by_default)
    }
}

fn time_left(status: &RunStatus) -> Duration {
    Duration::try_from_secs_f64(status.claiming_seconds).unwrap_or_default()
}

fn wants_a_run(status: &RunStatus, max_runs: u32) -> bool {
    time_left(status) <= OVERLAP
        || (status.saturated >= status.claiming && status.claiming < max_runs)
}

/// A run that was asked for and that the ledger has not shown yet.
struct Starting {
    asked_at: Instant,
    before: RunStatus,
}

impl Starting {
    fn is_over(&self, now: &RunStatus) -> bool {
        now.claiming > self.before.claiming
            || time_left(now) > time_left(&self.before)
            || self.asked_at.elapsed() > START_UP
    }
}

/// A run's counts, and the answer that held them.
type Ended = (Counts, Value);

struct Waker {
    client: Client,
    url: Url,
    args: Args,
    output: Output,
    ended: Sender<Result<Ended>>,
    starting: Option<Starting>,
    /// When it last started a run, other than to take over from one that kept up.
    last_started: Instant,
    last_run_had_work: bool,
    /// What is wrong, kept so that an outage is reported once.
    fault: Option<String>,
    backoff: Duration,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    keep_awake(Client::with_first_key(&[env::WORKER_KEY])?, args, output)
}

/// Prints a URL that starts a run, for a scheduler that can set no header.
pub fn link(output: Output) -> Result<()> {
    let client = Client::with_first_key(&[env::WORKER_KEY])?;
    let WakeLink { token } = read(&client.get(&client.url(&["dispatch", "link"])?)?)?;
    let url = client.url(&["wake", &token])?;
    output.report(&json!({ "url": url.as_str() }), &url)
}

/// Returns only when the key is refused.
pub fn keep_awake(client: Client, args: Args, output: Output) -> Result<()> {
    let client = client.with_timeout(POLL_TIMEOUT);
    let (ended, endings) = mpsc::channel();
    let mut waker = Waker {
        url: client.url(&["dispatch"])?,
        client,
        args,
        output,
        ended,
        starting: None,
        last_started: Instant::now(),
        last_run_had_work: false,
        fault: None,
        backoff: SHORTEST_PAUSE,
    };
    output::note(format!(
        "Keeping {} awake.",
        waker.url.origin().ascii_serialization()
    ));
    loop {
        match waker.look() {
            Ok(pause) => match endings.recv_timeout(pause) {
                Ok(Ok(run)) => waker.report(run)?,
                Ok(Err(error)) => waker.back_off(error)?,
                Err(_) => {}
            },
            Err(error) => {
                // Runs that the same outage ended have nothing to add.
                for run in endings.try_iter().flatten() {
                    waker.report(run)?;
                }
                waker.back_off(error)?;
            }
        }
    }
}

impl Waker {
    /// Starts a run if one is wanted, and says when to look again.
    fn look(&mut self) -> Result<Duration> {
        let status: RunStatus = read(&self.client.get(&self.url)?)?;
        if status.claiming > 0 && self.fault.take().is_some() {
            self.backoff = SHORTEST_PAUSE;
            output::note(format!("{} runs are going again", now()));
        }
        self.starting.take_if(|starting| starting.is_over(&status));
        if !wants_a_run(&status, self.args.max_runs(&status)) {
            let poll = if status.saturated > 0 || self.last_run_had_work {
                BUSY_POLL
            } else {
                IDLE_POLL
            };
            return Ok(self.next_look(poll.min(time_left(&status) - OVERLAP)));
        }
        if self.starting.is_none() {
            self.start_run();
            if status.claiming == 0 || status.saturated > 0 {
                self.last_started = Instant::now();
            }
            self.starting = Some(Starting {
                asked_at: Instant::now(),
                before: status,
            });
        }
        Ok(self.next_look(SHORTEST_PAUSE))
    }

    fn next_look(&self, longest: Duration) -> Duration {
        self.last_started.elapsed().max(FIRST_LOOK).min(longest)
    }

    fn start_run(&self) {
        let (client, url, ended) = (
            self.client.clone().with_timeout(RUN_TIMEOUT),
            self.url.clone(),
            self.ended.clone(),
        );
        thread::spawn(move || {
            let answer = client.act(&url);
            ended.send(answer.and_then(|answer| Ok((read(&answer)?, answer))))
        });
    }

    fn report(&mut self, (counts, answer): Ended) -> Result<()> {
        self.last_run_had_work = counts.claimed != 0;
        if !self.last_run_had_work {
            return Ok(());
        }
        let Counts {
            claimed,
            succeeded,
            failed,
        } = counts;
        self.output.report(
            &answer,
            format!(
                "{} claimed {claimed}, succeeded {succeeded}, failed {failed}",
                now()
            ),
        )
    }

    fn back_off(&mut self, error: anyhow::Error) -> Result<()> {
        if Kind::of(&error) == Kind::NotAllowed {
            return Err(error);
        }
        let fault = format!("{error:#}");
        if self.fault.as_ref() != Some(&fault) {
            output::note(format!("{} {fault} (still trying)", now()));
        }
        self.fault = Some(fault);
        self.starting = None;
        thread::sleep(self.backoff);
        self.backoff = LONGEST_BACKOFF.min(self.backoff * 2);
        Ok(())
    }
}

fn now() -> humantime::Rfc3339Timestamp {
    humantime::format_rfc3339_seconds(SystemTime::now())
}

#[cfg(test)]
mod tests {
    use super::{RunStatus, wants_a_run};

    #[test]
    fn a_run_is_wanted_for_a_handover_or_a_backlog() {
        for (claiming, saturated, claiming_seconds, wanted) in [
            (0, 0, 0.0, true),
            (1, 0, 9.0, false),
            (1, 0, 0.8, true),
            (1, 1, 9.0, true),
            (2, 1, 9.0, false),
            (4, 4, 9.0, false),
            (4, 4, 0.8, true),
        ] {
            let status = RunStatus {
                claiming,
                saturated,
                cpu_bound: 0,
                claiming_seconds,
            };
            assert_eq!(
                wants_a_run(&status, 4),
                wanted,
                "{claiming} {saturated} {claiming_seconds}"
            );
        }
    }
}
