//! Which URLs may be called. A component cannot resolve names, so this judges only the text;
//! the host keeps names that resolve to private addresses from being reached.

use std::fmt;

use url::{Host, Position, Url};

pub const MAX_URL_BYTES: usize = 2048;

/// Endings that never name a public host. `internal` and `alt` also hold the names by which a Spin
/// application reaches itself.
const SPECIAL_USE: [&str; 9] = [
    "localhost",
    "local",
    "internal",
    "alt",
    "test",
    "invalid",
    "example",
    "onion",
    "arpa",
];

/// A URL that may be called, in its one clean spelling.
#[derive(Clone, PartialEq, Eq)]
pub struct Destination {
    text: String,
    authority_at: usize,
    path_at: usize,
}

impl Destination {
    fn new(url: &Url, query: Option<&str>) -> Self {
        let mut text = url[..Position::AfterPath].to_owned();
        if let Some(query) = query {
            text.push('?');
            text.push_str(query);
        }
        Self {
            text,
            authority_at: url[..Position::BeforeHost].len(),
            path_at: url[..Position::BeforePath].len(),
        }
    }

    /// Where the egress check asks the host to go, expecting a refusal.
    pub fn loopback_probe() -> Self {
        Self::new(
            &Url::parse("https://127.0.0.1/").expect("a valid URL"),
            None,
        )
    }

    /// Names the same origin in other words, for which the host keeps other connections.
    /// Only HTTP/2 needs that, since only there does a connection outlive a request that timed out.
    pub fn respell(&mut self) {
        if !self.is_https() {
            return;
        }
        let port = self.authority().rsplit_once(':').map(|(_, port)| port);
        let (at, addition) = match port.filter(|port| !port.ends_with(']')) {
            Some(port) => (self.path_at - port.len(), "0"),
            None => (self.path_at, ":443"),
        };
        self.text.insert_str(at, addition);
        self.path_at += addition.len();
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn origin(&self) -> &str {
        &self.text[..self.path_at]
    }

    pub fn is_https(&self) -> bool {
        self.text.starts_with("https:")
    }

    pub fn authority(&self) -> &str {
        &self.text[self.authority_at..self.path_at]
    }

    pub fn path_and_query(&self) -> &str {
        &self.text[self.path_at..]
    }
}

/// Paths and queries often hold secrets.
impl fmt::Debug for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.origin())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    TooLong,
    BadCharacter,
    Malformed(url::ParseError),
    Userinfo,
    Fragment,
    Query,
    NotHttps,
    Port,
    IpAddress,
    BadName,
    SpecialUseName,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::TooLong => return write!(f, "the URL is longer than {MAX_URL_BYTES} bytes"),
            Self::Malformed(cause) => return write!(f, "the URL is not valid: {cause}"),
            Self::BadCharacter => "the URL must not hold a backslash or a control character",
            Self::Userinfo => "the URL must not hold a user name or password; use a header",
            Self::Fragment => "the URL must not have a fragment",
            Self::Query => "under this contract the URL must not have a query string",
            Self::NotHttps => "the URL must use https",
            Self::Port => "the URL must use port 443, or another that the operator allows",
            Self::IpAddress => "the URL must name its host, not give an IP address",
            Self::BadName => "the URL's host is not a valid DNS name",
            Self::SpecialUseName => {
                "the URL's host must be a public DNS name, not a local or special-use one"
            }
        })
    }
}

/// What the operator has excused from the rules.
#[derive(Clone, Debug, Default)]
pub struct Exemptions {
    /// These need follow no rule on scheme, host or port.
    origins: Vec<ExemptOrigin>,
    /// Public names may use these as well as 443.
    pub ports: Vec<u16>,
}

#[derive(Clone, Debug)]
struct ExemptOrigin {
    url: Url,
    any_port: bool,
}

