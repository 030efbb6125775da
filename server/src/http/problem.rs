//! Turns errors into responses, in the format of the REST API, OpenAI's API or the earlier Bun tool
//! that modelrunner replaces, depending on the route.

use axum::{
    Json,
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use engine::Error;
use protocol::api::{ErrorCode, ErrorDetail, ErrorEnvelope};

pub type HttpResult<T> = Result<T, HttpError>;

/// An engine error that can be returned as an HTTP response.
pub struct HttpError(pub Error);

impl<E: Into<Error>> From<E> for HttpError {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

fn code_of(status: StatusCode) -> ErrorCode {
    match status.as_u16() {
        401 => ErrorCode::Unauthenticated,
        403 => ErrorCode::Forbidden,
        404 => ErrorCode::NotFound,
        405 => ErrorCode::MethodNotAllowed,
        409 => ErrorCode::Conflict,
        413 => ErrorCode::TooLarge,
        429 => ErrorCode::TooManyRequests,
        500.. => ErrorCode::Unavailable,
        _ => ErrorCode::InvalidRequest,
    }
}

impl HttpError {
    pub fn describe(self) -> (StatusCode, ErrorDetail) {
        let status = StatusCode::from_u16(self.0.http_status()).unwrap_or_default();
        let field = match &self.0 {
            Error::Invalid(invalid) if !invalid.field.is_empty() => Some(invalid.field.clone()),
            _ => None,
        };
        (status, ErrorDetail { code: code_of(status), message: self.0.to_string(), field })
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let (status, detail) = self.describe();
        (status, axum::Extension(detail.clone()), detail.message).into_response()
    }
}

fn is_api(path: &str) -> bool {
    path.starts_with("/api/")
}

fn is_openai(path: &str) -> bool {
    path.starts_with("/v1/")
}

fn is_legacy(path: &str) -> bool {
    ["prompt", "debate", "critique", "sessions", "queue"]
        .contains(&path.split('/').nth(1).unwrap_or_default())
}

/// Returns whether `path` is meant for programs, which should get an error and not an HTML page.
pub fn is_for_scripts(path: &str) -> bool {
    is_api(path) || is_openai(path) || is_legacy(path) || ["/mcp", "/metrics"].contains(&path)
}

/// Middleware that rewrites an error response in the JSON format of its route. Errors from the
/// router and from other middleware pass through it too, so they get the same format.
pub async fn format_errors(request: Request, next: Next) -> Response {
    let path = request.uri().path().to_owned();
    let response = next.run(request).await;
    if response.status().as_u16() < 400 || !(is_api(&path) || is_openai(&path) || is_legacy(&path))
    {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let detail = match head.extensions.remove::<ErrorDetail>() {
        Some(detail) => detail,
        None => {
            let text = axum::body::to_bytes(body, 4_096).await.ok().filter(|text| !text.is_empty());
            let message = text.map_or_else(
                || head.status.to_string(),
                |text| String::from_utf8_lossy(&text).into_owned(),
            );
            ErrorDetail { code: code_of(head.status), message, field: None }
        }
    };
    head.headers.remove(header::CONTENT_LENGTH);
    head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if is_api(&path) {
        (head, Json(ErrorEnvelope { error: detail })).into_response()
    } else if is_openai(&path) {
        (head, Json(super::openai::error(&detail))).into_response()
    } else {
        (head, Json(serde_json::json!({"error": detail.message}))).into_response()
    }
}
