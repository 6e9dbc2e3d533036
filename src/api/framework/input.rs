//! What handlers take. Each type reads itself from the request and describes itself for OpenAPI.

use std::str::FromStr;

use hookspin_api::{
    Page,
    limits::{DEFAULT_PAGE, LONGEST_PAGE},
};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use url::form_urlencoded;

use super::{Call, Operation, Problem, Result};

pub trait Input: Sized {
    fn read(call: &Call) -> Result<Self>;
    fn describe(_operation: &mut Operation) {}
}

impl Input for () {
    fn read(_: &Call) -> Result<Self> {
        Ok(())
    }
}

/// Two inputs, read in order.
impl<First: Input, Second: Input> Input for (First, Second) {
    fn read(call: &Call) -> Result<Self> {
        Ok((First::read(call)?, Second::read(call)?))
    }

    fn describe(operation: &mut Operation) {
        First::describe(operation);
        Second::describe(operation);
    }
}

/// A JSON object as the request's body, where none counts as `{}`, or JSON as a 200 answer.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> Input for Json<T> {
    fn read(call: &Call) -> Result<Self> {
        let body = call.body()?;
        let text = str::from_utf8(&body)
            .map_err(|_| Problem::new(400, "The request body is not UTF-8."))?;
        let text = match text.trim_start_matches('\u{feff}').trim() {
            "" => "{}",
            text if text.starts_with('{') => text,
            _ => return Err(Problem::new(400, "The request body must be a JSON object.")),
        };
        let malformed = |error: &serde_json::Error| {
            Problem::new(400, format!("The request body is not JSON: {error}."))
        };
        let mut deserializer = serde_json::Deserializer::from_str(text);
        let value = serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
            if error.inner().is_data() {
                let fault = without_quoted_value(&error.to_string());
                Problem::invalid(format!("The request body is wrong: {fault}."))
            } else {
                malformed(error.inner())
            }
        })?;
        deserializer.end().map_err(|error| malformed(&error))?;
        Ok(Self(value))
    }

    fn describe(operation: &mut Operation) {
        operation.takes_json::<T>();
    }
}

/// serde quotes a string that it did not expect, and that may be a secret in the wrong field.
fn without_quoted_value(message: &str) -> String {
    let before = message.split_once("string \"");
    match before.and_then(|(before, rest)| Some((before, rest.rsplit_once("\", expected")?.1))) {
        Some((before, after)) => format!("{before}a string, expected{after}"),
        None => message.to_owned(),
    }
}

/// The query string, apart from what [`Paging`] reads.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned + JsonSchema> Input for Query<T> {
    fn read(call: &Call) -> Result<Self> {
        read_query(call, |name| !Paging::NAMES.contains(&name)).map(Self)
    }

    fn describe(operation: &mut Operation) {
        operation.takes_parameters::<T>("query");
    }
}

/// Refuses any query, such as a `?dryRun=true` whose sender expects nothing to happen.
pub struct NoQuery;

impl Input for NoQuery {
    fn read(call: &Call) -> Result<Self> {
        match form_urlencoded::parse(call.request.query.as_bytes()).next() {
            Some((name, _)) => Err(Problem::invalid(format!(
                "This route takes no query: remove {name:?}."
            ))),
            None => Ok(Self),
        }
    }
}

fn read_query<T: DeserializeOwned>(call: &Call, is_wanted: fn(&str) -> bool) -> Result<T> {
    let pairs = form_urlencoded::parse(call.request.query.as_bytes());
    let pairs = pairs.filter(|(name, _)| is_wanted(name));
    let mut wanted = form_urlencoded::Serializer::new(String::new());
    for (name, value) in pairs {
        wanted.append_pair(&name, value.trim());
    }
    let wanted = wanted.finish();
    let deserializer =
        serde_urlencoded::Deserializer::new(form_urlencoded::parse(wanted.as_bytes()));
    serde_path_to_error::deserialize(deserializer)
        .map_err(|error| Problem::invalid(format!("The query is wrong: {error}.")))
}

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
    const NAMES: [&str; 2] = ["limit", "cursor"];

    fn default_limit() -> i32 {
        DEFAULT_PAGE
    }

    pub fn cursor<T: FromStr>(&self) -> Result<Option<T>> {
        let cursor = self.cursor.as_deref().filter(|cursor| !cursor.is_empty());
        let cursor = cursor.map(str::parse).transpose();
        cursor.map_err(|_| Problem::invalid("The cursor is not one that this list gave."))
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

impl Input for Paging {
    fn read(call: &Call) -> Result<Self> {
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
