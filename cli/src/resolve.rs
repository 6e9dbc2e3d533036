//! The check of a destination's addresses, which the component cannot make because it cannot resolve names.

use std::net::{IpAddr, ToSocketAddrs};

use anyhow::Result;
use ip_network::IpNetwork;
use url::Url;

use crate::failure::Kind;
use crate::output;

/// The special-use ranges that runtime-config.toml blocks besides the private ones.
const ALSO_BLOCKED: [&str; 6] = [
    "64:ff9b::/96",
    "64:ff9b:1::/48",
    "2002::/16",
    "2001::/23",
    "224.0.0.0/4",
    "168.63.129.16/32",
];

#[derive(clap::Args)]
pub struct DnsCheck {
    /// Do not resolve the URL's name first, for names that only the component's host can resolve
    #[arg(long)]
    skip_dns_check: bool,
}

#[derive(Debug, PartialEq)]
enum Answers {
    None,
    Public,
    Private,
    Mixed,
}

impl DnsCheck {
    pub fn check(&self, url: &str) -> Result<()> {
        // The component judges the URL's form, and that includes refusing addresses in place of names.
        let url = Url::parse(url).ok().filter(|_| !self.skip_dns_check);
        let Some(name) = url.as_ref().and_then(Url::domain) else {
            return Ok(());
        };
        let addresses: Vec<_> = (name, 443)
            .to_socket_addrs()
            .into_iter()
            .flatten()
            .map(|address| address.ip())
            .collect();
        match judge(&addresses) {
            Answers::Public => Ok(()),
            Answers::Private => {
                output::note(format!(
                    "warning: {name} has only private addresses, which the default egress mode never calls"
                ));
                Ok(())
            }
            Answers::Mixed => Err(Kind::BadInput.because(format!(
                "{name} has both public and private addresses: fix its DNS records"
            ))),
            Answers::None => Err(Kind::BadInput.because(format!(
                "{name} does not resolve: check the URL, or add --skip-dns-check"
            ))),
        }
    }
}

fn judge(addresses: &[IpAddr]) -> Answers {
    match addresses
        .iter()
        .filter(|address| is_public(**address))
        .count()
    {
        0 if addresses.is_empty() => Answers::None,
        0 => Answers::Private,
        public if public == addresses.len() => Answers::Public,
        _ => Answers::Mixed,
    }
}

pub fn is_public(address: IpAddr) -> bool {
    let address = address.to_canonical();
    let mut blocked = ALSO_BLOCKED.into_iter().flat_map(str::parse::<IpNetwork>);
    IpNetwork::from(address).is_global() && !blocked.any(|network| network.contains(address))
}

#[cfg(test)]
mod tests {
    use super::{ALSO_BLOCKED, Answers, judge};

    fn judged(addresses: &[&str]) -> Answers {
        judge(
            &addresses
                .iter()
                .map(|address| address.parse().unwrap())
                .collect::<Vec<_>>(),
        )
    }

    #[test]
    fn one_private_answer_among_public_ones_is_found() {
        assert_eq!(judged(&[]), Answers::None);
        assert_eq!(
            judged(&["93.184.216.34", "2606:2800:220:1::1"]),
            Answers::Public
        );
        for private in [
            "10.0.0.1",
            "127.0.0.1",
            "100.64.0.1",
            "169.254.0.1",
            "224.0.0.1",
            "::1",
            "fd00::1",
            "::ffff:10.0.0.1",
            "64:ff9b::a00:1",
        ] {
            assert_eq!(judged(&[private]), Answers::Private, "{private}");
            assert_eq!(
                judged(&["93.184.216.34", private]),
                Answers::Mixed,
                "{private}"
            );
        }
    }

    #[test]
    fn the_ranges_are_those_of_the_runtime_config() {
        let quoted = include_str!("../../runtime-config.toml")
            .split('"')
            .skip(1)
            .step_by(2);
        assert_eq!(
            quoted
                .filter(|entry| entry.contains('/'))
                .collect::<Vec<_>>(),
            ALSO_BLOCKED
        );
    }
}
