//! The filters and functions that a template has.

use std::cell::Cell;
use std::time::{Duration, Instant};

use minijinja::value::{Kwargs, Rest, ValueKind};
use minijinja::{Environment, Error, ErrorKind, Value};

use super::{chat, output};

/// The engine's other filters can repeat a value, or nest without end.
pub const NAMES: [&str; 39] = [
    "abs",
    "bool",
    "capitalize",
    "count",
    "default",
    "dictsort",
    "first",
    "float",
    "int",
    "items",
    "join",
    "last",
    "length",
    "lines",
    "list",
    "lower",
    "map",
    "markdown",
    "max",
    "min",
    "outline",
    "reject",
    "rejectattr",
    "replace",
    "reverse",
    "round",
    "safe",
    "select",
    "selectattr",
    "slack",
    "sort",
    "split",
    "string",
    "sum",
    "title",
    "tojson",
    "trim",
    "unique",
    "upper",
];

const LONGEST_LISTED: usize = 64 * 1024;
/// A longer pause between two checks is more likely the host's doing than the template's.
const LONGEST_STEP: Duration = Duration::from_millis(4);

thread_local! {
    /// The last check, and the time that was then left.
    static TIMER: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) };
}

pub fn add_to(engine: &mut Environment) {
    for global in ["namespace", "debug", "dict"] {
        engine.remove_global(global);
    }
    // Every value is written as JSON already.
    for habit in ["tojson", "safe"] {
        engine.add_filter(habit, |value: Value, _: Rest<Value>| value);
    }
    engine.add_filter("string", |value: &Value| output::text_of(value));
    engine.add_filter("map", attributes);
    engine.add_filter("outline", chat::outline);
    engine.add_filter("slack", |value: &Value| {
        short_text(value).map(chat::escape_for_slack)
    });
    engine.add_filter("markdown", |value: &Value| {
        short_text(value).map(chat::escape_markdown)
    });

    // Only the guard writes these.
    engine.add_function("in_time", || in_time().map(|()| false));
    engine.add_filter("written", |value: &Value| {
        in_time().and_then(|()| output::written(value))
    });
    engine.add_filter("short", |value: Value| match value.as_str() {
        Some(text) if text.len() > LONGEST_LISTED => {
            Err(invalid("a string over 64 KiB cannot be made a list"))
        }
        _ => Ok(value),
    });
    engine.add_filter("scalar", |value: Value| match value.kind() {
        ValueKind::Seq | ValueKind::Iterable | ValueKind::Map => {
            Err(invalid("+ and * take numbers and strings, not lists"))
        }
        _ => Ok(value),
    });
}

fn short_text(value: &Value) -> Result<String, Error> {
    let text = output::text_of(value)?;
    match text.len() > LONGEST_LISTED {
        true => Err(invalid("a string over 64 KiB is too long for a chat")),
        false => Ok(text),
    }
}

pub fn invalid(detail: &'static str) -> Error {
    Error::new(ErrorKind::InvalidOperation, detail)
}

pub fn start_timer(limit: Duration) {
    TIMER.set(Some((Instant::now(), limit)));
}

fn in_time() -> Result<(), Error> {
    let now = Instant::now();
    let left = TIMER
        .get()
        .and_then(|(last, left)| left.checked_sub((now - last).min(LONGEST_STEP)));
    TIMER.set(left.map(|left| (now, left)));
    left.map(drop).ok_or_else(|| ErrorKind::OutOfFuel.into())
}

/// The engine's own `map` also takes a default, which it would repeat.
fn attributes(list: &Value, options: Kwargs) -> Result<Vec<Value>, Error> {
    let path: &str = options.get("attribute")?;
    options.assert_all_used()?;
    if list
        .try_iter()?
        .nth(super::payload::MOST_OPENED_VALUES)
        .is_some()
    {
        return Err(ErrorKind::OutOfFuel.into());
    }
    list.try_iter()?
        .map(|item| {
            path.split('.')
                .try_fold(item, |value, name| value.get_attr(name))
        })
        .collect()
}
