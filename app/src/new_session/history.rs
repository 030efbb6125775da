//! Restores the new-session form after Back. A browser restores only the fields that were typed in,
//! and not those that a preset set, so the whole form is saved in the page's history entry.

use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::HtmlTextAreaElement;

use crate::{
    HtmlFormValues,
    browser::{self, from_json},
    escape_for_url,
};

const UNSENT: &str = "unsent";

pub(super) fn save(form: &HtmlFormValues) -> Option<()> {
    let state = serde_json::to_string(&HtmlFormValues {
        fields: form.fields.clone(),
        documents: Vec::new(),
    });
    // With the preset in the URL, the server renders the preset's settings before hydration.
    let address = form
        .is_on("preset")
        .then(|| crate::link(format!("/new?preset={}", escape_for_url(form.get("preset")))));
    let state = JsValue::from_str(&state.ok()?);
    window().history().ok()?.replace_state_with_url(&state, "", address.as_deref()).ok()
}

/// Saves a form that is being submitted in the tab's session storage. If the user's sign-in has
/// expired, they come back to a new history entry, which has no saved form. Files that do not fit
/// into the storage are left out.
pub(super) fn save_unsent(mut form: HtmlFormValues) -> Option<()> {
    let storage = window().session_storage().ok()??;
    let store =
        |form: &HtmlFormValues| storage.set_item(UNSENT, &serde_json::to_string(form).ok()?).ok();
    store(&form).or_else(|| {
        form.documents.clear();
        store(&form)
    })
}

pub(crate) fn take_unsent() -> Option<String> {
    let storage = window().session_storage().ok()??;
    let json = storage.get_item(UNSENT).ok()??;
    drop(storage.remove_item(UNSENT));
    Some(json)
}

/// Restores the question's text, and returns the saved form, from which the caller rebuilds the
/// other fields.
pub(super) fn restore() -> Option<HtmlFormValues> {
    let unsent =
        take_unsent().filter(|_| location().search().is_ok_and(|query| query == "?unsent"));
    let form: HtmlFormValues =
        from_json(&unsent.or_else(|| window().history().ok()?.state().ok()?.as_string())?).ok()?;
    let topic: HtmlTextAreaElement = browser::find("[name=topic]")?.unchecked_into();
    // If the text differs from the default, the browser has already restored it, including later
    // typing.
    if topic.value() == topic.default_value().ok()? {
        topic.set_value(form.get("topic"));
    }
    Some(form)
}

pub(super) fn set_topic(text: &str) {
    if let Some(topic) = browser::find("[name=topic]") {
        topic.unchecked_ref::<HtmlTextAreaElement>().set_value(text);
    }
}
