//! `AutoMCP-Signature: t=<unix>,v1=<hex>`, with a `v1` for each secret.

use super::{Key, Message, Scheme, text_key};

pub const SCHEME: Scheme = Scheme {
    name: "automcp",
    allows_query: true,
    may_resend: false,
    key_bytes: text_key,
    new_secret: hex::encode,
    header_names: &["automcp-signature"],
    sign,
};

fn sign(keys: &[Key], message: &Message) -> Vec<String> {
    let mut value = format!("t={}", message.timestamp);
    for key in keys {
        value.push_str(",v1=");
        value.push_str(&key.timestamped_hex_digest(message));
    }
    vec![value]
}
