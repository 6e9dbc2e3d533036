//! Pulls a subscription's deliveries, and forwards each to a URL as Hookspin would have sent it.

use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use hookspin_api::{
    Acknowledged, Acknowledgement, Acknowledgements, ConsumerFailure, Pull, PulledDeliveries,
    PulledDelivery, limits::MOST_PULLED, retry_after,
};
use serde_json::json;
use signal_hook::consts::{SIGINT, SIGTERM};
use ureq::Agent;
use url::Url;

use crate::client::{self, Client, read};
use crate::env;
use crate::failure::Kind;
use crate::output::{self, Output, cell};

const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Leaves half of the lease for acknowledging.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    /// Where to forward, such as http://localhost:8080/webhooks
    url: String,
    /// The most requests under way at once
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=i64::from(MOST_PULLED)))]
    concurrency: u16,
}

struct Relay {
    client: Client,
    agent: Agent,
    target: Url,
    concurrency: u16,
    output: Output,
    /// Kept until the component has taken them.
    results: Vec<Acknowledgement>,
    /// The receiver has answered since the relay was last idle.
    is_reachable: bool,
}

pub fn run(args: Args, output: Output) -> Result<()> {
    let mut relay = Relay {
        target: target_url(&args.url)?,
        client: Client::with_first_key(&[env::PULL_TOKEN])?.with_timeout(Duration::from_secs(20)),
        agent: client::direct_agent(args.concurrency.into(), TIMEOUT),
        concurrency: args.concurrency,
        output,
        results: Vec::new(),
        is_reachable: false,
    };
    let is_stopping = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // The second one does not wait.
        signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_stopping))?;
        signal_hook::flag::register(signal, Arc::clone(&is_stopping))?;
    }
    output::note(format!(
        "Relaying to {}",
        relay.target.origin().ascii_serialization()
    ));
    let (mut pause, mut last_fault) = (Duration::ZERO, None);
    while !is_stopping.load(Relaxed) {
        pause = match relay.round() {
            Ok(count) => {
                last_fault = None;
                if count > 0 {
                    Duration::ZERO
                } else {
                    (pause * 2).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
                }
            }
            Err(error) if matches!(Kind::of(&error), Kind::Unavailable | Kind::Conflict) => {
                let fault = format!("{error:#}");
                if last_fault.replace(fault.clone()).as_ref() != Some(&fault) {
                    output::note(format!("Waiting, because {fault}"));
                }
                LONGEST_PAUSE
            }
            Err(error) => return Err(error),
        };
        thread::sleep(pause);
    }
    relay.acknowledge()
}

/// People leave the scheme out of a local address.
fn target_url(given: &str) -> Result<Url> {
    let scheme = if given.contains("://") { "" } else { "http://" };
    Url::parse(&format!("{scheme}{}", given.trim()))
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| {
            Kind::BadInput
                .because("give a URL to forward to, such as http://localhost:8080/webhooks")
        })
}

impl Relay {
    /// Returns how many it forwarded.
    fn round(&mut self) -> Result<usize> {
        self.acknowledge()?;
        // What is pulled spends an attempt, so nothing is while the receiver is down.
        if !self.is_reachable {
            self.probe()?;
        }
        let pull = Pull {
            limit: Some(self.concurrency),
        };
        let PulledDeliveries { data } = read(
            &self
                .client
                .post(&self.client.url(&["v1", "pull"])?, &pull)?,
        )?;
        self.results = thread::scope(|scope| {
            let forwarding: Vec<_> = data
                .iter()
                .map(|it| scope.spawn(|| self.forward(it)))
                .collect();
            forwarding
                .into_iter()
                .flat_map(|thread| thread.join())
                .collect()
        });
        self.is_reachable = self.results.iter().any(|result| result.status.is_some());
        let results = self.results.clone();
        self.acknowledge()?;
        for (delivery, result) in data.iter().zip(results) {
            let answer = result
                .status
                .map_or(cell(&result.failure), |status| status.to_string());
            self.output.report(
                &json!({"eventId": delivery.event_id, "type": delivery.r#type, "status": result.status, "failure": result.failure}),
                format!("{answer} {} {}", delivery.event_id, delivery.r#type),
            )?;
        }
        Ok(data.len())
    }

    fn probe(&self) -> Result<()> {
        let addresses = self.target.socket_addrs(|| None).unwrap_or_default();
        match addresses
            .iter()
            .any(|address| TcpStream::connect_timeout(address, Duration::from_secs(5)).is_ok())
        {
            true => Ok(()),
            false => Err(Kind::Unavailable.because(format!(
                "nothing is listening at {}",
                self.target.origin().ascii_serialization()
            ))),
        }
    }

    fn forward(&self, delivery: &PulledDelivery) -> Acknowledgement {
        let started = Instant::now();
        let request = (delivery.headers.iter()).fold(
            self.agent.post(self.target.as_str()),
            |request, (name, value)| request.header(name, value),
        );
        let mut retry_after_seconds = None;
        let answer = request.send(&delivery.body).map(|mut response| {
            let retry_after = response.headers().get("retry-after");
            retry_after_seconds = retry_after
                .and_then(|value| retry_after::seconds(value.as_bytes(), SystemTime::now()));
            // A connection whose answer is left unread cannot be used again.
            let _ = response
                .body_mut()
                .with_config()
                .limit(64 * 1024)
                .read_to_vec();
            response.status().as_u16()
        });
        let (status, failure) = match answer {
            Ok(status @ 200..600) => (Some(status), None),
            Err(ureq::Error::Timeout(_)) => (None, Some(ConsumerFailure::Timeout)),
            Ok(_) => (None, Some(ConsumerFailure::Network)),
            Err(error) => {
                output::note(format!("{} got no answer: {error}", delivery.event_id));
                (None, Some(ConsumerFailure::Network))
            }
        };
        Acknowledgement {
            receipt: delivery.receipt.clone(),
            status,
            failure,
            retry_after_seconds,
            duration_ms: started.elapsed().as_millis().try_into().ok(),
        }
    }

    fn acknowledge(&mut self) -> Result<()> {
        if self.results.is_empty() {
            return Ok(());
        }
        let results = Acknowledgements {
            results: self.results.clone(),
        };
        let answer = self
            .client
            .post(&self.client.url(&["v1", "pull", "acknowledge"])?, &results)?;
        let late = self.results.len() - read::<Acknowledged>(&answer)?.recorded as usize;
        if late > 0 {
            output::note(format!(
                "Results that were too late to count, whose deliveries may come again: {late}"
            ));
        }
        self.results.clear();
        Ok(())
    }
}
