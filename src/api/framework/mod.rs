//! What every route is made of: routing, inputs, outputs, errors and the OpenAPI document.

mod call;
mod input;
pub mod openapi;
mod output;
mod paging;
mod problem;
mod route;
mod router;

pub use self::{
    call::Call,
    input::{IdempotencyKey, Input, Json, Query},
    openapi::Operation,
    output::{Accepted, Created, NoContent, Output, Text},
    paging::{Paging, Place},
    problem::{Problem, Result},
    route::Route,
    router::{Answer, answer},
};
