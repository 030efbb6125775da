//! The message for one turn: whatever the seat has not seen yet, then its cue.

use std::collections::BTreeSet;

use protocol::{
    ContextMode, Document, Event, Image, LogEntry, SeatId, Turn, Verdict,
    mode::{ReplyShape, Visibility},
    text::abridge,
};
use transcript::Transcript;

use crate::{
    TurnRequest,
    markup::{escape, tag},
    wording::paragraphs,
};

/// What one conversation has been sent. A new conversation starts from the default.
#[derive(Debug, Clone, Default)]
pub struct Seen {
    opened: bool,
    entries: BTreeSet<i64>,
    sees_images: bool,
}

impl Seen {
    pub fn new(sees_images: bool) -> Self {
        Self { sees_images, ..Self::default() }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Message {
    pub text: String,
    /// To be sent with it, in the order in which the text names them.
    pub images: Vec<Image>,
}

/// The transcript as one seat may read it in one turn.
pub(crate) struct View<'a> {
    pub transcript: &'a Transcript,
    pub request: &'a TurnRequest,
    /// What stands in for the oldest rounds, and the last round that it covers.
    pub summary: Option<(u32, &'a str)>,
    /// The most that the seat reads of each turn.
    pub turn_bytes: usize,
}

impl<'a> View<'a> {
    pub fn new(transcript: &'a Transcript, request: &'a TurnRequest) -> Self {
        let mut view = Self { transcript, request, summary: None, turn_bytes: usize::MAX };
        for entry in &transcript.entries {
            match &entry.event {
                Event::Summarised { seat, through_round, text, .. } if *seat == request.seat.id => {
                    view.summary = view.summary.max(Some((*through_round, text)));
                }
                Event::Abridged { seat, bytes } if *seat == request.seat.id => {
                    view.turn_bytes = *bytes
                }
                // Another model may have room for all of it.
                Event::Amended { amendment } if amendment.seats.contains_key(&request.seat.id) => {
                    view.summary = None;
                    view.turn_bytes = usize::MAX;
                }
                _ => {}
            }
        }
        view
    }

    fn visibility(&self) -> Visibility {
        if self.request.is_answer() {
            Visibility::Everything
        } else {
            self.transcript.mode.visibility_for(&self.request.seat.role)
        }
    }

    /// What the reader is told that `seat` is called.
    fn name_of(&self, seat: &SeatId) -> Option<String> {
        (self.visibility() != Visibility::Anonymous).then(|| self.transcript.spec.name_of(seat))
    }

    pub fn shows(&self, turn: &Turn) -> bool {
        let Transcript { spec, mode, .. } = self.transcript;
        let phase_of = |seat: &SeatId| mode.phase_of(&spec.seat(seat)?.role);
        let is_hidden = self.visibility() == Visibility::Blind
            && turn.round >= self.request.round
            && phase_of(&turn.seat) == phase_of(&self.request.seat.id);
        !is_hidden
            && self.visibility() != Visibility::Nothing
            && turn.seat != SeatId::Judge
            && self.summary.is_none_or(|(through, _)| turn.round > through)
    }

    pub fn summary_tag(&self) -> Option<String> {
        let (through, text) = self.summary?;
        Some(tag("summary", &[("through_round", &through.to_string())], text))
    }
}

/// The message for `request`. It starts with fixed text, because an agent CLI takes a leading `/` as a
/// command.
pub fn message(transcript: &Transcript, request: &TurnRequest, seen: &mut Seen) -> Message {
    let view = View::new(transcript, request);
    let spec = &transcript.spec;
    let fresh = !std::mem::replace(&mut seen.opened, true);
    let alone = super::reply_shape(transcript, request) == ReplyShape::Answer;
    let mut parts = Vec::new();
    let mut images = Vec::new();
    if fresh {
        parts.push(if alone { "Request:" } else { "The session so far:" }.to_owned());
        let today = transcript.updated_at.strftime("Today is %A, %Y-%m-%d.");
        parts.extend((!alone).then(|| today.to_string()));
        let backgrounds = [
            ("the person's team", &spec.team_background),
            ("the person", &transcript.personal_background),
        ];
        for (about, text) in backgrounds {
            parts.extend(text.as_ref().map(|text| tag("background", &[("about", about)], text)));
        }
        parts.push(if alone { spec.topic.clone() } else { tag("topic", &[], &spec.topic) });
        for document in transcript.sent_documents().take(spec.context.len()) {
            parts.extend(render_document(document, seen.sees_images, &mut images));
        }
        parts.extend(view.summary_tag());
    } else {
        parts.push("Since your last turn:".to_owned());
    }

    let mut unseen: Vec<&LogEntry> = Vec::new();
    for entry in &transcript.entries {
        let sent = match &entry.event {
            // A live conversation remembers what it said itself.
            Event::TurnFinished { turn } => {
                view.shows(turn) && (fresh || turn.seat != request.seat.id)
            }
            _ => true,
        };
        if sent && seen.entries.insert(entry.seq) {
            unseen.push(entry);
        }
    }
    if let Some(first) = &request.first_side {
        unseen.sort_by_key(|entry| side_order(transcript, entry, first));
    }
    for entry in unseen {
        let added =
            entry.event.documents().iter().filter(|_| spec.context_mode != ContextMode::None);
        parts.extend(added.flat_map(|it| render_document(it, seen.sees_images, &mut images)));
        parts.extend(render_entry(&view, entry));
    }
    parts.push(super::seat::prompt(transcript, request).cue);
    Message { text: paragraphs(parts.iter().map(String::as_str)), images }
}

/// A document, and what the seat must know of the parts that are not in its text.
fn render_document(document: &Document, sees_images: bool, images: &mut Vec<Image>) -> Vec<String> {
    let unread = document.unread.join(" ");
    let name = document.name.as_deref().map(|name| ("name", name));
    let unread = (!unread.is_empty()).then_some(("not_read", &*unread));
    let mut parts =
        vec![tag("context", &Vec::from_iter(name.into_iter().chain(unread)), &document.text)];
    for image in &document.images {
        let name = escape(&protocol::text::headline(&document.name_of(image), 200));
        parts.push(if sees_images {
            images.push(image.clone());
            format!("Image {} of this message is context too: {name}.", images.len())
        } else {
            format!(
                "The context has an image that you cannot see: {name}. Do not guess what it shows."
            )
        });
    }
    parts
}

/// One side's whole case, then the other's, then everyone else.
fn side_order(transcript: &Transcript, entry: &LogEntry, first: &SeatId) -> u8 {
    match &entry.event {
        Event::TurnFinished { turn } if turn.seat == *first => 0,
        Event::TurnFinished { turn } if transcript.speakers().any(|s| s.id == turn.seat) => 1,
        _ => 2,
    }
}

pub(crate) fn verdict_tag(verdict: &Verdict, most_bytes: usize) -> String {
    tag("verdict", &[], &abridge(&crate::attachment::verdict_text(verdict), most_bytes))
}

/// The verdict that the follow-up at event `seq` asks about. A judge is not sent one that it is to
/// replace, so that the new one owes nothing to it.
fn verdict_before(view: &View, seq: i64) -> String {
    let is_judging = view.request.seat.id == SeatId::Judge && !view.request.is_answer();
    let is_being_replaced = is_judging && seq > view.transcript.continued_at;
    let verdict = view.transcript.verdict_asked_about(seq).filter(|_| !is_being_replaced);
    verdict.map(|verdict| verdict_tag(verdict, view.turn_bytes)).unwrap_or_default()
}

pub(crate) fn render_entry(view: &View, entry: &LogEntry) -> Option<String> {
    Some(match &entry.event {
        Event::TurnFinished { turn } => {
            let number = turn.number.to_string();
            let round = turn.round.to_string();
            let name = view.name_of(&turn.seat);
            let mut attributes = vec![("number", &*number), ("round", &*round)];
            attributes.extend(name.as_deref().map(|name| ("seat", name)));
            // With no names, a reader must still be able to tell who has changed their mind.
            let first = view.transcript.turns().find(|first| first.seat == turn.seat);
            let first = first.filter(|first| name.is_none() && first.number != turn.number);
            let first = first.map(|first| first.number.to_string());
            attributes.extend(first.as_deref().map(|first| ("same_author_as_turn", first)));
            if turn.from_user {
                attributes.push(("written_by", "the person"));
            } else if turn.seat == view.request.seat.id {
                attributes.push(("yours", "true"));
            }
            if let Some(stance) = &turn.stance {
                attributes.push(("position", &stance.position));
                attributes.extend(stance.option.as_deref().map(|option| ("vote", option)));
            }
            attributes.extend(turn.cut.map(|_| ("cut_short", "true")));
            tag("turn", &attributes, &abridge(&turn.marked_text(), view.turn_bytes))
        }
        Event::Note { text } => tag("note", &[], text),
        Event::Continued { follow_up: Some(text), .. } => {
            paragraphs([&*verdict_before(view, entry.seq), &tag("follow_up", &[], text)])
        }
        Event::Answered { turn, .. } if view.visibility() != Visibility::Nothing => {
            let exchanges = view.transcript.exchanges();
            let exchange = exchanges.iter().rfind(|exchange| exchange.seq < entry.seq)?;
            paragraphs([
                &*verdict_before(view, entry.seq),
                &tag("follow_up", &[("answered", "true")], exchange.text),
                &tag(
                    "verdict",
                    &[("part", "reply to that follow-up")],
                    &abridge(&turn.text, view.turn_bytes),
                ),
            ])
        }
        Event::Rebuttal { claims, .. } if !claims.is_empty() => {
            tag("verdict", &[("part", "claims in dispute")], &format!("- {}", claims.join("\n- ")))
        }
        // The reason is left out: an error message names the backend.
        Event::SeatSkipped { seat, round, .. } if view.visibility() != Visibility::Nothing => {
            let name = view.name_of(seat).unwrap_or_else(|| "A seat".to_owned());
            format!("{name} could not take part in round {round}.")
        }
        _ => return None,
    })
}
