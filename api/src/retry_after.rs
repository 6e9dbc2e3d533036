//! The `Retry-After` header. The ledger decides what the wait may change.

use std::time::SystemTime;

/// The seconds that a receiver asks us to wait, or `None` for a value that is not valid.
pub fn seconds(value: &[u8], now: SystemTime) -> Option<u32> {
    let text = str::from_utf8(value).ok()?.trim();
    if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some(text.parse().unwrap_or(u32::MAX));
    }
    let wait = httpdate::parse_http_date(text)
        .ok()?
        .duration_since(now)
        .ok()?;
    Some(
        wait.as_millis()
            .div_ceil(1000)
            .try_into()
            .unwrap_or(u32::MAX),
    )
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn invalid_values_are_ignored_and_huge_ones_saturate() {
        for value in [
            "",
            "-1",
            "+5",
            "1.5",
            "abc",
            "Thu, 01 Jan 1970 00:00:00 GMT",
        ] {
            assert_eq!(
                seconds(value.as_bytes(), SystemTime::now()),
                None,
                "{value}"
            );
        }
        assert_eq!(seconds(&[b'9'; 20], UNIX_EPOCH), Some(u32::MAX));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(2000)
        })]

        #[test]
        fn a_number_and_a_date_ask_for_the_same_wait(wait in 1u32..10_000_000, second in 0u64..4_000_000_000, past in 0u64..1000) {
            let now = UNIX_EPOCH + Duration::from_millis(second * 1000 + past);
            let date = httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(second + u64::from(wait)));
            prop_assert_eq!(seconds(date.as_bytes(), now), Some(wait));
            prop_assert_eq!(seconds(format!(" 0{wait} ").as_bytes(), now), Some(wait));
        }

        #[test]
        fn bytes_without_a_digit_ask_for_nothing(mut value: Vec<u8>) {
            value.retain(|byte| !byte.is_ascii_digit());
            prop_assert_eq!(seconds(&value, UNIX_EPOCH), None);
        }
    }
}
