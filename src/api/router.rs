//! Takes a request through its stages: find the route, admit the caller, then run the handler.

use std::cell::{Cell, OnceCell};

use percent_encoding::percent_decode_str;

use super::{Call, Caller, Problem, Result, Route, caller};
use crate::{
    dispatch::Mode,
    host::inbound::{Request, Response},
};

const LONGEST_TARGET: usize = 4096;

pub struct Answer {
    pub response: Response,
    /// The run to make once the response has been sent.
    pub afterwards: Option<Mode>,
}

pub fn answer(request: &Request) -> Answer {
    let afterwards = Cell::new(None);
    let response = respond(request, &afterwards).unwrap_or_else(Problem::into_response);
    let response = if request.method == "HEAD" {
        response.without_body()
    } else {
        response
    };
    Answer {
        response,
        afterwards: afterwards.take(),
    }
}

fn respond(request: &Request, afterwards: &Cell<Option<Mode>>) -> Result<Response> {
    if request.path.len() + request.query.len() > LONGEST_TARGET {
        return Err(Problem::new(
            414,
            format!("The path and query are over {LONGEST_TARGET} bytes."),
        ));
    }
    let path = request.path.strip_suffix('/').unwrap_or(&request.path);
    let method = if request.method == "HEAD" {
        "GET"
    } else {
        &request.method
    };
    let routes = super::routes();
    let Some((route, path_parameters)) = find(&routes, method, path) else {
        return Ok(no_route(&routes, path));
    };
    let mut call = Call {
        caller: Caller::ANONYMOUS,
        request,
        path_parameters: path_parameters?,
        body_limit: route.body_limit,
        ledger: OnceCell::new(),
        afterwards,
    };
    call.caller = caller::admit(&call, route.allowed)?;
    (route.handle)(&call)
}

type PathParameters = Vec<(String, String)>;

fn find<'a>(
    routes: &'a [Route],
    method: &str,
    path: &str,
) -> Option<(&'a Route, Result<PathParameters>)> {
    // Every request has a new instance and so a new router. It holds only what could match.
    let depth = |path: &str| path.bytes().filter(|byte| *byte == b'/').count();
    let mut router = matchit::Router::new();
    for route in routes
        .iter()
        .filter(|route| route.method == method && depth(route.path) == depth(path))
    {
        router
            .insert(route.path, route)
            .expect("routes do not conflict");
    }
    let found = router.at(path).ok()?;
    let parameters =
        found.params.iter().map(
            |(name, value)| match percent_decode_str(value).decode_utf8() {
                Ok(value) => Ok((name.to_owned(), value.into_owned())),
                Err(_) => Err(Problem::new(
                    400,
                    format!("The {name} in the path is not UTF-8."),
                )),
            },
        );
    Some((found.value, parameters.collect()))
}

fn no_route(routes: &[Route], path: &str) -> Response {
    let methods = ["GET", "POST", "PUT", "PATCH", "DELETE"].into_iter();
    let allowed = methods
        .filter(|method| find(routes, method, path).is_some())
        .collect::<Vec<_>>()
        .join(", ");
    if allowed.is_empty() {
        return Problem::new(404, "There is no such route. /v1/openapi.json lists them.")
            .into_response();
    }
    Problem::new(405, format!("This path takes {allowed}."))
        .into_response()
        .with_header("allow", allowed)
}
