//! Signature schemes, one file for each contract. A contract's retry policy is its row in
//! `sql/functions/contracts/policies.sql`.

mod automcp;
mod ed25519;
mod hermes;
pub mod second;
mod signer;
mod standard;

use hmac::{Hmac, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

pub use self::{ed25519::KeyPair, signer::Signer};

pub type Header = (String, Vec<u8>);

/// A signing key, ready for use.
#[derive(Clone)]
pub struct Key(Hmac<Sha256>);

pub struct Message<'a> {
    pub event_id: &'a str,
    /// A batch has none.
    pub event_type: Option<&'a str>,
    /// Unix seconds.
    pub timestamp: u64,
    pub body: &'a [u8],
}

struct Scheme {
    name: &'static str,
    allows_query: bool,
    /// Whether a request that meets a closing connection may go again within its attempt.
    may_resend: bool,
    /// The key's bytes, or what is wrong with the secret.
    key_bytes: fn(&str) -> Result<Vec<u8>, String>,
    new_secret: fn([u8; 32]) -> String,
    header_names: &'static [&'static str],
    /// The values of `header_names`, given every unexpired key, oldest first. The last may be left out.
    sign: fn(&[Key], &Message) -> Vec<String>,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Contract {
    #[default]
    Standard,
    Automcp,
    Hermes,
}

impl Contract {
    const ALL: [Self; 3] = [Self::Standard, Self::Automcp, Self::Hermes];

    fn scheme(self) -> &'static Scheme {
        match self {
            Self::Standard => &standard::SCHEME,
            Self::Automcp => &automcp::SCHEME,
            Self::Hermes => &hermes::SCHEME,
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|contract| contract.name() == name)
    }

    pub fn name(self) -> &'static str {
        self.scheme().name
    }

    pub fn allows_query(self) -> bool {
        self.scheme().allows_query
    }

    pub fn may_resend(self) -> bool {
        self.scheme().may_resend
    }

    pub fn new_secret(self, random: [u8; 32]) -> String {
        (self.scheme().new_secret)(random)
    }

    pub fn check_secret(self, secret: &str) -> Result<(), String> {
        match self.key_pair(secret) {
            Some(pair) => pair.map(drop),
            None => self.key(secret).map(drop),
        }
    }

    /// `None` for a secret that is not an Ed25519 key.
    pub fn key_pair(self, secret: &str) -> Option<Result<KeyPair, String>> {
        (self == Self::Standard)
            .then(|| KeyPair::read(secret))
            .flatten()
    }

    pub fn key(self, secret: &str) -> Result<Key, String> {
        Ok(Key::new(&(self.scheme().key_bytes)(secret)?))
    }

    /// This contract's headers for one attempt. `keys` may be empty only under `standard`.
    pub fn sign(self, keys: &[Key], message: &Message) -> Vec<Header> {
        let scheme = self.scheme();
        let names = scheme.header_names.iter().map(|&name| name.to_owned());
        let values = (scheme.sign)(keys, message)
            .into_iter()
            .map(String::into_bytes);
        names.zip(values).collect()
    }
}

impl Key {
    fn new(bytes: &[u8]) -> Self {
        Self(Hmac::new_from_slice(bytes).expect("HMAC takes a key of any length"))
    }

    fn digest(&self, prefix: &str, body: &[u8]) -> [u8; 32] {
        let mac = self.0.clone().chain_update(prefix).chain_update(body);
        mac.finalize().into_bytes().into()
    }

    fn timestamped_hex_digest(&self, message: &Message) -> String {
        hex::encode(self.digest(&format!("{}.", message.timestamp), message.body))
    }
}

/// For schemes whose key is the secret's own text.
fn text_key(secret: &str) -> Result<Vec<u8>, String> {
    if (32..=256).contains(&secret.chars().count()) && !secret.contains(char::is_control) {
        Ok(secret.into())
    } else {
        Err("the secret must be 32 to 256 characters, with no control characters".into())
    }
}

/// Headers that frame the request, or that the host refuses to send.
const TRANSPORT_HEADERS: [&str; 14] = [
    "connection",
    "content-encoding",
    "content-length",
    "expect",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub fn check_custom_header(name: &str, value: &str) -> Result<(), String> {
    let Ok(parsed) = http::HeaderName::try_from(name) else {
        return Err("a header name may hold only letters, digits and punctuation such as -".into());
    };
    let name = parsed.as_str();
    // Any scheme's names, since a request must carry the headers of one scheme only.
    let signs = |contract: &Contract| contract.scheme().header_names.contains(&name);
    if TRANSPORT_HEADERS.contains(&name)
        || name == Signer::CHALLENGE_HEADER
        || Contract::ALL.iter().any(signs)
    {
        return Err(format!("the header {name} is reserved"));
    }
    if !value.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return Err(format!(
            "the value of the header {name} must be printable ASCII"
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests;
