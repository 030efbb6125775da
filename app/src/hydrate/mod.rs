//! The browser's start-up code, which hydrates the page's island (its interactive region) and
//! installs the event handlers that all pages share.

mod import;
mod passage;

use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlFormElement, KeyboardEvent};

use crate::{
    browser::{self, closest_to_target},
    island::{Island, IslandHydrationData, NonSessionIsland},
    session::SessionPageData,
};

/// The CSS selector of an open toolbar menu.
const OPEN_MENU: &str = ".toolbar > details[open]";

pub fn hydrate_session() {
    hydrate::<SessionPageData>();
}

pub fn hydrate_other_page() {
    hydrate::<NonSessionIsland>();
}

fn hydrate<T: Island>() {
    crate::set_base(
        browser::find("html").and_then(|html| html.get_attribute("data-base")).unwrap_or_default(),
    );
    drop(leptos::server_fn::redirect::set_redirect_hook(|address| {
        drop(location().set_href(address))
    }));
    if let (Some(island), Some(data)) = (browser::find("#island"), browser::find("#seed")) {
        match crate::browser::from_json::<IslandHydrationData<T>>(
            &data.text_content().unwrap_or_default(),
        ) {
            Ok(data) => leptos::mount::hydrate_from(island, || data.view()).forget(),
            Err(error) => leptos::logging::error!("This page cannot be made live: {error}"),
        }
    }

    if browser::find(".sidebar").is_some() && browser::find("form.new").is_none() {
        crate::new_session::forget_sent_draft();
    }

    // Some browsers do not open a collapsed `<details>` when the URL's fragment points inside it.
    let address = location().hash().unwrap_or_default();
    let is_folded = browser::find(&format!("details:not([open]) {address}")).is_some();
    if !address.is_empty()
        && is_folded
        && let Some(target) = passage::unfold_to(&address)
    {
        target.scroll_into_view();
    }
    passage::mark_search_hit(&address);
    if let Some(main) = browser::find("main") {
        crate::form::reveal_error(&main);
    }
    tidy_history_entry();
    store_utc_offset();

    show_local_times();
    crate::recent::start_polling();

    window_event_listener(ev::keydown, |key| on_key(&key));
    window_event_listener(ev::click, |click| {
        if let Some(button) = closest_to_target(&click, "[data-copies], .copy-code") {
            copy(button);
        }
        passage::on_click(&click);
        // The clicked element may already have been removed from the page. Such a click does not
        // count as being outside the menu.
        if closest_to_target(&click, "body").is_some()
            && closest_to_target(&click, OPEN_MENU).is_none()
        {
            close_menu();
        }
    });
    window_event_listener_untyped("formdata", |event| _ = crate::form::omit_hidden_fields(&event));
    window_event_listener(ev::change, |change| _ = import::on_change(&change));
    window_event_listener(ev::submit, |submit| {
        if let Some(form) = closest_to_target(&submit, "form.filters") {
            send_time_zone(form);
        }
    });
    crate::sending::guard_submit_buttons();
    if let Some(masthead) = browser::find(".masthead") {
        drop(masthead.set_attribute("data-hydrated", "true"));
    }
}

/// Stops Back and Reload from resubmitting the form whose response is this page, and from showing
/// its message again.
fn tidy_history_entry() -> Option<()> {
    const MESSAGES: [&str; 5] = ["removed=", "deleted=", "mark=", "__path=", "__err="];

    let query = location().search().ok()?;
    let (messages, rest): (Vec<&str>, Vec<&str>) = query
        .trim_start_matches('?')
        .split_terminator('&')
        .partition(|pair| MESSAGES.iter().any(|name| pair.starts_with(name)));
    if messages.is_empty() && browser::find("form.new, .settings").is_none() {
        return None;
    }
    let query = if rest.is_empty() { String::new() } else { format!("?{}", rest.join("&")) };
    let address = format!("{}{query}{}", location().pathname().ok()?, location().hash().ok()?);
    let history = window().history().ok()?;
    history.replace_state_with_url(&history.state().ok()?, "", Some(&address)).ok()
}

