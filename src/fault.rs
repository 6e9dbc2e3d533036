//! What keeps the component from working, in words that are safe to show and to log.

pub use hookspin_api::{Cause, Fault};

use crate::config::ConfigError;

impl From<ConfigError> for Fault {
    fn from(error: ConfigError) -> Self {
        Self::new(Cause::Configuration, error)
    }
}
