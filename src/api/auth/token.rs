//! Expiring tokens for browsers and customers. They are signed JWTs, and are not stored.

use chrono::{DateTime, Utc};
use hookspin_api::Access;
use jwt_compact::{
    AlgorithmExt, Claims, Header, UntrustedToken,
    alg::{Hs256, Hs256Key},
};
use serde::{Deserialize, Serialize};

use super::{Caller, Role};
use crate::{
    api::{Call, Problem, Result},
    config::Key,
    host,
    secrets::derive_key,
};

#[derive(Serialize, Deserialize)]
pub struct Grant {
    #[serde(flatten)]
    pub rights: Rights,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Rights {
    Operator,
    Workspace {
        workspace: String,
        access: Access,
        /// The token works only while this is its workspace's.
        #[serde(default)]
        generation: u32,
    },
}

/// Each depends on a sealing key and an API key. Removing a leaked API key thus ends the tokens
/// that it minted, and a token is no help in guessing that key. The first one signs.
fn signing_keys() -> Result<Vec<Hs256Key>> {
    let mut keys = Vec::new();
    for sealing_key in Key::Sealing.values()? {
        for api_key in Key::Api.values()? {
            keys.push(Hs256Key::new(derive_key(
                sealing_key,
                &format!("tokens {api_key}"),
            )));
        }
    }
    Ok(keys)
}

pub fn mint(grant: Grant, expires_at: DateTime<Utc>) -> Result<String> {
    let mut claims = Claims::new(grant);
    claims.expiration = Some(expires_at);
    Ok(Hs256
        .token(&Header::empty(), &claims, &signing_keys()?[0])
        .expect("claims are plain data"))
}

pub fn verify(call: &Call, presented: &str) -> Result<Caller> {
    let unknown = || Problem::new(401, "The key or token is not valid.");
    let untrusted = UntrustedToken::new(presented).map_err(|_| unknown())?;
    let keys = signing_keys()?;
    let token = keys
        .iter()
        .find_map(|key| Hs256.validator::<Grant>(key).validate(&untrusted).ok());
    let (_, claims) = token.ok_or_else(unknown)?.into_parts();
    if claims.expiration.is_none_or(|expiry| expiry <= host::now()) {
        return Err(Problem::new(
            401,
            "The token has expired: ask for a new one.",
        ));
    }
    let (role, workspace_id) = match claims.custom.rights {
        Rights::Operator => (Role::OperatorToken, None),
        Rights::Workspace {
            workspace,
            access,
            generation,
        } => {
            if generation != call.ledger()?.token_generation(&workspace)? {
                return Err(Problem::new(
                    401,
                    "The token has been revoked: ask for a new one.",
                ));
            }
            let role = match access {
                Access::Read => Role::Reader,
                Access::Manage => Role::Manager,
            };
            (role, Some(workspace))
        }
    };
    Ok(Caller {
        role,
        workspace_id,
        expires_at: claims.expiration,
        user: claims.custom.user,
    })
}
