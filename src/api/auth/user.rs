//! The application's own users, who prove who they are with a JWT from its identity provider.
//! What a user may then do is for SQL to decide.

use chrono::TimeDelta;
use jwt_compact::{
    Algorithm, AlgorithmExt, Claims, TimeOptions, UntrustedToken,
    alg::{Es256, Hs256, Hs256Key, Rsa},
    jwk::JsonWebKey,
};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{
    api::{Call, Input, Problem, Result},
    config::{self, ConfigError},
    host,
};

/// RFC 7518 asks for a key that is as long as the hash.
const SHORTEST_SECRET: usize = 32;
/// The identity provider's clock may be ahead of ours.
const EARLY_USE: TimeDelta = TimeDelta::seconds(30);

type Fields = Map<String, Value>;

/// A caller whose token has a good signature, issuer, audience and expiry.
pub struct User {
    pub claims: Fields,
}

impl Input for User {
    fn read(call: &Call) -> Result<Self> {
        let presented = call.bearer()?.unwrap_or_default();
        let token = UntrustedToken::new(&presented).map_err(|_| {
            Problem::new(
                401,
                "Send a user's JWT in the header `Authorization: Bearer ...`.",
            )
        })?;
        let (issuer, audience) = (required("jwt_issuer")?, required("jwt_audience")?);
        let refused = |fault: &str| Problem::new(401, format!("The JWT {fault}."));

        let claims = verify_signature(&token)?
            .ok_or_else(|| refused("is not signed with jwt_key and jwt_algorithm"))?;
        claims
            .validate_expiration(&TimeOptions::new(TimeDelta::zero(), host::now))
            .map_err(|_| refused("has expired, or has no expiry"))?;
        if claims
            .not_before
            .is_some_and(|start| start > host::now() + EARLY_USE)
        {
            return Err(refused("is not valid yet"));
        }
        let claims = claims.custom;
        if claims.get("iss").is_none_or(|given| *given != issuer) {
            return Err(refused("has another issuer than jwt_issuer"));
        }
        let is_for_us = match claims.get("aud") {
            Some(Value::Array(audiences)) => audiences.iter().any(|given| *given == audience),
            given => given.is_some_and(|given| *given == audience),
        };
        if !is_for_us {
            return Err(refused("has another audience than jwt_audience"));
        }
        Ok(Self { claims })
    }
}

fn required(variable: &'static str) -> Result<String, ConfigError> {
    let value = config::text(variable);
    if value.is_empty() {
        return Err(ConfigError::new(
            variable,
            "is not set: /rpc needs it to verify users' tokens",
        ));
    }
    Ok(value)
}

/// The variable chooses the algorithm, and the token's header never does.
fn verify_signature(token: &UntrustedToken) -> Result<Option<Claims<Fields>>, ConfigError> {
    let key = required("jwt_key")?;
    match config::text("jwt_algorithm").to_uppercase().as_str() {
        "HS256" if key.len() < SHORTEST_SECRET => Err(ConfigError::new(
            "jwt_key",
            format!("must have at least {SHORTEST_SECRET} characters"),
        )),
        // Anyone could sign with a public key that was taken for a shared secret.
        "HS256" if key.contains("\"kty\"") || key.starts_with("-----BEGIN") => {
            Err(ConfigError::new(
                "jwt_key",
                "holds a public key: set jwt_algorithm to ES256 or RS256, or give the shared secret",
            ))
        }
        "HS256" => Ok(signed_by(&Hs256, &[Hs256Key::new(key)], token)),
        "ES256" => Ok(signed_by(
            &Es256,
            &public_keys(&key, "on the curve P-256")?,
            token,
        )),
        "RS256" => Ok(signed_by(
            &Rsa::rs256(),
            &public_keys(&key, "for RSA")?,
            token,
        )),
        _ => Err(ConfigError::new(
            "jwt_algorithm",
            "must be HS256, ES256 or RS256",
        )),
    }
}

fn signed_by<A: Algorithm>(
    algorithm: &A,
    keys: &[A::VerifyingKey],
    token: &UntrustedToken,
) -> Option<Claims<Fields>> {
    let verified = keys
        .iter()
        .find_map(|key| algorithm.validator(key).validate(token).ok())?;
    Some(verified.into_parts().1)
}

/// The keys of one kind in a JSON Web Key or a set of them.
fn public_keys<K>(text: &str, kind: &str) -> Result<Vec<K>, ConfigError>
where
    K: for<'a> TryFrom<&'a JsonWebKey<'a>>,
{
    let document: Value = serde_json::from_str(text).unwrap_or_default();
    let listed = document["keys"]
        .as_array()
        .map_or(std::slice::from_ref(&document), Vec::as_slice);
    let keys: Vec<_> = listed
        .iter()
        .filter_map(|key| (&JsonWebKey::deserialize(key).ok()?).try_into().ok())
        .collect();
    if keys.is_empty() {
        return Err(ConfigError::new(
            "jwt_key",
            format!("must be a JSON Web Key {kind}, or a set that holds one"),
        ));
    }
    Ok(keys)
}
