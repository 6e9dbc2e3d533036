//! How many slots the host's limits on memory and processor time leave a run.

use std::time::Duration;

use crate::config::Limits;

/// The program, and one read of large bodies. Those are the host's to hold once they are sent.
const FIXED_MIB: u32 = 10;
/// A slot holds its lease and at most a small body.
const SLOTS_IN_A_MIB: u32 = 128;
/// Enough to read, sign and send a full slot.
const CPU_FOR_A_SLOT: Duration = Duration::from_millis(2);
/// With time for fewer, exchanges would use up the rest.
const FEWEST_SLOTS: u32 = 16;

/// The most slots that a run may hold once it has been busy for so long, or `None` when it must stop claiming.
pub fn most_slots(limits: &Limits, busy_for: Duration) -> Option<u32> {
    let by_memory = (limits.memory_mib).map_or(u32::MAX, |mib| (mib - FIXED_MIB) * SLOTS_IN_A_MIB);
    let by_cpu = limits.cpu_time.map_or(u32::MAX, |time| {
        // The margin is for what came before the run, and for ending it.
        let left = (time * 9 / 10).saturating_sub(busy_for);
        left.div_duration_f64(CPU_FOR_A_SLOT) as u32
    });
    Some(by_memory.min(by_cpu)).filter(|slots| *slots >= FEWEST_SLOTS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_shrink_with_the_time_that_is_left() {
        let slots = |memory_mib, cpu_ms: Option<u64>, busy_ms| {
            let limits = Limits {
                slots: 256,
                pause: Duration::ZERO,
                run_time: Duration::MAX,
                memory_mib,
                cpu_time: cpu_ms.map(Duration::from_millis),
            };
            most_slots(&limits, Duration::from_millis(busy_ms))
        };
        assert_eq!(slots(None, None, 60_000), Some(u32::MAX));
        assert_eq!(slots(Some(20), None, 0), Some(1280));
        let by_time = [0, 400, 430].map(|busy_ms| slots(Some(20), Some(500), busy_ms));
        assert_eq!(by_time, [Some(225), Some(25), None]);
    }
}
