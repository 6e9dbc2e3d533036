//! Kinds of failure, each with the exit code that scripts can tell it by.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Failed = 1,
    BadInput = 2,
    NotAllowed = 3,
    NotFound = 4,
    Conflict = 5,
    Unavailable = 6,
}

pub const EXIT_CODES: &str = "\
Exit codes:
  0  done
  1  a check or a test event failed, or another error
  2  a bad argument, variable or input
  3  the key or login was refused
  4  not found
  5  in the wrong state, or in conflict with what is stored
  6  the component or the database is unavailable; worth trying again";

impl Kind {
    pub fn because(self, message: impl Into<String>) -> anyhow::Error {
        Failure {
            kind: self,
            message: message.into(),
        }
        .into()
    }

    pub fn of(error: &anyhow::Error) -> Self {
        error
            .downcast_ref::<Failure>()
            .map_or(Self::Failed, |failure| failure.kind)
    }

    pub fn of_status(status: u16) -> Self {
        match status {
            400 | 413 | 414 | 415 | 422 => Self::BadInput,
            401 | 403 => Self::NotAllowed,
            404 => Self::NotFound,
            409 => Self::Conflict,
            408 | 429 | 500.. => Self::Unavailable,
            _ => Self::Failed,
        }
    }
}

#[derive(Debug)]
struct Failure {
    kind: Kind,
    message: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
