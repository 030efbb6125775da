//! Showing a quotation's turn beside the answer, with its words selected, so the reader keeps their place.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, MouseEvent, Node};

use super::around;
use crate::browser;

pub(super) fn on_click(click: &MouseEvent) -> Option<()> {
    let link = around(click, "a[href^='#']")?;
    let address = link.get_attribute("href")?;
    let panel = browser::find("#quoted")?;
    if click.ctrl_key() || click.meta_key() || click.shift_key() {
        return None;
    }
    let Some(words) = link.get_attribute("data-words") else {
        return unfold_to(&address).map(drop);
    };
    if panel.contains(Some(&link)) {
        let turn = unfold_to(&address)?;
        panel.hide_popover().ok()?;
        request_animation_frame(move || _ = select_within(&turn, &words));
        return Some(());
    }
    let copy: Element = browser::find(&address)?.clone_node_with_deep(true).ok()?.unchecked_into();
    click.prevent_default();
    copy.remove_attribute("id").ok()?;
    while let Some(live_part) = copy.query_selector("footer, .comments").ok()? {
        live_part.remove();
    }
    let onward = browser::find("#quoted a")?;
    panel.last_element_child()?.replace_children_with_node_1(&copy);
    onward.set_attribute("href", &address).ok()?;
    onward.set_attribute("data-words", &words).ok()?;
    drop(panel.show_popover());
    panel.focus().ok()?;
    select_within(copy.unchecked_ref(), &words)
}

/// Opens the folded turns that hold the element at `address`, such as `#turn-3`, and returns it.
pub(super) fn unfold_to(address: &str) -> Option<HtmlElement> {
    let target = browser::find(address)?;
    if let Ok(Some(working)) = target.closest("details.working") {
        working.set_attribute("open", "").ok()?;
    }
    Some(target)
}

/// A letter or a digit of a turn. Spaces and marks are ignored, since formatting changes them.
struct Letter {
    character: char,
    starts_word: bool,
    is_in_block_quote: bool,
    /// The node that shows it, and where in that it starts and ends.
    node: Node,
    start: u32,
    end: u32,
}

fn collect_letters(node: &Node, is_in_block_quote: bool, letters: &mut Vec<Letter>) {
    let element = node.dyn_ref::<Element>();
    // A formula is quoted by its TeX, and is selected as a whole.
    let formula = element.and_then(|element| element.get_attribute("alttext"));
    let text = node.dyn_ref::<web_sys::Text>().map(|text| text.data());
    let mut offset = 0;
    let mut starts_word = true;
    for character in formula.as_deref().or(text.as_deref()).unwrap_or_default().chars() {
        let next = offset + character.len_utf16() as u32;
        if character.is_alphanumeric() {
            let (start, end) =
                if formula.is_some() { (0, child_count(node)) } else { (offset, next) };
            letters.push(Letter {
                character,
                starts_word,
                is_in_block_quote,
                node: node.clone(),
                start,
                end,
            });
        }
        starts_word = !character.is_alphanumeric();
        offset = next;
    }
    if formula.is_none() {
        let is_quote =
            is_in_block_quote || element.is_some_and(|it| it.local_name() == "blockquote");
        for child in children(node) {
            collect_letters(&child, is_quote, letters);
        }
    }
}

fn children(node: &Node) -> impl Iterator<Item = Node> {
    std::iter::successors(node.first_child(), Node::next_sibling)
}

fn child_count(node: &Node) -> u32 {
    children(node).count() as u32
}

/// Selects `words` in the turn's text or stance, and brings them into view. As in the check of
/// quotations, a place outside a block quote is preferred.
fn select_within(turn: &HtmlElement, words: &str) -> Option<()> {
    let mut letters = Vec::new();
    for selector in [".prose", ".stance"] {
        if let Ok(Some(part)) = turn.query_selector(selector) {
            collect_letters(&part, false, &mut letters);
        }
    }
    let wanted: Vec<char> = words.chars().filter(|character| character.is_alphanumeric()).collect();
    let is_match = |run: &&[Letter]| run.iter().map(|letter| &letter.character).eq(&wanted);
    let matches = letters.windows(wanted.len().max(1)).filter(is_match);
    let selection = window().get_selection().ok()??;
    let Some(found) = matches.min_by_key(|run| (run[0].is_in_block_quote, !run[0].starts_word))
    else {
        selection.remove_all_ranges().ok()?;
        turn.scroll_into_view();
        return None;
    };
    let first = found.first()?;
    let last = found.last()?;
    selection.set_base_and_extent(&first.node, first.start, &last.node, last.end).ok()?;
    first.node.parent_element()?.scroll_into_view();
    Some(())
}
