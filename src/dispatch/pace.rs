//! The run loop's decisions about time.

use std::time::Duration;

/// Kept at the end of a run for recording its last results.
const CLOSING_TIME: Duration = Duration::from_secs(3);
/// The ledger's lease, less time to record a result.
const USABLE_LEASE: Duration = Duration::from_secs(57);

/// The longest budget of an attempt that may still be claimed.
pub fn max_budget(run_time: Duration, elapsed: Duration) -> Duration {
    run_time.saturating_sub(elapsed + CLOSING_TIME)
}

/// How long to wait before asking again: briefly after recent work, longer when idle.
pub fn pause(idle_for: Duration) -> Duration {
    (idle_for / 4).clamp(Duration::from_millis(4), Duration::from_millis(200))
}

/// Resting for twice what an exchange took keeps a trickle of events from costing the database more
/// than a third of a core, and makes batches grow when it is busy.
pub fn pause_after_claiming(exchange_took: Duration) -> Duration {
    (exchange_took * 2).clamp(pause(Duration::ZERO), Duration::from_millis(40))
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
