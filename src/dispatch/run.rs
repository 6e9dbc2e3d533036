//! The run loop.

use std::time::{Duration, Instant};

use super::attempt::Sender;
use super::{Counts, Mode, RunError, pace, sender};
use crate::config;
use crate::ledger::runs::Capacity;
use crate::ledger::{Ledger, LedgerError};

/// Long enough that a burst of publishes shares one run.
const SHORT_LINGER: Duration = Duration::from_millis(1250);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);
const TIDY_EVERY: Duration = Duration::from_secs(1);

pub struct Run {
    id: String,
    /// `None` after a fault, until the next exchange connects again.
    ledger: Option<Ledger>,
    sender: Sender,
    key_ids: Vec<String>,
    slots: u32,
    started: Instant,
    run_time: Duration,
    linger: Duration,
    longest_budget: Duration,
    has_backlog: bool,
    /// The first fault. After it the run claims nothing, and only sees its attempts through.
    fault: Option<LedgerError>,
}

/// What one exchange brought.
enum Progress {
    Claimed { more: bool },
    Nothing { more: bool },
}

impl Run {
    pub fn start(mode: Mode, started: Instant) -> Result<Option<Self>, RunError> {
        let (sender, key_ids) = sender()?;
        let (slots, run_time) = (config::max_in_flight()?, config::run_time()?);
        let linger = match mode {
            Mode::Linger => run_time,
            Mode::UntilIdle => Duration::ZERO,
            Mode::IfUnattended => SHORT_LINGER,
        };
        let ledger = Ledger::open_for_run()?;
        let max_budget = pace::max_budget(run_time, started.elapsed());
        let registered =
            ledger.start_run(&key_ids, max_budget, linger, mode == Mode::IfUnattended)?;
        Ok(registered.id.map(|id| Self {
            id,
            ledger: Some(ledger),
            sender,
            key_ids,
            slots,
            started,
            run_time,
            linger: started.elapsed() + linger,
            longest_budget: Duration::from_millis(registered.longest_budget_ms),
            has_backlog: false,
            fault: None,
        }))
    }

    pub fn complete(mut self, counts: &mut Counts) -> Result<(), RunError> {
        let mut worked_at = self.started;
        let mut tidy_at = self.started;
        loop {
            let asked_at = Instant::now();
            let max_budget = pace::max_budget(self.run_time, asked_at - self.started);
            let is_claiming = self.fault.is_none() && max_budget >= self.longest_budget;
            let holds_nothing = self.sender.in_flight() == 0 && self.sender.outcomes.is_empty();
            if (holds_nothing && !is_claiming) || asked_at - self.started > self.run_time {
                break;
            }
            if !self.sender.outcomes.is_empty() {
                worked_at = asked_at;
            }

            let pause = match self.exchange(is_claiming.then_some(max_budget), asked_at, counts) {
                Ok(Progress::Claimed { more }) => {
                    worked_at = Instant::now();
                    if more {
                        Duration::ZERO
                    } else if self.has_backlog {
                        pace::pause(Duration::ZERO)
                    } else {
                        pace::pause_after_claiming(worked_at - asked_at)
                    }
                }
                Ok(Progress::Nothing { more: true }) => Duration::ZERO,
                Ok(Progress::Nothing { more: false }) => {
                    let is_over = !is_claiming || asked_at - self.started >= self.linger;
                    if is_over && self.sender.in_flight() == 0 {
                        break;
                    }
                    pace::pause(worked_at.elapsed())
                }
                Err(fault) => {
                    self.fault.get_or_insert(fault);
                    self.ledger = None;
                    RECONNECT_PAUSE
                }
            };
            if is_claiming && asked_at >= tidy_at {
                tidy_at = asked_at + TIDY_EVERY;
                self.tidy();
            }
            self.collect(pause);
        }
        if let Some(ledger) = &self.ledger {
            // A run that is no longer seen counts as ended anyway.
            let _ = ledger.end_run(&self.id);
        }
        self.fault.map_or(Ok(()), |fault| Err(fault.into()))
    }

    /// Records the outcomes held and, given a budget, claims and starts more.
    fn exchange(
        &mut self,
        max_budget: Option<Duration>,
        asked_at: Instant,
        counts: &mut Counts,
    ) -> Result<Progress, LedgerError> {
        let capacity = max_budget.map_or_else(Capacity::default, |max_budget| {
            let slots_by_workspace = self.sender.slots_by_workspace();
            let free_slots = self.slots.saturating_sub(slots_by_workspace.values().sum());
            Capacity {
                free_slots,
                slots_by_workspace,
                max_budget,
            }
        });
        if max_budget.is_none() && self.sender.outcomes.is_empty() {
            return Ok(Progress::Nothing { more: false });
        }
        let ledger = match &self.ledger {
            Some(ledger) => ledger,
            None => self.ledger.insert(Ledger::open_for_run()?),
        };
        let exchanged = ledger.exchange(
            Some(&self.id),
            &self.key_ids,
            &self.sender.outcomes,
            &capacity,
        )?;

        for outcome in self.sender.outcomes.drain(..) {
            match outcome.result {
                Ok(200..300) => counts.succeeded += 1,
                _ => counts.failed += 1,
            }
        }
        let more = exchanged.more;
        if exchanged.claims.is_empty() {
            return Ok(Progress::Nothing { more });
        }
        let sizes: Vec<usize> = exchanged
            .claims
            .iter()
            .map(|claim| claim.deliveries.len())
            .collect();
        self.has_backlog = pace::suggests_backlog(&sizes);
        for claim in exchanged.claims {
            counts.claimed += claim.deliveries.len() as u64;
            self.sender.send(claim, asked_at);
        }
        Ok(Progress::Claimed { more })
    }

    /// Gathers outcomes for the pause or, under a backlog, until they are half of what the run
    /// holds: an exchange costs about the same for few results as for many.
    fn collect(&mut self, pause: Duration) {
        let until = Instant::now() + pause;
        let mut left = pause;
        loop {
            let held = self.sender.outcomes.len();
            let is_worth_recording = self.has_backlog
                && self.ledger.is_some()
                && held > 0
                && held >= self.sender.in_flight();
            if is_worth_recording {
                return;
            }
            self.sender.wait(left);
            left = until.saturating_duration_since(Instant::now());
            if left.is_zero() {
                return;
            }
        }
    }

    fn tidy(&self) {
        if let Some(Err(fault)) = self.ledger.as_ref().map(Ledger::tidy) {
            // Pruning can wait; deliveries cannot.
            println!(
                "{}",
                serde_json::json!({"event": "prune", "error": fault.to_string()})
            );
        }
    }
}
