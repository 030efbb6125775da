//! Who is looking. It decides only what a page offers: the engine decides what happens.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Visitor {
    /// Absent where there is no sign-in.
    pub(crate) name: Option<String>,
    /// Not a guest with a share link, or someone who has yet to sign in.
    pub(crate) is_inside: bool,
    pub(crate) may_write: bool,
    pub(crate) is_admin: bool,
    /// The largest file that the server takes.
    pub(crate) file_bytes: u64,
    /// What a link to this server starts with.
    pub(crate) origin: String,
    pub(crate) theme: String,
    pub(crate) slash_searches: bool,
    /// New each time that a page is loaded.
    pub(crate) form_key: String,
}

#[cfg(feature = "ssr")]
impl Visitor {
    /// What the settings' form chose, for a cookie: a theme, and then `.no-slash` if that key is off.
    pub fn preferences(form: &crate::Form) -> String {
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
            is_inside: !matches!(caller, engine::Caller::Guest(_) | engine::Caller::Nobody),
            may_write: caller.may_write(),
            is_admin: caller.is_admin(),
            file_bytes: limits.file_bytes.min(limits.request_bytes) as u64,
            origin,
            theme: Self::theme_in(preferences).to_owned(),
            slash_searches: !preferences.ends_with(".no-slash"),
            form_key: engine::new_form_key(),
        }
    }
}

pub(crate) fn visitor() -> Visitor {
    use_context().unwrap_or_default()
}
