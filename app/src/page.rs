//! Helpers with which a page refreshes its data and reports a failed request.

use std::time::Duration;

use leptos::{prelude::*, server_fn::codec::JsonEncoding};
use serde::{Deserialize, Serialize};

use crate::{browser, visitor::visitor};

const REFRESH_INTERVAL: Duration = Duration::from_secs(2);

/// An error from loading a page or calling a server function, in a form that can be sent to the
/// browser.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum PageError {
    NotFound,
    Unreachable,
    /// One of a form's fields has a value that cannot be used.
    Invalid(protocol::InvalidInput),
    /// The request failed with this HTTP status and message.
    Refused(u16, String),
    /// An error together with the text that the user submitted, so that a page that is reloaded to
    /// show the error can restore the text.
    Unsent(Box<PageError>, String),
}

#[cfg(feature = "ssr")]
impl PageError {
    pub fn status(&self) -> u16 {
        match self {
            Self::NotFound => 404,
            Self::Unreachable => 503,
            Self::Invalid(_) => 400,
            Self::Refused(status, _) => *status,
            Self::Unsent(inner, _) => inner.status(),
        }
    }
}

impl FromServerFnError for PageError {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(error: ServerFnErrorErr) -> Self {
        let message = match error {
            ServerFnErrorErr::Request(_) => return Self::Unreachable,
            ServerFnErrorErr::Deserialization(_) => {
                "The server did not take that. You may have been signed out: load the page again."
                    .to_owned()
            }
            other => other.to_string(),
        };
        Self::Refused(503, message)
    }
}

impl std::fmt::Display for PageError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::NotFound if visitor().has_app_access => {
                "There is no such page or session. It may be private, or have been deleted."
            }
            Self::NotFound => {
                "This link does not lead anywhere. It may have expired, or been used or revoked."
            }
            Self::Unreachable => "The server cannot be reached.",
            Self::Invalid(invalid) => &invalid.message,
            Self::Refused(_, message) => message,
            Self::Unsent(inner, _) => return std::fmt::Display::fmt(inner, f),
        })
    }
}

pub fn full_title(page: String) -> String {
    format!("{page} · modelrunner")
}

/// Runs `load` in the background and stores its result in `latest`. A failure keeps the previous
/// value.
pub fn reload<T>(latest: RwSignal<T>, load: impl Future<Output = Result<T, PageError>> + 'static)
where
    T: PartialEq + Send + Sync + 'static,
{
    leptos::task::spawn_local(async move {
        if let Ok(data) = load.await
            && *latest.read_untracked() != data
        {
            latest.set(data);
        }
    });
}

/// Returns a signal that starts as `initial` and is reloaded every few seconds, except while the
/// tab is hidden or text is selected.
pub fn polled_signal<T, F>(initial: T, load: impl Fn() -> F + Clone + 'static) -> RwSignal<T>
where
    T: PartialEq + Send + Sync + 'static,
    F: Future<Output = Result<T, PageError>> + 'static,
{
    let latest = RwSignal::new(initial);
    browser::every(REFRESH_INTERVAL, move || {
        if !document().hidden() && !browser::has_selection() {
            reload(latest, load());
        }
    });
    latest
}

/// The text of a form that was posted to a server function without JavaScript, and refused.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct UnsentText(pub String);

pub fn unsent_text() -> String {
    use_context::<UnsentText>().unwrap_or_default().0
}
