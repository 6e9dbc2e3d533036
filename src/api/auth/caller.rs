//! Who is calling, and who may call what. Refusing a stranger takes no database work.

use chrono::{DateTime, Utc};
use hookspin_api::{CallerKind, WORKER_HEADER};

use super::token;
use crate::{
    api::{Call, Problem, Result},
    config::Key,
    secrets::is_among,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Anonymous,
    /// The application's own user, whose JWT the route's input verifies.
    User,
    /// The holder of a pull token, which the route's input reads and the ledger checks.
    Consumer,
    Worker,
    Api,
    Publisher,
    OperatorKey,
    OperatorToken,
    /// A workspace token with `manage` access.
    Manager,
    /// A workspace token with `read` access.
    Reader,
}

impl Role {
    pub fn label(self) -> &'static str {
        match self {
            Self::Anonymous => "anyone",
            Self::User => "a user's JWT",
            Self::Consumer => "a pull token",
            Self::Worker => "the worker key",
            Self::Api => "the API key",
            Self::Publisher => "the publish key",
            Self::OperatorKey => "the operator key",
            Self::OperatorToken => "an operator token",
            Self::Manager => "a workspace token with manage access",
            Self::Reader => "a workspace token with read access",
        }
    }

    pub fn labels(roles: &[Self]) -> String {
        roles
            .iter()
            .map(|role| role.label())
            .collect::<Vec<_>>()
            .join(", ")
    }
}

/// The usual sets of callers.
pub mod allow {
    use super::Role::{self, *};

    pub const ANYONE: &[Role] = &[Anonymous];
    pub const USERS: &[Role] = &[User];
    pub const CONSUMERS: &[Role] = &[Consumer];
    /// Those who may read payloads.
    pub const OWNERS: &[Role] = &[Api, Manager, Reader];
    pub const WORKER: &[Role] = &[Worker];
    pub const API_KEY: &[Role] = &[Api];
    pub const PUBLISHERS: &[Role] = &[Api, Publisher];
    pub const OPERATORS: &[Role] = &[Api, OperatorKey, OperatorToken];
    pub const MANAGERS: &[Role] = &[Api, Manager];
    pub const MANAGERS_AND_OPERATORS: &[Role] = &[Api, OperatorKey, OperatorToken, Manager];
    pub const BEARERS: &[Role] = &[Api, Publisher, OperatorKey, OperatorToken, Manager, Reader];
    pub const READERS: &[Role] = &[Api, OperatorKey, OperatorToken, Manager, Reader];
}

pub struct Caller {
    pub role: Role,
    /// The one workspace that a workspace token may see.
    pub workspace_id: Option<String>,
    pub expires_at: Option<DateTime<Utc>>,
    /// The application's name for a token's holder.
    pub user: Option<String>,
}

impl Caller {
    pub const ANONYMOUS: Self = Self {
        role: Role::Anonymous,
        workspace_id: None,
        expires_at: None,
        user: None,
    };

    pub fn kind(&self) -> CallerKind {
        match self.role {
            Role::Api => CallerKind::Api,
            Role::OperatorKey | Role::OperatorToken => CallerKind::Operator,
            Role::Manager | Role::Reader => CallerKind::Workspace,
            Role::Publisher => CallerKind::Publisher,
            Role::Worker => CallerKind::Worker,
            Role::Anonymous | Role::User | Role::Consumer => CallerKind::Anonymous,
        }
    }

    fn holder(role: Role, key: Key) -> Result<Self> {
        key.require_distinct()?;
        Ok(Self {
            role,
            ..Self::ANONYMOUS
        })
    }
}

pub fn admit(call: &Call, allowed: &[Role]) -> Result<Caller> {
    if [allow::ANYONE, allow::USERS, allow::CONSUMERS].contains(&allowed) {
        return Ok(Caller::ANONYMOUS);
    }
    let caller = identify(call, allowed)?;
    if !allowed.contains(&caller.role) {
        let (given, wanted) = (caller.role.label(), Role::labels(allowed));
        return Err(match caller.role {
            Role::Anonymous => Problem::new(
                401,
                "Send a key or token in the header `Authorization: Bearer ...`.",
            ),
            _ => Problem::new(
                403,
                format!("This route does not take {given}. It takes: {wanted}."),
            ),
        });
    }
    match (&caller.workspace_id, call.path_parameter("workspace")) {
        (Some(own), Some(named)) if own != named => {
            Err(Problem::new(404, "There is no such workspace."))
        }
        _ => Ok(caller),
    }
}

fn identify(call: &Call, allowed: &[Role]) -> Result<Caller> {
    if allowed.contains(&Role::Worker) {
        let presented = call.header(WORKER_HEADER)?;
        if presented.is_some() || allowed == allow::WORKER {
            return if is_among(&presented.unwrap_or_default(), Key::Worker.values()?) {
                Caller::holder(Role::Worker, Key::Worker)
            } else {
                Err(Problem::new(
                    401,
                    "Send the worker key in the header X-Webhook-Worker-Key.",
                ))
            };
        }
    }
    let Some(presented) = call.bearer()? else {
        return Ok(Caller::ANONYMOUS);
    };
    for (role, key) in [
        (Role::Api, Key::Api),
        (Role::OperatorKey, Key::Operator),
        (Role::Publisher, Key::Publish),
    ] {
        if is_among(&presented, key.values()?) {
            return Caller::holder(role, key);
        }
    }
    token::verify(call, &presented)
}
