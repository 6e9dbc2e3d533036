//! Commands that go through the HTTP API, and the options that they share.

pub mod access;
pub mod contracts;
pub mod doctor;
pub mod history;
pub mod housekeeping;
pub mod keygen;
pub mod listen;
pub mod migrate;
pub mod publish;
pub mod scheduler;
pub mod status;
pub mod subscription_settings;
pub mod subscriptions;
pub mod tail;
pub mod uninstall;
pub mod wake;

use std::time::SystemTime;

use anyhow::Result;
use serde_json::{Value, json};
use url::Url;

use crate::client::Client;
use crate::env;
use crate::failure::Kind;
use crate::output;

const MAX_PAGE: usize = 250;

#[derive(clap::Args)]
pub struct WorkspaceArg {
    /// The workspace [default: $HOOKSPIN_WORKSPACE]
    #[arg(short, long, global = true)]
    workspace: Option<String>,
}

/// A client for the routes of one workspace.
pub struct Workspace {
    pub client: Client,
    id: String,
}

impl WorkspaceArg {
    pub fn open(self) -> Result<Workspace> {
        let id = self
            .workspace
            .or_else(|| env::optional("HOOKSPIN_WORKSPACE"));
        Workspace::open(&id.ok_or_else(|| {
            Kind::BadInput.because("name a workspace with --workspace or HOOKSPIN_WORKSPACE")
        })?)
    }
}

impl Workspace {
    pub fn open(id: &str) -> Result<Self> {
        Ok(Self {
            client: Client::from_env()?,
            id: id.to_owned(),
        })
    }

    pub fn url(&self, segments: &[&str]) -> Result<Url> {
        let segments = segments.iter().map(|segment| segment.trim());
        self.client.url(
            &["v1", "workspaces", self.id.trim()]
                .into_iter()
                .chain(segments)
                .collect::<Vec<_>>(),
        )
    }

    pub fn get(&self, segments: &[&str]) -> Result<Value> {
        self.client.get(&self.url(segments)?)
    }

    pub fn act(&self, segments: &[&str]) -> Result<Value> {
        self.client.act(&self.url(segments)?)
    }

    pub fn post(&self, segments: &[&str], body: Value) -> Result<Value> {
        self.client.post(&self.url(segments)?, &without_nulls(body))
    }

    pub fn list(&self, segments: &[&str], filters: &[Filter], paging: Paging) -> Result<Value> {
        let url = filtered(self.url(segments)?, filters);
        let wanted = if paging.all {
            usize::MAX
        } else {
            paging.limit as usize
        };
        let progress = output::progress("read")?;
        let (mut data, mut cursor) = (Vec::new(), paging.cursor);
        loop {
            let limit = MAX_PAGE.min(wanted - data.len()).to_string();
            let page = self.client.get(&filtered(
                url.clone(),
                &[("limit", Some(limit)), ("cursor", cursor)],
            ))?;
            data.extend_from_slice(output::items(&page["data"]));
            progress.set_position(data.len() as u64);
            cursor = page["nextCursor"].as_str().map(str::to_owned);
            if cursor.is_none() || data.len() >= wanted {
                return Ok(Value::from_iter([
                    ("data", Value::Array(data)),
                    ("nextCursor", json!(cursor)),
                ]));
            }
        }
    }
}

#[derive(clap::Args)]
pub struct Paging {
    /// How many to show, newest first
    #[arg(long, default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Show every one
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Go on from where an earlier list stopped
    #[arg(long)]
    cursor: Option<String>,
}

/// A query parameter, left out when it has no value.
pub type Filter = (&'static str, Option<String>);

pub fn filtered(mut url: Url, filters: &[Filter]) -> Url {
    for (name, value) in filters {
        if let Some(value) = value {
            url.query_pairs_mut().append_pair(name, value.trim());
        }
    }
    url
}

/// Leaves out the fields that were not given, so that the component's defaults apply.
pub fn without_nulls(mut body: Value) -> Value {
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    body
}

/// Reads `90`, `90s`, `5m` or `1h 30m` as seconds.
pub fn seconds(text: &str) -> Result<u64, String> {
    let text = text.trim();
    let whole = || {
        humantime::parse_duration(text)
            .ok()
            .filter(|span| span.subsec_nanos() == 0)
            .map(|span| span.as_secs())
    };
    text.parse()
        .ok()
        .or_else(whole)
        .ok_or_else(|| "give whole seconds, or a span such as 30s, 5m, 2h or 7d".to_owned())
}

/// Reads a span ago or a date in UTC. The component judges anything else as RFC 3339.
pub fn time(text: &str) -> Result<String, String> {
    let text = text.trim();
    if let Ok(span) = humantime::parse_duration(text.trim_end_matches(" ago")) {
        let moment = SystemTime::now()
            .checked_sub(span)
            .unwrap_or(SystemTime::UNIX_EPOCH)
            .max(SystemTime::UNIX_EPOCH);
        return Ok(humantime::format_rfc3339_micros(moment).to_string());
    }
    let midnight = format!("{text}T00:00:00Z");
    Ok(if humantime::parse_rfc3339(&midnight).is_ok() {
        midnight
    } else {
        text.replacen(' ', "T", 1)
    })
}

#[cfg(test)]
mod tests {
    use super::{seconds, time};

    #[test]
    fn spans_and_times_are_read_as_people_type_them() {
        assert_eq!(
            ["90", " 5m", "1h 30m"].map(seconds),
            [Ok(90), Ok(300), Ok(5400)]
        );
        assert!(seconds("500ms").is_err());
        assert_eq!(time("2026-03-04").unwrap(), "2026-03-04T00:00:00Z");
        assert_eq!(
            time("2026-03-04 05:06:07+02:00").unwrap(),
            "2026-03-04T05:06:07+02:00"
        );
        assert!(time("2d ago").unwrap() < time("1h").unwrap());
    }
}
