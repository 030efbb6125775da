//! Making a page live: its island, and what works the same on every page.

mod import;
mod passage;

use leptos::{ev, prelude::*};
use wasm_bindgen::JsCast;
use web_sys::{Element, Event, HtmlFormElement, KeyboardEvent};

use crate::{
    browser,
    island::{Island, IslandData, OtherPage},
    session::SessionPage,
};

/// A menu that is open.
const MENU: &str = ".toolbar > details[open]";

pub fn hydrate_session() {
    hydrate::<SessionPage>();
}

pub fn hydrate_other_page() {
    hydrate::<OtherPage>();
}

fn hydrate<T: Island>() {
    crate::set_base(
        browser::find("html").and_then(|html| html.get_attribute("data-base")).unwrap_or_default(),
    );
    drop(leptos::server_fn::redirect::set_redirect_hook(|address| {
        drop(location().set_href(address))
    }));
    if let (Some(island), Some(data)) = (browser::find("#island"), browser::find("#seed")) {
        match crate::page::from_json::<IslandData<T>>(&data.text_content().unwrap_or_default()) {
            Ok(data) => leptos::mount::hydrate_from(island, || data.view()).forget(),
            Err(error) => leptos::logging::error!("This page cannot be made live: {error}"),
        }
    }
    if browser::find("form.new, .settings").is_some() {
        forget_post();
    }
    if browser::find("form.new, .door").is_none() {
        crate::new_session::forget_unsent();
    }
    // Not every browser unfolds the turns for an address that ends in one of them.
    let address = location().hash().unwrap_or_default();
    let is_folded = browser::find(&format!("details.working:not([open]) {address}")).is_some();
    if !address.is_empty()
        && is_folded
        && let Some(target) = passage::unfold_to(&address)
    {
        target.scroll_into_view();
    }
    show_local_times();
    crate::recent::keep_fresh();
    window_event_listener(ev::keydown, |key| on_key(&key));
    window_event_listener(ev::click, |click| {
        around(&click, "[data-copies], .copy-code").and_then(copy);
        passage::on_click(&click);
        // What was pressed may have left the page by now.
        if around(&click, "body").is_some() && around(&click, MENU).is_none() {
            close_menu();
        }
    });
    window_event_listener(ev::change, |change| _ = import::on_change(&change));
    window_event_listener(ev::submit, |submit| {
        _ = around(&submit, "form.filters").and_then(send_time_zone)
    });
    crate::sending::watch_buttons();
    if let Some(masthead) = browser::find(".masthead") {
        drop(masthead.set_attribute("data-hydrated", "true"));
    }
}

/// Keeps Back and Reload from sending again the form that this page answered.
fn forget_post() {
    drop(window().history().and_then(|history| history.replace_state(&history.state()?, "")));
}

/// An island sees to its own.
fn show_local_times() -> Option<()> {
    let times = document().get_elements_by_tag_name("time");
    let times = (0..times.length()).filter_map(|index| times.item(index));
    for time in times.filter(|time| time.closest("#island") == Ok(None)) {
        let at = time.get_attribute("datetime")?.parse().ok()?;
        time.set_text_content(Some(&browser::local_time(
            at,
            !time.has_attribute("data-time-only"),
        )));
    }
    Some(())
}

pub(crate) fn around(event: &Event, selector: &str) -> Option<Element> {
    event.target()?.dyn_into::<Element>().ok()?.closest(selector).ok()?
}

fn close_menu() -> Option<web_sys::HtmlElement> {
    let summary = browser::find(&format!("{MENU} > summary"))?;
    summary.parent_element()?.remove_attribute("open").ok()?;
    Some(summary)
}

/// The archive's days are the reader's own.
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
    browser::copy(button, &text)
}

fn on_key(key: &KeyboardEvent) {
    // A browser that fills in a form sends key events with no key.
    let Some(key) = key.dyn_ref::<KeyboardEvent>() else { return };
    let with_modifier = key.ctrl_key() || key.meta_key();
    if key.key() == "/"
        && browser::find("[aria-keyshortcuts='/']").is_some()
        && !with_modifier
        && around(key, "input, textarea, select").is_none()
    {
        key.prevent_default();
        let search = browser::find("main [type=search]").or_else(|| {
            for it in browser::find("[popovertarget=places]")
                .filter(|it| it.offset_parent().is_some())
                .iter()
            {
                it.click();
            }
            browser::find("[type=search]")
        });
        for search in &search {
            drop(search.focus());
        }
    } else if key.key() == "Escape" {
        for summary in close_menu().iter() {
            drop(summary.focus());
        }
    } else if key.key() == "Enter" && with_modifier && around(key, "a").is_none() {
        let form = around(key, "form").or_else(|| browser::find("form.new").map(Into::into));
        // The first button is a form's main one, and its name is part of what is sent.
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
