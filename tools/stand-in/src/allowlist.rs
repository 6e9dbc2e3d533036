//! `allowed_outbound_hosts`: entries of the form `scheme://host[:port]`, matched as text.

pub struct Allowlist(Vec<Entry>);

struct Entry {
    scheme: String,
    /// A name, `*` or `*.domain`.
    host: String,
    /// None admits any port.
    port: Option<u16>,
}

impl Allowlist {
    /// As on Spin, one malformed entry denies everything.
    pub fn new(entries: &[String]) -> Self {
        let parsed: Option<Vec<_>> = entries.iter().map(|entry| Entry::parse(entry)).collect();
        if parsed.is_none() {
            eprintln!(
                "allowed_outbound_hosts has a malformed entry, so every destination is denied"
            );
        }
        Self(parsed.unwrap_or_default())
    }

    pub fn admits(&self, scheme: &str, host: &str, port: u16) -> bool {
        self.0.iter().any(|entry| {
            let host_fits = entry
                .host
                .strip_prefix('*')
                .map_or(entry.host == host, |suffix| host.ends_with(suffix));
            host_fits
                && (entry.scheme == "*" || entry.scheme == scheme)
                && entry.port.is_none_or(|only| only == port)
        })
    }
}

impl Entry {
    fn parse(entry: &str) -> Option<Self> {
        let (scheme, authority) = entry.trim().split_once("://")?;
        let (host, port) = match authority.rsplit_once(':') {
            Some((host, "*")) => (host, None),
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None => (authority, Some(default_port(scheme)?)),
        };
        Some(Self {
            scheme: scheme.to_owned(),
            host: host.to_owned(),
            port,
        })
    }
}

pub fn default_port(scheme: &str) -> Option<u16> {
    match scheme {
        "http" => Some(80),
        "https" => Some(443),
        "postgres" => Some(5432),
        _ => None,
    }
}
