//! The person who is viewing a page. This decides only which controls a page shows; the engine
//! enforces the permissions.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

/// The cookie in which the browser gives its time zone, as minutes ahead of UTC.
pub const UTC_OFFSET_COOKIE: &str = "modelrunner_utc_offset";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CurrentUserContext {
    /// The account's name, or `None` if the visitor has no account, as on a server without sign-in.
    pub(crate) name: Option<String>,
    /// Whether the visitor has access to the app itself. This is false for a guest with a share
    /// link, and for someone who still has to sign in.
    pub(crate) has_app_access: bool,
    pub(crate) may_write: bool,
    pub(crate) is_admin: bool,
    /// The size in bytes of the largest file that the server accepts.
    pub(crate) file_bytes: u64,
    /// The prefix of an absolute URL on this server.
    pub(crate) origin: String,
    pub(crate) theme: String,
    /// Whether the `/` key moves the focus to the search box.
    pub(crate) has_search_shortcut: bool,
    /// A value that is unique to each page load, from which the forms' idempotency keys are built.
    pub(crate) form_key: String,
    /// The number of minutes by which the visitor's clock is ahead of UTC, if that is known.
    pub utc_offset: Option<i16>,
}

#[cfg(feature = "ssr")]
impl CurrentUserContext {
    /// Encodes the appearance form as a cookie value: the theme, followed by `.no-slash` if the `/`
    /// search shortcut is off.
    pub fn preferences(form: &crate::HtmlFormValues) -> String {
        let slash = if form.is_on("slash") { "" } else { ".no-slash" };
        format!("{}{slash}", Self::theme_in(form.get("theme")))
    }

    pub(crate) fn theme_in(text: &str) -> &'static str {
        ["light", "dark"].into_iter().find(|theme| text.starts_with(theme)).unwrap_or("system")
    }

    pub fn new(engine: &engine::Engine, origin: String, preferences: &str) -> Self {
        let caller = engine.caller();
        let limits = &engine.host().config.limits;
        Self {
            name: caller.account().map(|account| account.name.clone()),
            has_app_access: !matches!(caller, engine::Caller::Guest(_) | engine::Caller::Nobody),
            may_write: caller.may_write(),
            is_admin: caller.is_admin(),
            file_bytes: limits.file_bytes.min(limits.request_bytes) as u64,
            origin,
            theme: Self::theme_in(preferences).to_owned(),
            has_search_shortcut: !preferences.ends_with(".no-slash"),
            form_key: engine::new_form_key(),
            utc_offset: None,
        }
    }
}

pub(crate) fn visitor() -> CurrentUserContext {
    use_context().unwrap_or_default()
}
