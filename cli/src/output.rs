//! Everything that is printed passes through here, so that no user's text can drive the terminal.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use hookspin_api::Page;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};
use tabwriter::TabWriter;

/// A table's heading and the field shown under it, as `a/b` for one inside another.
pub type Column = (&'static str, &'static str);

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints the value for programs, or the sentence for people.
    pub fn report(self, value: &Value, sentence: impl Display) -> Result<()> {
        self.report_lines(value, [sentence])
    }

    pub fn report_lines(
        self,
        value: &Value,
        lines: impl IntoIterator<Item = impl Display>,
    ) -> Result<()> {
        if self.json {
            line(value)
        } else {
            lines.into_iter().try_for_each(line)
        }
    }

    /// Prints an object, one field a line.
    pub fn record(self, value: &Value) -> Result<()> {
        if self.json {
            return line(value);
        }
        let mut rows = Vec::new();
        flatten("", value, &mut rows);
        aligned(rows)
    }

    /// Prints a list as the API gives it: `data`, and `nextCursor` if there is more.
    pub fn list(self, page: &Page<Value>, columns: &[Column]) -> Result<()> {
        if self.json {
            return line(json!(page));
        }
        match page.data.as_slice() {
            [] => note("Nothing found."),
            rows => table(rows, columns)?,
        }
        if let Some(cursor) = &page.next_cursor {
            note(format!("There is more: add --all, or --cursor={cursor}"));
        }
        Ok(())
    }
}

pub fn table(rows: &[Value], columns: &[Column]) -> Result<()> {
    let headings = columns
        .iter()
        .map(|(heading, _)| (*heading).to_owned())
        .collect();
    let cells = rows.iter().map(|row| {
        columns
            .iter()
            .map(|(_, field)| cell(&row.pointer(&format!("/{field}"))))
            .collect()
    });
    aligned(std::iter::once(headings).chain(cells))
}

pub fn cell(value: &impl Serialize) -> String {
    match json!(value) {
        Value::Null => "-".to_owned(),
        Value::String(text) => text,
        Value::Array(values) => values.iter().map(cell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

pub fn line(text: impl Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", harmless(&text.to_string()))?)
}

/// Prints text of our own, or text that is not going to a terminal, exactly as it is.
pub fn verbatim(text: impl AsRef<[u8]>) -> Result<()> {
    let mut stdout = io::stdout();
    stdout.write_all(text.as_ref())?;
    Ok(stdout.flush()?)
}

pub fn note(text: impl Display) {
    // A closed stderr leaves nowhere to complain to.
    let _ = writeln!(io::stderr(), "{}", harmless(&text.to_string()));
}

/// A running count on stderr, drawn only on a terminal.
pub fn progress(what: &'static str) -> Result<ProgressBar> {
    let style = ProgressStyle::with_template("{spinner} {human_pos} {msg} ({elapsed})")?;
    let bar = ProgressBar::new_spinner()
        .with_style(style)
        .with_message(what)
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(120));
    Ok(bar)
}

/// A spinner on stderr, drawn only on a terminal and gone when it is dropped.
pub fn waiting_for(what: String) -> ProgressBar {
    let bar = ProgressBar::new_spinner()
        .with_message(what)
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}

fn flatten(name: &str, value: &Value, rows: &mut Vec<Vec<String>>) {
    let Value::Object(fields) = value else {
        return rows.push(vec![name.to_owned(), cell(value)]);
    };
    let (ids, others): (Vec<_>, Vec<_>) = fields.iter().partition(|(field, _)| *field == "id");
    let separator = if name.is_empty() { "" } else { "." };
    for (field, value) in ids.into_iter().chain(others) {
        flatten(&format!("{name}{separator}{field}"), value, rows);
    }
}

fn aligned(rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let mut writer = TabWriter::new(Vec::new());
    for row in rows {
        let cells: Vec<_> = row.iter().map(|cell| harmless(cell)).collect();
        writeln!(writer, "{}", cells.join("\t"))?;
    }
    verbatim(writer.into_inner()?)
}

/// Spells control and text-direction characters as JSON does, so that compact JSON keeps its meaning.
fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        {
            let _ = write!(shown, "\\u{:04x}", u32::from(character));
        } else {
            shown.push(character);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::harmless;

    #[test]
    fn escapes_are_spelled_out_and_json_keeps_its_meaning() {
        let text = "é\u{1b}[2J\u{9b}\u{202e}\n";
        assert_eq!(harmless(text), r"é\u001b[2J\u009b\u202e\u000a");
        let shown = harmless(&json!(text).to_string());
        assert_eq!(serde_json::from_str::<Value>(&shown).unwrap(), json!(text));
    }
}
