//! Standard Webhooks' asymmetric signatures, `v2a`.

use base64::Engine;
use ed25519_dalek::{Signer, SigningKey};
use sha2::{Digest, Sha256};

use super::Message;
use super::standard::BASE64;

const PREFIX: &str = "whsk_";

pub struct KeyPair(SigningKey);

impl KeyPair {
    pub fn new_secret(random: [u8; 32]) -> String {
        format!("{PREFIX}{}", BASE64.encode(random))
    }

    /// `None` for another kind of secret.
    pub(super) fn read(secret: &str) -> Option<Result<Self, String>> {
        let bytes = BASE64
            .decode(secret.strip_prefix(PREFIX)?)
            .unwrap_or_default();
        let key = match <&[u8; 64]>::try_from(&bytes[..]) {
            Ok(pair) => SigningKey::from_keypair_bytes(pair),
            Err(_) => SigningKey::try_from(&bytes[..]),
        };
        Some(key.map(Self).map_err(|_| {
            format!("the secret must be {PREFIX} followed by the base64 of an Ed25519 private key")
        }))
    }

    pub fn public_key(&self) -> String {
        format!("whpk_{}", BASE64.encode(self.public_bytes()))
    }

    pub(super) fn public_bytes(&self) -> [u8; 32] {
        self.0.verifying_key().to_bytes()
    }

    pub(super) fn sign(&self, endpoint_id: &str, message: &Message) -> String {
        let prefix = format!("{endpoint_id}.{}.{}.", message.event_id, message.timestamp);
        let digest = Sha256::new_with_prefix(prefix)
            .chain_update(message.body)
            .finalize();
        format!("v2a,{}", BASE64.encode(self.0.sign(&digest).to_bytes()))
    }
}
