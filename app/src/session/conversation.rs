//! The body of a session page: each question, its answer, and the models' turns collapsed below the
//! answer.

use std::ops::Range;

use leptos::{html::Details, prelude::*};
use protocol::{Event, SeatId, text::count};
use transcript::{Transcript, UnfinishedTurn};

use super::{
    following::AutoScroll,
    live::{LiveSession, TranscriptRenderTarget},
    outline::{ArgumentLinks, Outline},
    questions::QuickReply,
    result::{DraftCard, draft_in},
    rows::{self, TranscriptRows},
    turn::OpenTurnCard,
};
use crate::IntoErasedView;

/// One question and its answer, identified by the sequence number of the event that began it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum QuestionAndAnswerId {
    /// A discussion among all seats, of either the topic (event 0) or a follow-up.
    Discussion(i64),
    QuickReply(i64),
}

fn exchange_starts(transcript: &Transcript) -> Vec<QuestionAndAnswerId> {
    let mut exchange_starts = vec![QuestionAndAnswerId::Discussion(0)];
    let mut is_answered = false;
    for entry in &transcript.entries {
        match &entry.event {
            Event::Verdict { .. } => is_answered = true,
            Event::Asked { .. } => {
                exchange_starts.push(QuestionAndAnswerId::QuickReply(entry.seq));
                is_answered = true;
            }
            Event::Continued { follow_up, .. } if follow_up.is_some() || is_answered => {
                exchange_starts.push(QuestionAndAnswerId::Discussion(entry.seq));
                is_answered = false;
            }
            _ => {}
        }
    }
    exchange_starts
}

/// Returns the range of sequence numbers in the discussion that event `start` began, excluding
/// `start` itself.
fn span_of(transcript: &Transcript, start: i64) -> Range<i64> {
    let next = exchange_starts(transcript).into_iter().find_map(|exchange| match exchange {
        QuestionAndAnswerId::Discussion(seq) if seq > start => Some(seq),
        _ => None,
    });
    start + 1..next.unwrap_or(i64::MAX)
}

/// Returns the sequence number of the verdict that answers a discussion. Returns `None` if there is
/// no verdict, or while a rebuttal of it is being argued.
fn verdict_in(transcript: &Transcript, span: &Range<i64>) -> Option<i64> {
    let (seq, _) = transcript.verdicts().rfind(|(seq, _)| span.contains(seq))?;
    let mut later =
        transcript.entries.iter().filter(|entry| entry.seq > seq && span.contains(&entry.seq));
    let is_contested = later.any(|entry| matches!(entry.event, Event::Rebuttal { .. }));
    let is_being_argued = transcript.state.is_active() && transcript.open_question.is_none();
    (!(is_contested && is_being_argued)).then_some(seq)
}

/// Renders the page between the heading and the cost table, for a session in which seats answer or
/// argue in rounds.
pub(super) fn body(live: LiveSession, controls: AnyView) -> AnyView {
    view! {
        <Outline live><ArgumentLinks live /></Outline>
        <Conversation live />
        {controls}
    }
    .erased()
}

/// Renders only the questions that were put to a single seat, with their answers. This is for a
/// code review, whose main result is shown separately.
#[component]
pub(super) fn QuickReplies(live: LiveSession) -> impl IntoView {
    let asked = live.memo(|transcript| {
        Vec::from_iter(transcript.quick_replies().iter().map(|exchange| exchange.seq))
    });
    let show = move |seq| view! { <QuickReply live seq /> }.erased();
    view! { <div class="conversation"><For each=move || asked.get() key=|seq| *seq children=show /></div> }
}

#[component]
pub(super) fn Conversation(live: LiveSession) -> impl IntoView {
    let exchange_starts = live.memo(exchange_starts);
    let show = move |exchange| match exchange {
        QuestionAndAnswerId::Discussion(start) => view! { <Discussion live start /> }.erased(),
        QuestionAndAnswerId::QuickReply(seq) => view! { <QuickReply live seq /> }.erased(),
    };
    view! { <div class="conversation"><For each=move || exchange_starts.get() key=|exchange| *exchange children=show /></div> }
}

