//! Serves modelrunner's own tools over MCP's HTTP transport, for an agent that can reach nothing but
//! its gateway. Only the transport is here: each request is one JSON message, answered with one.

use std::sync::Arc;

use futures::future::BoxFuture;
use http_body_util::{BodyExt, Limited};
use hyper::{Method, Request, Response, StatusCode, body::Incoming, header::HeaderValue};
use serde_json::Value;

use super::{Body, error_response, full_body};

const MAX_MESSAGE_BYTES: usize = 1_000_000;

/// An async function that returns the response to an MCP request.
pub type McpHandler = Arc<dyn Fn(Value) -> BoxFuture<'static, Value> + Send + Sync>;

pub(super) struct ToolRoute {
    /// The route's path. It is random, because other programs on the machine can reach the port.
    pub path: String,
    pub handler: McpHandler,
}

impl ToolRoute {
    pub async fn serve(&self, request: Request<Incoming>) -> Response<Body> {
        if request.method() != Method::POST {
            return error_response(
                StatusCode::METHOD_NOT_ALLOWED,
                "this server has no event stream",
            );
        }
        let body = Limited::new(request.into_body(), MAX_MESSAGE_BYTES).collect().await.ok();
        let message = body.and_then(|body| serde_json::from_slice::<Value>(&body.to_bytes()).ok());
        let Some(message) = message else {
            return error_response(StatusCode::BAD_REQUEST, "that is not an MCP message");
        };
        if message["id"].is_null() {
            let mut accepted = Response::new(full_body(""));
            *accepted.status_mut() = StatusCode::ACCEPTED;
            return accepted;
        }
        let mut response = Response::new(full_body((self.handler)(message).await.to_string()));
        response.headers_mut().insert("content-type", HeaderValue::from_static("application/json"));
        response
    }
}
