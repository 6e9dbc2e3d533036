//! The benchmarks' receiver, load generator and relay. They share the machine with what they measure, so
//! each runs on one thread and does as little as it can.

mod arrivals;
mod load;
mod receiver;
mod relay;

use std::time::Duration;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["receive", certificate, key] => runtime.block_on(receiver::serve(certificate, key)),
        ["load", port, connections, count] => runtime.block_on(load::generate(
            port.parse()?,
            connections.parse()?,
            count.parse()?,
        )),
        ["relay", port, round_trip_ms] => runtime.block_on(relay::serve(
            port.parse()?,
            Duration::from_millis(round_trip_ms.parse()?),
        )),
        _ => bail!(
            "usage: traffic receive CERTIFICATE KEY | load PORT CONNECTIONS COUNT | relay PORT MS"
        ),
    }
}
