//! Writing values so that none can change the body's structure.

use std::cell::Cell;
use std::fmt::Write;
use std::io;

use hookspin_api::limits::LARGEST_PAYLOAD;
use minijinja::value::ValueKind;
use minijinja::{Error, Value};
use serde_json::json;

use super::{filters::invalid, guard, payload::Part};

#[derive(Clone, Copy, PartialEq)]
enum Place {
    BetweenValues,
    InString,
    AfterBackslash,
}

thread_local! {
    /// Where the body has got to. A filter cannot see the writer.
    static PLACE: Cell<Place> = const { Cell::new(Place::BetweenValues) };
}

pub struct Body {
    bytes: Vec<u8>,
    limit: usize,
    is_too_long: bool,
}

impl Body {
    pub fn with_limit(limit: usize) -> Self {
        PLACE.set(Place::BetweenValues);
        Self {
            bytes: Vec::new(),
            limit,
            is_too_long: false,
        }
    }

    pub fn into_text(self) -> Result<String, String> {
        match self.is_too_long {
            true => Err(format!(
                "the body is over {} bytes, the limit for this payload",
                self.limit
            )),
            false => String::from_utf8(self.bytes).map_err(|error| error.to_string()),
        }
    }
}

impl io::Write for Body {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.bytes.len() + bytes.len() > self.limit {
            self.is_too_long = true;
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        PLACE.set(
            bytes
                .iter()
                .fold(PLACE.get(), |place, byte| match (place, byte) {
                    (Place::InString, b'\\') => Place::AfterBackslash,
                    (Place::InString, b'"') => Place::BetweenValues,
                    (Place::BetweenValues, b'"') | (Place::AfterBackslash, _) => Place::InString,
                    _ => place,
                }),
        );
        self.bytes.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Between values it is JSON. Inside a string it is text, escaped.
pub fn written(value: &Value) -> Result<String, Error> {
    match PLACE.get() {
        Place::BetweenValues => json_of(value),
        Place::AfterBackslash => Err(invalid("a value cannot follow a backslash")),
        Place::InString => {
            let quoted = quoted(&text_of(value)?)?;
            Ok(quoted[1..quoted.len() - 1].to_owned())
        }
    }
}

/// Escapes can make a string six times as long, and the engine charges only afterwards.
fn quoted(text: &str) -> Result<String, Error> {
    let escaped_bytes = |byte: u8| match byte {
        b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
        ..0x20 => 6,
        _ => 1,
    };
    match text.bytes().map(escaped_bytes).sum::<usize>() > LARGEST_PAYLOAD + super::MOST_ADDED_BYTES
    {
        true => Err(invalid("a string is longer than any body may be")),
        false => Ok(json!(text).to_string()),
    }
}

/// A string as it is, nothing for null, and anything else as JSON.
pub fn text_of(value: &Value) -> Result<String, Error> {
    match value.as_str() {
        Some(string) => Ok(string.to_owned()),
        None if value.is_undefined() || value.is_none() => Ok(String::new()),
        None => json_of(value),
    }
}

pub fn json_of(value: &Value) -> Result<String, Error> {
    let mut json = String::new();
    write_json(&mut json, value, 0)?;
    Ok(json)
}

fn write_json(out: &mut String, value: &Value, depth: usize) -> Result<(), Error> {
    if let Some(part) = value.downcast_object_ref::<Part>() {
        return Ok(out.write_str(part.text())?);
    }
    if depth > guard::DEEPEST {
        return Err(invalid("a value nests too deep"));
    }
    match value.kind() {
        ValueKind::Undefined | ValueKind::None => out.write_str("null")?,
        ValueKind::Bool => write!(out, "{}", value.is_true())?,
        ValueKind::Number if value.is_integer() => write!(out, "{value}")?,
        ValueKind::Number => write!(out, "{}", json!(f64::try_from(value.clone())?))?,
        kind @ (ValueKind::Seq | ValueKind::Iterable | ValueKind::Map) => {
            let is_map = kind == ValueKind::Map;
            out.write_char(if is_map { '{' } else { '[' })?;
            for (index, mut item) in value.try_iter()?.enumerate() {
                out.write_str(if index == 0 { "" } else { "," })?;
                if is_map {
                    write!(out, "{}:", json!(item.to_string()))?;
                    item = value.get_item(&item)?;
                }
                write_json(out, &item, depth + 1)?;
            }
            out.write_char(if is_map { '}' } else { ']' })?;
        }
        _ => out.write_str(&quoted(value.as_str().unwrap_or_default())?)?,
    }
    Ok(())
}
