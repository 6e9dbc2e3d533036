//! The run loop.

use std::time::{Duration, Instant};

use super::attempt::Sender;
use super::pace::{Exchange, Pace};
use super::{Counts, Mode, pace, sender};
use crate::config;
use crate::fault::Fault;
use crate::ledger::runs::{Capacity, Exchanged};
use crate::ledger::{Ledger, LedgerError};

/// Long enough that a burst of publishes shares one run.
const SHORT_LINGER: Duration = Duration::from_millis(1250);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);
const BETWEEN_TIDY_BATCHES: Duration = Duration::from_secs(1);
const BETWEEN_TIDY_CHECKS: Duration = Duration::from_secs(30);

pub struct Run<'a> {
    id: String,
    ledger: &'a Ledger,
    sender: Sender,
    slots: u32,
    started: Instant,
    run_time: Duration,
    linger: Duration,
    longest_budget: Duration,
    pace: Pace,
    /// The first fault. After it the run claims nothing, and only sees its attempts through.
    fault: Option<Fault>,
}

impl<'a> Run<'a> {
    pub fn start(ledger: &'a Ledger, mode: Mode, started: Instant) -> Result<Option<Self>, Fault> {
        let sender = sender()?;
        let (slots, run_time) = (config::max_in_flight()?, config::run_time()?);
        let linger = match mode {
            Mode::Linger => run_time,
            Mode::UntilIdle => Duration::ZERO,
            Mode::IfUnattended => SHORT_LINGER,
        };
        let max_budget = pace::max_budget(run_time, started.elapsed());
        let registered = ledger
            .begin_run(max_budget, linger, mode == Mode::IfUnattended)
            .map_err(Fault::from)
            .inspect_err(|fault| ledger.record_run_fault(fault, false))?;
        Ok(registered.id.map(|id| Self {
            id,
            ledger,
            sender,
            slots,
            started,
            run_time,
            linger: started.elapsed() + linger,
            longest_budget: Duration::from_millis(registered.longest_budget_ms),
            pace: Pace::new(slots),
            fault: None,
        }))
    }

    pub fn complete(mut self, counts: &mut Counts) -> Result<(), Fault> {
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

            let exchanged = self.exchange(patience, asked_at, counts);
            let has_failed = exchanged.is_err();
            let pause = match exchanged {
                Ok(exchange) => {
                    let is_over = !is_claiming || linger.is_zero();
                    if is_over && exchange.in_flight == 0 && !exchange.found_work() {
                        break;
                    }
                    self.pace.pause_after(&exchange)
                }
                Err(error) => {
                    let fault = self.fault.get_or_insert(error.into());
                    self.ledger.record_run_fault(fault, has_outcomes);
                    RECONNECT_PAUSE
                }
            };
            if is_claiming && !has_failed && asked_at >= tidy_at {
                tidy_at = asked_at + self.tidy();
            }
            self.collect(pause, has_failed);
        }
        // A run that is no longer seen counts as ended anyway.
        let _ = self.ledger.end_run(&self.id);
        self.fault.map_or(Ok(()), Err)
    }

    /// Records the outcomes held and, given a patience, claims and starts more.
    fn exchange(
        &mut self,
        patience: Option<Duration>,
        asked_at: Duration,
        counts: &mut Counts,
    ) -> Result<Exchange, LedgerError> {
        let capacity = patience.map(|patience| {
            let slots_by_workspace = self.sender.slots_by_workspace();
            Capacity {
                free_slots: self.slots.saturating_sub(slots_by_workspace.values().sum()),
                slots_by_workspace,
                idle_for: self.pace.idle_for(asked_at),
                patience,
            }
        });
        let recorded = self.sender.outcomes.len();
        let exchanged = if capacity.is_none() && recorded == 0 {
            Exchanged::default()
        } else {
            let outcomes = &self.sender.outcomes;
            self.ledger
                .exchange(Some(&self.id), outcomes, capacity.as_ref())?
        };

        for outcome in self.sender.outcomes.drain(..) {
            match outcome.result {
                Ok(200..300) => counts.succeeded += 1,
                _ => counts.failed += 1,
            }
        }
        let mut claim_sizes = Vec::new();
        for claim in exchanged.claims {
            claim_sizes.push(claim.deliveries.len());
            counts.claimed += claim.deliveries.len() as u64;
            self.sender.send(claim, self.started + asked_at);
        }
        Ok(Exchange {
            asked_at,
            ended_at: self.started.elapsed(),
            may_have_waited: patience.is_some_and(|patience| !patience.is_zero()),
            recorded,
            claim_sizes,
            more: exchanged.more,
            in_flight: self.sender.in_flight(),
        })
    }

    /// Gathers outcomes for the pause, or until they are worth recording if the ledger is taking them.
    fn collect(&mut self, pause: Duration, has_failed: bool) {
        let mut now = self.started.elapsed();
        let until = now + pause;
        loop {
            let (held, in_flight) = (self.sender.outcomes.len(), self.sender.in_flight());
            if !has_failed && self.pace.is_worth_recording(held, in_flight, now) {
                return;
            }
            self.sender.wait(until - now);
            now = self.started.elapsed();
            if now >= until {
                return;
            }
        }
    }

    /// Returns how long to wait before tidying again.
    fn tidy(&self) -> Duration {
        match self.ledger.tidy() {
            Ok(false) => return BETWEEN_TIDY_CHECKS,
            // Pruning can wait; deliveries cannot.
            Err(error) => println!(
                "{}",
                serde_json::json!({"event": "prune", "error": Fault::from(error).message})
            ),
            Ok(true) => {}
        }
        BETWEEN_TIDY_BATCHES
    }
}
