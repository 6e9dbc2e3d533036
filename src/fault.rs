//! What keeps the component from working, in words that are safe to show and to log.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::config::ConfigError;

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

impl From<ConfigError> for Fault {
    fn from(error: ConfigError) -> Self {
        Self::new(Cause::Configuration, error)
    }
}
