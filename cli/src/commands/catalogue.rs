//! The catalogue of event types.

use std::path::PathBuf;

use anyhow::Result;
use hookspin_api::{Catalogue, CatalogueChanges, limits::LARGEST_CATALOGUE_FILE};
use serde_json::json;
use ureq::http::Method;

use crate::client::{Client, read};
use crate::failure::Kind;
use crate::input;
use crate::output::{self, Column, Output};
use crate::workspace::{self, Paging};

const COLUMNS: &[Column] = &[
    ("NAME", "name"),
    ("DEPRECATED", "deprecated"),
    ("DESCRIPTION", "description"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make the catalogue what a JSON file says; types that it leaves out are removed
    Apply { file: PathBuf },
    /// List the types
    List(Paging),
    /// Show one type, with its schema and example
    Show { name: String },
    /// Take one type out of the catalogue
    Delete { name: String },
    /// Print the catalogue as OpenAPI 3.1 webhooks
    Export,
}

pub fn run(command: Command, output: Output) -> Result<()> {
    let client = Client::from_env()?;
    let url = client.url(&["v1", "event-types"])?;
    let url_of = |name: &str| client.url(&["v1", "event-types", name.trim()]);
    match command {
        Command::Apply { file } => {
            let catalogue: Catalogue = serde_json::from_str(&input::read(
                &file,
                LARGEST_CATALOGUE_FILE,
            )?)
            .map_err(|error| {
                Kind::BadInput.because(format!("{} is not a catalogue: {error}", file.display()))
            })?;
            let answer = client.send(Method::PUT, &url, &catalogue, None)?;
            let CatalogueChanges {
                added,
                changed,
                removed,
            } = read(&answer)?;
            let lines = [("Added", added), ("Changed", changed), ("Removed", removed)]
                .into_iter()
                .filter(|(_, names)| !names.is_empty())
                .map(|(what, names)| format!("{what}: {}", names.join(", ")));
            let total = format!(
                "Event types in the catalogue: {}",
                catalogue.event_types.len()
            );
            output.report_lines(&answer, lines.chain([total]))
        }
        Command::List(paging) => output.list(&workspace::list(&client, url, &[], paging)?, COLUMNS),
        Command::Show { name } => output.record(&client.get(&url_of(&name)?)?),
        Command::Delete { name } => {
            client.delete(&url_of(&name)?)?;
            output.report(
                &json!({"name": name, "deleted": true}),
                format!("{name} is out of the catalogue."),
            )
        }
        Command::Export => {
            output::verbatim(client.get_text(&client.url(&["v1", "webhooks.json"])?)? + "\n")
        }
    }
}
