//! Shows the turn that a quotation came from in a panel beside the answer, with the quoted words
//! selected, so that the reader does not lose their scroll position.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlElement, MouseEvent, Node};

use crate::browser::{self, closest_to_target};

pub(super) fn on_click(click: &MouseEvent) -> Option<()> {
    let link = closest_to_target(click, "a[href^='#']")?;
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
    while let Some(interactive_part) = copy.query_selector("footer, .comments").ok()? {
        interactive_part.remove();
    }

    let turn_link = browser::find("#quoted a")?;
    panel.last_element_child()?.replace_children_with_node_1(&copy);
    turn_link.set_attribute("href", &address).ok()?;
    turn_link.set_attribute("data-words", &words).ok()?;
    drop(panel.show_popover());
    panel.focus().ok()?;
    select_within(copy.unchecked_ref(), &words)
}

/// Selects the words that a search has found, which the URL gives in its `mark` parameter.
pub(super) fn mark_search_hit(address: &str) -> Option<()> {
    let query = location().search().ok()?;
    let words =
        percent_encoding::percent_decode_str(query.strip_prefix("?mark=")?).decode_utf8().ok()?;
    select_within(&browser::find(address).or_else(|| browser::find("main"))?, &words)
}

/// Opens each collapsed section that contains the element at `address`, such as `#turn-3`, and
/// returns that element.
pub(super) fn unfold_to(address: &str) -> Option<HtmlElement> {
    let target = browser::find(address)?;
    browser::open_sections_around(&target);
    Some(target)
}

/// A letter or digit in a turn's text, with its position in the DOM. Spaces and punctuation are
/// ignored when matching, because formatting changes them.
struct LocatedChar {
    character: char,
    starts_word: bool,
    is_in_block_quote: bool,
    /// The DOM node that contains the character. `start` and `end` are offsets within this node.
    node: Node,
    start: u32,
    end: u32,
}

fn collect_letters(node: &Node, is_in_block_quote: bool, letters: &mut Vec<LocatedChar>) {
    let element = node.dyn_ref::<Element>();
    // A quotation of a formula contains its TeX source, and the formula is selected as a whole.
    let formula = element.and_then(|element| element.get_attribute("alttext"));
    let text = node.dyn_ref::<web_sys::Text>().map(|text| text.data());
    let mut offset = 0;
    let mut starts_word = true;
    for character in formula.as_deref().or(text.as_deref()).unwrap_or_default().chars() {
        let next = offset + character.len_utf16() as u32;
        if character.is_alphanumeric() {
            let (start, end) =
                if formula.is_some() { (0, child_count(node)) } else { (offset, next) };
            letters.push(LocatedChar {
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
        let is_quote = is_in_block_quote
            || element.is_some_and(|element| element.local_name() == "blockquote");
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

/// Selects `words` in a turn or another part of the page, and scrolls them into view. A match in the
/// turn's own text and outside a block quote is preferred, as it is when the server verifies quotations.
fn select_within(turn: &HtmlElement, words: &str) -> Option<()> {
    let mut letters = Vec::new();
    for selector in [".prose", ".stance"] {
        if let Ok(Some(part)) = turn.query_selector(selector) {
            collect_letters(&part, false, &mut letters);
        }
    }

    collect_letters(turn, true, &mut letters);

    let quoted_chars: Vec<char> =
        words.chars().filter(|character| character.is_alphanumeric()).collect();
    let is_match =
        |run: &&[LocatedChar]| run.iter().map(|letter| &letter.character).eq(&quoted_chars);
    let matches = letters.windows(quoted_chars.len().max(1)).filter(is_match);
    let selection = window().get_selection().ok()??;
    let Some(found) = matches.min_by_key(|run| (run[0].is_in_block_quote, !run[0].starts_word))
    else {
        selection.remove_all_ranges().ok()?;
        turn.scroll_into_view();
        return None;
    };
    let first = found.first()?;
    let last = found.last()?;
    browser::open_sections_around(&first.node.parent_element()?);
    selection.set_base_and_extent(&first.node, first.start, &last.node, last.end).ok()?;
    first.node.parent_element()?.scroll_into_view();
    Some(())
}
