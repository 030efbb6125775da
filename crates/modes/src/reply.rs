//! Reading what a seat said.

use protocol::{Document, Event, SeatId, Spec, Turn, mode::ReplyShape};
use transcript::{OpenQuestion, Transcript};

use crate::{
    blocks::{self, Filter, Tag},
    concession, sources, stance,
    verdict::{claims, quotes::Checker},
};

/// `turn` with its stance taken out of its text, and its sources checked. That may read all of the
/// context, so call it where blocking is allowed.
pub fn read_turn(transcript: &Transcript, turn: Turn) -> Turn {
    read_turn_with(transcript, turn, &|_| None)
}

/// As [`read_turn`], in a session whose findings may quote `files`.
pub fn read_turn_with(transcript: &Transcript, mut turn: Turn, files: review::Files) -> Turn {
    let Some(seat) = transcript.spec.seat(&turn.seat) else { return turn };
    if turn.round == OpenQuestion::ROUND || turn.seat == SeatId::Judge {
        return Turn { text: turn.text.trim().to_owned(), ..turn };
    }
    if let Some(session) = transcript.as_review() {
        return review::replies::read(&session, turn, files);
    }
    let role = transcript.mode.role(&seat.role);
    let reply = &turn.text;
    let (mut text, mut stance, unreadable_vote) = match role.reply {
        ReplyShape::Draft | ReplyShape::Answer => {
            (reply.trim_end().trim_start_matches(['\r', '\n']).to_owned(), None, false)
        }
        ReplyShape::ProseAndStance => stance::split(reply, &transcript.spec.options),
        ReplyShape::Prose | ReplyShape::Findings => (reply.trim().to_owned(), None, false),
    };
    let denied = stance.as_ref().is_some_and(|stance| !stance.concedes);
    // The last words of a reply that was cut are not its closing statement.
    let closes = turn.cut.is_none() && concession::closes(&text, denied);
    let said = concession::opens(&text, denied) || closes;
    let conceded = role.can_concede && (said || stance.as_ref().is_some_and(|s| s.concedes));
    if let Some(stance) = &mut stance {
        stance.concedes |= conceded;
        if text.is_empty() {
            text.clone_from(&stance.position);
        }
    }
    turn = Turn { text, stance, conceded, unreadable_vote, ..turn };
    Turn { sources: sources::check(transcript, &turn), ..turn }
}

/// The event that stores `turn`. An answer's quotations are checked, which may block too.
pub fn turn_event(transcript: &Transcript, turn: Turn) -> Event {
    if turn.round != OpenQuestion::ROUND {
        return Event::TurnFinished { turn: Box::new(turn) };
    }
    let point = Checker::new(transcript).check(&blocks::split(&turn.text, claims::TAGS).0);
    Event::Answered { turn: Box::new(Turn { text: point.text, ..turn }), quotes: point.quotes }
}

/// What keeps the blocks out of the seat's streamed text, if it may write any. A judge's answer and a
/// quick reply have an [`AnswerStream`](crate::AnswerStream) instead.
pub fn block_filter(transcript: &Transcript, seat: &SeatId) -> Option<Filter> {
    let shape = transcript.spec.seat(seat).map(|seat| transcript.mode.role(&seat.role).reply);
    let tags: &[Tag] = match shape {
        Some(ReplyShape::ProseAndStance) => stance::TAGS,
        Some(ReplyShape::Findings) => review::replies::TAGS,
        _ => return None,
    };
    Some(Filter::new(tags))
}

/// The person's own `draft` as the first turn of the seat that drafts.
pub fn opening_turn(spec: &Spec, draft: Document) -> Option<Event> {
    let seat = spec.seat_in(crate::describe(spec).drafter()?)?;
    let turn = Turn { from_user: true, ..Turn::new(1, 1, seat, draft.text.replace("\r\n", "\n")) };
    Some(Event::TurnFinished { turn: Box::new(turn) })
}
