//! Filters for posting a payload to a chat.

use minijinja::value::ValueKind;
use minijinja::{Error, Value};

use super::payload::Part;

const MOST_LINES: usize = 40;
const LONGEST_LINE: usize = 300;
const DEEPEST: usize = 3;

/// A line for each field, as in `order.total: 120`, in at most `most` characters.
pub fn outline(value: &Value, most: usize) -> Result<String, Error> {
    let mut lines = Vec::new();
    add_lines(&mut lines, "", value, 0)?;
    if let Some(last) = lines.get_mut(MOST_LINES) {
        *last = "…".into();
    }
    Ok(shortened(&lines.join("\n"), most))
}

fn add_lines(
    lines: &mut Vec<String>,
    path: &str,
    value: &Value,
    depth: usize,
) -> Result<(), Error> {
    if value.kind() == ValueKind::Map && depth < DEEPEST && value.is_true() {
        for key in value.try_iter()? {
            if lines.len() > MOST_LINES {
                break;
            }
            let name = shortened(&key.to_string(), LONGEST_LINE / 3);
            let dot = if path.is_empty() { "" } else { "." };
            add_lines(
                lines,
                &format!("{path}{dot}{name}"),
                &value.get_item(&key)?,
                depth + 1,
            )?;
        }
        return Ok(());
    }
    let part = value.downcast_object_ref::<Part>().map(Part::text);
    let text = match part.or(value.as_str()) {
        // A chat refuses a message with no text.
        Some(text) if text.trim_ascii_start().is_empty() => "\"\"".into(),
        Some(text) => shortened(text, LONGEST_LINE),
        None => shortened(&super::output::json_of(value)?, LONGEST_LINE),
    };
    let colon = if path.is_empty() { "" } else { ": " };
    // A value must not pass for a field of its own.
    lines.push(format!("{path}{colon}{text}").replace(char::is_control, " "));
    Ok(())
}

fn shortened(text: &str, most: usize) -> String {
    let mut starts = text
        .char_indices()
        .map(|(start, _)| start)
        .skip(most.saturating_sub(1));
    match (starts.next(), starts.next()) {
        (Some(end), Some(_)) => format!("{}…", &text[..end]),
        _ => text.to_owned(),
    }
}

/// Slack's mentions and links all begin with `<`.
pub fn escape_for_slack(text: String) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

/// Keeps text from becoming a link under another name, or a mention.
pub fn escape_markdown(text: String) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if "\\*_~`|[]<>#@".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