/// Tells the server the browser's time zone, by which it decides which decisions are due.
fn store_utc_offset() {
    let minutes = -web_sys::js_sys::Date::new_0().get_timezone_offset() as i32;
    let cookie =
        format!("{}={minutes}; path=/; max-age=31536000; samesite=lax", crate::UTC_OFFSET_COOKIE);
    drop(document().unchecked_into::<web_sys::HtmlDocument>().set_cookie(&cookie));
}

/// Rewrites each `<time>` element in the browser's time zone, except inside the page's interactive
/// region (`#island`), whose components do that themselves.
fn show_local_times() -> Option<()> {
    let times = document().get_elements_by_tag_name("time");
    let times = (0..times.length()).filter_map(|index| times.item(index));
    for time in times.filter(|time| time.closest("#island") == Ok(None)) {
        let timestamp = time.get_attribute("datetime")?.parse().ok()?;
        time.set_text_content(Some(&browser::local_time(
            timestamp,
            !time.has_attribute("data-time-only"),
        )));
    }
    Some(())
}

fn close_menu() -> Option<web_sys::HtmlElement> {
    let summary = browser::find(&format!("{OPEN_MENU} > summary"))?;
    summary.parent_element()?.remove_attribute("open").ok()?;
    Some(summary)
}

/// Puts the browser's UTC offset into the form that filters the list of stored sessions, so that
/// the form's dates mean local days.
fn send_time_zone(form: Element) -> Option<()> {
    let field = |name: &str| -> Option<web_sys::HtmlInputElement> {
        Some(form.query_selector(&format!("[name={name}]")).ok()??.unchecked_into())
    };
    let day =
        [field("from")?.value(), field("to")?.value()].into_iter().find(|day| !day.is_empty());
    let offset = day.map(|day| {
        -web_sys::js_sys::Date::new(&format!("{day}T12:00").into()).get_timezone_offset() as i32
    });
    field("utc_offset")?.set_value(&offset.map(|minutes| minutes.to_string()).unwrap_or_default());
    Some(())
}

fn copy(button: Element) -> Option<()> {
    let text = match button.get_attribute("data-copies") {
        Some(selector) => browser::find(&selector)?.inner_text(),
        None => button.next_element_sibling()?.text_content()?,
    };
    browser::copy(button, &text);
    Some(())
}

fn on_key(key: &KeyboardEvent) {
    // A browser's autofill sends `keydown` events that are not keyboard events and have no key.
    let Some(key) = key.dyn_ref::<KeyboardEvent>() else { return };
    let with_modifier = key.ctrl_key() || key.meta_key();
    if key.key() == "/"
        && browser::find("[aria-keyshortcuts='/']").is_some()
        && !with_modifier
        && closest_to_target(key, "input, textarea, select").is_none()
    {
        key.prevent_default();
        let search = browser::find("main [type=search]").or_else(|| {
            if let Some(menu_button) = browser::find("[popovertarget=places]")
                && menu_button.offset_parent().is_some()
            {
                menu_button.click();
            }
            browser::find("[type=search]")
        });
        if let Some(search) = search {
            drop(search.focus());
        }
    } else if key.key() == "Escape" {
        if let Some(summary) = close_menu() {
            drop(summary.focus());
        }
    } else if key.key() == "Enter" && with_modifier && closest_to_target(key, "a").is_none() {
        let form =
            closest_to_target(key, "form").or_else(|| browser::find("form.new").map(Into::into));
        // A form's first button is its main one. The button is clicked because its name and value
        // must be submitted too.
        let button = form.and_then(|form| {
            form.dyn_into::<HtmlFormElement>()
                .ok()?
                .query_selector("button:not([type=button])")
                .ok()?
        });
        if let Some(button) =
            button.and_then(|button| button.dyn_into::<web_sys::HtmlElement>().ok())
        {
            key.prevent_default();
            button.click();
        }
    }
}
