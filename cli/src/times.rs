//! Numbers, spans and times, read as people type them.

use std::time::SystemTime;

/// Reads `90`, `90s`, `5m` or `1h 30m` as seconds.
pub fn seconds(text: &str) -> Result<u64, String> {
    let text = text.trim();
    let whole = || {
        humantime::parse_duration(text)
            .ok()
            .filter(|span| span.subsec_nanos() == 0)
            .map(|span| span.as_secs())
    };
    text.parse()
        .ok()
        .or_else(whole)
        .ok_or_else(|| "give whole seconds, or a span such as 30s, 5m, 2h or 7d".to_owned())
}

/// A number as the API takes it. One that does not fit is over every bound, so the component refuses it.
pub fn saturated(number: impl TryInto<i32>) -> i32 {
    number.try_into().unwrap_or(i32::MAX)
}

/// Reads a span ago or a date in UTC. The component judges anything else as RFC 3339.
pub fn time(text: &str) -> Result<String, String> {
    let text = text.trim();
    if let Ok(span) = humantime::parse_duration(text.trim_end_matches(" ago")) {
        let moment = SystemTime::now()
            .checked_sub(span)
            .unwrap_or(SystemTime::UNIX_EPOCH)
            .max(SystemTime::UNIX_EPOCH);
        return Ok(humantime::format_rfc3339_micros(moment).to_string());
    }
    let midnight = format!("{text}T00:00:00Z");
    Ok(if humantime::parse_rfc3339(&midnight).is_ok() {
        midnight
    } else {
        text.replacen(' ', "T", 1)
    })
}

#[cfg(test)]
mod tests {
    use super::{seconds, time};

    #[test]
    fn spans_and_times_are_read_as_people_type_them() {
        assert_eq!(
            ["90", " 5m", "1h 30m"].map(seconds),
            [Ok(90), Ok(300), Ok(5400)]
        );
        assert!(seconds("500ms").is_err());
        assert_eq!(time("2026-03-04").unwrap(), "2026-03-04T00:00:00Z");
        assert_eq!(
            time("2026-03-04 05:06:07+02:00").unwrap(),
            "2026-03-04T05:06:07+02:00"
        );
        assert!(time("2d ago").unwrap() < time("1h").unwrap());
    }
}
