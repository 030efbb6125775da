//! The team's comments on one turn, and the form for adding one.

use leptos::prelude::*;
use protocol::archive::TurnComment;

use super::{live::LiveSession, metadata::MetadataForm};
use crate::{
    IntoErasedView,
    form::initial_value,
    parts::{LocalTime, escape_html},
    visitor::visitor,
};

#[component]
pub(super) fn Comments(live: LiveSession, turn: u32) -> impl IntoView {
    // A box that has been opened stays open, with whatever has been typed into it.
    let is_open = Memo::new(move |was_open: Option<&bool>| {
        live.commenting.get() == Some(turn) || was_open == Some(&true)
    });
    let on_turn = move |comments: &[TurnComment]| -> Vec<TurnComment> {
        comments.iter().filter(|comment| comment.turn == turn).cloned().collect()
    };
    let comments = Memo::new(move |_| on_turn(&live.annotations.read().comments));
    let deleted = Memo::new(move |_| on_turn(&live.annotations.read().deleted_comments));
    let is_shown = Memo::new(move |_| {
        is_open.get() || !comments.read().is_empty() || !deleted.read().is_empty()
    });
    let thread = move || {
        let may_write = visitor().may_write;
        view! {
            <div class="comments">
                <For each=move || comments.get() key=|comment| comment.id children=move |comment| posted_comment(live, comment) />
                <For each=move || deleted.get() key=|comment| comment.id children=move |comment| undo_form(live, comment.id) />
                {move || (may_write && is_open.get()).then(|| untrack(|| comment_form(live, turn)))}
            </div>
        }
        .erased()
    };
    move || is_shown.get().then(|| untrack(thread))
}

fn posted_comment(
    live: LiveSession,
    TurnComment { id, author, text, at, .. }: TurnComment,
) -> AnyView {
    let visitor = visitor();
    let may_delete = visitor.may_write
        && (author == visitor.name || live.annotations.read_untracked().may_change);
    view! {
        <MetadataForm live class="comment">
            <input type="hidden" name="form[number]" value=id />
            <span class="faint"><strong>{author.unwrap_or_else(|| "You".to_owned())}</strong> " " <LocalTime at /></span>
            {may_delete.then(|| view! { <button class="quiet" name="form[action]" value="delete_comment">"Delete" <span class="unseen">" the comment"</span></button> })}
            <div class="plain" dir="auto">{text}</div>
        </MetadataForm>
    }
    .erased()
}

fn undo_form(live: LiveSession, comment: i64) -> AnyView {
    view! {
        <MetadataForm live class="comment">
            <input type="hidden" name="form[number]" value=comment />
            <span class="faint" role="status">"You have deleted a comment."</span>
            <button class="quiet" name="form[action]" value="restore_comment">"Undo"</button>
        </MetadataForm>
    }
    .erased()
}

fn comment_form(live: LiveSession, turn: u32) -> AnyView {
    let text = NodeRef::<leptos::html::Textarea>::new();
    Effect::new(move || {
        if let Some(text) = text.get().filter(|_| live.commenting.get() == Some(turn)) {
            drop(text.focus());
        }
    });
    let sent = StoredValue::new(String::new());
    let record_sent =
        move |_| sent.set_value(text.get_untracked().map(|text| text.value()).unwrap_or_default());
    // Text that has been typed since the comment was sent stays in the box.
    let clear = move || {
        if let Some(text) = text.get_untracked() {
            let typed = text.value();
            text.set_value(typed.strip_prefix(&sent.get_value()).unwrap_or(&typed).trim_start());
            drop(text.focus());
        }
    };
    view! {
        <MetadataForm live class="ask" draft_key=format!("comment-{turn}") on_success=clear>
            <input type="hidden" name="form[number]" value=turn />
            <textarea name="form[text]" rows="1" required=true node_ref=text aria-label=format!("A comment on turn {turn}") placeholder="No seat sees this" inner_html=escape_html(&initial_value("form[text]"))></textarea>
            <button class="button" name="form[action]" value="comment" on:click=record_sent>"Post"</button>
        </MetadataForm>
    }
    .erased()
}
