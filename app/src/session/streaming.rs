//! Shows an open turn's text, formatted, while it streams.
//!
//! The server renders the Markdown again whenever its formatting may have changed. Between
//! renderings the page appends plain words by itself, so most deltas neither cause a rendering nor
//! wait for one.

use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{Node, Text};

use super::{
    html::SanitisedHtml,
    live::LiveSession,
    partial_html::{PartialReplyHtml, is_markup},
};

/// Returns what to show of `reply`: the rendered HTML, and the plain words to append to it.
pub(super) fn visible_text(
    reply: &transcript::PartialReply,
    rendered: Option<&PartialReplyHtml>,
) -> (SanitisedHtml, String) {
    let rendered = rendered.filter(|rendered| rendered.restarts == reply.restarts);
    let from = rendered
        .map_or(Some(0), |rendered| rendered.can_append_words.then_some(rendered.rendered_bytes));
    let rest = from.and_then(|from| reply.text.get(from..)).unwrap_or_default();
    let words = rest.split(is_markup).next().unwrap_or_default().trim_end();
    (rendered.map(|rendered| rendered.html.clone()).unwrap_or_default(), words.to_owned())
}

#[component]
pub(super) fn StreamingText(live: LiveSession, attempt: i64) -> impl IntoView {
    // The last text is kept, because a turn's card stays on the page after its partial reply has
    // gone, for as long as the reader has some of its text selected.
    let text = Memo::new(move |last: Option<&(SanitisedHtml, String)>| {
        let now = live.partial_replies.with(|partial_replies| {
            Some(visible_text(
                partial_replies.get(attempt)?,
                live.partial_reply_html.read().get(&attempt),
            ))
        });
        now.or_else(|| last.cloned()).unwrap_or_default()
    });
    let element = NodeRef::<leptos::html::Div>::new();
    Effect::new(move |_| {
        let (html, words) = &*text.read();
        let element = element.get()?;
        let target = document().create_element("div").ok()?;
        target.set_inner_html(html.as_str());
        match last_text(&target) {
            Some(text) => text.append_data(words).ok()?,
            None if words.is_empty() => {}
            None => target
                .append_child(&document().create_element("p").ok()?.into())
                .ok()?
                .set_text_content(Some(words.trim_start())),
        }
        morph(&element, &target)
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

/// Updates the children of `current` to match those of `target`. Existing nodes are reused where
/// possible, so that the reader's selection survives.
fn morph(current: &Node, target: &Node) -> Option<()> {
    let mut old = current.first_child();
    let mut new = target.first_child();
    while old.is_some() || new.is_some() {
        let next_old = old.as_ref().and_then(Node::next_sibling);
        let next_new = new.as_ref().and_then(Node::next_sibling);
        match (old, new) {
            (Some(old), Some(new)) if old.is_equal_node(Some(&new)) => {}
            (Some(old), Some(new)) => {
                let texts = old.dyn_ref::<Text>().zip(new.dyn_ref::<Text>());
                let suffix = texts.and_then(|(old, new)| {
                    Some((old, new.data().strip_prefix(&old.data())?.to_owned()))
                });
                match suffix {
                    Some((old, suffix)) => old.append_data(&suffix).ok()?,
                    None if old
                        .clone_node()
                        .ok()?
                        .is_equal_node(new.clone_node().ok().as_ref()) =>
                    {
                        morph(&old, &new)?
                    }
                    None => drop(current.replace_child(&new, &old)),
                }
            }
            (Some(old), None) => drop(current.remove_child(&old)),
            (None, new) => drop(current.append_child(&new?)),
        }
        old = next_old;
        new = next_new;
    }
    Some(())
}