impl Exemptions {
    /// Reads origins such as `http://127.0.0.1:*`, separated by commas or spaces.
    pub fn parse(list: &str) -> Result<Self, String> {
        entries_of(list)
            .enumerate()
            .map(|(index, entry)| {
                ExemptOrigin::parse(entry).ok_or_else(|| {
                    format!(
                        "entry {} must be a scheme, a host and perhaps a port or *, such as http://127.0.0.1:*",
                        index + 1
                    )
                })
            })
            .collect::<Result<_, _>>()
            .map(|origins| Self { origins, ports: Vec::new() })
    }

    fn cover(&self, url: &Url) -> bool {
        self.origins.iter().any(|exempt| {
            exempt.url.scheme() == url.scheme()
                && exempt.url.host() == url.host()
                && (exempt.any_port || exempt.url.port() == url.port())
        })
    }
}

/// The entries of a list that commas or spaces separate.
pub fn entries_of(list: &str) -> impl Iterator<Item = &str> {
    let entries = list.split(|c: char| c == ',' || c.is_whitespace());
    entries.filter(|entry| !entry.is_empty())
}

impl ExemptOrigin {
    fn parse(entry: &str) -> Option<Self> {
        let entry = entry.trim_end_matches('/');
        let without_port = entry.strip_suffix(":*");
        let url = parse(without_port.unwrap_or(entry)).ok()?;
        let reaches_this_app = url
            .domain()
            .is_some_and(|name| name == "self.alt" || name.ends_with("spin.internal"));
        let is_origin = matches!(url.scheme(), "http" | "https")
            && &url[Position::BeforePath..] == "/"
            && !url.as_str().contains('*');
        (is_origin && !reaches_this_app).then_some(Self {
            url,
            any_port: without_port.is_some(),
        })
    }
}

pub fn check(
    text: &str,
    allow_query: bool,
    exemptions: &Exemptions,
) -> Result<Destination, Refusal> {
    let text = text.trim();
    let url = parse(text)?;
    if url.query().is_some() && !allow_query {
        return Err(Refusal::Query);
    }
    if !exemptions.cover(&url) {
        check_public_https(&url, &exemptions.ports)?;
    }
    // The parser would escape an apostrophe, and a signed query must arrive as it was given.
    let query = text
        .split_once('?')
        .map(|(_, query)| query)
        .filter(|query| query.is_ascii() && !query.contains([' ', '"', '<', '>']))
        .or(url.query());
    let destination = Destination::new(&url, query);
    if destination.text.len() > MAX_URL_BYTES {
        return Err(Refusal::TooLong);
    }
    match http::Uri::try_from(destination.as_str()) {
        Ok(_) => Ok(destination),
        Err(_) => Err(Refusal::BadCharacter),
    }
}

fn parse(text: &str) -> Result<Url, Refusal> {
    if text.len() > MAX_URL_BYTES {
        return Err(Refusal::TooLong);
    }
    // Parsers disagree on what these mean, and this one would quietly drop or rewrite them.
    if text.contains(|c: char| c == '\\' || c.is_control()) {
        return Err(Refusal::BadCharacter);
    }
    let mut url = Url::parse(text).map_err(Refusal::Malformed)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Refusal::Userinfo);
    }
    if url.fragment().is_some() {
        return Err(Refusal::Fragment);
    }
    if let Some(name) = url.domain().and_then(|name| name.strip_suffix('.')) {
        let name = name.to_owned();
        url.set_host(Some(&name)).map_err(Refusal::Malformed)?;
    }
    Ok(url)
}

fn check_public_https(url: &Url, ports: &[u16]) -> Result<(), Refusal> {
    if url.scheme() != "https" {
        return Err(Refusal::NotHttps);
    }
    let Some(Host::Domain(name)) = url.host() else {
        return Err(Refusal::IpAddress);
    };
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_')
    };
    if name.len() > 253 || !name.split('.').all(is_label) {
        return Err(Refusal::BadName);
    }
    if name
        .rsplit_once('.')
        .is_none_or(|(_, ending)| SPECIAL_USE.contains(&ending))
    {
        return Err(Refusal::SpecialUseName);
    }
    match url.port() {
        Some(port) if !ports.contains(&port) => Err(Refusal::Port),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests;
