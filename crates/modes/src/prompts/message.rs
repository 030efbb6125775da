//! Builds the message for one turn: everything that the seat has not been sent yet, followed by its
//! cue, which is the instruction for this turn.

use std::collections::BTreeSet;

use protocol::{
    ContextMode, Document, Event, Image, LogEntry, SeatId, Turn, Verdict,
    mode::{ExpectedReplyContent, TurnVisibility},
    text::abridge,
};
use transcript::Transcript;

use crate::{
    TurnRequest,
    markup::{escape, tag},
    wording::paragraphs,
};

/// A record of what one seat's conversation has already been sent. A new conversation starts from
/// the default value.
#[derive(Debug, Clone, Default)]
pub struct ContextAlreadySentToSeat {
    has_started: bool,
    entries: BTreeSet<i64>,
    sees_images: bool,
}

impl ContextAlreadySentToSeat {
    pub fn new(sees_images: bool) -> Self {
        Self { sees_images, ..Self::default() }
    }
}

/// The text and images that a seat is sent for one turn.
#[derive(Debug, Clone, Default)]
pub struct TurnPromptMessage {
    pub text: String,
    /// The images to attach, in the order in which the text names them.
    pub images: Vec<Image>,
}

/// The part of the transcript that one seat may read in one turn.
pub(crate) struct VisibleTranscript<'a> {
    pub transcript: &'a Transcript,
    pub request: &'a TurnRequest,
    /// The last round that has been summarised, and the summary that replaces the rounds up to it.
    pub summary: Option<(u32, &'a str)>,
    /// The maximum number of bytes of each turn that the seat is sent.
    pub turn_bytes: usize,
}

impl<'a> VisibleTranscript<'a> {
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
                // The seat's new model may have room for the whole transcript.
                Event::Amended { amendment } if amendment.seats.contains_key(&request.seat.id) => {
                    view.summary = None;
                    view.turn_bytes = usize::MAX;
                }
                _ => {}
            }
        }
        view
    }

    fn visibility(&self) -> TurnVisibility {
        if self.request.is_answer() {
            TurnVisibility::Everything
        } else {
            self.transcript.mode.visibility_for(&self.request.seat.role)
        }
    }

    /// Returns the name under which `seat` appears in this view, or `None` if seats are anonymous.
    fn name_of(&self, seat: &SeatId) -> Option<String> {
        (self.visibility() != TurnVisibility::Anonymous).then(|| self.transcript.spec.name_of(seat))
    }

    pub fn shows(&self, turn: &Turn) -> bool {
        let Transcript { spec, mode, .. } = self.transcript;
        let phase_of = |seat: &SeatId| mode.phase_of(&spec.seat(seat)?.role);
        let is_hidden = self.visibility() == TurnVisibility::Blind
            && turn.round >= self.request.round
            && phase_of(&turn.seat) == phase_of(&self.request.seat.id);
        !is_hidden
            && self.visibility() != TurnVisibility::Nothing
            && turn.seat != SeatId::Judge
            && self.summary.is_none_or(|(through, _)| turn.round > through)
    }

    pub fn summary_tag(&self) -> Option<String> {
        let (through, text) = self.summary?;
        Some(tag("summary", &[("through_round", &through.to_string())], text))
    }
}

