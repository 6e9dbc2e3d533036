//! Expiring tokens, and what a caller is told about itself.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{LONGEST_NAME, LONGEST_TOKEN_SECONDS};

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Access {
    Read,
    Manage,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewWorkspaceToken {
    pub access: Access,
    /// The default is an hour.
    #[schemars(range(min = 1, max = LONGEST_TOKEN_SECONDS))]
    pub expires_in_seconds: Option<u32>,
    /// The application's name for the holder, which the audit log records.
    #[schemars(length(min = 1, max = LONGEST_NAME))]
    pub user: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewOperatorToken {
    /// The default is an hour.
    #[schemars(range(min = 1, max = LONGEST_TOKEN_SECONDS))]
    pub expires_in_seconds: Option<u32>,
    /// The application's name for the holder, which the audit log records.
    #[schemars(length(min = 1, max = LONGEST_NAME))]
    pub user: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Token {
    pub token: String,
    pub expires_at: DateTime<Utc>,
    /// Opens the console with this token, when put after the component's origin.
    pub console_path: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CallerDescription {
    pub kind: CallerKind,
    pub workspace_id: Option<String>,
    pub access: Option<Access>,
    pub user: Option<String>,
    pub expires_at: Option<DateTime<Utc>>,
}

// SQL decides by this what a caller may see. The last two cannot ask who they are.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum CallerKind {
    Api,
    Operator,
    Workspace,
    Publisher,
    #[schemars(skip)]
    Worker,
    #[schemars(skip)]
    Anonymous,
}
