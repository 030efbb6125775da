//! The form as Back finds it. A browser restores only the fields that were typed in, and knows nothing
//! of those that a preset has set, so the whole form is kept with the page's entry in its history.

use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::HtmlTextAreaElement;

use crate::{Form, browser, escape_for_url, page::from_json};

const UNSENT: &str = "unsent";

pub(super) fn keep(form: &Form) -> Option<()> {
    let state = serde_json::to_string(&Form { fields: form.fields.clone(), documents: Vec::new() });
    // With the preset in the address, the page has its settings before it comes alive.
    let address = form
        .is_on("preset")
        .then(|| crate::link(format!("/new?preset={}", escape_for_url(form.get("preset")))));
    let state = JsValue::from_str(&state.ok()?);
    window().history().ok()?.replace_state_with_url(&state, "", address.as_deref()).ok()
}

/// The sign-in may have ended, and the person then comes back to a new entry. Files that do not fit
/// into the tab's storage are left out.
pub(super) fn keep_unsent(mut form: Form) -> Option<()> {
    let storage = window().session_storage().ok()??;
    let store = |form: &Form| storage.set_item(UNSENT, &serde_json::to_string(form).ok()?).ok();
    store(&form).or_else(|| {
        form.documents.clear();
        store(&form)
    })
}

pub(crate) fn forget_unsent() -> Option<String> {
    let storage = window().session_storage().ok()??;
    storage.get_item(UNSENT).ok()?.inspect(|_| drop(storage.remove_item(UNSENT)))
}

/// Puts the question back, and returns the form for the settings to be built from.
pub(super) fn restore() -> Option<Form> {
    let unsent =
        forget_unsent().filter(|_| location().search().is_ok_and(|query| query == "?unsent"));
    let form: Form =
        from_json(&unsent.or_else(|| window().history().ok()?.state().ok()?.as_string())?).ok()?;
    let topic: HtmlTextAreaElement = browser::find("[name=topic]")?.unchecked_into();
    // Otherwise the browser has restored it, with what was typed since.
    if topic.value() == topic.default_value().ok()? {
        topic.set_value(form.get("topic"));
    }
    Some(form)
}

pub(super) fn set_topic(text: &str) {
    for it in browser::find("[name=topic]").iter() {
        it.unchecked_ref::<HtmlTextAreaElement>().set_value(text);
    }
}
