//! The `limit` and `cursor` of a list.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Utc};
use hookspin_api::{
    Page,
    limits::{DEFAULT_PAGE, LONGEST_PAGE},
};
use schemars::JsonSchema;
use serde::Deserialize;
use uuid::Uuid;

use super::input::{PartsRead, read_query};
use super::{Call, Input, Operation, Problem, Result};

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// How many items a page holds at most.
    #[serde(default = "Paging::default_limit")]
    #[schemars(range(min = 1, max = LONGEST_PAGE))]
    pub limit: i32,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

impl Paging {
    pub(super) const NAMES: [&str; 2] = ["limit", "cursor"];

    fn default_limit() -> i32 {
        DEFAULT_PAGE
    }

    pub fn cursor<T: FromStr>(&self) -> Result<Option<T>> {
        let cursor = self.cursor.as_deref().filter(|cursor| !cursor.is_empty());
        let cursor = cursor.map(str::parse).transpose();
        cursor.map_err(|_| Self::unknown_cursor())
    }

    pub fn unknown_cursor() -> Problem {
        Problem::invalid("The cursor is not one that this list gave.")
    }

    /// How many items to ask the ledger for. The extra one tells whether another page follows.
    pub fn fetch_count(&self) -> i32 {
        self.limit + 1
    }

    pub fn page<T, Cursor: ToString>(
        &self,
        mut data: Vec<T>,
        cursor_of: impl Fn(&T) -> Cursor,
    ) -> Page<T> {
        let has_more = data.len() > self.limit as usize;
        data.truncate(self.limit as usize);
        let next_cursor = data
            .last()
            .filter(|_| has_more)
            .map(|last| cursor_of(last).to_string());
        Page { data, next_cursor }
    }
}

/// A place in a list of subscriptions. It stays valid when the subscription that it came from is deleted.
#[derive(Clone, Copy)]
pub struct Place(pub DateTime<Utc>, pub Uuid);

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(
            formatter,
            "{}.{}",
            self.0.timestamp_micros(),
            self.1.simple()
        )
    }
}

impl FromStr for Place {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        let (microseconds, id) = text.split_once('.').ok_or(())?;
        let created_at = microseconds
            .parse()
            .ok()
            .and_then(DateTime::from_timestamp_micros);
        Ok(Self(created_at.ok_or(())?, id.parse().map_err(|_| ())?))
    }
}

impl Input for Paging {
    fn read(call: &Call) -> Result<Self> {
        call.parts_read.update(|read| PartsRead {
            paging: true,
            ..read
        });
        let paging: Self = read_query(call, |name| Self::NAMES.contains(&name))?;
        if !(1..=LONGEST_PAGE).contains(&paging.limit) {
            return Err(Problem::invalid(format!(
                "The limit must be from 1 to {LONGEST_PAGE}."
            )));
        }
        Ok(paging)
    }

    fn describe(operation: &mut Operation) {
        operation.takes_parameters::<Self>("query");
    }
}
