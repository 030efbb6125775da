//! Server-side access to the current request: the caller's engine, the request's headers, and the
//! response's status and headers.

use axum::http::{HeaderName, HeaderValue, StatusCode, header, request::Parts};
use engine::{Engine, Error};
use leptos::prelude::*;
use leptos_axum::ResponseOptions;

use crate::{page::PageError, visitor::visitor};

/// Tells a page where its style sheets and WebAssembly modules are served.
#[derive(Debug, Clone)]
pub struct AssetLocation {
    pub folder: String,
    /// Whether this build includes the WebAssembly that hydrates pages.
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

/// Makes the browser reload the page after three seconds if this build has no WebAssembly to update
/// it.
pub(crate) fn reload_if_not_live() {
    if use_context::<AssetLocation>().is_some_and(|assets| !assets.hydrates) {
        set_header(header::REFRESH, "3");
    }
}

pub(crate) fn engine() -> Result<Engine, PageError> {
    use_context().ok_or_else(|| PageError::Refused(503, "The server is shutting down.".to_owned()))
}

/// Returns the caller's engine, and the id of the session that `id` (a session id or a share token)
/// refers to.
pub(crate) async fn resolve_session(id: &str) -> Result<(Engine, protocol::SessionId), PageError> {
    let engine = engine()?;
    match engine.find(id).await {
        // A share link that has expired or been revoked is reported as not found.
        Err(Error::Unauthenticated(_)) => Err(PageError::NotFound),
        found => Ok((engine, found?)),
    }
}

/// Whether the request accepts HTML, which means that it is a browser navigation and not a call
/// from a page's script.
pub(crate) fn is_navigation() -> bool {
    let accepted = with_context(|head: &Parts| head.headers.get(header::ACCEPT).cloned()).flatten();
    accepted
        .is_some_and(|accepted| accepted.to_str().is_ok_and(|kinds| kinds.contains("text/html")))
}

impl From<Error> for PageError {
    /// Converts the error, and sets the response's status if a script called a server function. A
    /// form that was posted without JavaScript is redirected to its page instead, and a page sets
    /// its own status.
    fn from(error: Error) -> Self {
        let error = match error {
            Error::NotFound(_) => Self::NotFound,
            Error::Invalid(invalid) => Self::Invalid(invalid),
            other => Self::Refused(other.http_status(), other.to_string()),
        };
        let is_server_function = |head: &Parts| head.uri.path().starts_with("/page-data/");
        if with_context(is_server_function) == Some(true) && !is_navigation() {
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

/// Converts `error`, and attaches the submitted `text` if the browser is going to reload the page,
/// so that the text is not lost.
pub(crate) fn error_with_text(text: String, error: Error) -> PageError {
    /// The maximum length of submitted text that is returned with an error. The text has to fit in
    /// the redirect's URL.
    const MAX_TEXT_BYTES: usize = 2_000;

    if is_navigation() && (1..=MAX_TEXT_BYTES).contains(&text.len()) {
        PageError::Unsent(Box::new(error.into()), text)
    } else {
        error.into()
    }
}

/// Returns the URL path of a session's page. A guest can reach the session only through `name`,
/// which is then a share link's token.
#[cfg(feature = "ssr")]
pub(super) fn session_path(id: &protocol::SessionId, name: &str) -> String {
    if visitor().has_app_access {
        crate::link(format!("/s/{id}"))
    } else {
        crate::link(format!("/shared/{name}"))
    }
}
