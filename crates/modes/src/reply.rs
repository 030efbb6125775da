//! Parses a seat's reply into the turn that is stored.

use protocol::{Document, Event, SeatId, SessionSpec, Turn, mode::ExpectedReplyContent};
use transcript::{PendingQuestionToSeat, Transcript};

use crate::{
    blocks::{self, ReplyBlockTag, TaggedBlockFilter},
    concession, sources, stance,
    verdict::{claims, quotes::QuoteVerifier},
};

/// Returns `turn` with its stance extracted from its text and its sources verified. Verification
/// may read all the context, so call this where blocking is allowed.
pub fn read_turn(transcript: &Transcript, mut turn: Turn) -> Turn {
    let Some(seat) = transcript.spec.seat(&turn.seat) else { return turn };
    if turn.round == PendingQuestionToSeat::ROUND || turn.seat == SeatId::Judge {
        return Turn { text: turn.text.trim().to_owned(), ..turn };
    }
    if let Some(session) = transcript.as_review() {
        let files = |path: &str| Some(transcript.texts.files.get(path)?.text()?.to_owned());
        return review::replies::read(&session, turn, &files);
    }

    let role = transcript.mode.role(&seat.role);
    let reply = &turn.text;
    let (mut text, mut stance, unreadable_vote) = match role.reply {
        ExpectedReplyContent::Draft | ExpectedReplyContent::Answer => {
            (reply.trim_end().trim_start_matches(['\r', '\n']).to_owned(), None, false)
        }
        ExpectedReplyContent::ProseAndStance => stance::split(reply, &transcript.spec.options),
        ExpectedReplyContent::Prose | ExpectedReplyContent::Findings => {
            (reply.trim().to_owned(), None, false)
        }
    };

    let stance_denies = stance.as_ref().is_some_and(|stance| !stance.concedes);
    // The last words of a reply that was cut off are not its closing statement.
    let closes = turn.cut.is_none() && concession::closes_reply(&text, stance_denies);
    let text_concedes = concession::opens_reply(&text, stance_denies) || closes;
    let conceded =
        role.can_concede && (text_concedes || stance.as_ref().is_some_and(|s| s.concedes));
    if let Some(stance) = &mut stance {
        stance.concedes |= conceded;
        if text.is_empty() {
            text.clone_from(&stance.position);
        }
    }

    turn = Turn { text, stance, conceded, unreadable_vote, ..turn };
    Turn { sources: sources::verify(transcript, &turn), ..turn }
}

/// Returns the event that stores `turn`. The quotations in a quick reply are verified here, so call
/// this where blocking is allowed.
pub fn turn_event(transcript: &Transcript, turn: Turn) -> Event {
    if turn.round != PendingQuestionToSeat::ROUND {
        return Event::TurnFinished { turn: Box::new(turn) };
    }
    let point = QuoteVerifier::new(transcript).verify(&blocks::split(&turn.text, claims::TAGS).0);
    Event::Answered { turn: Box::new(Turn { text: point.text, ..turn }), quotes: point.quotes }
}

/// Returns the filter that removes tagged blocks, such as `<stance>`, from the seat's streamed
/// text, or `None` if the seat writes none. A judge's answer and a quick reply use a
/// [`StreamingAnswerFilter`](crate::StreamingAnswerFilter) instead.
pub fn block_filter(transcript: &Transcript, seat: &SeatId) -> Option<TaggedBlockFilter> {
    let shape = transcript.spec.seat(seat).map(|seat| transcript.mode.role(&seat.role).reply);
    let tags: &[ReplyBlockTag] = match shape {
        Some(ExpectedReplyContent::ProseAndStance) => stance::TAGS,
        Some(ExpectedReplyContent::Findings) => review::replies::TAGS,
        _ => return None,
    };
    Some(TaggedBlockFilter::new(tags))
}

/// Returns the event that stores the user's own `draft` as the first turn of the drafting seat.
pub fn opening_turn(spec: &SessionSpec, draft: Document) -> Option<Event> {
    let seat = spec.seat_in(crate::describe(spec).drafter()?)?;
    let turn = Turn { from_user: true, ..Turn::new(1, 1, seat, draft.text.replace("\r\n", "\n")) };
    Some(Event::TurnFinished { turn: Box::new(turn) })
}
