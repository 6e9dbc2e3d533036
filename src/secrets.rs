//! Sealing and opening of signing secrets and custom headers, with keys that the database never sees.
//!
//! A sealed value is `<key id>.<base64 of nonce and ciphertext>`. It opens only for the workspace
//! and purpose that it was sealed for, so a value copied to another tenant's row is useless.

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD as BASE64};
use chacha20poly1305::{
    XChaCha20Poly1305,
    aead::{Aead, KeyInit, Payload},
};
pub use hookspin_api::keys::derive_key;
use hookspin_api::keys::sealing_key_id;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{
    config::{ConfigError, Key},
    host,
};

const NONCE_BYTES: usize = 24;

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Secret,
    SecondSecret,
    Headers,
}

impl Purpose {
    fn context(self, workspace_id: &str) -> String {
        match self {
            Self::Secret => format!("secret:{workspace_id}"),
            Self::SecondSecret => format!("second secret:{workspace_id}"),
            Self::Headers => format!("headers:{workspace_id}"),
        }
    }
}

struct SealingKey {
    id: String,
    cipher: XChaCha20Poly1305,
}

/// One or more sealing keys. The first seals, and any of them opens.
pub struct Keyring(Vec<SealingKey>);

impl Keyring {
    pub fn load() -> Result<Self, ConfigError> {
        Key::Sealing.values().map(Self::from_keys)
    }

    fn from_keys(keys: &[impl AsRef<str>]) -> Self {
        let keys = keys.iter().map(|key| SealingKey {
            id: sealing_key_id(key.as_ref()),
            cipher: XChaCha20Poly1305::new(&derive_key(key.as_ref(), "sealing").into()),
        });
        Self(keys.collect())
    }

    pub fn ids(&self) -> Vec<String> {
        self.0.iter().map(|key| key.id.clone()).collect()
    }

    pub fn seal(&self, workspace_id: &str, purpose: Purpose, text: &str) -> String {
        let SealingKey { id, cipher } = &self.0[0];
        let nonce: [u8; NONCE_BYTES] = host::random();
        let context = purpose.context(workspace_id);
        let payload = Payload {
            msg: text.as_bytes(),
            aad: context.as_bytes(),
        };
        let ciphertext = cipher
            .encrypt(&nonce.into(), payload)
            .expect("the text is under 256 GiB");
        format!("{id}.{}", BASE64.encode([&nonce[..], &ciphertext].concat()))
    }

    pub fn open(&self, workspace_id: &str, purpose: Purpose, sealed: &str) -> Option<String> {
        let (id, encoded) = sealed.split_once('.')?;
        let key = self.0.iter().find(|key| key.id == id)?;
        let bytes = BASE64.decode(encoded).ok()?;
        let (nonce, ciphertext) = bytes.split_first_chunk::<NONCE_BYTES>()?;
        let context = purpose.context(workspace_id);
        let payload = Payload {
            msg: ciphertext,
            aad: context.as_bytes(),
        };
        String::from_utf8(key.cipher.decrypt(nonce.into(), payload).ok()?).ok()
    }
}

/// Compares digests, so that the time taken shows neither a key's length nor a common prefix.
pub fn is_among<'a>(candidate: &str, keys: impl IntoIterator<Item = &'a String>) -> bool {
    let digest = Sha256::digest(candidate);
    keys.into_iter()
        .any(|key| Sha256::digest(key).ct_eq(&digest).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_value_opens_only_where_it_belongs() {
        let keyring = Keyring::from_keys(&["one"]);
        let sealed = keyring.seal("acme", Purpose::Secret, "whsec_text");
        assert_ne!(sealed, keyring.seal("acme", Purpose::Secret, "whsec_text"));
        assert_eq!(
            keyring.open("acme", Purpose::Secret, &sealed).unwrap(),
            "whsec_text"
        );
        assert_eq!(keyring.open("other", Purpose::Secret, &sealed), None);
        assert_eq!(keyring.open("acme", Purpose::Headers, &sealed), None);
        for length in 0..sealed.len() {
            assert_eq!(
                keyring.open("acme", Purpose::Secret, &sealed[..length]),
                None
            );
        }
    }

    #[test]
    fn the_first_key_seals_and_any_key_opens() {
        let sealed = Keyring::from_keys(&["old", "new"]).seal("acme", Purpose::Secret, "text");
        let opens = |keys: &[&str]| {
            Keyring::from_keys(keys)
                .open("acme", Purpose::Secret, &sealed)
                .is_some()
        };
        assert!(opens(&["new", "old"]));
        assert!(!opens(&["new"]));
    }
}
