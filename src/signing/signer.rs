//! All of one subscription's signatures, and the challenge that proves its endpoint has the secret.

use base64::Engine;
use subtle::ConstantTimeEq;

use super::second::SecondSigner;
use super::standard::BASE64;
use super::{Contract, Header, Key, KeyPair, Message};

pub struct Signer {
    contract: Contract,
    endpoint_id: String,
    keys: Vec<Key>,
    key_pairs: Vec<KeyPair>,
    second: Option<SecondSigner>,
}

impl Signer {
    pub const CHALLENGE_HEADER: &str = "webhook-challenge";

    pub fn new(contract: Contract, endpoint_id: String, second: Option<SecondSigner>) -> Self {
        Self {
            contract,
            endpoint_id,
            keys: Vec::new(),
            key_pairs: Vec::new(),
            second,
        }
    }

    /// Oldest first.
    pub fn add_secret(&mut self, secret: &str) -> Result<(), String> {
        match self.contract.key_pair(secret) {
            Some(pair) => self.key_pairs.push(pair?),
            None => self.keys.push(self.contract.key(secret)?),
        }
        Ok(())
    }

    pub fn sign(&self, message: &Message) -> Vec<Header> {
        let mut headers = self.contract.sign(&self.keys, message);
        for pair in &self.key_pairs {
            let listed = headers
                .iter_mut()
                .find(|(name, _)| name == "webhook-signature");
            let (_, signatures) = listed.expect("only the standard contract has key pairs");
            if !signatures.is_empty() {
                signatures.push(b' ');
            }
            signatures.extend(pair.sign(&self.endpoint_id, message).bytes());
        }
        headers.extend(self.second.iter().flat_map(|second| second.sign(message)));
        headers
    }

    /// Whether a `webhook-challenge-response` is right under any secret that signs.
    pub fn accepts(&self, challenge: &str, response: &[u8]) -> bool {
        let symmetric = self.keys.iter().map(|key| ("v1", key.clone()));
        let asymmetric = self.key_pairs.iter().map(|pair| {
            (
                "v2a",
                Key::new(&[&pair.public_bytes(), &b"."[..], self.endpoint_id.as_bytes()].concat()),
            )
        });
        symmetric.chain(asymmetric).any(|(version, key)| {
            let digest = Key::new(&key.digest("wev-v1", b"")).digest(challenge, b"");
            format!("{version},{}", BASE64.encode(digest))
                .as_bytes()
                .ct_eq(response)
                .into()
        })
    }
}
