//! What a handler knows of the request that it serves.

use std::cell::{Cell, OnceCell};

use uuid::Uuid;

use super::{Problem, Result, input::PartsRead};
use crate::{
    api::Caller,
    config::{self, ConfigError},
    dispatch::Plan,
    host::inbound::{BodyError, Request},
    ledger::{Ledger, Scope},
};

const LONGEST_HEADER: usize = 8 * 1024;

pub struct Call<'a> {
    pub caller: Caller,
    pub(super) request: &'a Request,
    pub(super) path_parameters: Vec<(String, String)>,
    pub(super) body_limit: usize,
    pub(super) parts_read: Cell<PartsRead>,
    pub(super) ledger: OnceCell<Ledger>,
    pub afterwards: &'a Cell<Option<Plan>>,
}

impl Call<'_> {
    pub fn ledger(&self) -> Result<&Ledger, ConfigError> {
        if let Some(ledger) = self.ledger.get() {
            return Ok(ledger);
        }
        let ledger = Ledger::open()?;
        Ok(self.ledger.get_or_init(|| ledger))
    }

    /// Asks for a short run once the answer has been sent, unless another run is claiming.
    pub fn run_afterwards(&self) {
        self.afterwards.set(Some(Plan::AFTER_PUBLISHING));
    }

    /// The path as it was sent.
    pub fn path(&self) -> &str {
        &self.request.path
    }

    /// A percent-decoded part of the path.
    pub fn path_parameter(&self, name: &str) -> Option<&str> {
        let found = self.path_parameters.iter().find(|(known, _)| known == name);
        found.map(|(_, value)| value.as_str())
    }

    pub fn workspace(&self) -> &str {
        self.path_parameter("workspace")
            .expect("the route's path has {workspace}")
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope {
            caller: self.caller.kind(),
            user: self.caller.user.as_deref(),
            workspace_id: self.workspace(),
        }
    }

    /// A part of the path that is a UUID, such as `id`.
    pub fn uuid(&self, name: &str) -> Result<Uuid> {
        let text = self
            .path_parameter(name)
            .expect("the route's path has this parameter");
        text.trim()
            .parse()
            .map_err(|_| Problem::new(404, format!("The {name} in the path is not a UUID.")))
    }

    pub fn header(&self, name: &str) -> Result<Option<String>> {
        let Some(bytes) = self.request.header(name) else {
            return Ok(None);
        };
        if bytes.len() > LONGEST_HEADER {
            return Err(Problem::new(
                431,
                format!("The header {name} is over {LONGEST_HEADER} bytes."),
            ));
        }
        let text = str::from_utf8(&bytes)
            .map_err(|_| Problem::new(400, format!("The header {name} is not UTF-8.")))?;
        Ok(Some(text.trim().to_owned()))
    }

    pub fn bearer(&self) -> Result<Option<String>> {
        let Some(header) = self.header("authorization")? else {
            return Ok(None);
        };
        match header.split_once(' ') {
            Some((scheme, credential)) if scheme.eq_ignore_ascii_case("bearer") => {
                Ok(Some(credential.trim().to_owned()))
            }
            _ => Err(Problem::new(
                401,
                "The Authorization header must be `Bearer`, a space, and a key or token.",
            )),
        }
    }

    pub(super) fn body(&self) -> Result<Vec<u8>> {
        // A body is held several times over on its way to the ledger.
        let by_memory = config::memory_mib()?.map_or(usize::MAX, |mib| mib as usize * 200 * 1024);
        let limit = self.body_limit.min(by_memory);
        self.request.body(limit).map_err(|error| match error {
            BodyError::TooLarge => Problem::new(
                413,
                format!(
                    "The request body is over this route's limit of {} KiB.",
                    limit / 1024
                ),
            ),
            BodyError::Interrupted => Problem::new(400, "The request body ended early."),
        })
    }
}
