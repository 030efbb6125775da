//! Making a transcript fit a model that has run out of context.

use protocol::{Event, Turn};
use transcript::Transcript;

use crate::{
    TurnRequest,
    markup::tag,
    prompts::{View, render_entry},
    wording::paragraphs,
};

/// A turn longer than this is the problem by itself, and no summary of other turns would help.
const OUTSIZED_TURN_BYTES: usize = 100_000;
/// Below this, what is left of a turn is not worth reading.
const SMALLEST_TURN_BYTES: usize = 500;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shrink {
    Summarise { through_round: u32 },
    Abridge { bytes: usize },
}

/// The next way to send `request`'s seat less, or `None` if there is none. The latest round is never
/// summarised: it is what the seat has to answer, and it holds a creator's own draft.
pub fn shrink(transcript: &Transcript, request: &TurnRequest) -> Option<Shrink> {
    let view = View::new(transcript, request);
    let turns: Vec<&Turn> = transcript.turns().filter(|turn| view.shows(turn)).collect();
    let longest = turns.iter().map(|turn| turn.text.len()).max()?.min(view.turn_bytes);
    let oldest = turns.first()?.round;
    let latest = turns.last()?.round;
    if longest > OUTSIZED_TURN_BYTES {
        Some(Shrink::Abridge { bytes: OUTSIZED_TURN_BYTES })
    } else if oldest < latest {
        Some(Shrink::Summarise { through_round: oldest + (latest - oldest - 1) / 2 })
    } else {
        (longest / 2 >= SMALLEST_TURN_BYTES).then_some(Shrink::Abridge { bytes: longest / 2 })
    }
}

pub fn summary_system() -> &'static str {
    include_str!("prompts/summary.md").trim_ascii_end()
}

/// The message that asks for a summary. If that overflows too, each further `squeeze` halves the
/// turns in it; `None` once nothing useful is left.
pub fn summary_message(
    transcript: &Transcript,
    request: &TurnRequest,
    through_round: u32,
    squeeze: u32,
) -> Option<String> {
    let mut view = View::new(transcript, request);
    let covered = |turn: &Turn| view.shows(turn) && turn.round <= through_round;
    let entries: Vec<_> = (transcript.entries.iter())
        .filter(|entry| matches!(&entry.event, Event::TurnFinished { turn } if covered(turn)))
        .collect();
    if squeeze > 0 {
        let longest =
            transcript.turns().filter(|turn| covered(turn)).map(|turn| turn.text.len()).max()?;
        view.turn_bytes = longest.min(view.turn_bytes).checked_shr(squeeze)?;
        if view.turn_bytes < SMALLEST_TURN_BYTES {
            return None;
        }
    }
    let mut parts =
        vec!["The rounds to summarise:".to_owned(), tag("topic", &[], &transcript.spec.topic)];
    parts.extend(view.summary_tag());
    parts.extend(entries.into_iter().filter_map(|entry| render_entry(&view, entry)));
    parts.push(format!("Summarise everything up to the end of round {through_round}."));
    Some(paragraphs(parts.iter().map(String::as_str)))
}