/// Builds the message for `request`. The message starts with fixed text, because an agent CLI
/// treats a leading `/` as a command.
pub fn message(
    transcript: &Transcript,
    request: &TurnRequest,
    seen: &mut ContextAlreadySentToSeat,
) -> TurnPromptMessage {
    let view = VisibleTranscript::new(transcript, request);
    let spec = &transcript.spec;
    let is_new_conversation = !std::mem::replace(&mut seen.has_started, true);
    let is_single_prompt = super::reply_shape(transcript, request) == ExpectedReplyContent::Answer;
    let mut parts = Vec::new();
    let mut images = Vec::new();
    if is_new_conversation {
        parts.push(if is_single_prompt { "Request:" } else { "The session so far:" }.to_owned());
        if !is_single_prompt {
            parts.push(transcript.updated_at.strftime("Today is %A, %Y-%m-%d.").to_string());
        }
        let backgrounds = [
            ("the person's team", &spec.team_background),
            ("the person", &transcript.personal_background),
        ];
        for (about, text) in backgrounds {
            if let Some(text) = text {
                parts.push(tag("background", &[("about", about)], text));
            }
        }
        parts.push(if is_single_prompt {
            spec.topic.clone()
        } else {
            tag("topic", &[], &spec.topic)
        });
        for document in transcript.sent_documents().take(spec.context.len()) {
            parts.extend(render_document(document, seen.sees_images, &mut images));
        }
        if let Some(summary) = view.summary_tag() {
            parts.push(summary);
        }
    } else {
        parts.push("Since your last turn:".to_owned());
    }

    let mut unseen: Vec<&LogEntry> = Vec::new();
    for entry in &transcript.entries {
        let sent = match &entry.event {
            // A live conversation already contains the seat's own turns.
            Event::TurnFinished { turn } => {
                view.shows(turn) && (is_new_conversation || turn.seat != request.seat.id)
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
        if spec.context_mode != ContextMode::None {
            for document in entry.event.documents() {
                parts.extend(render_document(document, seen.sees_images, &mut images));
            }
        }
        if let Some(rendered) = render_entry(&view, entry) {
            parts.push(rendered);
        }
    }
    parts.push(super::seat::prompt(transcript, request).cue);
    TurnPromptMessage { text: paragraphs(parts.iter().map(String::as_str)), images }
}

/// Renders a document, with notes on its images and on any parts that could not be read.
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

/// Returns a sort key that puts the turns of the seat `first` before those of the opposing seat,
/// and all other log entries last.
fn side_order(transcript: &Transcript, entry: &LogEntry, first: &SeatId) -> u8 {
    match &entry.event {
        Event::TurnFinished { turn } if turn.seat == *first => 0,
        Event::TurnFinished { turn } if transcript.speakers().any(|s| s.id == turn.seat) => 1,
        _ => 2,
    }
}

pub(crate) fn verdict_tag(verdict: &Verdict, max_bytes: usize) -> String {
    tag("verdict", &[], &abridge(&crate::attachment::verdict_text(verdict), max_bytes))
}

/// Renders the verdict that the follow-up at event `seq` asks about. A judge is not sent a verdict
/// that it is about to replace, so that the old one cannot influence the new one.
fn verdict_before(view: &VisibleTranscript, seq: i64) -> String {
    let is_judging = view.request.seat.id == SeatId::Judge && !view.request.is_answer();
    let is_being_replaced = is_judging && seq > view.transcript.continued_at;
    let verdict = view.transcript.verdict_asked_about(seq).filter(|_| !is_being_replaced);
    verdict.map(|verdict| verdict_tag(verdict, view.turn_bytes)).unwrap_or_default()
}

pub(crate) fn render_entry(view: &VisibleTranscript, entry: &LogEntry) -> Option<String> {
    Some(match &entry.event {
        Event::TurnFinished { turn } => {
            let number = turn.number.to_string();
            let round = turn.round.to_string();
            let name = view.name_of(&turn.seat);
            let mut attributes = vec![("number", &*number), ("round", &*round)];
            if let Some(name) = name.as_deref() {
                attributes.push(("seat", name));
            }
            // Even when seats are anonymous, the reader must be able to tell who has changed their
            // mind.
            let first = view.transcript.turns().find(|first| first.seat == turn.seat);
            let first = first.filter(|first| name.is_none() && first.number != turn.number);
            let first = first.map(|first| first.number.to_string());
            if let Some(first) = first.as_deref() {
                attributes.push(("same_author_as_turn", first));
            }
            if turn.from_user {
                attributes.push(("written_by", "the person"));
            } else if turn.seat == view.request.seat.id {
                attributes.push(("yours", "true"));
            }
            if let Some(stance) = &turn.stance {
                attributes.push(("position", &stance.position));
                if let Some(option) = stance.option.as_deref() {
                    attributes.push(("vote", option));
                }
            }
            if turn.cut.is_some() {
                attributes.push(("cut_short", "true"));
            }
            tag("turn", &attributes, &abridge(&turn.marked_text(), view.turn_bytes))
        }
        Event::Note { text } => tag("note", &[], text),
        Event::Continued { follow_up: Some(text), .. } => {
            paragraphs([&*verdict_before(view, entry.seq), &tag("follow_up", &[], text)])
        }
        Event::Answered { turn, .. } if view.visibility() != TurnVisibility::Nothing => {
            let quick_replies = view.transcript.quick_replies();
            let quick_reply =
                quick_replies.iter().rfind(|quick_reply| quick_reply.seq < entry.seq)?;
            paragraphs([
                &*verdict_before(view, entry.seq),
                &tag("follow_up", &[("answered", "true")], quick_reply.text),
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
        // The reason for skipping the seat is left out of the prompt, because an error message
        // would name the backend.
        Event::SeatSkipped { seat, round, .. }
            if view.visibility() != TurnVisibility::Nothing
                && !view.transcript.is_overtaken_skip(&entry.event) =>
        {
            let name = view.name_of(seat).unwrap_or_else(|| "A seat".to_owned());
            format!("{name} could not take part in round {round}.")
        }
        _ => return None,
    })
}
