//! What has arrived, kept by group so that one case can tell its tenants apart.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

#[derive(Default)]
struct Group {
    /// When each event id first reached each path, in Unix seconds.
    first_seen: HashMap<(String, String), f64>,
    requests: u64,
    bytes: u64,
    first_at: Option<f64>,
}

fn groups() -> MutexGuard<'static, HashMap<String, Group>> {
    static GROUPS: LazyLock<Mutex<HashMap<String, Group>>> = LazyLock::new(Mutex::default);
    GROUPS.lock().expect("no holder of this lock panics")
}

pub fn record(group: &str, path: &str, event_id: &str, bytes: u64) {
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs_f64();
    let mut groups = groups();
    let group = groups.entry(group.to_owned()).or_default();
    group
        .first_seen
        .entry((event_id.to_owned(), path.to_owned()))
        .or_insert(now);
    group.requests += 1;
    group.bytes += bytes;
    group.first_at.get_or_insert(now);
}

pub fn summary(group: &str) -> Value {
    let mut groups = groups();
    let group = groups.entry(group.to_owned()).or_default();
    json!({
        "distinct": group.first_seen.len(),
        "requests": group.requests,
        "bytes": group.bytes,
        "first_at": group.first_at,
    })
}

/// Each delivery's event id and time of arrival.
pub fn list(group: &str) -> Value {
    let mut groups = groups();
    let group = groups.entry(group.to_owned()).or_default();
    let arrivals = group.first_seen.iter();
    arrivals.map(|((id, _), at)| json!([id, at])).collect()
}
