//! A session from top to bottom: each question, its answer, and the models' turns folded under that.

use std::ops::Range;

use leptos::{html::Details, prelude::*};
use protocol::{Event, SeatId, text::count};
use transcript::{OpenTurn, Transcript};

use super::{
    following::Following,
    live::{Live, Purpose},
    outline::{ArgumentLinks, Outline},
    questions::QuickReply,
    result::{DraftCard, draft_in},
    rows::{self, Rows},
    turn::OpenTurnCard,
};
use crate::Erase;

/// One exchange, by the event that began it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    /// The topic, which is event 0, or a follow-up for everyone.
    Discussion(i64),
    QuickReply(i64),
}

fn parts(transcript: &Transcript) -> Vec<Part> {
    let mut parts = vec![Part::Discussion(0)];
    let mut is_answered = false;
    for entry in &transcript.entries {
        match &entry.event {
            Event::Verdict { .. } => is_answered = true,
            Event::Asked { .. } => {
                parts.push(Part::QuickReply(entry.seq));
                is_answered = true;
            }
            Event::Continued { follow_up, .. } if follow_up.is_some() || is_answered => {
                parts.push(Part::Discussion(entry.seq));
                is_answered = false;
            }
            _ => {}
        }
    }
    parts
}

/// The events of the discussion that event `start` began, without that one.
fn span_of(transcript: &Transcript, start: i64) -> Range<i64> {
    let next = parts(transcript).into_iter().find_map(|part| match part {
        Part::Discussion(seq) if seq > start => Some(seq),
        _ => None,
    });
    start + 1..next.unwrap_or(i64::MAX)
}

/// The verdict that answers a discussion. While a rebuttal is being argued, there is none.
fn verdict_in(transcript: &Transcript, span: &Range<i64>) -> Option<i64> {
    let (seq, _) = transcript.verdicts().rfind(|(seq, _)| span.contains(seq))?;
    let mut later = transcript.entries.iter().filter(|it| it.seq > seq && span.contains(&it.seq));
    let is_contested = later.any(|entry| matches!(entry.event, Event::Rebuttal { .. }));
    let is_being_argued = transcript.state.is_active() && transcript.open_question.is_none();
    (!(is_contested && is_being_argued)).then_some(seq)
}

/// All of an argument's page between its heading and its cost.
pub(super) fn body(live: Live, controls: AnyView) -> AnyView {
    view! {
        <Outline live><ArgumentLinks live /></Outline>
        <Conversation live />
        {controls}
    }
    .erased()
}

/// For a session whose own result is shown in another way.
#[component]
pub(super) fn QuickReplies(live: Live) -> impl IntoView {
    let asked =
        live.memo(|transcript| Vec::from_iter(transcript.exchanges().iter().map(|it| it.seq)));
    let show = move |seq| view! { <QuickReply live seq /> }.erased();
    view! { <div class="conversation"><For each=move || asked.get() key=|seq| *seq children=show /></div> }
}

#[component]
pub(super) fn Conversation(live: Live) -> impl IntoView {
    let parts = live.memo(parts);
    let show = move |part| match part {
        Part::Discussion(start) => view! { <Discussion live start /> }.erased(),
        Part::QuickReply(seq) => view! { <QuickReply live seq /> }.erased(),
    };
    view! { <div class="conversation"><For each=move || parts.get() key=|part| *part children=show /></div> }
}

#[component]
fn Discussion(live: Live, start: i64) -> impl IntoView {
    let span = live.memo(move |transcript| span_of(transcript, start));
    let verdict = live.memo(move |transcript| verdict_in(transcript, &span.read()));
    let draft = live.memo(move |transcript| draft_in(transcript, &span.read()));
    let judging = live.memo(move |transcript| {
        let is_own = |open: &&OpenTurn| span.read().contains(&open.attempt) && !open.is_answer();
        transcript.open.iter().filter(is_own).find(|open| open.seat == SeatId::Judge).cloned()
    });
    let is_answered = Memo::new(move |was_answered: Option<&bool>| {
        let is_streaming = judging.read().as_ref().is_some_and(|open| {
            live.drafts.read().get(open.attempt).is_some_and(|draft| !draft.text.is_empty())
        });
        // Between the judge's turn and its verdict, nothing is open.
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
            <Working live span verdict is_answered />
        </section>
    }
    .erased()
}

/// A discussion's turns. They fold once it has an answer, unless someone is reading them.
#[component]
fn Working(
    live: Live,
    span: Memo<Range<i64>>,
    verdict: Memo<Option<i64>>,
    is_answered: Memo<bool>,
) -> impl IntoView {
    let rows = view! { <Rows live span=span.into() shown_above=verdict.into() /> };
    if live.transcript.with_untracked(|transcript| !transcript.mode.has_rounds()) {
        return rows.erased();
    }
    let element = NodeRef::<Details>::new();
    let following = use_context::<Following>();
    let fold = move |is_answered: &bool, was_answered: Option<&bool>, _| {
        let is_reading = following.is_some_and(|following| !following.is_on.get_untracked())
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
        || live.purpose == Purpose::File
        || live.commenting.get_untracked().is_some();
    view! { <details class="working" open=is_open node_ref=element><summary>{title}</summary>{rows}</details> }.erased()
}
