//! What every route is made of: routing, inputs, outputs, errors and the OpenAPI document.

mod call;
mod input;
pub mod openapi;
mod output;
mod problem;
mod route;
mod router;

pub use self::{
    call::Call,
    input::{Input, Json, NoQuery, Paging, Query},
    openapi::Operation,
    output::{Accepted, Created, NoContent, Output, Text},
    problem::{Problem, Result},
    route::Route,
    router::{Answer, answer},
};
