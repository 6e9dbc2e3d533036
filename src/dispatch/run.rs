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
    rest: pace::Rest,
    /// When it last claimed or recorded anything, counted from its start.
    worked_at: Duration,
    /// Until then even a finished batch waits.
    rested_at: Duration,
    /// The first fault. After it the run claims nothing, and only sees its attempts through.
    fault: Option<LedgerError>,
}

/// What one exchange brought.
#[derive(Default)]
struct Progress {
    claimed: bool,
    more: bool,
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
            rest: pace::Rest::default(),
            worked_at: Duration::ZERO,
            rested_at: Duration::ZERO,
            fault: None,
        }))
    }

    pub fn complete(mut self, counts: &mut Counts) -> Result<(), RunError> {
        let mut tidy_at = Duration::ZERO;
        loop {
            let asked_at = self.started.elapsed();
            let claiming_time = pace::claiming_time(self.run_time, asked_at, self.longest_budget)
                .filter(|_| self.fault.is_none());
            let is_claiming = claiming_time.is_some();
            let has_outcomes = !self.sender.outcomes.is_empty();
            let holds_nothing = self.sender.in_flight() == 0 && !has_outcomes;
            if (holds_nothing && !is_claiming) || asked_at > self.run_time {
                break;
            }
            // The guest sees no answers while the ledger waits, so it waits only when none is due.
            let linger = self.linger.saturating_sub(asked_at);
            let patience = claiming_time.map(|time| match holds_nothing {
                true => time.min(linger).min(pace::PATIENCE),
                false => Duration::ZERO,
            });

            let pause = match self.exchange(patience, asked_at, counts) {
                Ok(Progress { claimed, more }) => {
                    let is_over = !is_claiming || linger.is_zero();
                    if is_over && !claimed && !more && self.sender.in_flight() == 0 {
                        break;
                    }
                    if claimed || has_outcomes {
                        self.worked_at = self.started.elapsed();
                    }
                    if more {
                        Duration::ZERO
                    } else if claimed || has_outcomes {
                        // An exchange that may have waited says nothing of the database's load.
                        let began = if holds_nothing {
                            self.worked_at
                        } else {
                            asked_at
                        };
                        self.pause_after_work(began)
                    } else {
                        let now = self.started.elapsed();
                        pace::pause(now - self.worked_at).saturating_sub(now - asked_at)
                    }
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

    fn pause_after_work(&mut self, began: Duration) -> Duration {
        let rest = match self.has_backlog {
            true => Duration::ZERO,
            false => self.rest.after(began, self.worked_at),
        };
        self.rested_at = self.worked_at + rest;
        match self.sender.in_flight() {
            0 => rest,
            _ => rest.max(pace::pause(Duration::ZERO)),
        }
    }

    /// Records the outcomes held and, given a patience, claims and starts more.
    fn exchange(
        &mut self,
        patience: Option<Duration>,
        asked_at: Duration,
        counts: &mut Counts,
    ) -> Result<Progress, LedgerError> {
        let capacity = patience.map(|patience| {
            let slots_by_workspace = self.sender.slots_by_workspace();
            Capacity {
                free_slots: self.slots.saturating_sub(slots_by_workspace.values().sum()),
                slots_by_workspace,
                idle_for: asked_at - self.worked_at,
                patience,
            }
        });
        if capacity.is_none() && self.sender.outcomes.is_empty() {
            return Ok(Progress::default());
        }
        let ledger = match &self.ledger {
            Some(ledger) => ledger,
            None => self.ledger.insert(Ledger::open_for_run()?),
        };
        let exchanged = ledger.exchange(
            Some(&self.id),
            &self.key_ids,
            &self.sender.outcomes,
            capacity.as_ref(),
        )?;

        for outcome in self.sender.outcomes.drain(..) {
            match outcome.result {
                Ok(200..300) => counts.succeeded += 1,
                _ => counts.failed += 1,
            }
        }
        let (claimed, more) = (!exchanged.claims.is_empty(), exchanged.more);
        if !claimed {
            return Ok(Progress { claimed, more });
        }
        let sizes: Vec<usize> = exchanged
            .claims
            .iter()
            .map(|claim| claim.deliveries.len())
            .collect();
        self.has_backlog = pace::suggests_backlog(&sizes);
        for claim in exchanged.claims {
            counts.claimed += claim.deliveries.len() as u64;
            self.sender.send(claim, self.started + asked_at);
        }
        Ok(Progress { claimed, more })
    }

    /// Gathers outcomes for the pause, or until they are worth recording: all that the run holds
    /// or, under a backlog, half. An exchange costs about the same for few results as for many.
    fn collect(&mut self, pause: Duration) {
        let until = Instant::now() + pause;
        let mut left = pause;
        loop {
            let (held, in_flight) = (self.sender.outcomes.len(), self.sender.in_flight());
            let is_enough = match self.has_backlog {
                true => held >= in_flight,
                false => in_flight == 0 && self.started.elapsed() >= self.rested_at,
            };
            if held > 0 && is_enough && self.ledger.is_some() {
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