#[component]
fn Discussion(live: LiveSession, start: i64) -> impl IntoView {
    let span = live.memo(move |transcript| span_of(transcript, start));
    let verdict = live.memo(move |transcript| verdict_in(transcript, &span.read()));
    let draft = live.memo(move |transcript| draft_in(transcript, &span.read()));
    let judging = live.memo(move |transcript| {
        let is_own =
            |open: &&UnfinishedTurn| span.read().contains(&open.attempt) && !open.is_answer();
        transcript.open.iter().filter(is_own).find(|open| open.seat == SeatId::Judge).cloned()
    });
    let is_answered = Memo::new(move |was_answered: Option<&bool>| {
        let is_streaming = judging.read().as_ref().is_some_and(|open| {
            live.partial_replies
                .read()
                .get(open.attempt)
                .is_some_and(|reply| !reply.text.is_empty())
        });
        // No turn is in progress between the end of the judge's turn and its verdict. The collapsed
        // list of turns must not expand again in that gap.
        let is_concluding = was_answered == Some(&true) && live.transcript.read().open.is_empty();
        verdict.read().is_some() || draft.read().is_some() || is_streaming || is_concluding
    });
    let asked = live.transcript.with_untracked(|transcript| {
        transcript.entries.iter().find_map(|entry| match &entry.event {
            Event::Continued { follow_up, .. } if entry.seq == start => {
                Some(follow_up.clone().unwrap_or_else(|| "Go on for more rounds.".to_owned()))
            }
            _ => None,
        })
    });
    view! {
        <section class="exchange">
            {asked.map(|text| view! { <div class="plain asked" dir="auto">{text}</div> })}
            {move || judging.get().map(|open| untrack(|| view! { <OpenTurnCard live open /> }))}
            {move || verdict.get().map(|seq| untrack(|| rows::entry(live, seq)))}
            {move || draft.get().map(|draft| untrack(|| view! { <DraftCard live draft /> }))}
            <DiscussionTurns live span verdict is_answered />
        </section>
    }
    .erased()
}

/// A discussion's turns, which collapse once the discussion has an answer, unless the user is
/// reading them.
#[component]
fn DiscussionTurns(
    live: LiveSession,
    span: Memo<Range<i64>>,
    verdict: Memo<Option<i64>>,
    is_answered: Memo<bool>,
) -> impl IntoView {
    let rows = view! { <TranscriptRows live span=span.into() shown_above=verdict.into() /> };
    if live.transcript.with_untracked(|transcript| !transcript.mode.has_rounds()) {
        return rows.erased();
    }
    let element = NodeRef::<Details>::new();
    let auto_scroll = use_context::<AutoScroll>();
    let fold = move |is_answered: &bool, was_answered: Option<&bool>, _| {
        let is_reading = auto_scroll.is_some_and(|auto_scroll| !auto_scroll.is_on.get_untracked())
            || crate::browser::has_selection()
            || crate::browser::find(".working :focus").is_some();
        if was_answered != Some(is_answered)
            && !(*is_answered && is_reading)
            && let Some(element) = element.get_untracked()
        {
            element.set_open(!is_answered);
        }
    };
    Effect::watch(move || is_answered.get(), fold, false);
    let replies = live.memo(move |transcript| {
        let own = transcript.entries.iter().filter(|entry| span.read().contains(&entry.seq));
        own.filter(|entry| entry.event.spoken_turn().is_some()).count() as u64
    });
    let title = move || match replies.get() {
        0 => "What the models said".to_owned(),
        replies => format!("What the models said: {}", count(replies, "turn")),
    };
    let is_open = !is_answered.get_untracked()
        || live.render_target == TranscriptRenderTarget::File
        || live.commenting.get_untracked().is_some();
    view! { <details class="working" open=is_open node_ref=element><summary>{title}</summary>{rows}</details> }.erased()
}
