//! Keys and ids that are derived from the configured keys.

use hmac::{Hmac, Mac};
use sha2::Sha256;

use crate::unquoted;

/// A variable holds several keys while they change.
pub fn keys_in(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(unquoted).filter(|key| !key.is_empty())
}

/// A 256-bit key for one use, from a configured key of any length.
pub fn derive_key(key: &str, usage: &str) -> [u8; 32] {
    let mac = <Hmac<Sha256> as Mac>::new_from_slice(key.as_bytes()).expect("HMAC takes any length");
    mac.chain_update("hookspin ")
        .chain_update(usage)
        .finalize()
        .into_bytes()
        .into()
}

/// What the ledger knows a sealing key by.
pub fn sealing_key_id(key: &str) -> String {
    hex::encode(&derive_key(key, "sealing key id")[..6])
}
