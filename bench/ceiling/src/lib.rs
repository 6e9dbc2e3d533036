//! Signs and sends with the product's own code, and does nothing else.
//!
//! A request gives `{"urls", "count", "body"}`, and the answer is how many deliveries succeeded.
//! The benchmark is the only caller, so anything unexpected traps.

// The product's crate exports a handler of its own, so its files are included instead.
#[allow(dead_code, unused_imports)]
#[path = "../../../src"]
mod product {
    pub mod destination;
    pub mod signing;
    pub mod host {
        pub mod outbound;

        /// The product counts the time that it waits, which the ceiling has no use for.
        fn waiting<T>(call: impl FnOnce() -> T) -> T {
            call()
        }
    }
}

use std::io::Write;
use std::time::{Duration, Instant, UNIX_EPOCH};

use product::destination::{self, Exemptions};
use product::host::outbound::{Call, Finished, InFlight, Request};
use product::signing::{Contract, Message};
use serde::Deserialize;
use wasi::exports::http::incoming_handler::Guest;
use wasi::http::types::{
    Fields, IncomingRequest, OutgoingBody, OutgoingResponse, ResponseOutparam,
};

/// The same as the product's defaults.
const IN_FLIGHT: usize = 256;
const BUDGET: Duration = Duration::from_secs(15);

#[derive(Deserialize)]
struct Order {
    urls: Vec<String>,
    count: usize,
    body: String,
}

pub struct Ceiling;

#[cfg(target_family = "wasm")]
wasi::http::proxy::export!(Ceiling);

impl Guest for Ceiling {
    fn handle(request: IncomingRequest, outparam: ResponseOutparam) {
        let incoming = request.consume().expect("a body");
        let stream = incoming.stream().expect("a stream");
        let succeeded = send_all(&serde_json::from_reader(stream).expect("an order"));

        let response = OutgoingResponse::new(Fields::new());
        let body = response.body().expect("a body");
        ResponseOutparam::set(outparam, Ok(response));
        write!(body.write().expect("a stream"), "{succeeded}").expect("a caller that waits");
        OutgoingBody::finish(body, None).expect("a finished body");
    }
}

fn send_all(order: &Order) -> usize {
    let loopback = Exemptions::parse("http://127.0.0.1:*,https://127.0.0.1:*").expect("origins");
    let check = |url: &String| destination::check(url, false, &loopback).expect("a usable URL");
    let destinations: Vec<_> = order.urls.iter().map(check).collect();
    let contract = Contract::Standard;
    let keys = [contract.key(&contract.new_secret([1; 32])).expect("a key")];
    let instance = wasi::random::random::get_random_u64();
    let is_success = |call: &Finished<()>| call.reply.as_ref().is_ok_and(|to| to.status < 300);

    let mut in_flight = InFlight::default();
    let (mut sent, mut succeeded) = (0, 0);
    while sent < order.count || !in_flight.is_empty() {
        let now = Instant::now();
        let timestamp = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        while sent < order.count && in_flight.len() < IN_FLIGHT {
            let message = Message {
                event_id: &format!("{instance:016x}{sent:020}"),
                event_type: Some("invoice.paid"),
                timestamp,
                body: order.body.as_bytes(),
            };
            let mut headers = contract.sign(&keys, &message);
            headers.push(("content-type".into(), "application/json".into()));
            headers.push(("user-agent".into(), "Hookspin/ceiling".into()));
            let request = Request {
                destination: &destinations[sent % destinations.len()],
                headers,
                body: message.body,
                budget: BUDGET,
                keep_bytes: 0,
            };
            in_flight.push((), Call::start(request, now).expect("a usable request"));
            sent += 1;
        }
        succeeded += in_flight
            .wait(BUDGET)
            .into_iter()
            .filter(is_success)
            .count();
    }
    succeeded
}
