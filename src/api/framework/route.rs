//! One row of the route table, from which both dispatch and the OpenAPI document come.

use super::{Call, Input, Operation, Output, Result, input::refuse_the_rest};
use crate::{api::Role, host::inbound::Response};

const DEFAULT_BODY_LIMIT: usize = 64 * 1024;

type Handler = Box<dyn Fn(&Call) -> Result<Response>>;

pub struct Route {
    pub(super) method: &'static str,
    pub(super) path: &'static str,
    pub(super) allowed: &'static [Role],
    pub(super) operation_id: &'static str,
    pub(super) summary: &'static str,
    pub(super) body_limit: usize,
    pub(super) handle: Handler,
    pub(super) describe: fn(&mut Operation),
}

impl Route {
    /// `line` is a method and a path, such as `GET /v1/workspaces/{workspace}/events`.
    pub fn new<I: Input + 'static, O: Output + 'static>(
        line: &'static str,
        allowed: &'static [Role],
        handler: fn(&Call, I) -> Result<O>,
    ) -> Self {
        let (method, path) = line
            .split_once(' ')
            .expect("a route has a method and a path");
        Self {
            method,
            path,
            allowed,
            operation_id: line,
            summary: "",
            body_limit: DEFAULT_BODY_LIMIT,
            handle: Box::new(move |call| {
                let input = I::read(call)?;
                if O::IS_API {
                    refuse_the_rest(call)?;
                }
                Ok(handler(call, input)?.into_response())
            }),
            describe: |operation| {
                I::describe(operation);
                O::describe(operation);
            },
        }
    }

    /// Gives the route its name and summary in the OpenAPI document.
    pub fn named(self, operation_id: &'static str, summary: &'static str) -> Self {
        Self {
            operation_id,
            summary,
            ..self
        }
    }

    pub fn body_limit(self, bytes: usize) -> Self {
        Self {
            body_limit: bytes,
            ..self
        }
    }
}
