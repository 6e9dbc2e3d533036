//! What handlers give. Each type makes its response and describes itself for OpenAPI.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Json, Operation};
use crate::host::inbound::Response;

pub trait Output {
    /// A page is not, and ignores the query that a browser or a mail program adds.
    const IS_API: bool = true;

    fn into_response(self) -> Response;
    fn describe(operation: &mut Operation);
}

/// JSON with status 201.
pub struct Created<T>(pub T);

/// JSON with status 202.
pub struct Accepted<T>(pub T);

pub struct NoContent;

/// Plain text with status 200.
pub struct Text(pub String);

macro_rules! json_output {
    ($($wrapper:ident: $status:literal),*) => {$(
        impl<T: Serialize + JsonSchema> Output for $wrapper<T> {
            fn into_response(self) -> Response {
                let body = serde_json::to_vec(&self.0).expect("answers are plain data");
                Response::new($status, "application/json", body).with_header("cache-control", "no-store")
            }

            fn describe(operation: &mut Operation) {
                operation.gives::<T>($status, "application/json");
            }
        }
    )*};
}

json_output!(Json: 200, Created: 201, Accepted: 202);

impl Output for NoContent {
    fn into_response(self) -> Response {
        Response::empty(204)
    }

    fn describe(operation: &mut Operation) {
        operation.gives_nothing();
    }
}

impl Output for Text {
    fn into_response(self) -> Response {
        Response::new(200, "text/plain; charset=utf-8", self.0.into_bytes())
    }

    fn describe(operation: &mut Operation) {
        operation.gives::<String>(200, "text/plain");
    }
}

/// A route that makes its own response, such as a file of the console, is left out of the document.
impl Output for Response {
    const IS_API: bool = false;

    fn into_response(self) -> Response {
        self
    }

    fn describe(_: &mut Operation) {}
}
