//! When a run makes its next exchange, and how much it asks for.
//!
//! An exchange costs Postgres about the same for one delivery as for hundreds. So a run pauses between
//! exchanges unless work waits for its results, and under a backlog it claims more than it can start at once.

use std::time::Duration;

/// Kept at the end of a run, and of a lease, for recording results.
pub const CLOSING_TIME: Duration = Duration::from_secs(3);
/// For this long a run takes attempts of any budget, and cuts them to the time that it has.
pub const YOUTH: Duration = Duration::from_secs(2);
/// The longest that claimed requests wait for earlier ones to end.
pub const LONGEST_QUEUEING: Duration = Duration::from_millis(150);
/// The most that a busy run pauses while other work waits for its results.
pub const URGENT_PAUSE: Duration = Duration::from_millis(30);
/// No pause is shorter, so lanes whose timers fall closer together share an exchange.
pub const TIMER_SLACK: Duration = Duration::from_millis(4);
/// This many results are worth an exchange of their own.
pub const FULL_EXCHANGE: usize = 64;
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// How long an exchange and its requests should take. A quiet tenant waits for them.
const ROUND_TIME: Duration = Duration::from_millis(150);

/// The longest budget of an attempt that may still be claimed.
pub fn max_budget(run_time: Duration, elapsed: Duration) -> Duration {
    run_time.saturating_sub(elapsed + CLOSING_TIME)
}

/// The longest budget that a run gives in full to all that it claims in its youth.
pub fn longest_budget(run_time: Duration) -> Duration {
    max_budget(run_time, YOUTH)
}

/// A run that was slow to start settles for a shorter budget, down to half, so that it still claims for a while.
pub fn budget_after_start(run_time: Duration, elapsed: Duration, budget: Duration) -> Duration {
    max_budget(run_time, elapsed + YOUTH).clamp(budget / 2, budget)
}

/// How long a run may go on claiming attempts with this budget, or `None` once it may not.
pub fn claiming_time(run_time: Duration, elapsed: Duration, budget: Duration) -> Option<Duration> {
    max_budget(run_time, elapsed).checked_sub(budget)
}

/// After a stall, another run may already own the delivery, and sending would break its limits.
pub fn lease_covers(lease_term: Duration, attempt_ends_after: Duration) -> bool {
    attempt_ends_after + CLOSING_TIME <= lease_term
}

/// The pause between exchanges, which grows while there is nothing to do.
pub fn pause(idle_for: Duration, shortest: Duration) -> Duration {
    (idle_for / 4)
        .min(LONGEST_PAUSE)
        .max(shortest)
        .max(TIMER_SLACK)
}

/// Whether the results that other work waits for end the pause: most of them have come.
pub fn is_worth_recording(results: usize, awaited: usize) -> bool {
    results > 0 && results >= 7 * awaited
}

/// How many slots to claim beyond a run's own, when the last exchange and its requests took so long.
pub fn ahead(slots: u32, requests: usize, took: Duration) -> u32 {
    let in_a_round = requests as f64 * ROUND_TIME.div_duration_f64(took);
    (in_a_round as u32).saturating_sub(slots).min(4 * slots)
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
        assert_eq!(
            (
                pause(Duration::ZERO, URGENT_PAUSE),
                pause(seconds(60), URGENT_PAUSE)
            ),
            (URGENT_PAUSE, LONGEST_PAUSE)
        );
    }

    #[test]
    fn results_need_not_wait_for_the_last_answer() {
        assert!(is_worth_recording(20, 1));
        assert!(!is_worth_recording(20, 10));
        assert!(!is_worth_recording(0, 0));
    }

    #[test]
    fn a_run_claims_ahead_only_what_it_can_soon_send() {
        assert_eq!(ahead(256, 200, ROUND_TIME), 0);
        assert_eq!(ahead(256, 200, ROUND_TIME / 2), 144);
        assert_eq!(ahead(256, 200, Duration::ZERO), 1024);
    }

    #[test]
    fn a_stale_claim_is_not_sent() {
        assert!(lease_covers(seconds(60), seconds(57)));
        assert!(!lease_covers(seconds(60), seconds(58)));
    }
}
