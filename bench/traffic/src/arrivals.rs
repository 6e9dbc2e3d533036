//! What has arrived, kept by group so that one case can tell its tenants apart.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

#[derive(Default)]
struct Group {
    /// When each event id first reached each path, in Unix seconds.
    first_seen: HashMap<(String, String), f64>,
    /// Repeats too.
    arrivals: u64,
    bytes: usize,
    first_at: Option<f64>,
}

fn groups() -> MutexGuard<'static, HashMap<String, Group>> {
    static GROUPS: LazyLock<Mutex<HashMap<String, Group>>> = LazyLock::new(Mutex::default);
    GROUPS.lock().expect("no holder of this lock panics")
}

pub fn record<'a>(
    group: &str,
    path: &str,
    event_ids: impl IntoIterator<Item = &'a str>,
    bytes: usize,
) {
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs_f64();
    let mut groups = groups();
    let group = groups.entry(group.to_owned()).or_default();
    for event_id in event_ids {
        let delivery = (event_id.to_owned(), path.to_owned());
        group.first_seen.entry(delivery).or_insert(now);
        group.arrivals += 1;
    }
    group.bytes += bytes;
    group.first_at.get_or_insert(now);
}

pub fn summary(group: &str) -> Value {
    let mut groups = groups();
    let group = groups.entry(group.to_owned()).or_default();
    json!({
        "distinct": group.first_seen.len(),
        "arrivals": group.arrivals,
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
