//! The two ends of the benchmarks' HTTP traffic. Both share the machine with what they measure, so
//! each runs on one thread and does as little as it can.

mod arrivals;
mod load;
mod receiver;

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
        _ => bail!("usage: traffic receive CERTIFICATE KEY | traffic load PORT CONNECTIONS COUNT"),
    }
}
