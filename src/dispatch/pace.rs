//! The run loop's decisions about time.

use std::time::Duration;

/// Kept at the end of a run for recording its last results.
const CLOSING_TIME: Duration = Duration::from_secs(3);
/// The ledger's lease, less time to record a result.
const USABLE_LEASE: Duration = Duration::from_secs(57);
/// The longest wait for work inside the ledger. A run that is not seen for 3 s counts as dead.
pub const PATIENCE: Duration = Duration::from_millis(1800);
const CREDIT: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_millis(40);
const SHORTEST_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// How long a run with most of its slots taken waits for a batch of results.
const GATHERING_TIME: Duration = Duration::from_millis(30);

/// The longest budget of an attempt that may still be claimed.
pub fn max_budget(run_time: Duration, elapsed: Duration) -> Duration {
    run_time.saturating_sub(elapsed + CLOSING_TIME)
}

/// How long a run may go on claiming attempts with this budget, or `None` once it may not.
pub fn claiming_time(run_time: Duration, elapsed: Duration, budget: Duration) -> Option<Duration> {
    max_budget(run_time, elapsed).checked_sub(budget)
}

/// What one exchange did. Its times count from the start of the run.
#[derive(Default)]
pub struct Exchange {
    pub asked_at: Duration,
    pub ended_at: Duration,
    /// If so, its length says nothing of the database's load.
    pub may_have_waited: bool,
    pub recorded: usize,
    /// How many deliveries it claimed from each subscription.
    pub claim_sizes: Vec<usize>,
    /// Another exchange at once may find more.
    pub more: bool,
    /// The attempts under way after it.
    pub in_flight: usize,
}

impl Exchange {
    pub fn found_work(&self) -> bool {
        self.more || !self.claim_sizes.is_empty()
    }
}

/// Chooses when to exchange next. An exchange costs about the same for few deliveries as for many,
/// so a busy run makes few and large ones, and a quiet run makes each at once.
pub struct Pace {
    slots: usize,
    /// The last claims looked cut short by slots or shares, so recording results will bring more.
    has_backlog: bool,
    /// When the run last claimed or recorded anything.
    worked_at: Duration,
    /// A stream of small exchanges owes as much rest as it took, less a credit.
    owed_until: Duration,
    /// Until then even a finished batch waits.
    rested_at: Duration,
}

impl Pace {
    pub fn new(slots: u32) -> Self {
        Self {
            slots: slots as usize,
            has_backlog: false,
            worked_at: Duration::ZERO,
            owed_until: Duration::ZERO,
            rested_at: Duration::ZERO,
        }
    }

    pub fn idle_for(&self, now: Duration) -> Duration {
        now - self.worked_at
    }

    /// The longest time to gather results before the next exchange.
    pub fn pause_after(&mut self, exchange: &Exchange) -> Duration {
        let (sizes, now) = (&exchange.claim_sizes, exchange.ended_at);
        if !sizes.is_empty() {
            self.has_backlog = sizes.iter().any(|&size| size >= 4) || sizes.len() >= 32;
        }
        let has_worked = !sizes.is_empty() || exchange.recorded > 0;
        if has_worked {
            self.worked_at = now;
        }

        if has_worked && self.has_backlog && 2 * exchange.in_flight > self.slots {
            GATHERING_TIME
        } else if exchange.more {
            Duration::ZERO
        } else if has_worked {
            self.rested_at = now + self.rest_after(exchange);
            match exchange.in_flight {
                0 => self.rested_at - now,
                _ => SHORTEST_PAUSE.max(self.rested_at - now),
            }
        } else {
            let pause = (self.idle_for(now) / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
            pause.saturating_sub(now - exchange.asked_at)
        }
    }

    /// Whether results should end the pause: all that the run holds or, under a backlog, most.
    pub fn is_worth_recording(&self, results: usize, in_flight: usize, now: Duration) -> bool {
        results > 0
            && match self.has_backlog {
                true => results >= 7 * in_flight,
                false => in_flight == 0 && now >= self.rested_at,
            }
    }

    fn rest_after(&mut self, exchange: &Exchange) -> Duration {
        // One out for each one in is the mark of an ordering key or a limit, where no batch can grow.
        if self.has_backlog || exchange.recorded == exchange.claim_sizes.iter().sum::<usize>() {
            return Duration::ZERO;
        }
        let ended = exchange.ended_at;
        let began = match exchange.may_have_waited {
            true => ended,
            false => exchange.asked_at,
        };
        let owed_until = self.owed_until.max(began) + (ended - began) * 2;
        self.owed_until = owed_until.min(ended + CREDIT + LONGEST_REST);
        self.owed_until.saturating_sub(ended + CREDIT)
    }
}

/// After a stall, another run may already own the delivery, and sending would break its limits.
pub fn lease_covers(since_claim_began: Duration, budget: Duration) -> bool {
    since_claim_began + budget <= USABLE_LEASE
}

#[cfg(test)]
mod tests {
    use super::*;

