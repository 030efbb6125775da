//! An open turn's text, formatted as it arrives.
//!
//! The server renders the Markdown again whenever it may have changed shape. Until then the page adds
//! plain words to the end by itself, so most deltas cost no rendering and wait for none.

#[cfg(feature = "ssr")]
mod renderer;

use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use wasm_bindgen::JsCast;
use web_sys::{Node, Text};

#[cfg(feature = "ssr")]
pub use self::renderer::DraftRenderer;
#[cfg(feature = "ssr")]
pub(super) use self::renderer::render;
use super::{data::Html, live::Live};

/// The start of a draft, as HTML.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct DraftHtml {
    /// The draft's own count, when this was made.
    restarts: u32,
    /// How many bytes of its text this shows.
    covers: usize,
    /// Whether plain words that follow belong in its last text node.
    takes_words: bool,
    html: Html,
}

/// The next [`DraftHtml`] of an attempt, whose `html` goes on from the `kept` bytes of the last.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct DraftPatch {
    pub attempt: i64,
    kept: usize,
    next: DraftHtml,
}

impl DraftHtml {
    pub fn apply(&mut self, DraftPatch { kept, next, .. }: DraftPatch) {
        *self = Self { html: self.html.spliced(kept, &next.html), ..next };
    }
}

/// Whether `c` can change how a text is formatted.
fn is_markup(c: char) -> bool {
    matches!(
        c,
        '\n' | '*'
            | '_'
            | '`'
            | '['
            | ']'
            | '('
            | ')'
            | '|'
            | '$'
            | '#'
            | '~'
            | '<'
            | '>'
            | '&'
            | '\\'
            | '/'
            | '@'
    )
}

/// What to show of `draft`: HTML, and plain words after it.
fn shown(draft: &transcript::PartialReply, rendered: Option<&DraftHtml>) -> (Html, String) {
    let rendered = rendered.filter(|it| it.restarts == draft.restarts);
    let from = rendered.map_or(Some(0), |it| it.takes_words.then_some(it.covers));
    let rest = from.and_then(|from| draft.text.get(from..)).unwrap_or_default();
    let words = rest.split(is_markup).next().unwrap_or_default().trim_end();
    (rendered.map(|it| it.html.clone()).unwrap_or_default(), words.to_owned())
}

#[component]
pub(super) fn Streaming(live: Live, attempt: i64) -> impl IntoView {
    // A card outlives its draft while the reader has some of its text selected.
    let text = Memo::new(move |last: Option<&(Html, String)>| {
        let now = live
            .drafts
            .with(|drafts| Some(shown(drafts.get(attempt)?, live.draft_html.read().get(&attempt))));
        now.or_else(|| last.cloned()).unwrap_or_default()
    });
    let element = NodeRef::<leptos::html::Div>::new();
    Effect::new(move |_| {
        let (html, words) = &*text.read();
        let element = element.get()?;
        let wanted = document().create_element("div").ok()?;
        wanted.set_inner_html(html.as_str());
        match last_text(&wanted) {
            Some(text) => text.append_data(words).ok()?,
            None if words.is_empty() => {}
            None => wanted
                .append_child(&document().create_element("p").ok()?.into())
                .ok()?
                .set_text_content(Some(words.trim_start())),
        }
        morph(&element, &wanted)
    });
    view! { <div class="prose" dir="auto" node_ref=element inner_html=text.get_untracked().0.as_str().to_owned()></div> }
}

fn last_text(node: &Node) -> Option<Text> {
    let mut children = std::iter::successors(node.last_child(), Node::previous_sibling);
    children.find_map(|child| match child.dyn_into::<Text>() {
        Ok(text) => (!text.data().trim().is_empty()).then_some(text),
        Err(element) => last_text(&element),
    })
}

/// Gives `shown` the children of `wanted`, and keeps each node that it can, so that a selection lasts.
fn morph(shown: &Node, wanted: &Node) -> Option<()> {
    let mut old = shown.first_child();
    let mut new = wanted.first_child();
    while old.is_some() || new.is_some() {
        let next =
            (old.as_ref().and_then(Node::next_sibling), new.as_ref().and_then(Node::next_sibling));
        match (old, new) {
            (Some(old), Some(new)) if old.is_equal_node(Some(&new)) => {}
            (Some(old), Some(new)) => {
                let texts = old.dyn_ref::<Text>().zip(new.dyn_ref::<Text>());
                let more = texts.and_then(|(old, new)| {
                    Some((old, new.data().strip_prefix(&old.data())?.to_owned()))
                });
                match more {
                    Some((old, more)) => old.append_data(&more).ok()?,
                    None if old
                        .clone_node()
                        .ok()?
                        .is_equal_node(new.clone_node().ok().as_ref()) =>
                    {
                        morph(&old, &new)?
                    }
                    None => drop(shown.replace_child(&new, &old)),
                }
            }
            (Some(old), None) => drop(shown.remove_child(&old)),
            (None, new) => drop(shown.append_child(&new?)),
        }
        (old, new) = next;
    }
    Some(())
}
