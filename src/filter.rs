//! Compiles a payload filter to a jsonpath, which Postgres matches as an event is published.

use hookspin_api::Filter;
use serde_json::{Value, json};

const MOST_BYTES: usize = 4096;
/// Each value of an `$in` is one.
const MOST_COMPARISONS: usize = 100;
const DEEPEST: usize = 10;

/// The jsonpath, or `None` for a filter that has no condition.
pub fn compile(filter: &Filter) -> Result<Option<String>, String> {
    if filter.is_empty() {
        return Ok(None);
    }
    if json!(filter).to_string().len() > MOST_BYTES {
        return Err(format!("filter can be at most {MOST_BYTES} bytes of JSON"));
    }
    let mut compiler = Compiler {
        path: Vec::new(),
        comparisons: 0,
    };
    match compiler.all_of(filter, 0) {
        // In strict mode an array is never searched, so the time does not grow with the payload.
        Ok(condition) => Ok(Some(format!("strict exists($ ? ({condition}))"))),
        Err(fault) if compiler.path.is_empty() => Err(format!("filter: {fault}")),
        Err(fault) => Err(format!("filter, at {}: {fault}", compiler.path.join("."))),
    }
}

struct Compiler<'a> {
    /// The field being compiled. An error leaves it at the faulty one.
    path: Vec<&'a str>,
    comparisons: usize,
}

impl<'a> Compiler<'a> {
    fn all_of(&mut self, conditions: &'a Filter, depth: usize) -> Result<String, String> {
        if depth >= DEEPEST {
            return Err(format!("it nests deeper than {DEEPEST} levels"));
        }
        if conditions.is_empty() {
            return Err(
                "{} says nothing: use {\"$exists\": true} for a field that must be there".into(),
            );
        }
        let mut parts = Vec::new();
        for (key, value) in conditions {
            parts.push(match key.starts_with('$') {
                true => self.operator(key, value, depth)?,
                false => self.field(key, value, depth)?,
            });
        }
        Ok(parts.join(" && "))
    }

    fn field(&mut self, name: &'a str, value: &'a Value, depth: usize) -> Result<String, String> {
        literal(&json!(name))?;
        self.path.push(name);
        let condition = match value {
            Value::Object(conditions) => self.all_of(conditions, depth + 1)?,
            _ => self.compare("==", value)?,
        };
        self.path.pop();
        Ok(condition)
    }

    fn operator(&mut self, name: &str, value: &'a Value, depth: usize) -> Result<String, String> {
        let is_ordered = value.is_number() || value.is_string();
        match (name, value) {
            ("$eq", _) => self.compare("==", value),
            ("$neq", _) => self.compare("==", value).map(not),
            ("$gt", _) if is_ordered => self.compare(">", value),
            ("$gte", _) if is_ordered => self.compare(">=", value),
            ("$lt", _) if is_ordered => self.compare("<", value),
            ("$lte", _) if is_ordered => self.compare("<=", value),
            ("$gt" | "$gte" | "$lt" | "$lte", _) => {
                Err(format!("{name} takes a number or a string"))
            }
            ("$startsWith", Value::String(_)) => self.compare("starts with", value),
            ("$startsWith", _) => Err("$startsWith takes a string".into()),
            ("$exists", Value::Bool(is_wanted)) => {
                let exists = self.test(|field| format!("exists({field})"))?;
                Ok(if *is_wanted { exists } else { not(exists) })
            }
            ("$exists", _) => Err("$exists takes true or false".into()),
            ("$in", Value::Array(values)) if !values.is_empty() => {
                any_of(values.iter().map(|value| self.compare("==", value)))
            }
            ("$or", Value::Array(choices)) if !choices.is_empty() => {
                any_of(choices.iter().map(|choice| self.listed(choice, depth)))
            }
            ("$and", Value::Array(parts)) if !parts.is_empty() => {
                let all: Result<Vec<_>, _> =
                    parts.iter().map(|part| self.listed(part, depth)).collect();
                Ok(all?.join(" && "))
            }
            ("$in" | "$or" | "$and", _) => Err(format!("{name} takes a list that is not empty")),
            _ => Err(format!(
                "there is no operator {name}; there are $eq, $neq, $gt, $gte, $lt, $lte, $in, $startsWith, $exists, $and and $or"
            )),
        }
    }

    fn listed(&mut self, filter: &'a Value, depth: usize) -> Result<String, String> {
        let conditions = filter
            .as_object()
            .ok_or("$or and $and take a list of filters; for values, use $in")?;
        self.all_of(conditions, depth + 1)
    }

    fn compare(&mut self, operator: &str, value: &Value) -> Result<String, String> {
        let value = literal(value)?;
        self.test(|field| format!("{field} {operator} {value}"))
    }

    /// People write `order.total` for a nested field, and a key may also really hold a dot. Either passes.
    fn test(&mut self, predicate: impl Fn(&str) -> String) -> Result<String, String> {
        self.comparisons += 1;
        if self.comparisons > MOST_COMPARISONS {
            return Err(format!("it makes more than {MOST_COMPARISONS} comparisons"));
        }
        let parts: Vec<&str> = self.path.iter().flat_map(|name| name.split('.')).collect();
        if parts.len() > DEEPEST {
            return Err(format!("it nests deeper than {DEEPEST} levels"));
        }
        let mut spellings = vec![&self.path, &parts];
        spellings.dedup();
        any_of(spellings.into_iter().map(|names| {
            let steps: String = names
                .iter()
                .map(|name| format!(".{}", json!(name)))
                .collect();
            Ok(predicate(&format!("@{steps}")))
        }))
    }
}

fn any_of(conditions: impl Iterator<Item = Result<String, String>>) -> Result<String, String> {
    Ok(format!(
        "({})",
        conditions.collect::<Result<Vec<_>, _>>()?.join(" || ")
    ))
}

/// What is unknown, as for a missing field, does not exist either.
fn not(condition: String) -> String {
    format!("!exists(@ ? ({condition}))")
}

fn literal(value: &Value) -> Result<String, String> {
    match value {
        Value::Array(_) | Value::Object(_) => Err(
            "only a string, number, boolean or null can be compared; for one of several, use $in"
                .into(),
        ),
        // sql/functions/publish/filters.sql reads a payload's first as the second.
        Value::String(text) if text.contains(['\0', '\u{1}']) => {
            Err("a string cannot hold \\u0000 or \\u0001".into())
        }
        _ => Ok(value.to_string()),
    }
}
