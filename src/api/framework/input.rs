//! What handlers take. Each type reads itself from the request and describes itself for OpenAPI.

use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use url::form_urlencoded;

use super::{Call, Operation, Paging, Problem, Result};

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
        call.parts_read
            .update(|read| PartsRead { body: true, ..read });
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
        call.parts_read.update(|read| PartsRead {
            query: true,
            ..read
        });
        read_query(call, |name| !Paging::NAMES.contains(&name)).map(Self)
    }

    fn describe(operation: &mut Operation) {
        operation.takes_parameters::<T>("query");
    }
}

/// The parts of a request that a route's inputs have read.
#[derive(Clone, Copy, Default)]
pub struct PartsRead {
    pub body: bool,
    pub paging: bool,
    pub query: bool,
}

/// Refuses what no input has read, such as a `?dryRun=true` whose sender expects nothing to happen.
pub(super) fn refuse_the_rest(call: &Call) -> Result<()> {
    #[derive(Deserialize, JsonSchema)]
    #[serde(deny_unknown_fields)]
    struct NoFields {}

    let read = call.parts_read.get();
    for (name, _) in form_urlencoded::parse(call.request.query.as_bytes()) {
        let is_paging = Paging::NAMES.contains(&&*name);
        if !(if is_paging { read.paging } else { read.query }) {
            return Err(Problem::invalid(format!(
                "This route does not take {name:?} in its query: remove it."
            )));
        }
    }
    if !read.body {
        Json::<NoFields>::read(call)?;
    }
    Ok(())
}

pub(super) fn read_query<T: DeserializeOwned>(
    call: &Call,
    is_wanted: fn(&str) -> bool,
) -> Result<T> {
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

#[derive(JsonSchema)]
pub struct IdempotencyKey {
    /// A request that repeats a key gets the first request's answer.
    #[schemars(rename = "Idempotency-Key", length(max = 255))]
    pub key: Option<String>,
}

impl Input for IdempotencyKey {
    fn read(call: &Call) -> Result<Self> {
        Ok(Self {
            key: call.header("idempotency-key")?,
        })
    }

    fn describe(operation: &mut Operation) {
        operation.takes_parameters::<Self>("header");
    }
}
