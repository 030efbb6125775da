//! Restores the reader's position after Back or Reload. The browser restores the scroll offset, but
//! it also collapses the turns again, and the reader may have been among them.

use leptos::{ev, prelude::*};
use serde::{Deserialize, Serialize};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::HtmlDetailsElement;

use crate::browser::{self, from_json};

/// The reader's position on a session page, which is saved in the page's history entry.
#[derive(Serialize, Deserialize)]
struct SavedScrollPosition {
    /// Whether the list of turns under each question was expanded, in page order.
    unfolded: Vec<bool>,
    scroll_top: i32,
}

pub(super) fn preserve_reading_position() {
    Effect::new(|| {
        restore();
        window_event_listener(ev::beforeunload, |_| {
            save();
        });
    });
}

fn foldable_turns() -> impl Iterator<Item = HtmlDetailsElement> {
    let first = browser::find(".exchange").map(web_sys::Element::from);
    let exchanges = std::iter::successors(first, web_sys::Element::next_element_sibling);
    exchanges.filter_map(|exchange| exchange.query_selector(".working").ok()??.dyn_into().ok())
}

fn save() -> Option<()> {
    let position = SavedScrollPosition {
        unfolded: foldable_turns().map(|turns| turns.open()).collect(),
        scroll_top: document().document_element()?.scroll_top(),
    };
    let state = JsValue::from_str(&serde_json::to_string(&position).ok()?);
    window().history().ok()?.replace_state(&state, "").ok()
}

fn restore() -> Option<()> {
    let position: SavedScrollPosition =
        from_json(&window().history().ok()?.state().ok()?.as_string()?).ok()?;
    for (turns, was_open) in foldable_turns().zip(position.unfolded) {
        if was_open && !turns.open() {
            turns.set_open(true);
            document().document_element()?.set_scroll_top(position.scroll_top);
        }
    }
    Some(())
}
