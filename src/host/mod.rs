//! What the component asks of its host, apart from Postgres. Moving to another SDK changes only
//! this module and `ledger`.

pub mod inbound;
pub mod outbound;

use std::cell::Cell;
use std::time::{Duration, Instant, UNIX_EPOCH};

use chrono::{DateTime, Utc};

pub fn variable(name: &str) -> Option<String> {
    spin_sdk::variables::get(name).ok()
}

pub fn random<const LENGTH: usize>() -> [u8; LENGTH] {
    let mut bytes = [0; LENGTH];
    getrandom::fill(&mut bytes).expect("the host provides random bytes");
    bytes
}

pub fn now() -> DateTime<Utc> {
    DateTime::UNIX_EPOCH + UNIX_EPOCH.elapsed().unwrap_or_default()
}

thread_local! {
    static STARTED: Instant = Instant::now();
    static WAITED: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// When this instance first asked, which is when the host's limits began to count.
pub fn started() -> Instant {
    STARTED.with(|started| *started)
}

/// Makes a call that blocks. WASI has no processor clock, so a run counts all other time as its own.
pub fn waiting<T>(call: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let result = call();
    WAITED.set(WAITED.get() + began.elapsed());
    result
}

pub fn time_waited() -> Duration {
    WAITED.get()
}
