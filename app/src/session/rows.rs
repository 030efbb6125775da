//! Lays out a transcript's round headings, turns and notes in reading order.

use std::ops::Range;

use leptos::prelude::*;
use protocol::{Event, SeatId, SessionState};
use transcript::{PendingQuestionToSeat, Transcript};

use super::{
    live::LiveSession,
    turn::{FinishedTurn, OpenTurnCard},
    verdict::VerdictCard,
};
use crate::{
    IntoErasedView,
    parts::{LocalTime, MessageText},
};

/// One row of the transcript: a round's heading, a log entry, or an unfinished turn. An entry is
/// identified by its sequence number, and an unfinished turn by that of its start event.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum TranscriptRow {
    Round(u32),
    Entry(i64),
    Open(i64),
}

/// Returns the rows for the events in `span`, in reading order.
fn layout(transcript: &Transcript, span: &Range<i64>) -> Vec<TranscriptRow> {
    let entries = || transcript.entries.iter().filter(|entry| span.contains(&entry.seq));
    let mut rows = Vec::new();
    let mut round = 0;
    // A note is placed before the first turn that began after it, because no earlier turn has read
    // it.
    let notes = entries().filter(|entry| matches!(entry.event, Event::Note { .. }));
    let mut notes = notes.map(|entry| entry.seq).peekable();
    let mut push_notes = |rows: &mut Vec<TranscriptRow>, before: i64| {
        while let Some(seq) = notes.next_if(|seq| *seq < before) {
            rows.push(TranscriptRow::Entry(seq));
        }
    };
    let mut push_turn = |rows: &mut Vec<TranscriptRow>, turn_round: u32, row| {
        if turn_round > round {
            round = turn_round;
            rows.push(TranscriptRow::Round(round));
        }
        rows.push(row);
    };

    // When seats write at the same time, an unfinished turn stays ahead of the finished turns that
    // have higher numbers.
    let open = transcript.open.iter().filter(|open| span.contains(&open.attempt));
    let mut open = open.filter(|open| !open.is_answer() && open.seat != SeatId::Judge).peekable();
    for entry in entries() {
        match &entry.event {
            Event::TurnFinished { turn } if turn.seat == SeatId::Judge => {}
            Event::TurnFinished { turn } => {
                while let Some(earlier) = open.next_if(|open| open.number < turn.number) {
                    push_notes(&mut rows, earlier.attempt);
                    push_turn(&mut rows, earlier.round, TranscriptRow::Open(earlier.attempt));
                }
                push_notes(&mut rows, start_seq(transcript, turn.number, entry.seq));
                push_turn(&mut rows, turn.round, TranscriptRow::Entry(entry.seq));
            }
            Event::Note { .. } => {}
            Event::Verdict { .. } => {
                push_notes(&mut rows, entry.seq);
                rows.push(TranscriptRow::Entry(entry.seq));
            }
            // These events get no transcript row, because they are shown with the quick replies
            // (follow-up questions that one model answers).
            Event::Asked { .. }
            | Event::Answered { .. }
            | Event::TurnFailed { round: PendingQuestionToSeat::ROUND, .. } => {}
            _ => rows.push(TranscriptRow::Entry(entry.seq)),
        }
    }
    for open in open {
        push_notes(&mut rows, open.attempt);
        push_turn(&mut rows, open.round, TranscriptRow::Open(open.attempt));
    }
    push_notes(&mut rows, i64::MAX);
    rows
}

/// Returns the sequence number at which a turn started. An imported turn has no start event, so
/// `finished` is used for it.
fn start_seq(transcript: &Transcript, turn: u32, finished: i64) -> i64 {
    transcript.started.get(&turn).copied().unwrap_or(finished)
}

/// Whether every seat has begun its last turn, so that no seat would read a new note.
pub(super) fn is_last_turn(transcript: &Transcript) -> bool {
    let last = transcript.spec.rounds;
    let has_begun = |seat: &protocol::Seat| {
        transcript.spoke(&seat.id, last)
            || transcript.open.iter().any(|open| open.seat == seat.id && open.round == last)
    };
    transcript.is_wrapping_up() || transcript.speakers().all(has_begun)
}

/// Whether no seat has read the note at `seq`, and none will unless the session is continued.
fn stays_unread(transcript: &Transcript, seq: i64) -> bool {
    let mut turns = transcript.all_turns().filter(|(_, turn)| turn.seat != SeatId::Judge);
    let is_read = turns.any(|(finished, turn)| start_seq(transcript, turn.number, finished) > seq)
        || transcript.open.iter().any(|open| open.attempt > seq && open.seat != SeatId::Judge);
    !is_read
        && (matches!(transcript.state, SessionState::Completed { .. }) || is_last_turn(transcript))
}

/// Renders the events in `span`, except for the verdict `shown_above`, which the page already
/// shows.
#[component]
pub(super) fn TranscriptRows(
    live: LiveSession,
    span: Signal<Range<i64>>,
    shown_above: Signal<Option<i64>>,
) -> impl IntoView {
    let rows = Memo::new(move |last: Option<&Vec<TranscriptRow>>| {
        match last.filter(|_| live.is_selecting.get()) {
            Some(last) => last.clone(),
            None => {
                live.is_selecting.track();
                let shown_above = shown_above.get().map(TranscriptRow::Entry);
                layout(&live.transcript.read(), &span.read())
                    .into_iter()
                    .filter(|row| Some(*row) != shown_above)
                    .collect()
            }
        }
    });
    let show = move |row| match row {
        TranscriptRow::Round(round) => {
            let name = live.transcript.with_untracked(|transcript| transcript.round_name(round));
            view! { <h2 class="label round" id=format!("round-{round}")>{name}</h2> }.erased()
        }
        TranscriptRow::Entry(seq) => entry(live, seq),
        TranscriptRow::Open(attempt) => {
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

/// Renders one log entry. The entry is read without tracking, because it never changes once it is
/// in the log.
pub(super) fn entry(live: LiveSession, seq: i64) -> AnyView {
    let (event, remark) = live.transcript.with_untracked(|transcript| {
        let event = transcript
            .entries
            .iter()
            .find(|entry| entry.seq == seq)
            .map(|entry| entry.event.clone());
        let remark = event.as_ref().and_then(|event| transcript.remark(event));
        (event, remark)
    });
    let user_note = |label: &'static str, text: String| {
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
        (Some(Event::Note { text }), _) => user_note("Note", text),
        (Some(Event::Continued { follow_up: Some(text), .. }), _) => user_note("Follow-up", text),
        (Some(Event::TurnFailed { retry_at: Some(at), .. }), Some(text)) => {
            view! { <p class="remark"><MessageText text /> " Next try: " <LocalTime at time_only=true /> "."</p> }.erased()
        }
        (Some(Event::Summarised { text, .. } | Event::Checked { output: text, .. }), Some(remark)) => {
            view! { <details class="remark"><summary>{remark}</summary><div class="plain">{text}</div></details> }.erased()
        }
        (_, Some(text)) => view! { <p class="remark"><MessageText text /></p> }.erased(),
        (_, None) => ().erased(),
    }
}
