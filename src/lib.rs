//! Hookspin's Spin component. A new instance serves each request and keeps nothing afterwards.

pub mod api;
pub mod config;
pub mod destination;
pub mod dispatch;
pub mod fault;
pub mod filter;
pub mod host;
pub mod ledger;
pub mod secrets;
pub mod signing;
pub mod template;

use wasi::{
    exports::http::incoming_handler::Guest,
    http::types::{IncomingRequest, ResponseOutparam},
};

use crate::host::inbound::Request;

pub struct Component;

#[cfg(target_family = "wasm")]
wasi::http::proxy::export!(Component);

impl Guest for Component {
    fn handle(request: IncomingRequest, outparam: ResponseOutparam) {
        host::started();
        let request = Request::new(request);
        let api::Answer {
            response,
            afterwards,
        } = api::answer(&request);
        response.send(outparam);
        request.discard_body();
        if let Some(plan) = afterwards {
            // The caller has its answer, and a run logs its own failure.
            let _ = dispatch::run(plan);
        }
    }
}

/// Property tests try the same cases every time.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 2000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
