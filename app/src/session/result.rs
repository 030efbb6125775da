//! The result of a critique session: its last draft, and any objections that remain.

use std::ops::Range;

use leptos::prelude::*;
use protocol::{SessionState, Turn};
use transcript::Transcript;

use super::live::{LiveSession, TranscriptRenderTarget};
use crate::{IntoErasedView, parts::copy_text_button};

/// The last draft that a critique session wrote for its topic or for one follow-up.
#[derive(Clone, PartialEq)]
pub(super) struct LastDraftTurn {
    seq: i64,
    turn: Turn,
    is_accepted: bool,
    /// The sequence number of the critic's last turn, if that turn came after the draft and did not
    /// accept it.
    objections: Option<i64>,
    /// Whether this draft is the session's current result, because no later follow-up has a draft.
    is_current: bool,
}

/// Returns the last draft among the events in `span`, or `None` while that discussion may still
/// produce another.
pub(super) fn draft_in(transcript: &Transcript, span: &Range<i64>) -> Option<LastDraftTurn> {
    let drafter = transcript.spec.seat_in(transcript.mode.drafter()?)?;
    let is_last = span.end == i64::MAX;
    let state = transcript
        .open_question
        .as_ref()
        .map_or(&transcript.state, |question| &question.state_before);
    if is_last && !state.is_over() {
        return None;
    }
    let turns = || transcript.all_turns().filter(|(seq, _)| span.contains(seq));
    let (seq, draft) = turns().rfind(|(_, turn)| turn.seat == drafter.id)?;
    let reply = turns().next_back().filter(|(_, turn)| turn.number > draft.number);
    let has_ended = !is_last || matches!(state, SessionState::Completed { .. });
    Some(LastDraftTurn {
        seq,
        turn: draft.clone(),
        is_accepted: reply.is_some_and(|(_, turn)| turn.conceded),
        objections: reply.filter(|(_, turn)| has_ended && !turn.conceded).map(|(seq, _)| seq),
        is_current: transcript.result().is_some_and(|result| result.number == draft.number),
    })
}

#[component]
pub(super) fn DraftCard(live: LiveSession, draft: LastDraftTurn) -> impl IntoView {
    let LastDraftTurn { seq, turn, is_accepted, objections, is_current } = draft;
    let html = move |seq| live.event_html(seq).pop().unwrap_or_default().show();
    let link =
        view! { <a href=format!("#turn-{}", turn.number)>{format!("draft {}", turn.round)}</a> };
    let acceptance = if is_accepted {
        view! { <p class="callout good">"The critic accepted " {link} ", which is the result."</p> }
            .erased()
    } else {
        view! { <p class="callout">"The latest is " {link} ". The critic has not accepted it."</p> }
            .erased()
    };
    let author = turn.author();
    let cautions =
        turn.cautions().map(|text| view! { <p class="callout">{text}</p> }).collect_view();
    let copy = (live.render_target == TranscriptRenderTarget::Page)
        .then(|| copy_text_button("the draft".to_owned(), move || turn.text.clone()));
    view! {
        <section class="verdict" id=is_current.then_some("verdict")>
            <header><h2 class="label">"Last draft"</h2> <span class="faint">{author}</span> {copy}</header>
            {acceptance}
            {cautions}
            {html(seq)}
            {objections.map(|seq| view! {
                <section class="callout objections"><h3>"Objections that still stand"</h3> {html(seq)}</section>
            })}
        </section>
    }
    .erased()
}
