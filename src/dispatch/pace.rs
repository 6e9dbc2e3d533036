//! The run loop's decisions about time.

use std::time::Duration;

/// Kept at the end of a run for recording its last results.
const CLOSING_TIME: Duration = Duration::from_secs(3);
/// The ledger's lease, less time to record a result.
const USABLE_LEASE: Duration = Duration::from_secs(57);
/// The longest wait for work inside the ledger. A run that is not seen for 3 s counts as dead.
pub const PATIENCE: Duration = Duration::from_secs(1);
const CREDIT: Duration = Duration::from_millis(100);
const LONGEST_REST: Duration = Duration::from_millis(40);

/// The longest budget of an attempt that may still be claimed.
pub fn max_budget(run_time: Duration, elapsed: Duration) -> Duration {
    run_time.saturating_sub(elapsed + CLOSING_TIME)
}

/// How long a run may go on claiming attempts with this budget, or `None` once it may not.
pub fn claiming_time(run_time: Duration, elapsed: Duration, budget: Duration) -> Option<Duration> {
    max_budget(run_time, elapsed).checked_sub(budget)
}

/// How long to wait before asking again: briefly after recent work, longer when idle.
pub fn pause(idle_for: Duration) -> Duration {
    (idle_for / 4).clamp(Duration::from_millis(4), Duration::from_millis(200))
}

/// Keeps a steady stream of small exchanges to half of the time, so that batches grow when the
/// database is busy, and yet lets an occasional one go at once.
#[derive(Default)]
pub struct Rest {
    /// Counted from the start of the run.
    owed_until: Duration,
}

impl Rest {
    /// The rest that is due after an exchange that ran from `began` to `ended`.
    pub fn after(&mut self, began: Duration, ended: Duration) -> Duration {
        let owed_until = self.owed_until.max(began) + (ended - began) * 2;
        self.owed_until = owed_until.min(ended + CREDIT + LONGEST_REST);
        self.owed_until.saturating_sub(ended + CREDIT)
    }
}

/// Whether claims of these sizes look cut short by slots or shares, so that recording their results
/// early would bring more work.
pub fn suggests_backlog(claim_sizes: &[usize]) -> bool {
    claim_sizes.iter().any(|&size| size >= 4) || claim_sizes.len() >= 32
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

    #[test]
    fn only_a_stream_of_exchanges_earns_a_rest() {
        let last_rest = |gap_ms: u64| {
            let mut rest = Rest::default();
            let begins = (0..100).map(|turn| Duration::from_millis(turn * gap_ms));
            let rests = begins.map(|began| rest.after(began, began + Duration::from_millis(3)));
            rests.fold(Duration::ZERO, |_, latest| latest)
        };
        assert_eq!(last_rest(20), Duration::ZERO);
        assert_eq!(last_rest(3), LONGEST_REST);
    }

    #[test]
    fn polling_slows_down_within_bounds() {
        assert_eq!(pause(Duration::ZERO), Duration::from_millis(4));
        assert_eq!(pause(seconds(60)), Duration::from_millis(200));
    }

    #[test]
    fn only_large_or_many_claims_suggest_a_backlog() {
        assert!(!suggests_backlog(&[1, 3, 1]));
        assert!(suggests_backlog(&[4]) && suggests_backlog(&[1; 32]));
    }

    #[test]
    fn a_stale_claim_is_not_sent() {
        assert!(lease_covers(seconds(42), seconds(15)));
        assert!(!lease_covers(seconds(43), seconds(15)));
    }
}
