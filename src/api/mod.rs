//! The HTTP API.
//!
//! A resource is one file in `resources`. Its `routes` function names each path, who may call it,
//! and a handler. The handler's [`Input`] and [`Output`] types parse the request, make the response
//! and supply the OpenAPI document, so the document cannot drift from the code.

mod auth;
mod framework;
mod resources;

pub use self::framework::{Answer, answer};
use self::{
    auth::{Caller, Role, allow},
    framework::{
        Accepted, Call, Created, IdempotencyKey, Input, Json, NoContent, Operation, Output, Paging,
        Place, Problem, Query, Result, Route, Text,
    },
    resources::routes,
};
