//! The base path under which a proxy serves the pages, such as `/modelrunner`. It is usually empty.
//!
//! Every URL in a page goes through [`link`]. The server adds the base path to redirects itself.

use std::sync::OnceLock;

static BASE: OnceLock<String> = OnceLock::new();

/// Sets the base path. Call this once, before any page is rendered or hydrated.
pub fn set_base(path: String) {
    leptos::server_fn::client::set_server_url(BASE.get_or_init(|| path));
}

pub(crate) fn base() -> &'static str {
    BASE.get().map_or("", String::as_str)
}

/// Prefixes `path`, which must start with a slash, with the base path.
pub fn link(path: impl AsRef<str>) -> String {
    format!("{}{}", base(), path.as_ref())
}
