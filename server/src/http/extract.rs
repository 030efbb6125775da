//! The axum extractors that the handlers share.

use axum::{
    body::Bytes,
    extract::{
        FromRequest, FromRequestParts, Multipart, RawPathParams, Request, multipart::MultipartError,
    },
    http::{header::CONTENT_TYPE, request::Parts},
    response::{IntoResponse, Response},
};
use engine::{Engine, Error};
use protocol::{SessionId, input};
use serde::de::DeserializeOwned;

use super::problem::HttpError;

/// A request body that is parsed as JSON whatever its content type, because `curl -d` labels every
/// body as a form.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for JsonBody<T> {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        let bytes =
            Bytes::from_request(request, state).await.map_err(IntoResponse::into_response)?;
        input::body(&bytes).map(Self).map_err(|invalid| HttpError::from(invalid).into_response())
    }
}

/// A request's parsed query string.
pub struct QueryParams<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for QueryParams<T> {
    type Rejection = HttpError;

    async fn from_request_parts(head: &mut Parts, _: &S) -> Result<Self, HttpError> {
        Ok(Self(input::query(head.uri.query().unwrap_or_default())?))
    }
}

/// The caller's engine, and the session that the `id` in the path resolves to. In a request that
/// changes the session, `latest` means the caller's own newest session.
pub struct SessionInPath(pub Engine, pub SessionId);

impl<S: Send + Sync> FromRequestParts<S> for SessionInPath {
    type Rejection = HttpError;

    async fn from_request_parts(head: &mut Parts, state: &S) -> Result<Self, HttpError> {
        let params = RawPathParams::from_request_parts(head, state).await.ok();
        let name = params
            .iter()
            .flatten()
            .find_map(|(key, value)| (key == "id").then_some(value))
            .unwrap_or_default();
        let engine: &Engine = head.extensions.get().ok_or_else(|| Error::no_session(name))?;
        let id = if head.method.is_safe() {
            engine.find(name).await?
        } else {
            engine.find_own(name).await?
        };
        Ok(Self(engine.clone(), id))
    }
}

/// Reads a multipart form, treating each file as a text field. Empty file inputs are skipped.
async fn multipart_form(mut parts: Multipart) -> Result<app::HtmlFormValues, MultipartError> {
    let mut form = app::HtmlFormValues::default();
    while let Some(part) = parts.next_field().await? {
        if part.file_name() != Some("") {
            let name = part.name().unwrap_or_default().to_owned();
            form.set(&name, &documents::decode(&part.bytes().await?).unwrap_or_default());
        }
    }
    Ok(form)
}

/// A submitted form, with the request's head, which is needed to render the page again.
pub struct PostedForm(pub Parts, pub app::HtmlFormValues);

impl<S: Send + Sync> FromRequest<S> for PostedForm {
    type Rejection = Response;

    async fn from_request(request: Request, state: &S) -> Result<Self, Response> {
        let (head, body) = request.into_parts();
        let request = Request::from_parts(head.clone(), body);
        let content_type = head.headers.get(CONTENT_TYPE);
        if content_type.is_some_and(|value| value.as_bytes().starts_with(b"multipart/")) {
            let parts = Multipart::from_request(request, state).await;
            let form = multipart_form(parts.map_err(IntoResponse::into_response)?).await;
            return Ok(Self(head, form.map_err(IntoResponse::into_response)?));
        }
        let bytes =
            Bytes::from_request(request, state).await.map_err(IntoResponse::into_response)?;
        let mut form = app::HtmlFormValues::default();
        for (name, value) in url::form_urlencoded::parse(&bytes) {
            form.set(&name, &value);
        }
        Ok(Self(head, form))
    }
}
