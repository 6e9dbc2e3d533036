//! The API's limits. SQL repeats the payload's size, some settings' bounds and the last group.
//! tests/e2e/test_bounds.py holds the bounds in both places equal.

pub const LARGEST_PAYLOAD: usize = 1 << 20;
pub const LARGEST_BATCH: usize = 1000;
pub const DEFAULT_PAGE: i32 = 50;
pub const LONGEST_PAGE: i32 = 250;
pub const LONGEST_NAME: usize = 255;
pub const SHORTEST_KEY: usize = 32;
pub const LONGEST_TOKEN_SECONDS: u32 = 7 * 24 * 3600;
pub const LONGEST_RUN_SECONDS: u32 = 3600;
pub const DEFAULT_OVERVIEW_HOURS: i32 = 24;

pub const LONGEST_DESCRIPTION: usize = 1000;
pub const MOST_EVENT_TYPES: usize = 250;
pub const MOST_METADATA_BYTES: usize = 4096;
pub const MOST_HEADERS: usize = 20;
pub const MOST_HEADER_BYTES: usize = 8 * 1024;
pub const MOST_RETRIES: usize = 24;
pub const LONGEST_RETRY_SECONDS: i32 = 86_400;
pub const MOST_IN_FLIGHT: i32 = 1000;
/// A lease of 60 s must cover the attempt and its recording.
pub const LONGEST_TIMEOUT_SECONDS: i32 = 55;
pub const MOST_BATCH_EVENTS: i32 = 1000;
pub const LARGEST_RATE_COUNT: i32 = 1_000_000;
pub const LONGEST_RATE_SECONDS: i32 = 3600;
pub const LONGEST_TEMPLATE: usize = 8 * 1024;
pub const LARGEST_EVENT_TYPE: usize = 128 * 1024;
pub const LARGEST_CATALOGUE_FILE: usize = 3 << 20;
pub const MOST_PULLED: u16 = 100;

pub const LONGEST_GRACE_SECONDS: i32 = 30 * 86_400;
pub const LONGEST_RETENTION_DAYS: i32 = 36_500;
pub const LONGEST_OVERVIEW_HOURS: i32 = 720;
