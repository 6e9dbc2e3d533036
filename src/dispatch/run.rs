//! The run loop.

use std::time::{Duration, Instant};

use super::attempt::Sender;
use super::{Counts, Plan, budget, pace, sender};
use crate::config::{self, Limits};
use crate::fault::Fault;
use crate::host;
use crate::ledger::runs::{Capacity, NewRun};
use crate::ledger::work::Request;
use crate::ledger::{Ledger, LedgerError};

const RECONNECT_PAUSE: Duration = Duration::from_millis(200);
const BETWEEN_PRUNE_CHECKS: Duration = Duration::from_secs(30);

/// What an exchange did.
#[derive(Default)]
struct Round {
    requests: usize,
    /// Another exchange at once may do more.
    more: bool,
    /// The database's own time.
    took: Duration,
    next_timer: Option<Duration>,
}

/// Its times count from its start.
pub struct Run<'a> {
    id: String,
    ledger: &'a Ledger,
    sender: Sender<'a>,
    limits: Limits,
    /// How many more slots to claim than it has, because requests are ending as fast as they start.
    ahead_slots: u32,
    started: Instant,
    linger: Duration,
    /// The longest budget of an attempt whose subscription sets none.
    longest_budget: Duration,
    /// The longest gap between exchanges, which show that the run lives.
    heartbeat: Duration,
    exchanged_at: Duration,
    /// The least that an exchange has taken beyond the database's own time.
    round_trip: Duration,
    /// When it last claimed or recorded anything.
    worked_at: Duration,
    prune_at: Duration,
    /// The first fault. After it the run claims nothing, and only sees its attempts through.
    fault: Option<Fault>,
    /// Its instance is being stopped, which has the same effect.
    is_stopping: bool,
}

impl<'a> Run<'a> {
    pub fn start(ledger: &'a Ledger, plan: Plan, started: Instant) -> Result<Option<Self>, Fault> {
        let (limits, asked_at) = (config::limits()?, Instant::now());
        let sender = sender(ledger, started + limits.run_time)?;
        let linger = plan.linger.unwrap_or(limits.run_time);
        let registered = ledger
            .begin_run(NewRun {
                max_budget: pace::max_budget(limits.run_time, started.elapsed()),
                longest_budget: pace::longest_budget(limits.run_time),
                linger,
                unless_attended_for: plan.unless_attended_for,
                instance: config::instance(),
            })
            .map_err(Fault::from)
            .inspect_err(|fault| ledger.record_run_fault(fault, false))?;
        Ok(registered.id.map(|id| Self {
            id,
            ledger,
            sender,
            limits,
            ahead_slots: 0,
            started,
            linger: started.elapsed() + linger,
            longest_budget: pace::budget_after_start(
                limits.run_time,
                started.elapsed(),
                Duration::from_millis(registered.longest_budget_ms),
            ),
            heartbeat: Duration::from_millis(registered.timeout_ms) * 3 / 5,
            exchanged_at: started.elapsed(),
            round_trip: asked_at.elapsed(),
            worked_at: started.elapsed(),
            prune_at: Duration::ZERO,
            fault: None,
            is_stopping: false,
        }))
    }

