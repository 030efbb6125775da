//! The web pages. Each page is rendered completely on the server. A page that changes while it is
//! open has one [`island`], which the browser hydrates, and only islands are compiled to
//! WebAssembly.
//!
//! An island's first render must be identical on the server and in the browser, so it never reads
//! the clock or the browser's state.

#![recursion_limit = "256"]

mod activity;
#[cfg(feature = "ssr")]
mod archive;
mod base;
mod browser;
mod erase;
mod files;
mod form;
#[cfg(feature = "hydrate")]
mod hydrate;
#[cfg(any(feature = "ssr", feature = "hydrate"))]
mod imported;
mod island;
mod measuring;
mod models;
mod new_session;
mod page;
mod parts;
#[cfg(any(feature = "ssr", feature = "hydrate"))]
mod recent;
#[cfg(feature = "ssr")]
mod reference;
#[cfg(feature = "ssr")]
mod request;
#[cfg(feature = "ssr")]
mod routes;
mod sending;
mod session;
#[cfg(feature = "ssr")]
mod settings;
#[cfg(feature = "ssr")]
mod shell;
#[cfg(feature = "ssr")]
mod sidebar;
#[cfg(feature = "ssr")]
mod sign_in;
mod visitor;

use self::erase::IntoErasedView;
#[cfg(feature = "hydrate")]
pub use self::hydrate::{hydrate_other_page, hydrate_session};
pub use self::{
    base::{link, set_base},
    files::UploadedDocument,
    form::{HtmlFormValues, optional},
    visitor::{CurrentUserContext, UTC_OFFSET_COOKIE},
};
#[cfg(feature = "ssr")]
pub use self::{
    form::FormPostResult,
    new_session::{modes_on_form, preset_names, preset_request, require_models},
    reference::reference_html,
    request::AssetLocation,
    routes::{ParsedPageUrl, page_paths},
    session::{ACCESS_ENDED_CLOSE_CODE, PageUpdate, PartialReplyRenderer, brief_html, export_html},
    settings::models::{STORED_HEADER_PLACEHOLDER, refresh_unchanged_fields},
    shell::shell,
};

/// Percent-encodes `text` for use as a path segment, a query value or a header parameter.
pub fn escape_for_url(text: &str) -> String {
    const ESCAPED: &percent_encoding::AsciiSet =
        &percent_encoding::NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
    percent_encoding::utf8_percent_encode(text, ESCAPED).to_string()
}
