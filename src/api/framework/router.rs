//! Takes a request through its stages: find the route, admit the caller, then run the handler.

use std::{
    cell::{Cell, OnceCell},
    collections::BTreeSet,
};

use percent_encoding::percent_decode_str;

use super::{Call, Problem, Result, Route};
use crate::{
    api::{Caller, auth},
    dispatch::Plan,
    host::inbound::{Request, Response},
};

const LONGEST_TARGET: usize = 4096;

pub struct Answer {
    pub response: Response,
    /// The run to make once the response has been sent.
    pub afterwards: Option<Plan>,
}

pub fn answer(request: &Request) -> Answer {
    let afterwards = Cell::new(None);
    let response = respond(request, &afterwards).unwrap_or_else(|problem| {
        match request.path.starts_with("/rpc/") {
            true => problem.for_postgrest().into_response(),
            false => problem.into_response(),
        }
    });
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

fn respond(request: &Request, afterwards: &Cell<Option<Plan>>) -> Result<Response> {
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
    let routes = crate::api::routes();
    let (template, path_parameters) = match_path(&routes, path)?;
    let at_path = routes.iter().filter(|route| route.path == template);
    let Some(route) = at_path.clone().find(|route| route.method == method) else {
        let allowed = at_path
            .map(|route| route.method)
            .collect::<Vec<_>>()
            .join(", ");
        let problem = Problem::new(405, format!("This path takes {allowed}."));
        return Ok(problem.into_response().with_header("allow", allowed));
    };
    let mut call = Call {
        caller: Caller::ANONYMOUS,
        request,
        path_parameters,
        body_limit: route.body_limit,
        parts_read: Cell::default(),
        ledger: OnceCell::new(),
        afterwards,
    };
    call.caller = auth::admit(&call, route.allowed)?;
    (route.handle)(&call)
}

/// The template that a path fits, and its decoded parameters.
fn match_path(routes: &[Route], path: &str) -> Result<(&'static str, Vec<(String, String)>)> {
    // Every request has a new instance and so a new router. It holds only what could match.
    let depth = |path: &str| path.bytes().filter(|byte| *byte == b'/').count();
    let templates = routes.iter().map(|route| route.path);
    let templates: BTreeSet<_> = templates
        .filter(|template| depth(template) == depth(path))
        .collect();
    let mut router = matchit::Router::new();
    for template in templates {
        router
            .insert(template, template)
            .expect("routes do not conflict");
    }
    let found = router.at(path);
    let found = found
        .map_err(|_| Problem::new(404, "There is no such route. /v1/openapi.json lists them."))?;
    let parameters = found.params.iter().map(|(name, value)| {
        let value = percent_decode_str(value).decode_utf8();
        let value = value
            .map_err(|_| Problem::new(400, format!("The {name} in the path is not UTF-8.")))?;
        Ok((name.to_owned(), value.into_owned()))
    });
    Ok((found.value, parameters.collect::<Result<_>>()?))
}