    pub fn complete(mut self, counts: &mut Counts) -> Result<(), Fault> {
        loop {
            let now = self.started.elapsed();
            let claiming_time = pace::claiming_time(self.limits.run_time, now, self.longest_budget)
                .filter(|_| self.fault.is_none() && !self.is_stopping);
            let most_slots =
                budget::most_slots(&self.limits, now.saturating_sub(host::time_waited()));
            let claiming_time = most_slots.and(claiming_time);
            let has_outcomes = !self.sender.outcomes.is_empty();
            let holds_nothing = self.sender.in_flight() == 0 && !has_outcomes;
            if (holds_nothing && claiming_time.is_none()) || now > self.limits.run_time {
                break;
            }
            // The guest sees no answers while the ledger waits, so it waits only when none is due.
            let linger = self.linger.saturating_sub(now);
            let max_wait = claiming_time.map(|time| match holds_nothing && now < self.prune_at {
                true => time.min(linger).min(self.heartbeat),
                false => Duration::ZERO,
            });
            let capacity = max_wait.zip(most_slots);
            let capacity = capacity.map(|(max_wait, most)| self.capacity(now, max_wait, most));

            match self.exchange(capacity, counts) {
                Ok(mut round) => {
                    let is_pruning = claiming_time.is_some() && self.prune();
                    let is_idle = self.sender.in_flight() == 0 && self.sender.outcomes.is_empty();
                    round.more |= is_pruning;
                    if is_idle && linger.is_zero() && !round.more {
                        break;
                    }
                    self.gather(&round, is_idle, now);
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

    /// Records the outcomes held and, given a capacity, claims and starts more.
    fn exchange(
        &mut self,
        capacity: Option<Capacity>,
        counts: &mut Counts,
    ) -> Result<Round, LedgerError> {
        let asked_at = self.started.elapsed();
        if capacity.is_none()
            && self.sender.outcomes.is_empty()
            && asked_at < self.exchanged_at + self.heartbeat / 2
        {
            return Ok(Round::default());
        }
        let mut work =
            self.ledger
                .exchange(Some(&self.id), &self.sender.outcomes, capacity.as_ref())?;
        self.exchanged_at = self.started.elapsed();
        self.is_stopping |= work.is_stopping;
        self.round_trip = (self.exchanged_at - asked_at)
            .saturating_sub(work.took)
            .min(self.round_trip);
        if !work.requests.is_empty() || !self.sender.outcomes.is_empty() {
            self.worked_at = self.exchanged_at;
        }

        for outcome in self.sender.outcomes.drain(..) {
            *match outcome.result {
                Ok(200..300) => &mut counts.succeeded,
                _ => &mut counts.failed,
            } += outcome.lease.claim.deliveries_in_a_request();
        }
        for request in &work.requests {
            counts.claimed += request.lease.claim.deliveries_in_a_request();
        }
        let round = Round {
            requests: work.requests.len(),
            more: work.more,
            took: work.took,
            next_timer: work.next_timer,
        };
        let ahead = capacity.filter(|capacity| capacity.ahead_slots > 0);
        if let Some(capacity) = &ahead {
            mark_extra(&mut work.requests, capacity.slots, capacity.slow_slots);
        }
        self.send(work.requests, self.started + asked_at, ahead.is_some())?;
        Ok(round)
    }

    fn capacity(&self, now: Duration, max_wait: Duration, most_slots: u32) -> Capacity {
        let (mut busy_slots, mut slow_slots, mut overflow) = (0, 0, 0);
        for lease in self.sender.leases() {
            *if lease.is_overflow || lease.is_extra {
                &mut overflow
            } else {
                &mut busy_slots
            } += lease.slots;
            slow_slots += lease.slots * u32::from(lease.claim.is_slow && !lease.is_extra);
        }
        let slots = self.limits.slots.min(most_slots);
        Capacity {
            slots,
            busy_slots,
            slow_slots,
            ahead_slots: match busy_slots <= slots / 2 {
                true => self
                    .ahead_slots
                    .min(most_slots - slots)
                    .saturating_sub(overflow),
                false => 0,
            },
            max_budget: (now > pace::YOUTH).then(|| pace::max_budget(self.limits.run_time, now)),
            round_trip: self.round_trip,
            idle_for: now - self.worked_at,
            max_wait,
        }
    }

    /// Starts requests. Those claimed ahead start as others end, which keeps the number of sockets down.
    /// If the endpoints stall, the rest start all the same, and hold no slot so that they keep nobody waiting.
    fn send(
        &mut self,
        mut requests: Vec<Request>,
        asked_at: Instant,
        is_ahead: bool,
    ) -> Result<(), LedgerError> {
        let most_slots = self.limits.slots - self.limits.slots / 4;
        let room = |sender: &Sender| {
            most_slots.saturating_sub(
                sender
                    .leases()
                    .filter(|it| !it.is_overflow)
                    .map(|it| it.slots)
                    .sum(),
            )
        };
        let mut queueing_left = pace::LONGEST_QUEUEING;
        let mut free_slots = if is_ahead {
            room(&self.sender)
        } else {
            u32::MAX
        };
        while !requests.is_empty() {
            let loaded = self.ledger.load_bodies(&mut requests)?;
            for mut request in requests.drain(..loaded) {
                if free_slots == 0 && !queueing_left.is_zero() {
                    let began = self.started.elapsed();
                    self.wait_until(began + queueing_left, |sender| room(sender) > 0);
                    queueing_left = queueing_left.saturating_sub(self.started.elapsed() - began);
                    free_slots = room(&self.sender);
                }
                request.lease.is_overflow = free_slots == 0;
                free_slots = free_slots.saturating_sub(request.lease.slots);
                self.sender.send(request, asked_at);
            }
        }
        Ok(())
    }

    /// Gathers outcomes until the next exchange. The last one was asked for at `asked_at`.
    fn gather(&mut self, round: &Round, is_idle: bool, asked_at: Duration) {
        let now = self.started.elapsed();
        let (results, awaited) = self.sender.urgent_results(self.started + now);
        let idle_for = self.exchanged_at - self.worked_at;
        let pause = if results + awaited > 0 {
            pace::pause(idle_for, self.limits.pause.min(pace::URGENT_PAUSE))
        } else if round.more {
            Duration::ZERO
        } else if is_idle {
            // The next exchange waits in the ledger. This keeps it from spinning on a lane that another holds.
            (idle_for / 4)
                .min(pace::pause(idle_for, self.limits.pause))
                .saturating_sub(now - asked_at)
        } else {
            // A distant database spaces exchanges by itself, and delays events enough.
            pace::pause(idle_for, self.limits.pause).saturating_sub(2 * self.round_trip)
        };
        let pause = round
            .next_timer
            .map_or(pause, |timer| pause.min(timer.max(pace::TIMER_SLACK)));
        let ends_when_idle = now >= self.linger;
        let urgent_at = self.started + now;
        let is_worth_recording = |sender: &Sender| {
            let (results, awaited) = sender.urgent_results(urgent_at);
            pace::is_worth_recording(results, awaited)
        };
        self.wait_until(now + pause, |sender| {
            let is_enough = ends_when_idle || sender.outcomes.len() >= pace::FULL_EXCHANGE;
            is_worth_recording(sender) || (is_enough && !is_idle && sender.in_flight() == 0)
        });
        self.ahead_slots = match is_worth_recording(&self.sender) {
            true => pace::ahead(
                self.limits.slots,
                round.requests,
                round.took + (self.started.elapsed() - self.exchanged_at),
            ),
            false => 0,
        };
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

/// Untried endpoints that are claimed ahead may hang, and must then hold no more than the slow ones' half.
fn mark_extra(requests: &mut [Request], slots: u32, mut slow_slots: u32) {
    for Request { lease, .. } in requests.iter_mut().filter(|it| it.lease.claim.is_slow) {
        lease.is_extra = slow_slots >= slots.div_ceil(2);
        slow_slots += lease.slots;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::work::tests::requests;

    #[test]
    fn only_slow_requests_beyond_their_half_are_extra() {
        let claims = [true, false, true].map(|is_slow| requests(&["1", "2"], is_slow));
        let mut all: Vec<Request> = claims.into_iter().flatten().collect();
        mark_extra(&mut all, 8, 1);
        let extra: Vec<bool> = all.iter().map(|it| it.lease.is_extra).collect();
        assert_eq!(extra, [false, false, false, false, false, true]);
    }
}
