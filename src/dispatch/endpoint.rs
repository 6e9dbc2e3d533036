//! What the requests of one claim share: where they go, and how they are signed.

use std::collections::BTreeMap;

use crate::destination::{self, Destination, Exemptions};
use crate::ledger::work::{Claim, Failure};
use crate::secrets::{Keyring, Purpose};
use crate::signing::{Contract, Header, Key, Message};

const DEFAULT_HEADERS: [(&str, &str); 2] = [
    ("content-type", "application/json"),
    (
        "user-agent",
        concat!("Hookspin/", env!("CARGO_PKG_VERSION")),
    ),
];

pub struct Endpoint {
    pub contract: Contract,
    pub destination: Destination,
    keys: Vec<Key>,
    headers: Vec<Header>,
}

impl Endpoint {
    pub fn of(claim: &Claim, keyring: &Keyring, exemptions: &Exemptions) -> Result<Self, Failure> {
        let contract = Contract::named(&claim.contract).ok_or(Failure::MissingConfiguration)?;
        // The rules may have changed since the URL was stored.
        let mut destination = destination::check(&claim.url, contract.allows_query(), exemptions)
            .map_err(|_| Failure::DestinationRejected)?;
        if claim.is_respelled {
            destination.respell();
        }
        let (keys, headers) =
            unseal(claim, contract, keyring).ok_or(Failure::MissingConfiguration)?;
        Ok(Self {
            contract,
            destination,
            keys,
            headers,
        })
    }

    pub fn headers_for(&self, message: &Message) -> Vec<Header> {
        let mut headers = self.contract.sign(&self.keys, message);
        headers.extend_from_slice(&self.headers);
        headers
    }
}

fn unseal(claim: &Claim, contract: Contract, keyring: &Keyring) -> Option<(Vec<Key>, Vec<Header>)> {
    let open = |purpose: Purpose, sealed: &str| keyring.open(&claim.workspace_id, purpose, sealed);
    let key = |sealed: &String| contract.key(&open(Purpose::Secret, sealed)?).ok();
    // An old secret that does not open must not keep the current one from signing.
    let (current, old) = claim.sealed_secrets.split_last()?;
    let keys: Vec<Key> = old.iter().filter_map(key).chain([key(current)?]).collect();
    let mut headers: BTreeMap<String, String> = match &claim.sealed_headers {
        Some(sealed) => serde_json::from_str(&open(Purpose::Headers, sealed)?).ok()?,
        None => BTreeMap::new(),
    };
    for (name, value) in DEFAULT_HEADERS {
        headers.entry(name.into()).or_insert_with(|| value.into());
    }
    let as_header = |(name, value): (String, String)| (name, value.into_bytes());
    Some((keys, headers.into_iter().map(as_header).collect()))
}
