//! The receiving side of the three signature schemes, told apart by their headers.

use std::time::{SystemTime, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use hyper::HeaderMap;
use ring::hmac;

const TOLERANCE_SECONDS: u64 = 300;

pub struct Verified<'a> {
    pub contract: &'static str,
    /// The event's id, where the contract has a header for it.
    pub id: Option<&'a str>,
}

struct Claim<'a> {
    sender: Verified<'a>,
    timestamp: &'a str,
    /// What is signed ahead of the body.
    prefix: String,
    key: Vec<u8>,
    signatures: Vec<Vec<u8>>,
}

pub fn verify<'a>(
    headers: &'a HeaderMap,
    body: &[u8],
    secret: &str,
    now: SystemTime,
) -> Result<Verified<'a>, &'static str> {
    let claim = read_claim(headers, secret)?;
    let signed_at: u64 = claim
        .timestamp
        .parse()
        .map_err(|_| "the timestamp is not a number of seconds")?;
    let now = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    if now.abs_diff(signed_at) > TOLERANCE_SECONDS {
        return Err("the timestamp is more than five minutes off");
    }
    let key = hmac::Key::new(hmac::HMAC_SHA256, &claim.key);
    let message = [claim.prefix.as_bytes(), body].concat();
    if claim
        .signatures
        .iter()
        .any(|signature| hmac::verify(&key, &message, signature).is_ok())
    {
        Ok(claim.sender)
    } else {
        Err("no signature matches WEBHOOK_SIGNING_SECRET")
    }
}

fn read_claim<'a>(headers: &'a HeaderMap, secret: &str) -> Result<Claim<'a>, &'static str> {
    const NO_TIMESTAMP: &str = "the timestamp is missing";
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let keyed_by_text = |sender, timestamp: &'a str, digests: Vec<&str>| Claim {
        sender,
        timestamp,
        prefix: format!("{timestamp}."),
        key: secret.into(),
        signatures: digests.into_iter().flat_map(hex::decode).collect(),
    };
    if let Some(signatures) = header("webhook-signature") {
        let id = header("webhook-id").ok_or("the id is missing")?;
        let timestamp = header("webhook-timestamp").ok_or(NO_TIMESTAMP)?;
        let key = BASE64_STANDARD_NO_PAD
            .decode(secret.trim_start_matches("whsec_").trim_end_matches('='));
        Ok(Claim {
            sender: Verified {
                contract: "standard",
                id: Some(id),
            },
            timestamp,
            prefix: format!("{id}.{timestamp}."),
            key: key.map_err(|_| "WEBHOOK_SIGNING_SECRET is not a whsec_ secret")?,
            signatures: signatures
                .split(' ')
                .filter_map(|entry| BASE64_STANDARD.decode(entry.strip_prefix("v1,")?).ok())
                .collect(),
        })
    } else if let Some(entries) = header("automcp-signature") {
        let values = |name: &'static str| {
            entries
                .split(',')
                .filter_map(move |entry| entry.strip_prefix(name))
        };
        let sender = Verified {
            contract: "automcp",
            id: None,
        };
        Ok(keyed_by_text(
            sender,
            values("t=").next().ok_or(NO_TIMESTAMP)?,
            values("v1=").collect(),
        ))
    } else if let Some(digest) = header("x-webhook-signature-v2") {
        let sender = Verified {
            contract: "hermes",
            id: header("x-request-id"),
        };
        Ok(keyed_by_text(
            sender,
            header("x-webhook-timestamp").ok_or(NO_TIMESTAMP)?,
            vec![digest],
        ))
    } else {
        Err("there is no signature header")
    }
}
