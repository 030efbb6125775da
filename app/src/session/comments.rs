//! The team's comments on one turn, and the form for adding one.

use leptos::prelude::*;
use protocol::archive::TurnComment;

use super::{
    live::LiveSession,
    metadata::{MetadataForm, metadata_action},
};
use crate::{IntoErasedView, page::FormError, parts::LocalTime, visitor::visitor};

#[component]
pub(super) fn Comments(live: LiveSession, turn: u32) -> impl IntoView {
    let is_open = Memo::new(move |_| live.commenting.get() == Some(turn));
    let comments = Memo::new(move |_| {
        live.annotations
            .read()
            .comments
            .iter()
            .filter(|comment| comment.turn == turn)
            .cloned()
            .collect::<Vec<_>>()
    });
    let is_shown = Memo::new(move |_| is_open.get() || !comments.read().is_empty());
    move || is_shown.get().then(|| untrack(|| thread(live, turn, comments, is_open)))
}

fn thread(
    live: LiveSession,
    turn: u32,
    comments: Memo<Vec<TurnComment>>,
    is_open: Memo<bool>,
) -> AnyView {
    let post = metadata_action(live);
    let delete = metadata_action(live);
    let visitor = visitor();
    let text = NodeRef::<leptos::html::Textarea>::new();
    Effect::new(move || {
        if let Some(text) = text.get() {
            drop(text.focus());
        }
    });
    Effect::new(move || {
        if let (Some(Ok(())), Some(text)) = (post.value().get(), text.get_untracked()) {
            text.set_value("");
            drop(text.focus());
        }
    });
    let outcome = RwSignal::new(None);
    for action in [post, delete] {
        Effect::new(move || outcome.set(action.value().get()));
    }
    let may_write = visitor.may_write;
    let comment = move |TurnComment { id, author, text, at, .. }| {
        let may_delete =
            may_write && (author == visitor.name || live.annotations.read_untracked().may_change);
        view! {
            <MetadataForm live action=delete class="comment">
                <input type="hidden" name="form[number]" value=id />
                <span class="faint"><strong>{author.unwrap_or_else(|| "You".to_owned())}</strong> " " <LocalTime at /></span>
                {may_delete.then(|| view! { <button class="quiet" name="form[action]" value="delete_comment">"Delete" <span class="unseen">" the comment"</span></button> })}
                <div class="plain" dir="auto">{text}</div>
            </MetadataForm>
        }
    };
    view! {
        <div class="comments">
            <For each=move || comments.get() key=|comment| comment.id children=comment />
            {move || (may_write && is_open.get()).then(|| view! {
                <MetadataForm live action=post class="ask">
                    <input type="hidden" name="form[number]" value=turn />
                    <textarea name="form[text]" rows="1" required=true node_ref=text aria-label=format!("A comment on turn {turn}") placeholder="No seat sees this"></textarea>
                    <button class="button" name="form[action]" value="comment">"Post"</button>
                </MetadataForm>
            })}
            <FormError outcome />
        </div>
    }
    .erased()
}
