//! Renders a whole session as Markdown.

use crate::answer_markdown::paragraphs;
use crate::{ClaimsVerbosity, FinalAnswer, QuestionToSeatWithAnswer, Transcript};
use protocol::{
    Citation, Event, Turn, Verdict,
    prose::{block_quote, with_closed_fence},
    text::{headline, moment},
};

/// The maximum number of characters of the question that are repeated above an answer.
const MAX_QUESTION_CHARS: usize = 2_000;

impl Transcript {
    /// Renders the whole session, with the current answer first.
    pub fn markdown(&self, title: &str) -> String {
        let spec = &self.spec;
        let title = headline(title, 200);
        let started = moment(self.created_at);
        let facts = format!("{} · {started} · {} · {}", spec.mode.label(), self.id, self.spend);
        let mut parts = vec![format!("# {title}"), facts];
        if title != spec.topic {
            parts.push(block_quote(&spec.topic));
        }
        let current = self.verdicts().next_back().filter(|(seq, _)| *seq > self.continued_at);
        if let Some((seq, verdict)) = current {
            parts.push(self.verdict_markdown(seq, verdict));
        }
        if let Some(review) = self.review() {
            parts.push(review.markdown());
        }
        if let Some(quick_replies) = self.quick_replies_markdown() {
            parts.push(quick_replies);
        }

        let mut round = 0;
        for entry in &self.entries {
            match &entry.event {
                event if let Some(turn) = event.spoken_turn() => {
                    if turn.round != round {
                        round = turn.round;
                        parts.push(format!("## {}", self.round_name(round)));
                    }
                    parts.push(self.turn_markdown(turn));
                }
                Event::Verdict { verdict } if current.is_none_or(|(seq, _)| seq != entry.seq) => {
                    parts.push(self.earlier_verdict_markdown(entry.seq, verdict))
                }
                Event::Note { text } => parts.push(block_quote(&format!("**Note:** {text}"))),
                Event::Continued { follow_up: Some(text), .. } => {
                    parts.push(block_quote(&format!("**Follow-up:** {text}")))
                }
                other => {
                    if let Some(remark) = self.remark(other) {
                        parts.push(block_quote(&remark));
                    }
                }
            }
        }
        parts.push(self.explain_state());
        paragraphs(parts) + "\n"
    }

    /// Returns the sentence that is shown for `event` between the turns, if the event has one.
    pub fn remark(&self, event: &Event) -> Option<String> {
        event.remark(|seat| self.name_of(seat)).filter(|_| !self.is_overtaken_skip(event))
    }

    /// Returns the label for a turn's author, such as `A · claude:opus`. A seat whose name is only
    /// a number is called by its model, and the model is then not repeated.
    pub fn byline(&self, seat: &protocol::SeatId, author: &str) -> String {
        let name = self.name_of(seat);
        if author.ends_with(&name) && name != self.spec.name_of(seat) {
            author.to_owned()
        } else {
            format!("{name} · {author}")
        }
    }

    fn turn_markdown(&self, turn: &Turn) -> String {
        let byline = self.byline(&turn.seat, &turn.author());
        let body = with_closed_fence(&turn.marked_text());
        let mut text = format!("### {byline} · turn {}\n\n{body}", turn.number);
        text.extend(turn.cautions().map(|caution| format!("\n\n{}", block_quote(caution))));
        let source = |it: &Citation| format!("\n- {} ({})", it.subject(), it.outcome());
        if !turn.sources.is_empty() {
            text += &format!(
                "\n\n**Sources:**\n{}",
                turn.sources.iter().map(source).collect::<String>()
            );
        }
        if let Some(stance) = &turn.stance {
            let parts: Vec<String> =
                [stance.position.clone()].into_iter().chain(stance.details()).collect();
            text += &format!("\n\n**Stance:** {}", parts.join(" · "));
        }
        text
    }

    /// Renders the section of quick replies, or returns `None` if there are none.
    pub(crate) fn quick_replies_markdown(&self) -> Option<String> {
        let render_reply = |quick_reply: QuestionToSeatWithAnswer| {
            let asked = format!("**To {}:** {}", self.name_of(quick_reply.seat), quick_reply.text);
            format!("{}\n\n{}", block_quote(&asked), self.reply_markdown(&quick_reply))
        };
        let all: Vec<String> = self.quick_replies().into_iter().map(render_reply).collect();
        (!all.is_empty()).then(|| format!("## Quick replies\n\n{}", all.join("\n\n")))
    }

    pub fn reply_markdown(&self, quick_reply: &QuestionToSeatWithAnswer) -> String {
        match quick_reply.answer {
            Some((seq, turn)) => self
                .reply_from(seq, &turn.text, quick_reply.quotes)
                .markdown(ClaimsVerbosity::Short),
            None => "It was not answered.".to_owned(),
        }
    }

    /// Renders the verdict that event `seq` stored, under its question and with the evidence for
    /// its claims.
    pub fn verdict_markdown(&self, seq: i64, verdict: &Verdict) -> String {
        let answer = self.answer_from(seq, verdict);
        let heading = format!("## {}", verdict.heading(0));
        paragraphs([
            self.question_markdown(&answer),
            heading,
            answer.markdown(ClaimsVerbosity::WithEvidence),
        ])
    }

    /// Renders the current verdict, if there is one, with [`Self::verdict_markdown`].
    pub fn current_verdict_markdown(&self) -> Option<String> {
        let (seq, _) = self.verdicts().next_back()?;
        Some(self.verdict_markdown(seq, self.verdict()?))
    }

    pub(crate) fn earlier_verdict_markdown(&self, seq: i64, verdict: &Verdict) -> String {
        let answer = self.answer_from(seq, verdict);
        let heading = "## Earlier answer".to_owned();
        paragraphs([
            heading,
            self.question_markdown(&answer),
            answer.markdown(ClaimsVerbosity::Short),
        ])
    }

    pub(crate) fn question_markdown(&self, answer: &FinalAnswer) -> String {
        let label = if answer.question == self.spec.topic { "Question" } else { "Follow-up" };
        format!("**{label}:** {}", headline(&answer.question, MAX_QUESTION_CHARS))
    }
}
