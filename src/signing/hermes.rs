//! Hermes's "Generic V2". The receiver takes one digest, so only the newest secret signs.

use super::{Key, Message, Scheme, text_key};

pub const SCHEME: Scheme = Scheme {
    name: "hermes",
    // A query could carry credentials.
    allows_query: false,
    may_resend: false,
    key_bytes: text_key,
    new_secret: hex::encode,
    header_names: &[
        "x-request-id",
        "x-webhook-timestamp",
        "x-webhook-signature-v2",
    ],
    sign,
};

fn sign(keys: &[Key], message: &Message) -> Vec<String> {
    let mut values = vec![message.event_id.into(), message.timestamp.to_string()];
    values.extend(keys.last().map(|key| key.timestamped_hex_digest(message)));
    values
}