    const fn seconds(count: u64) -> Duration {
        Duration::from_secs(count)
    }

    #[test]
    fn a_claimed_attempt_ends_before_the_run_does() {
        assert_eq!(max_budget(seconds(30), seconds(12)), seconds(15));
        assert_eq!(max_budget(seconds(30), seconds(40)), Duration::ZERO);
        let left = |elapsed| claiming_time(seconds(30), seconds(elapsed), seconds(15));
        assert_eq!((left(11), left(13)), (Some(seconds(1)), None));
    }

    fn claiming(claim_sizes: &[usize]) -> Exchange {
        Exchange {
            claim_sizes: claim_sizes.to_vec(),
            in_flight: claim_sizes.iter().sum(),
            ..Exchange::default()
        }
    }

    #[test]
    fn only_a_stream_of_exchanges_earns_a_rest() {
        let last_pause = |gap_ms: u64| {
            let mut pace = Pace::new(256);
            let exchanges = (0..100).map(|turn| Exchange {
                asked_at: Duration::from_millis(turn * gap_ms),
                ended_at: Duration::from_millis(turn * gap_ms + 3),
                recorded: 1,
                ..Exchange::default()
            });
            exchanges.fold(Duration::MAX, |_, exchange| pace.pause_after(&exchange))
        };
        assert_eq!(last_pause(20), Duration::ZERO);
        assert_eq!(last_pause(3), LONGEST_REST);
    }

    #[test]
    fn deliveries_that_go_one_after_another_are_not_slowed_by_rests() {
        let mut pace = Pace::new(256);
        for turn in 0..100 {
            let ended_at = Duration::from_millis(turn * 3 + 3);
            pace.pause_after(&Exchange {
                asked_at: Duration::from_millis(turn * 3),
                ended_at,
                recorded: 1,
                ..claiming(&[1])
            });
            assert!(pace.is_worth_recording(1, 0, ended_at));
        }
    }

    #[test]
    fn polling_slows_down_within_bounds() {
        let pause_at = |now| {
            Pace::new(256).pause_after(&Exchange {
                asked_at: now,
                ended_at: now,
                ..Exchange::default()
            })
        };
        assert_eq!(pause_at(Duration::ZERO), SHORTEST_PAUSE);
        assert_eq!(pause_at(seconds(60)), LONGEST_PAUSE);
    }

    #[test]
    fn only_under_a_backlog_do_results_go_before_the_last_answer() {
        let goes_early = |claim_sizes: &[usize]| {
            let mut pace = Pace::new(256);
            pace.pause_after(&claiming(claim_sizes));
            pace.is_worth_recording(20, 1, seconds(1))
        };
        assert!(!goes_early(&[1, 3, 1]));
        assert!(goes_early(&[4]) && goes_early(&[1; 32]));
    }

    #[test]
    fn a_run_with_few_free_slots_gathers_results_although_more_work_waits() {
        let pause_with = |claimed| {
            Pace::new(256).pause_after(&Exchange {
                more: true,
                ..claiming(&[claimed])
            })
        };
        assert_eq!(pause_with(64), Duration::ZERO);
        assert_eq!(pause_with(192), GATHERING_TIME);
    }

    #[test]
    fn a_stale_claim_is_not_sent() {
        assert!(lease_covers(seconds(42), seconds(15)));
        assert!(!lease_covers(seconds(43), seconds(15)));
    }
}
