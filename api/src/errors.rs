//! Why a request was refused, and what keeps the component from working.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An RFC 9457 problem document.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(!default)]
pub struct Problem {
    #[serde(rename = "type")]
    pub kind: String,
    pub title: String,
    pub status: u16,
    /// The cause and, where there is one, the fix.
    pub detail: String,
    /// Under `/rpc`, `PT` and the status, as PostgREST gives it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// Under `/rpc`, the detail again, where PostgREST's clients look for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Configuration,
    Egress,
    Schema,
    SealingKey,
    Privileges,
    Connection,
    ReadOnly,
    Pooler,
    Busy,
    Database,
    Host,
}

impl fmt::Display for Cause {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// What keeps deliveries from being sent.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Fault {
    pub cause: Cause,
    /// What is wrong and, where there is one, the fix.
    pub message: String,
}

impl Fault {
    pub fn new(cause: Cause, message: impl ToString) -> Self {
        Self {
            cause,
            message: message.to_string(),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}
