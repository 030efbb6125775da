//! Small wrappers around browser APIs. Call these only from effects and event handlers, which never
//! run on the server.

use jiff::Timestamp;
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Element, HtmlElement, Notification, NotificationPermission, js_sys};

pub fn now() -> Timestamp {
    Timestamp::from_millisecond(js_sys::Date::now() as i64).unwrap_or_default()
}

/// Formats a timestamp in the browser's time zone and language.
pub fn local_time(timestamp: Timestamp, with_date: bool) -> String {
    let style = if with_date {
        r#"{"dateStyle": "medium", "timeStyle": "short"}"#
    } else {
        r#"{"timeStyle": "medium"}"#
    };
    let date = js_sys::Date::new(&JsValue::from_f64(timestamp.as_millisecond() as f64));
    date.to_locale_string("default", &js_sys::JSON::parse(style).unwrap_or_default()).into()
}

pub fn find(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()??.dyn_into().ok()
}

/// Expands every collapsed `<details>` that contains `element`.
pub fn open_sections_around(element: &Element) {
    while let Ok(Some(section)) = element.closest("details:not([open])") {
        drop(section.set_attribute("open", ""));
    }
}

/// Returns the name of the signed-in account, or an empty string.
pub fn account() -> String {
    find(".masthead")
        .and_then(|masthead| masthead.get_attribute("data-account"))
        .unwrap_or_default()
}

/// Returns the storage that lasts as long as this tab does. It is emptied when another account
/// uses the tab, so that nobody is shown a colleague's draft.
pub fn tab_storage() -> Option<web_sys::Storage> {
    const OWNER: &str = "account";

    let storage = window().session_storage().ok()??;
    if storage.get_item(OWNER).ok()? != Some(account()) {
        storage.clear().ok()?;
        storage.set_item(OWNER, &account()).ok()?;
    }
    Some(storage)
}

pub fn has_property(target: &JsValue, name: &str) -> bool {
    js_sys::Reflect::has(target, &name.into()).unwrap_or(false)
}

pub fn has_selection() -> bool {
    window().get_selection().ok().flatten().is_some_and(|selection| !selection.is_collapsed())
}

/// Whether the selection starts or ends inside an element that matches `selector`.
pub fn selection_touches(selector: &str) -> bool {
    let selection =
        window().get_selection().ok().flatten().filter(|selection| !selection.is_collapsed());
    let ends = selection
        .into_iter()
        .flat_map(|selection| [selection.anchor_node(), selection.focus_node()])
        .flatten();
    let mut elements = ends
        .filter_map(|node| node.dyn_ref::<Element>().cloned().or_else(|| node.parent_element()));
    elements.any(|element| element.closest(selector).is_ok_and(|found| found.is_some()))
}

pub fn can_notify() -> bool {
    has_property(&window(), "Notification")
        && Notification::permission() != NotificationPermission::Denied
}

pub fn ask_to_notify() {
    drop(Notification::request_permission());
}

pub fn notify(text: &str) {
    if can_notify() && Notification::permission() == NotificationPermission::Granted {
        drop(Notification::new(text));
    }
}

/// Calls `tick` once every `period`, for as long as the calling component is on the page.
pub fn every(period: std::time::Duration, tick: impl Fn() + Clone + 'static) {
    Effect::new(move || {
        let timer = set_interval_with_handle(tick.clone(), period);
        on_cleanup(move || {
            if let Ok(timer) = &timer {
                timer.clear();
            }
        });
    });
}

/// Sends a POST request and returns the response's status and body, or `None` if no response came.
pub async fn post(address: &str, body: &JsValue) -> Option<(u16, String)> {
    let request = web_sys::RequestInit::new();
    request.set_method("POST");
    request.set_body(body);
    let response =
        JsFuture::from(window().fetch_with_str_and_init(address, &request)).await.ok()?;
    let response: web_sys::Response = response.unchecked_into();
    Some((response.status(), JsFuture::from(response.text().ok()?).await.ok()?.as_string()?))
}

/// Copies `text` by selecting it, which also works on a page that is not served over TLS.
fn copy_by_selection(button: &Element, text: &str) -> Option<bool> {
    let target: web_sys::HtmlTextAreaElement =
        document().create_element("textarea").ok()?.unchecked_into();
    target.set_value(text);
    button.after_with_node_1(&target).ok()?;
    target.select();
    let is_copied = document().unchecked_into::<web_sys::HtmlDocument>().exec_command("copy");
    target.remove();
    drop(button.unchecked_ref::<HtmlElement>().focus());
    is_copied.ok()
}

/// Puts `text` on the clipboard, and briefly marks `button` to say whether that worked.
pub fn copy(button: Element, text: &str) {
    let navigator = window().navigator();
    let written = has_property(&navigator, "clipboard")
        .then(|| JsFuture::from(navigator.clipboard().write_text(text)));
    let text = text.to_owned();
    leptos::task::spawn_local(async move {
        let is_written = match written {
            Some(written) => written.await.is_ok(),
            None => false,
        };
        let is_copied = is_written || copy_by_selection(&button, &text) == Some(true);
        let mark = if is_copied { "data-copied" } else { "data-not-copied" };
        drop(button.set_attribute(mark, ""));
        set_timeout(move || drop(button.remove_attribute(mark)), std::time::Duration::from_secs(3));
    });
}

/// Sends a GET request and returns the response's body, or `None` if the request did not succeed.
pub async fn get(address: &str) -> Option<String> {
    let response: web_sys::Response =
        JsFuture::from(window().fetch_with_str(address)).await.ok()?.unchecked_into();
    JsFuture::from(response.text().ok().filter(|_| response.ok())?).await.ok()?.as_string()
}

/// Calls `callback` with each `value` that stays unchanged for 250 ms, as when the user pauses
/// while typing.
pub fn debounce<T, F>(value: Memo<T>, callback: impl Fn(T) -> F + Copy + 'static)
where
    T: Clone + PartialEq + Send + Sync + 'static,
    F: Future<Output = ()> + 'static,
{
    let wait = move |new: &T, _: Option<&T>, _| {
        let new = new.clone();
        let run_if_unchanged = move || {
            if value.try_get_untracked().as_ref() == Some(&new) {
                leptos::task::spawn_local(callback(new));
            }
        };
        set_timeout(run_if_unchanged, std::time::Duration::from_millis(250));
    };
    Effect::watch(move || value.get(), wait, true);
}

#[cfg(feature = "hydrate")]
pub(crate) fn closest_to_target(event: &web_sys::Event, selector: &str) -> Option<Element> {
    event.target()?.dyn_into::<Element>().ok()?.closest(selector).ok()?
}

/// Parses JSON from bytes, as server functions do. Using `from_str` as well would compile each
/// type's deserializer twice.
pub fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_slice(text.as_bytes())
}
