//! Shrinks a transcript so that it fits a model that has run out of context.

use protocol::{Event, Turn};
use transcript::Transcript;

use crate::{
    TurnRequest,
    markup::tag,
    prompts::{VisibleTranscript, render_entry},
    wording::paragraphs,
};

/// A turn longer than this is abridged first, because summarising the other turns would not help.
const OVERSIZED_TURN_BYTES: usize = 100_000;
/// Turns are never abridged below this length, because the remainder would not be worth reading.
const MIN_TURN_BYTES: usize = 500;

/// A way to shorten the transcript that a seat is sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TranscriptShortening {
    /// Replace all rounds up to and including `through_round` with a summary.
    Summarise { through_round: u32 },
    /// Cut each turn down to `bytes`.
    Abridge { bytes: usize },
}

/// Returns the next way to shorten the transcript that `request`'s seat is sent, or `None` if there
/// is none left. The latest round is never summarised, because the seat has to answer it and, in a
/// critique, it holds the draft that the writing seat has to revise.
pub fn shrink(transcript: &Transcript, request: &TurnRequest) -> Option<TranscriptShortening> {
    let view = VisibleTranscript::new(transcript, request);
    let turns: Vec<&Turn> = transcript.turns().filter(|turn| view.shows(turn)).collect();
    let longest = turns.iter().map(|turn| turn.text.len()).max()?.min(view.turn_bytes);
    let oldest = turns.first()?.round;
    let latest = turns.last()?.round;
    if longest > OVERSIZED_TURN_BYTES {
        Some(TranscriptShortening::Abridge { bytes: OVERSIZED_TURN_BYTES })
    } else if oldest < latest {
        Some(TranscriptShortening::Summarise { through_round: oldest + (latest - oldest - 1) / 2 })
    } else {
        (longest / 2 >= MIN_TURN_BYTES)
            .then_some(TranscriptShortening::Abridge { bytes: longest / 2 })
    }
}

pub fn summary_system() -> &'static str {
    include_str!("prompts/summary.md").trim_ascii_end()
}

/// Builds the message that asks for a summary. If that message overflows the context too, the
/// caller raises `halvings`, and each step halves the length of its turns. Returns `None` once the
/// turns would be too short to be useful.
pub fn summary_message(
    transcript: &Transcript,
    request: &TurnRequest,
    through_round: u32,
    halvings: u32,
) -> Option<String> {
    let mut view = VisibleTranscript::new(transcript, request);
    let covered = |turn: &Turn| view.shows(turn) && turn.round <= through_round;
    let entries: Vec<_> = (transcript.entries.iter())
        .filter(|entry| matches!(&entry.event, Event::TurnFinished { turn } if covered(turn)))
        .collect();
    if halvings > 0 {
        let longest =
            transcript.turns().filter(|turn| covered(turn)).map(|turn| turn.text.len()).max()?;
        view.turn_bytes = longest.min(view.turn_bytes).checked_shr(halvings)?;
        if view.turn_bytes < MIN_TURN_BYTES {
            return None;
        }
    }

    let mut parts =
        vec!["The rounds to summarise:".to_owned(), tag("topic", &[], &transcript.spec.topic)];
    if let Some(summary) = view.summary_tag() {
        parts.push(summary);
    }
    parts.extend(entries.into_iter().filter_map(|entry| render_entry(&view, entry)));
    parts.push(format!("Summarise everything up to the end of round {through_round}."));
    Some(paragraphs(parts.iter().map(String::as_str)))
}
