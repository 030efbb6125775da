//! What a page has on the server: its caller's engine, and the request and response around it.

use axum::http::{HeaderName, HeaderValue, StatusCode, header, request::Parts};
use engine::{Engine, Error};
use leptos::prelude::*;
use leptos_axum::ResponseOptions;

use crate::page::PageError;

#[derive(Debug, Clone)]
pub struct Assets {
    pub folder: String,
    /// False for a build with no WebAssembly.
    pub hydrates: bool,
}

pub(crate) fn set_header(name: HeaderName, value: &str) {
    if let (Some(response), Ok(value)) =
        (use_context::<ResponseOptions>(), HeaderValue::from_str(value))
    {
        response.insert_header(name, value);
    }
}

pub(crate) fn set_status(status: u16) {
    if let (Some(response), Ok(status)) =
        (use_context::<ResponseOptions>(), StatusCode::from_u16(status))
    {
        response.set_status(status);
    }
}

/// Has a page that cannot update itself loaded again shortly.
pub(crate) fn reload_if_not_live() {
    if use_context::<Assets>().is_some_and(|assets| !assets.hydrates) {
        set_header(header::REFRESH, "3");
    }
}

pub(crate) fn engine() -> Result<Engine, PageError> {
    use_context().ok_or_else(|| PageError::Refused(503, "The server is shutting down.".to_owned()))
}

/// The caller's engine, and the session that a page's address names for them.
pub(crate) async fn named(id: &str) -> Result<(Engine, protocol::SessionId), PageError> {
    let engine = engine()?;
    match engine.find(id).await {
        // A share link that has stopped working.
        Err(Error::Unauthenticated(_)) => Err(PageError::NotFound),
        found => Ok((engine, found?)),
    }
}

/// Whether the request comes from the browser itself, and not from a page's script.
pub(crate) fn wants_page() -> bool {
    let accepted = with_context(|head: &Parts| head.headers.get(header::ACCEPT).cloned()).flatten();
    accepted
        .is_some_and(|accepted| accepted.to_str().is_ok_and(|kinds| kinds.contains("text/html")))
}

impl From<Error> for PageError {
    /// Also gives a script's request the status. A form that was posted with no script is sent back
    /// to its page instead, and a page sets its own.
    fn from(error: Error) -> Self {
        let error = match error {
            Error::NotFound(_) => Self::NotFound,
            other => Self::Refused(other.http_status(), other.to_string()),
        };
        let is_for_function = |head: &Parts| head.uri.path().starts_with("/page-data/");
        if with_context(is_for_function) == Some(true) && !wants_page() {
            set_status(error.status());
        }
        error
    }
}

impl From<protocol::InvalidInput> for PageError {
    fn from(invalid: protocol::InvalidInput) -> Self {
        Error::from(invalid).into()
    }
}

/// `error`, with the text that was typed if the page is to be loaded anew.
pub(crate) fn keeping(text: String, error: Error) -> PageError {
    /// As much as an address can hold.
    const KEPT_BYTES: usize = 2_000;

    if wants_page() && (1..=KEPT_BYTES).contains(&text.len()) {
        PageError::Unsent(Box::new(error.into()), text)
    } else {
        error.into()
    }
}
