//! The HTTP API.
//!
//! A resource is one file in `resources`. Its `routes` function names each path, who may call it,
//! and a handler. The handler's [`Input`] and [`Output`] types parse the request, make the response
//! and supply the OpenAPI document, so the document cannot drift from the code.

mod call;
mod caller;
mod input;
mod openapi;
mod output;
mod problem;
mod resources;
mod route;
mod router;
mod token;
mod user;

use self::resources::routes;
pub use self::{
    call::Call,
    caller::{Caller, Role, allow},
    input::{Input, Json, NoQuery, Page, Paging, Query, present},
    openapi::Operation,
    output::{Accepted, Created, NoContent, Output, Text},
    problem::{Problem, Result},
    route::Route,
    router::{Answer, answer},
};
