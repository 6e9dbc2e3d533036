//! What the component and the command must agree on: the API's types and limits, and the database URL.
//!
//! Doc comments on the types are the descriptions in the OpenAPI document. Where a type has a
//! parameter, the command fills it with the text that was typed, and leaves the judging to the component.

mod audit;
mod catalogue;
mod contracts;
mod database_url;
mod deliveries;
mod errors;
mod events;
mod housekeeping;
pub mod keys;
pub mod limits;
mod monitoring;
mod page;
mod previews;
mod pull;
mod recovery;
pub mod retry_after;
mod rpc;
mod settings;
mod subscriptions;
mod tokens;
mod workspaces;

use serde::Deserialize;

pub use self::{
    audit::*, catalogue::*, contracts::*, database_url::DatabaseUrl, deliveries::*, errors::*,
    events::*, housekeeping::*, monitoring::*, page::*, previews::*, pull::*, recovery::*, rpc::*,
    settings::*, subscriptions::*, tokens::*, workspaces::*,
};

pub const WORKER_HEADER: &str = "x-webhook-worker-key";

/// Reads a request's type out of an answer. A request may hold no unknown field, but the answer of
/// a newer component may.
#[derive(Deserialize)]
pub struct Lenient<T> {
    #[serde(flatten)]
    pub known: T,
}

/// Removes the spaces, line ends and quotes that shells, editors and secret stores leave behind.
pub fn unquoted(text: &str) -> &str {
    text.trim_matches(|character: char| {
        character.is_whitespace() || matches!(character, '"' | '\'')
    })
}
