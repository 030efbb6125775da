//! The transcript, in reading order.

use std::ops::Range;

use leptos::prelude::*;
use protocol::{Event, SeatId, State};
use transcript::{OpenQuestion, Transcript};

use super::{
    live::Live,
    turn::{FinishedTurn, OpenTurnCard},
    verdict::VerdictCard,
};
use crate::{
    Erase,
    parts::{Advice, When},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Row {
    Round(u32),
    Entry(i64),
    Open(i64),
}

/// The rows of the events in `span`.
fn layout(transcript: &Transcript, span: &Range<i64>) -> Vec<Row> {
    let entries = || transcript.entries.iter().filter(|entry| span.contains(&entry.seq));
    let mut rows = Vec::new();
    let mut round = 0;
    // A note stands before the first turn that began after it, since no earlier one has read it.
    let notes = entries().filter(|entry| matches!(entry.event, Event::Note { .. }));
    let mut notes = notes.map(|entry| entry.seq).peekable();
    let mut push_notes = |rows: &mut Vec<Row>, before: i64| {
        rows.extend(std::iter::from_fn(|| notes.next_if(|seq| *seq < before)).map(Row::Entry));
    };
    let mut push_turn = |rows: &mut Vec<Row>, of_round: u32, row| {
        if of_round > round {
            round = of_round;
            rows.push(Row::Round(round));
        }
        rows.push(row);
    };
    // On a panel, a seat that is still writing keeps its place before those that have finished.
    let open = transcript.open.iter().filter(|open| span.contains(&open.attempt));
    let mut open = open.filter(|open| !open.is_answer() && open.seat != SeatId::Judge).peekable();
    for entry in entries() {
        match &entry.event {
            Event::TurnFinished { turn } if turn.seat == SeatId::Judge => {}
            Event::TurnFinished { turn } => {
                while let Some(earlier) = open.next_if(|open| open.number < turn.number) {
                    push_notes(&mut rows, earlier.attempt);
                    push_turn(&mut rows, earlier.round, Row::Open(earlier.attempt));
                }
                push_notes(&mut rows, began(transcript, turn.number, entry.seq));
                push_turn(&mut rows, turn.round, Row::Entry(entry.seq));
            }
            Event::Note { .. } => {}
            Event::Verdict { .. } => {
                push_notes(&mut rows, entry.seq);
                rows.push(Row::Entry(entry.seq));
            }
            // These belong to the quick replies.
            Event::Asked { .. }
            | Event::Answered { .. }
            | Event::TurnFailed { round: OpenQuestion::ROUND, .. } => {}
            _ => rows.push(Row::Entry(entry.seq)),
        }
    }
    for open in open {
        push_notes(&mut rows, open.attempt);
        push_turn(&mut rows, open.round, Row::Open(open.attempt));
    }
    push_notes(&mut rows, i64::MAX);
    rows
}

/// An imported turn has no event of its start.
fn began(transcript: &Transcript, turn: u32, finished: i64) -> i64 {
    transcript.started.get(&turn).copied().unwrap_or(finished)
}

/// Whether every turn that a seat has left has begun.
pub(super) fn is_last_turn(transcript: &Transcript) -> bool {
    let last = transcript.spec.rounds;
    let has_begun = |seat: &protocol::Seat| {
        transcript.spoke(&seat.id, last)
            || transcript.open.iter().any(|it| it.seat == seat.id && it.round == last)
    };
    transcript.is_wrapping_up() || transcript.speakers().all(has_begun)
}

/// Whether no seat has read the note at `seq`, and none will as the session stands.
fn stays_unread(transcript: &Transcript, seq: i64) -> bool {
    let mut turns = transcript.all_turns().filter(|(_, turn)| turn.seat != SeatId::Judge);
    let is_read = turns.any(|(finished, turn)| began(transcript, turn.number, finished) > seq)
        || transcript.open.iter().any(|open| open.attempt > seq && open.seat != SeatId::Judge);
    !is_read && (matches!(transcript.state, State::Completed { .. }) || is_last_turn(transcript))
}

/// The events in `span`, but for the verdict that is `shown_above`.
#[component]
pub(super) fn Rows(
    live: Live,
    span: Signal<Range<i64>>,
    shown_above: Signal<Option<i64>>,
) -> impl IntoView {
    let rows =
        Memo::new(move |last: Option<&Vec<Row>>| match last.filter(|_| live.is_selecting.get()) {
            Some(last) => last.clone(),
            None => {
                live.is_selecting.track();
                let shown_above = shown_above.get().map(Row::Entry);
                layout(&live.transcript.read(), &span.read())
                    .into_iter()
                    .filter(|row| Some(*row) != shown_above)
                    .collect()
            }
        });
    let show = move |row| match row {
        Row::Round(round) => {
            let name = live.transcript.with_untracked(|transcript| transcript.round_name(round));
            view! { <h2 class="label round" id=format!("round-{round}")>{name}</h2> }.erased()
        }
        Row::Entry(seq) => entry(live, seq),
        Row::Open(attempt) => {
            let open = live.transcript.with_untracked(|transcript| {
                transcript.open.iter().find(|open| open.attempt == attempt).cloned()
            });
            open.map(|open| view! { <OpenTurnCard live open /> }).erased()
        }
    };
    let is_even =
        live.transcript.with_untracked(|transcript| matches!(transcript.speakers().count(), 2 | 4));
    view! { <div class="rows" class:even=is_even><For each=move || rows.get() key=|row| *row children=show /></div> }
}

/// An entry never changes once it is in the log.
pub(super) fn entry(live: Live, seq: i64) -> AnyView {
    let (event, remark) = live.transcript.with_untracked(|transcript| {
        let event = transcript
            .entries
            .iter()
            .find(|entry| entry.seq == seq)
            .map(|entry| entry.event.clone());
        let remark = event.as_ref().and_then(|event| transcript.remark(event));
        (event, remark)
    });
    let from_person = |label: &'static str, text: String| {
        let is_unread =
            live.memo(move |transcript| label == "Note" && stays_unread(transcript, seq));
        view! {
            <aside class="note" aria-label=label>
                <span class="label">{label}</span><div class="plain" dir="auto">{text}</div>
                {move || is_unread.get().then(|| view! { <p class="unread">"No seat has a turn left in which to read this. Continue the session for them to answer it."</p> })}
            </aside>
        }
        .erased()
    };
    match (event, remark) {
        (Some(Event::TurnFinished { turn }), _) => view! { <FinishedTurn live turn=*turn seq /> }.erased(),
        (Some(Event::Verdict { verdict }), _) => view! { <VerdictCard live verdict=*verdict seq /> }.erased(),
        (Some(Event::Note { text }), _) => from_person("Note", text),
        (Some(Event::Continued { follow_up: Some(text), .. }), _) => from_person("Follow-up", text),
        (Some(Event::TurnFailed { retry_at: Some(at), .. }), Some(text)) => {
            view! { <p class="remark"><Advice text /> " Next try: " <When at time_only=true /> "."</p> }.erased()
        }
        (Some(Event::Summarised { text, .. } | Event::Checked { output: text, .. }), Some(remark)) => {
            view! { <details class="remark"><summary>{remark}</summary><div class="plain">{text}</div></details> }.erased()
        }
        (_, Some(text)) => view! { <p class="remark"><Advice text /></p> }.erased(),
        (_, None) => ().erased(),
    }
}
