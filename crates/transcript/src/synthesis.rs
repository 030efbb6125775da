//! Renders a session's result as a file that can be read on its own.

use crate::{ClaimsVerbosity, Transcript};
use protocol::{
    Document, Seat, Turn,
    prose::with_closed_fence,
    text::{headline, moment},
};

/// The number of characters of a turn that are shown as the seat's position if the turn has no
/// stance.
const MAX_POSITION_CHARS: usize = 600;

impl Transcript {
    /// Renders `synthesis.md`, which holds the answer under its question, how the answer was
    /// reached, and the answers to earlier questions, latest first.
    pub fn synthesis(&self) -> String {
        let topic = headline(&self.spec.topic, 200);
        let question = headline(self.question(), 200);
        let mut parts = vec![format!("# {question}")];
        if self.follow_up().is_some() {
            parts.push(format!("A follow-up to: {topic}"));
        }
        match self.verdict().and(self.answer()) {
            Some(answer) => {
                if answer.question != question {
                    parts.push(self.question_markdown(&answer));
                }
                parts.push(answer.markdown(ClaimsVerbosity::Short));
            }
            None if let Some(review) = self.review() => parts.push(review.markdown()),
            None => parts.push(format!("There is no answer. {}", self.state.explain())),
        }

        if let Some(quick_replies) = self.quick_replies_markdown() {
            parts.push(quick_replies);
        }
        if self.as_review().is_none()
            && let Some(sides) = self.sides_markdown()
        {
            parts.push(sides);
        }
        parts.push(self.session_details_markdown());

        let mut answered = Vec::from_iter(self.verdict().map(|verdict| &verdict.question));
        for (seq, verdict) in self.earlier_verdicts().into_iter().rev() {
            // If a question has several verdicts, only the latest is included.
            if !answered.contains(&&verdict.question) {
                answered.push(&verdict.question);
                parts.push(self.earlier_verdict_markdown(seq, verdict));
            }
        }
        format!("{}\n\nSession {}.\n", parts.join("\n\n"), self.id)
    }

    /// Renders each seat's position or, if the verdict has no table of claims, each seat's whole
    /// last turn.
    pub fn sides_markdown(&self) -> Option<String> {
        let has_claims = self.verdict().is_some_and(|verdict| !verdict.claims.is_empty());
        let position = |turn: &Turn| match &turn.stance {
            Some(stance) => stance.position.clone(),
            None => headline(&turn.text, MAX_POSITION_CHARS),
        };
        let names = self.model_names();
        let side = |seat: &Seat| {
            let seat_turns = || self.turns().filter(|turn| turn.seat == seat.id);
            let first = seat_turns().next()?;
            let last = seat_turns().next_back()?;
            let who = names.with_role(&seat.id);
            Some(match (position(first), position(last)) {
                _ if !has_claims => {
                    format!("### {who}\n\n{}\n", with_closed_fence(&last.marked_text()))
                }
                (first, last) if first == last => format!("- {who}: {last}"),
                (first, last) => format!("- {who}: {last} At first: {first}"),
            })
        };
        let sides: Vec<String> = self.speakers().filter_map(side).collect();
        (!sides.is_empty())
            .then(|| format!("## What each model argued\n\n{}", sides.join("\n").trim_end()))
    }

    fn session_details_markdown(&self) -> String {
        let seat = |seat: &Seat| {
            let used = self.all_turns().map(|(_, turn)| turn).rfind(|turn| turn.seat == seat.id);
            let author = used.map_or_else(|| seat.agent.label(), Turn::author);
            if Seat::is_numbered_name(&seat.name) {
                author
            } else {
                format!("{} ({author})", seat.name)
            }
        };
        let seats: Vec<String> = self.spec.seats.iter().map(seat).collect();
        let mut lines = vec![
            format!(
                "- modelrunner {}, started {}: {}",
                self.spec.mode.label(),
                moment(self.created_at),
                self.spend
            ),
            format!("- Models: {}", seats.join(", ")),
        ];
        let file = |document: &Document| {
            let unread = document.unread.iter().map(|sentence| format!(" {sentence}"));
            format!(
                "- Read: {}, {}.{}",
                document.title(),
                document.size(),
                unread.collect::<String>()
            )
        };
        let paths = self.spec.change.iter().flat_map(|change| change.paths());
        lines.extend(paths.map(|path| format!("- Reviewed: {}", protocol::prose::code(path))));
        lines.extend(self.sent_documents().map(file));
        format!("## About this session\n\n{}", lines.join("\n"))
    }
}
