//! Keeps the new-session form while its user is elsewhere. The page's history entry brings it back
//! after Back and Reload. The tab's draft brings an unsent question back to a new entry, as after
//! adding a model or signing in again.

use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::HtmlTextAreaElement;

use crate::{
    HtmlFormValues,
    browser::{self, from_json, tab_storage},
    escape_for_url,
};

const DRAFT: &str = "new-session";
/// The key that is present in the tab's storage from the moment that the draft is submitted.
const SENT: &str = "new-session-sent";

pub(super) fn save(form: &HtmlFormValues) -> Option<()> {
    // With the preset in the URL, the server renders the preset's settings before hydration.
    let address = form
        .is_on("preset")
        .then(|| crate::link(format!("/new?preset={}", escape_for_url(form.get("preset")))));
    let state = JsValue::from_str(&serde_json::to_string(&(browser::account(), form)).ok()?);
    window().history().ok()?.replace_state_with_url(&state, "", address.as_deref()).ok()
}

pub(super) fn save_draft(form: &HtmlFormValues) -> Option<()> {
    let storage = tab_storage()?;
    storage.remove_item(SENT).ok()?;
    // An older draft must not come back in place of one that is too large for the storage.
    storage.remove_item(DRAFT).ok()?;
    let has_text =
        ["topic", "diff", "pr", "context", "draft"].iter().any(|field| form.is_on(field));
    if has_text || !form.uploads.is_empty() || !form.draft_uploads.is_empty() {
        storage.set_item(DRAFT, &serde_json::to_string(form).ok()?).ok()?;
    }
    Some(())
}

pub(super) fn mark_draft_as_sent() -> Option<()> {
    tab_storage()?.set_item(SENT, "").ok()
}

fn draft() -> Option<HtmlFormValues> {
    from_json(&tab_storage()?.get_item(DRAFT).ok()??).ok()
}

/// Returns the form that has just been submitted, with the fields that were hidden and so not sent.
pub(super) fn sent_draft() -> Option<HtmlFormValues> {
    tab_storage()?.get_item(SENT).ok()??;
    draft()
}

fn saved_in_history_entry() -> Option<HtmlFormValues> {
    let json = window().history().ok()?.state().ok()?.as_string()?;
    let (account, form): (String, HtmlFormValues) = from_json(&json).ok()?;
    (account == browser::account()).then_some(form)
}

/// Drops the draft if it was submitted. Call this on a page that shows that it was accepted.
#[cfg(feature = "hydrate")]
pub(crate) fn forget_sent_draft() -> Option<()> {
    tab_storage()?.get_item(SENT).ok()??;
    save_draft(&HtmlFormValues::default())
}

/// Returns the form that this history entry saved or, at the form's plain address, the tab's draft.
pub(super) fn restore() -> Option<HtmlFormValues> {
    let is_plain = location().search().is_ok_and(|query| ["", "?unsent"].contains(&query.as_str()));
    let mut form = saved_in_history_entry().or_else(|| draft().filter(|_| is_plain))?;
    let topic: HtmlTextAreaElement = browser::find("[name=topic]")?.unchecked_into();
    // If the text differs from the default, the browser has restored it, or the user has been typing.
    if topic.value() != topic.default_value().ok()? {
        form.set("topic", &topic.value());
    }
    Some(form)
}

pub(super) fn set_topic(text: &str) {
    if let Some(topic) = browser::find("[name=topic]") {
        topic.unchecked_ref::<HtmlTextAreaElement>().set_value(text);
    }
}
