//! The routes of one workspace, and the options that their commands share.

use anyhow::Result;
use hookspin_api::Page;
use hookspin_api::limits::{DEFAULT_PAGE, LONGEST_PAGE};
use serde::Serialize;
use serde_json::Value;
use url::Url;

use crate::client::{Client, read};
use crate::failure::Kind;
use crate::{env, output};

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

    pub fn post(&self, segments: &[&str], body: &impl Serialize) -> Result<Value> {
        self.client.post(&self.url(segments)?, body)
    }

    pub fn list(
        &self,
        segments: &[&str],
        filters: &[Filter],
        paging: Paging,
    ) -> Result<Page<Value>> {
        list(&self.client, self.url(segments)?, filters, paging)
    }
}

/// Follows a list's pages until it has as many items as were asked for.
pub fn list(client: &Client, url: Url, filters: &[Filter], paging: Paging) -> Result<Page<Value>> {
    let url = filtered(url, filters);
    let wanted = if paging.all {
        usize::MAX
    } else {
        paging.limit as usize
    };
    let progress = output::progress("read")?;
    let (mut data, mut cursor) = (Vec::new(), paging.cursor);
    loop {
        let limit = (LONGEST_PAGE as usize).min(wanted - data.len()).to_string();
        let page = client.get(&filtered(
            url.clone(),
            &[("limit", Some(limit)), ("cursor", cursor)],
        ))?;
        let page: Page<Value> = read(&page)?;
        data.extend(page.data);
        progress.set_position(data.len() as u64);
        cursor = page.next_cursor;
        if cursor.is_none() || data.len() >= wanted {
            return Ok(Page {
                data,
                next_cursor: cursor,
            });
        }
    }
}

#[derive(clap::Args)]
pub struct Paging {
    /// How many to show
    #[arg(long, default_value_t = DEFAULT_PAGE as u32, value_parser = clap::value_parser!(u32).range(1..))]
    pub limit: u32,
    /// Show every one
    #[arg(long, conflicts_with = "limit")]
    pub all: bool,
    /// Go on from where an earlier list stopped
    #[arg(long)]
    pub cursor: Option<String>,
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
