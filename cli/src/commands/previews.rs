//! Trying a template or a filter before it is saved.

use anyhow::Result;
use hookspin_api::{Filter, FilterTrial, TemplatePreview, TemplateTrial};
use uuid::Uuid;

use super::subscription_settings::{TemplateArgs, json_object};
use crate::client::read;
use crate::failure::Kind;
use crate::output::{Column, Output};
use crate::workspace::Workspace;

const COLUMNS: &[Column] = &[
    ("ID", "id"),
    ("TYPE", "type"),
    ("PUBLISHED", "createdAt"),
    ("MATCHES", "matches"),
];

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print the body that a template gives
    Template {
        #[command(flatten)]
        template: TemplateArgs,
        /// For the catalogue's example of this type
        #[arg(long = "type", value_name = "TYPE", required_unless_present = "event")]
        event_type: Option<String>,
        /// For this event
        #[arg(long, value_name = "ID", conflicts_with = "event_type")]
        event: Option<Uuid>,
    },
    /// Show which of the latest events a filter lets through
    Filter {
        #[arg(value_name = "JSON", value_parser = json_object)]
        filter: Filter,
        /// Only events of these types
        #[arg(long, value_name = "TYPES", value_delimiter = ',')]
        event_types: Option<Vec<String>>,
    },
}

pub fn run(command: Command, workspace: &Workspace, output: Output) -> Result<()> {
    match command {
        Command::Template {
            template,
            event_type,
            event,
        } => {
            let template = (template.read()?)
                .ok_or_else(|| Kind::BadInput.because("give --template or --template-file"))?;
            let trial = TemplateTrial {
                template,
                r#type: event_type,
                event_id: event,
            };
            let answer = workspace.post(&["templates", "preview"], &trial)?;
            output.report_lines(&answer, read::<TemplatePreview>(&answer)?.body.lines())
        }
        Command::Filter {
            filter,
            event_types,
        } => {
            let answer = workspace.post(
                &["filters", "preview"],
                &FilterTrial {
                    filter,
                    event_types,
                },
            )?;
            output.list(&read(&answer)?, COLUMNS)
        }
    }
}
