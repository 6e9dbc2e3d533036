//! The run loop.

use std::time::{Duration, Instant};

use super::attempt::Sender;
use super::pace::Outlook;
use super::{Counts, Mode, pace, sender};
use crate::config;
use crate::fault::Fault;
use crate::ledger::runs::Capacity;
use crate::ledger::{Ledger, LedgerError};

/// Long enough that a burst of publishes shares one run.
const SHORT_LINGER: Duration = Duration::from_millis(1250);
const RECONNECT_PAUSE: Duration = Duration::from_millis(200);
const BETWEEN_PRUNE_CHECKS: Duration = Duration::from_secs(30);

/// Its times count from its start.
pub struct Run<'a> {
    id: String,
    ledger: &'a Ledger,
    sender: Sender,
    slots: u32,
    started: Instant,
    run_time: Duration,
    linger: Duration,
    longest_budget: Duration,
    /// The longest gap between exchanges, which show that the run lives.
    heartbeat: Duration,
    exchanged_at: Duration,
    /// When it last claimed or recorded anything.
    worked_at: Duration,
    prune_at: Duration,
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
            heartbeat: Duration::from_millis(registered.timeout_ms) * 3 / 5,
            exchanged_at: Duration::ZERO,
            worked_at: Duration::ZERO,
            prune_at: Duration::ZERO,
            fault: None,
        }))
    }

    pub fn complete(mut self, counts: &mut Counts) -> Result<(), Fault> {
        loop {
            let now = self.started.elapsed();
            let claiming_time = pace::claiming_time(self.run_time, now, self.longest_budget)
                .filter(|_| self.fault.is_none());
            let has_outcomes = !self.sender.outcomes.is_empty();
            let holds_nothing = self.sender.in_flight() == 0 && !has_outcomes;
            if (holds_nothing && claiming_time.is_none()) || now > self.run_time {
                break;
            }
            // The guest sees no answers while the ledger waits, so it waits only when none is due.
            let linger = self.linger.saturating_sub(now);
            let max_wait = claiming_time.map(|time| match holds_nothing && now < self.prune_at {
                true => time.min(linger).min(self.heartbeat),
                false => Duration::ZERO,
            });

            match self.exchange(max_wait, counts) {
                Ok(outlook) => {
                    let is_pruning = claiming_time.is_some() && self.prune();
                    let is_idle = self.sender.in_flight() == 0
                        && self.sender.outcomes.is_empty()
                        && outlook != Outlook::More;
                    if is_idle && linger.is_zero() && !is_pruning {
                        break;
                    } else if !is_pruning || outlook == Outlook::Backlog {
                        self.gather(outlook, now);
                    } else {
                        self.sender.wait(Duration::ZERO);
                    }
                }
                Err(error) => {
                    let fault = self.fault.get_or_insert(error.into());
                    self.ledger.record_run_fault(fault, has_outcomes);
                    self.wait_until(self.started.elapsed() + RECONNECT_PAUSE, |_| false);
                }
            }
        }
        // A run that is no longer seen counts as ended anyway.
        let _ = self.ledger.end_run(&self.id);
        self.fault.map_or(Ok(()), Err)
    }

    /// Records the outcomes held and, given a longest wait, claims and starts more.
    fn exchange(
        &mut self,
        max_wait: Option<Duration>,
        counts: &mut Counts,
    ) -> Result<Outlook, LedgerError> {
        let asked_at = self.started.elapsed();
        if max_wait.is_none()
            && self.sender.outcomes.is_empty()
            && asked_at < self.exchanged_at + self.heartbeat / 2
        {
            return Ok(Outlook::CaughtUp);
        }
        let (busy_slots, slow_slots) = self.sender.busy_slots();
        let capacity = max_wait.map(|max_wait| Capacity {
            slots: self.slots,
            busy_slots,
            slow_slots,
            idle_for: asked_at - self.worked_at,
            max_wait,
        });
        let work =
            self.ledger
                .exchange(Some(&self.id), &self.sender.outcomes, capacity.as_ref())?;
        self.exchanged_at = self.started.elapsed();
        if !work.claims.is_empty() || !self.sender.outcomes.is_empty() {
            self.worked_at = self.exchanged_at;
        }

        for outcome in self.sender.outcomes.drain(..) {
            match outcome.result {
                Ok(200..300) => counts.succeeded += 1,
                _ => counts.failed += 1,
            }
        }
        for claim in work.claims {
            counts.claimed += claim.deliveries.len() as u64;
            self.sender.send(claim, self.started + asked_at);
        }
        Ok(match (work.more, work.has_backlog) {
            (_, true) if self.sender.busy_slots().0 > self.slots / 4 => Outlook::Backlog,
            (true, _) => Outlook::More,
            (false, true) => Outlook::Backlog,
            (false, false) => Outlook::CaughtUp,
        })
    }

    /// Gathers outcomes until they are worth an exchange. A wait in the ledger counts towards the pause.
    fn gather(&mut self, outlook: Outlook, asked_at: Duration) {
        let idle_for = self.exchanged_at - self.worked_at;
        let since = if idle_for.is_zero() {
            self.started.elapsed()
        } else {
            asked_at
        };
        let until = since + outlook.longest_pause(idle_for, self.sender.in_flight());
        self.wait_until(until, |sender| {
            outlook.is_worth_recording(sender.outcomes.len(), sender.in_flight())
        });
    }

    fn wait_until(&mut self, until: Duration, is_done: impl Fn(&Sender) -> bool) {
        let mut now = self.started.elapsed();
        while !is_done(&self.sender) {
            self.sender.wait(until.saturating_sub(now));
            now = self.started.elapsed();
            if now >= until {
                return;
            }
        }
    }

    /// Prunes a batch if it is time, and returns whether more is due. A batch is several times what an
    /// exchange sends, so pruning gains on any drain.
    fn prune(&mut self) -> bool {
        let now = self.started.elapsed();
        if now < self.prune_at {
            return false;
        }
        let has_more = self.ledger.prune_history().unwrap_or_else(|error| {
            // Pruning can wait; deliveries cannot.
            println!(
                "{}",
                serde_json::json!({"event": "prune", "error": Fault::from(error).message})
            );
            false
        });
        if !has_more {
            self.prune_at = now + BETWEEN_PRUNE_CHECKS;
        }
        has_more
    }
}
