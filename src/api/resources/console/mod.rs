//! Serves the web console. Its files are part of the component, and it uses only the public API.

mod brand;
mod policy;

use include_dir::{Dir, include_dir};

use self::brand::Brand;
use crate::{
    api::{Call, Json, Output, Problem, Result, Route, allow},
    config::{self, ConfigError},
    host::inbound::Response,
};

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/console");

pub fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /console", allow::ANYONE, page),
        Route::new("GET /console/brand.json", allow::ANYONE, brand),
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
    let policy = policy::for_page(
        &config::text(VARIABLE),
        Brand::load()?.image_source.as_deref(),
    )
    .map_err(|fault| ConfigError::new(VARIABLE, fault))?;
    Ok(respond(
        "text/html; charset=utf-8",
        include_bytes!("../../../../console/index.html"),
        policy,
    ))
}

fn file(call: &Call, (): ()) -> Result<Response> {
    let parts: Vec<_> = ["folder", "name"]
        .into_iter()
        .filter_map(|part| call.path_parameter(part))
        .collect();
    let wanted = parts.join("/");
    let content_type = match wanted.rsplit_once('.') {
        Some((_, "css")) => Some("text/css; charset=utf-8"),
        Some((_, "svg")) => Some("image/svg+xml"),
        Some((_, "js")) => Some("text/javascript; charset=utf-8"),
        Some((_, "txt")) => Some("text/plain; charset=utf-8"),
        _ => None,
    };
    let (file, content_type) = (FILES.get_file(&wanted).zip(content_type))
        .ok_or_else(|| Problem::new(404, "The console has no such file."))?;
    Ok(respond(
        content_type,
        file.contents(),
        policy::FOR_FILES.to_owned(),
    ))
}

fn brand(_: &Call, (): ()) -> Result<Response> {
    Ok(Json(Brand::load()?).into_response())
}

fn respond(content_type: &str, bytes: &'static [u8], policy: String) -> Response {
    Response::new(200, content_type, bytes)
        .with_header("content-security-policy", policy)
        .with_header("referrer-policy", "no-referrer")
        // After an upgrade, a cached script must not meet newer ones.
        .with_header("cache-control", "no-cache")
}
