//! Standard Webhooks 1.0.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::{Key, Message, Scheme};

pub const PREFIX: &str = "whsec_";

/// Other senders hand out secrets with and without padding.
pub const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

pub const SCHEME: Scheme = Scheme {
    name: "standard",
    allows_query: true,
    may_resend: true,
    key_bytes,
    new_secret: |random| format!("{PREFIX}{}", BASE64.encode(random)),
    header_names: &[
        "webhook-id",
        "webhook-timestamp",
        "webhook-signature",
        "hookspin-event-type",
    ],
    sign,
};

fn key_bytes(secret: &str) -> Result<Vec<u8>, String> {
    secret
        .strip_prefix(PREFIX)
        .and_then(|encoded| BASE64.decode(encoded).ok())
        .filter(|bytes| (24..=64).contains(&bytes.len()))
        .ok_or_else(|| {
            format!("the secret must be {PREFIX} followed by the base64 of 24 to 64 bytes")
        })
}

pub fn sign(keys: &[Key], message: &Message) -> Vec<String> {
    let prefix = format!("{}.{}.", message.event_id, message.timestamp);
    let signatures: Vec<String> = keys
        .iter()
        .map(|key| format!("v1,{}", BASE64.encode(key.digest(&prefix, message.body))))
        .collect();
    let mut values = vec![
        message.event_id.into(),
        message.timestamp.to_string(),
        signatures.join(" "),
    ];
    values.extend(message.event_type.map(String::from));
    values
}
