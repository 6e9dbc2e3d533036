//! The route table: one file and one line here for each resource.

mod audit;
mod catalogue;
mod connections;
mod console;
mod deliveries;
mod envelopes;
mod event_history;
mod health;
mod housekeeping;
mod metrics;
mod overview;
mod previews;
mod publish;
mod pull;
mod recovery;
mod rpc;
mod runs;
mod sealing;
mod subscriptions;
mod tokens;
mod workspaces;

use super::Route;

pub fn routes() -> Vec<Route> {
    let mut routes = Vec::with_capacity(80);
    routes.extend(super::framework::openapi::routes());
    routes.extend(health::routes());
    routes.extend(publish::routes());
    routes.extend(runs::routes());
    routes.extend(sealing::routes());
    routes.extend(subscriptions::routes());
    routes.extend(tokens::routes());
    routes.extend(console::routes());
    routes.extend(deliveries::routes());
    routes.extend(event_history::routes());
    routes.extend(housekeeping::routes());
    routes.extend(metrics::routes());
    routes.extend(overview::routes());
    routes.extend(recovery::routes());
    routes.extend(connections::routes());
    routes.extend(envelopes::routes());
    routes.extend(rpc::routes());
    routes.extend(audit::routes());
    routes.extend(workspaces::routes());
    routes.extend(catalogue::routes());
    routes.extend(previews::routes());
    routes.extend(pull::routes());
    routes
}
