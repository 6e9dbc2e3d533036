//! Serves the web console. Its files are part of the component, and it uses only the public API.

mod policy;

use crate::{
    api::{Call, Problem, Result, Route, allow},
    config::{self, ConfigError},
    host::inbound::Response,
};

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../../console/", $name)))),*]
    };
}

const FILES: &[(&str, &str)] = embed![
    "icon.svg",
    "main.js",
    "lib/api.js",
    "lib/chart.js",
    "lib/controls.js",
    "lib/dom.js",
    "lib/explain.js",
    "lib/format.js",
    "lib/session.js",
    "lib/widgets.js",
    "styles/controls.css",
    "styles/data.css",
    "styles/layout.css",
    "styles/overview.css",
    "styles/theme.css",
    "views/deliveries.js",
    "views/delivery.js",
    "views/endpoint-actions.js",
    "views/endpoint-form.js",
    "views/endpoint.js",
    "views/endpoints.js",
    "views/masthead.js",
    "views/overview.js",
    "views/problems.js",
];

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /console", allow::ANYONE, page),
        Route::new("GET /console/{name}", allow::ANYONE, file),
        Route::new("GET /console/{folder}/{name}", allow::ANYONE, file),
    ]
}

fn page(call: &Call, (): ()) -> Result<Response> {
    // The page's addresses are relative, so that it works behind a proxy that adds a path prefix.
    if call.path().ends_with('/') {
        return Ok(Response::empty(308).with_header("location", "../console"));
    }
    const VARIABLE: &str = "frame_origins";
    let policy = policy::for_page(&config::text(VARIABLE))
        .map_err(|fault| ConfigError::new(VARIABLE, fault))?;
    Ok(respond(
        "text/html; charset=utf-8",
        include_str!("../../../../console/index.html"),
        policy,
    ))
}

fn file(call: &Call, (): ()) -> Result<Response> {
    let parts: Vec<_> = ["folder", "name"]
        .into_iter()
        .filter_map(|part| call.path_parameter(part))
        .collect();
    let wanted = parts.join("/");
    let found = FILES.iter().find(|(name, _)| *name == wanted);
    let (name, text) = found.ok_or_else(|| Problem::new(404, "The console has no such file."))?;
    let content_type = match name.rsplit_once('.') {
        Some((_, "css")) => "text/css; charset=utf-8",
        Some((_, "svg")) => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    Ok(respond(content_type, text, policy::FOR_FILES.to_owned()))
}

fn respond(content_type: &str, text: &'static str, policy: String) -> Response {
    Response::new(200, content_type, text.as_bytes())
        .with_header("content-security-policy", policy)
        .with_header("referrer-policy", "no-referrer")
        // After an upgrade, a cached script must not meet newer ones.
        .with_header("cache-control", "no-cache")
}
