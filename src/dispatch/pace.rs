//! When a run makes its next exchange.
//!
//! An exchange costs about the same for a few deliveries as for many. So a run with a backlog gathers
//! most of its results first, and a quiet run makes each exchange at once.

use std::time::Duration;

/// Kept at the end of a run, and of a lease, for recording results.
const CLOSING_TIME: Duration = Duration::from_secs(3);
/// How long a run with a backlog waits for the rest of its results.
const GATHERING_TIME: Duration = Duration::from_millis(30);
const SHORTEST_PAUSE: Duration = Duration::from_millis(4);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// The longest budget of an attempt that may still be claimed.
pub fn max_budget(run_time: Duration, elapsed: Duration) -> Duration {
    run_time.saturating_sub(elapsed + CLOSING_TIME)
}

/// How long a run may go on claiming attempts with this budget, or `None` once it may not.
pub fn claiming_time(run_time: Duration, elapsed: Duration, budget: Duration) -> Option<Duration> {
    max_budget(run_time, elapsed).checked_sub(budget)
}

/// After a stall, another run may already own the delivery, and sending would break its limits.
pub fn lease_covers(lease_term: Duration, attempt_ends_after: Duration) -> bool {
    attempt_ends_after + CLOSING_TIME <= lease_term
}

/// What an exchange left for the run to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outlook {
    /// Another exchange at once may do more.
    More,
    /// Work is waiting for results to make room.
    Backlog,
    CaughtUp,
}

impl Outlook {
    /// The longest time to gather results. Polling slows down the longer there has been nothing to do.
    pub fn longest_pause(self, idle_for: Duration, in_flight: usize) -> Duration {
        match self {
            Self::More => Duration::ZERO,
            Self::Backlog if in_flight > 0 => GATHERING_TIME,
            Self::CaughtUp if in_flight == 0 && idle_for.is_zero() => Duration::ZERO,
            _ => (idle_for / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
        }
    }

    /// Whether results end the pause: all that the run waits for or, under a backlog, most.
    pub fn is_worth_recording(self, results: usize, awaited: usize) -> bool {
        results > 0 && (awaited == 0 || (self == Self::Backlog && results >= 7 * awaited))
    }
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

    #[test]
    fn polling_slows_down_within_bounds() {
        let pause = |idle_for| Outlook::CaughtUp.longest_pause(idle_for, 1);
        assert_eq!(
            (pause(Duration::ZERO), pause(seconds(60))),
            (SHORTEST_PAUSE, LONGEST_PAUSE)
        );
    }

    #[test]
    fn only_under_a_backlog_do_results_go_before_the_last_answer() {
        assert!(Outlook::Backlog.is_worth_recording(20, 1));
        assert!(!Outlook::CaughtUp.is_worth_recording(20, 1));
        assert!(Outlook::CaughtUp.is_worth_recording(20, 0));
    }

    #[test]
    fn a_stale_claim_is_not_sent() {
        assert!(lease_covers(seconds(60), seconds(57)));
        assert!(!lease_covers(seconds(60), seconds(58)));
    }
}
