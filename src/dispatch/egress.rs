//! The check that the host really keeps requests from private addresses. Spin does so only when
//! given its runtime config, and forgetting that must not go unnoticed.

use std::time::{Duration, Instant};

use crate::config::{self, Egress};
use crate::destination::Destination;
use crate::fault::{self, Cause};
use crate::host::outbound::{Call, Fault, InFlight, Request};

const UNGUARDED: &str = "the runtime does not block private addresses, so nothing is sent: start it with \
    `spin up --runtime-config-file runtime-config.toml`, or set the egress variable to allowlist and \
    name the hosts that you trust in allowed_host";
const UNTESTABLE: &str = "egress is guarded, but the allowlist stops the check that private addresses are \
    blocked, so nothing is sent: set the allowed_host variable to https://*:443 and start with \
    `--runtime-config-file runtime-config.toml`, or set the egress variable to allowlist";

pub fn check_egress() -> Result<Egress, fault::Fault> {
    let egress = config::egress()?;
    if !matches!(egress, Egress::Open) {
        judge(&egress, probe()).map_err(|fix| fault::Fault::new(Cause::Egress, fix))?;
    }
    Ok(egress)
}

/// How the host refused a request to loopback, if it did.
fn probe() -> Option<Fault> {
    let request = Request {
        destination: &Destination::loopback_probe(),
        headers: Vec::new(),
        body: b"",
        budget: Duration::from_secs(2),
        keep_bytes: 0,
    };
    let mut in_flight = InFlight::default();
    match Call::start(request, Instant::now()) {
        Ok(call) => in_flight.push((), call),
        Err(fault) => return Some(fault),
    }
    in_flight.drain().pop()?.reply.err()
}

fn judge(egress: &Egress, refusal: Option<Fault>) -> Result<(), &'static str> {
    match (egress, refusal) {
        (_, Some(Fault::Prohibited)) | (Egress::Allowlist, Some(Fault::Denied)) => Ok(()),
        (_, Some(Fault::Denied)) => Err(UNTESTABLE),
        _ => Err(UNGUARDED),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_refusal_by_the_host_passes() {
        assert_eq!(judge(&Egress::Guarded, Some(Fault::Prohibited)), Ok(()));
        assert_eq!(
            judge(&Egress::Guarded, Some(Fault::Denied)),
            Err(UNTESTABLE)
        );
        assert_eq!(judge(&Egress::Allowlist, Some(Fault::Denied)), Ok(()));
        for refusal in [
            None,
            Some(Fault::Network),
            Some(Fault::Tls),
            Some(Fault::Timeout),
        ] {
            assert_eq!(judge(&Egress::Guarded, refusal), Err(UNGUARDED));
            assert_eq!(judge(&Egress::Allowlist, refusal), Err(UNGUARDED));
        }
    }
}
