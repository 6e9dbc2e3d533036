//! Other senders' signatures, for receivers that were written for them.

use base64::Engine;
use hookspin_api::SignatureForm::{self, Github, Stripe, Svix};

use super::{Header, Key, Message, check_custom_header, standard};

const LONGEST_SECRET: usize = 1024;

pub struct SecondSigner {
    form: SignatureForm,
    /// The signature's is last.
    pub header_names: Vec<String>,
    key: Key,
}

impl SecondSigner {
    pub fn new(form: SignatureForm, header: Option<&str>, secret: &str) -> Result<Self, String> {
        let header = header.map(|name| name.trim().to_ascii_lowercase());
        let header = header.as_deref().unwrap_or(match form {
            Svix => "svix-signature",
            Stripe => "stripe-signature",
            Github => "x-hub-signature-256",
        });
        let header_names = match (form, header.strip_suffix("signature")) {
            (Svix, Some("webhook-")) => {
                return Err(
                    "webhook-signature is sent already: give that secret as the subscription's own"
                        .into(),
                );
            }
            (Svix, Some(stem)) => vec![
                format!("{stem}id"),
                format!("{stem}timestamp"),
                header.into(),
            ],
            (Svix, None) => {
                return Err("under svix, the header's name must end in signature".into());
            }
            _ => vec![header.into()],
        };
        for name in &header_names {
            if name.len() > 100 || ["content-type", "user-agent"].contains(&name.as_str()) {
                return Err("the header cannot have that name".into());
            }
            check_custom_header(name, "")?;
        }
        if !(1..=LONGEST_SECRET).contains(&secret.len()) {
            return Err(format!("the secret must be 1 to {LONGEST_SECRET} bytes"));
        }
        let key = match form {
            Svix => (standard::BASE64
                .decode(secret.trim_start_matches(standard::PREFIX))
                .ok())
            .filter(|bytes| !bytes.is_empty())
            .ok_or("under svix, the secret must be whsec_ followed by base64")?,
            Stripe | Github => secret.into(),
        };
        Ok(Self {
            form,
            header_names,
            key: Key::new(&key),
        })
    }

    pub(super) fn sign(&self, message: &Message) -> impl Iterator<Item = Header> {
        let values = match self.form {
            Svix => standard::sign(std::slice::from_ref(&self.key), message),
            Stripe => vec![format!(
                "t={},v1={}",
                message.timestamp,
                self.key.timestamped_hex_digest(message)
            )],
            Github => vec![format!(
                "sha256={}",
                hex::encode(self.key.digest("", message.body))
            )],
        };
        self.header_names
            .iter()
            .cloned()
            .zip(values.into_iter().map(String::into_bytes))
    }
}
