//! Environment variables, read as people really save them. Errors never repeat a value.

use anyhow::Result;
use hookspin_api::keys::keys_in;
use url::Url;

use crate::failure::Kind;
use crate::settings_file::SettingsFile;

pub const URL: &str = "HOOKSPIN_URL";
pub const DISPATCH_URL: &str = "WEBHOOK_DISPATCH_URL";
pub const API_KEY: &str = "HOOKSPIN_API_KEY";
pub const OPERATOR_KEY: &str = "HOOKSPIN_OPERATOR_KEY";
pub const WORKER_KEY: &str = "WEBHOOK_WORKER_SECRET";
pub const SIGNING_SECRET: &str = "WEBHOOK_SIGNING_SECRET";
pub const PULL_TOKEN: &str = "HOOKSPIN_PULL_TOKEN";
pub const SETTINGS: &str = "HOOKSPIN_SETTINGS";
pub const DEFAULT_LISTEN: &str = "127.0.0.1:3000";

pub fn optional(name: &str) -> Option<String> {
    in_environment(name).or_else(|| in_settings_file(name))
}

/// The file's keys are for its own component, so they are not used when the environment names one.
fn in_settings_file(name: &str) -> Option<String> {
    let entry = match name {
        URL => URL,
        API_KEY => "SPIN_VARIABLE_API_KEY",
        OPERATOR_KEY => "SPIN_VARIABLE_OPERATOR_KEY",
        WORKER_KEY => "SPIN_VARIABLE_WORKER_KEY",
        _ => return None,
    };
    let has_own_key = name == API_KEY && in_environment(OPERATOR_KEY).is_some();
    if has_own_key
        || in_environment(URL)
            .or(in_environment(DISPATCH_URL))
            .is_some()
    {
        return None;
    }
    Some(first_key(SettingsFile::read().ok()?.values.get(entry)?))
}

/// The component takes several keys in a variable, and a caller sends one.
pub fn first_key(keys: &str) -> String {
    keys_in(keys).next().unwrap_or_default().to_owned()
}

pub fn in_environment(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?;
    Some(clean(&value.to_string_lossy()).to_owned()).filter(|value| !value.is_empty())
}

pub fn required(name: &str) -> Result<String> {
    optional(name).ok_or_else(|| Kind::BadInput.because(format!("set the {name} variable")))
}

/// A key that will travel in a header.
pub fn key(name: &str) -> Result<String> {
    let key = required(name)?;
    if key.contains(|c: char| c.is_control() || c == ',') {
        return Err(Kind::BadInput.because(format!("{name} must hold one key, on one line")));
    }
    Ok(key)
}

pub fn http_url(name: &str) -> Result<Url> {
    Url::parse(&required(name)?)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| {
            Kind::BadInput.because(format!(
                "{name} must be a URL that starts with https:// or http://"
            ))
        })
}

fn clean(value: &str) -> &str {
    let value = value.trim();
    ['"', '\'']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote))
        .map_or(value, str::trim)
}

#[cfg(test)]
mod tests {
    use super::clean;

    #[test]
    fn spaces_line_ends_and_matching_quotes_are_dropped() {
        for saved in ["key", " key\n", "\"key\"\r", "'key'\r\n", "\"key\n\""] {
            assert_eq!(clean(saved), "key");
        }
        assert_eq!(clean("key'"), "key'");
    }
}
