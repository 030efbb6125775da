//! Back and reload return to the place where the reader was. A browser restores the scroll position,
//! but it folds the turns again, and the position may have been among them.

use leptos::{ev, prelude::*};
use serde::{Deserialize, Serialize};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::HtmlDetailsElement;

use crate::{browser, page::from_json};

#[derive(Serialize, Deserialize)]
struct Place {
    /// For each exchange, whether its turns were open.
    unfolded: Vec<bool>,
    scroll_top: i32,
}

pub(super) fn keep_and_restore() {
    Effect::new(|| {
        restore();
        window_event_listener(ev::beforeunload, |_| {
            keep();
        });
    });
}

fn foldable_turns() -> impl Iterator<Item = HtmlDetailsElement> {
    let first = browser::find(".exchange").map(web_sys::Element::from);
    let exchanges = std::iter::successors(first, web_sys::Element::next_element_sibling);
    exchanges.filter_map(|exchange| exchange.query_selector(".working").ok()??.dyn_into().ok())
}

fn keep() -> Option<()> {
    let place = Place {
        unfolded: foldable_turns().map(|turns| turns.open()).collect(),
        scroll_top: document().document_element()?.scroll_top(),
    };
    let state = JsValue::from_str(&serde_json::to_string(&place).ok()?);
    window().history().ok()?.replace_state(&state, "").ok()
}

fn restore() -> Option<()> {
    let place: Place = from_json(&window().history().ok()?.state().ok()?.as_string()?).ok()?;
    for (turns, was_open) in foldable_turns().zip(place.unfolded) {
        if was_open && !turns.open() {
            turns.set_open(true);
            document().document_element()?.set_scroll_top(place.scroll_top);
        }
    }
    Some(())
}
