//! What the requests of one claim share: where they go, and how they are shaped and signed.

use std::borrow::Cow;
use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use crate::destination::{self, Destination, Exemptions};
use crate::ledger::work::{Claim, Failure, Request};
use crate::secrets::{Keyring, Purpose};
use crate::signing::{Contract, Header, Message, Signer, second::SecondSigner};
use crate::template::{Event, Template};

const DEFAULT_HEADERS: [(&str, &str); 2] = [
    ("content-type", "application/json"),
    (
        "user-agent",
        concat!("Hookspin/", env!("CARGO_PKG_VERSION")),
    ),
];

pub struct Endpoint {
    pub contract: Contract,
    /// `None` if it is pulled.
    pub destination: Option<Destination>,
    pub signer: Signer,
    headers: Vec<Header>,
    template: Option<Result<Template, String>>,
}

impl Endpoint {
    pub fn of(claim: &Claim, keyring: &Keyring, exemptions: &Exemptions) -> Result<Self, Failure> {
        let contract = Contract::named(&claim.contract).ok_or(Failure::MissingConfiguration)?;
        // The rules may have changed since the URL was stored.
        let check = |url: &str| destination::check(url, contract.allows_query(), exemptions);
        let mut destination = (claim.url.as_deref().map(check).transpose())
            .map_err(|_| Failure::DestinationRejected)?;
        if claim.is_respelled
            && let Some(destination) = &mut destination
        {
            destination.respell();
        }
        let (signer, headers) =
            unseal(claim, contract, keyring).ok_or(Failure::MissingConfiguration)?;
        Ok(Self {
            contract,
            destination,
            signer,
            headers,
            template: claim.template.as_deref().map(Template::new),
        })
    }

    pub fn without_template(self) -> Self {
        Self {
            template: None,
            ..self
        }
    }

    /// The signed request for a payload, or where its template failed. `timestamp` is in Unix seconds.
    pub fn prepare<'a>(
        &self,
        request: &Request,
        payload: &'a str,
        timestamp: u64,
    ) -> Result<(Vec<Header>, Cow<'a, str>), String> {
        let event_type = request.event_type.as_deref();
        let body = match &self.template {
            None => Cow::Borrowed(payload),
            Some(template) => Cow::Owned(template.as_ref()?.render(&Event {
                id: &request.event_ids,
                event_type: event_type.unwrap_or_default(),
                payload,
            })?),
        };
        let batch_id = (request.lease.claim.batch_size).map(|_| {
            format!(
                "batch_{}",
                hex::encode(&Sha256::digest(&request.event_ids)[..16])
            )
        });
        let mut headers = self.signer.sign(&Message {
            event_id: batch_id.as_ref().unwrap_or(&request.event_ids),
            event_type,
            timestamp,
            body: body.as_bytes(),
        });
        headers.extend_from_slice(&self.headers);
        Ok((headers, body))
    }
}

fn unseal(claim: &Claim, contract: Contract, keyring: &Keyring) -> Option<(Signer, Vec<Header>)> {
    let open = |purpose: Purpose, sealed: &str| keyring.open(&claim.workspace_id, purpose, sealed);
    let second = match claim
        .second_signature
        .as_ref()
        .zip(claim.sealed_second_secret.as_ref())
    {
        Some((given, sealed)) => Some(
            SecondSigner::new(
                given.form,
                Some(&given.header),
                &open(Purpose::SecondSecret, sealed)?,
            )
            .ok()?,
        ),
        None => None,
    };
    let mut signer = Signer::new(contract, claim.subscription_id.clone(), second);
    let mut add = |sealed: &str| signer.add_secret(&open(Purpose::Secret, sealed)?).ok();
    let (current, old) = claim.sealed_secrets.split_last()?;
    // An old secret that does not open must not keep the current one from signing.
    for sealed in old {
        add(sealed);
    }
    add(current)?;
    let custom: BTreeMap<String, String> = match &claim.sealed_headers {
        Some(sealed) => serde_json::from_str(&open(Purpose::Headers, sealed)?).ok()?,
        None => BTreeMap::new(),
    };
    let defaults = DEFAULT_HEADERS
        .into_iter()
        .filter(|(name, _)| !custom.contains_key(*name));
    let headers = defaults.chain(
        custom
            .iter()
            .map(|(name, value)| (name.as_str(), value.as_str())),
    );
    Some((
        signer,
        headers
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
    ))
}
