//! A whole session as Markdown.

use crate::answer_markdown::paragraphs;
use crate::{Answer, ClaimDetail, QuickReply, Transcript};
use protocol::{
    Citation, Event, Turn, Verdict,
    prose::{block_quote, with_closed_fence},
    text::{headline, moment},
};

/// How much of its question an answer repeats.
const QUESTION_CHARS: usize = 2_000;

impl Transcript {
    /// The whole session, with the current answer first.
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
        parts.extend(current.map(|(seq, verdict)| self.verdict_markdown(seq, verdict)));
        parts.extend(self.review().map(|review| review.markdown()));
        parts.extend(self.exchanges_markdown());
        let mut round = 0;
        for entry in &self.entries {
            match &entry.event {
                event if let Some(turn) = event.spoken_turn() => {
                    if std::mem::replace(&mut round, turn.round) != turn.round {
                        parts.push(format!("## {}", self.round_name(round)));
                    }
                    parts.push(self.turn_markdown(turn));
                }
                Event::Verdict { verdict } if current.is_none_or(|(seq, _)| seq != entry.seq) => {
                    parts.push(self.earlier_markdown(entry.seq, verdict))
                }
                Event::Note { text } => parts.push(block_quote(&format!("**Note:** {text}"))),
                Event::Continued { follow_up: Some(text), .. } => {
                    parts.push(block_quote(&format!("**Follow-up:** {text}")))
                }
                other => parts.extend(self.remark(other).map(|remark| block_quote(&remark))),
            }
        }
        parts.push(self.explain_state());
        paragraphs(parts) + "\n"
    }

    /// The sentence that a reader is shown for `event` between the turns, if there is one.
    pub fn remark(&self, event: &Event) -> Option<String> {
        event.remark(|seat| self.name_of(seat))
    }

    /// Who wrote a turn, such as `A · claude:opus`. A seat that has only a number is not named twice.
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

    /// The quick replies, if there were any.
    pub(crate) fn exchanges_markdown(&self) -> Option<String> {
        let one = |exchange: QuickReply| {
            let asked = format!("**To {}:** {}", self.name_of(exchange.seat), exchange.text);
            format!("{}\n\n{}", block_quote(&asked), self.reply_markdown(&exchange))
        };
        let all: Vec<String> = self.exchanges().into_iter().map(one).collect();
        (!all.is_empty()).then(|| format!("## Quick replies\n\n{}", all.join("\n\n")))
    }

    pub fn reply_markdown(&self, exchange: &QuickReply) -> String {
        match exchange.answer {
            Some((seq, turn)) => {
                self.reply_from(seq, &turn.text, exchange.quotes).markdown(ClaimDetail::Short)
            }
            None => "It was not answered.".to_owned(),
        }
    }

    /// The verdict that event `seq` stored, under its question and with the evidence for its claims.
    pub fn verdict_markdown(&self, seq: i64, verdict: &Verdict) -> String {
        let answer = self.answer_from(seq, verdict);
        let heading = format!("## {}", verdict.heading(0));
        paragraphs([
            self.question_markdown(&answer),
            heading,
            answer.markdown(ClaimDetail::WithEvidence),
        ])
    }

    /// As [`Self::verdict_markdown`], for the verdict on the session as it stands.
    pub fn current_verdict_markdown(&self) -> Option<String> {
        let (seq, _) = self.verdicts().next_back()?;
        Some(self.verdict_markdown(seq, self.verdict()?))
    }

    pub(crate) fn earlier_markdown(&self, seq: i64, verdict: &Verdict) -> String {
        let answer = self.answer_from(seq, verdict);
        let heading = "## Earlier answer".to_owned();
        paragraphs([heading, self.question_markdown(&answer), answer.markdown(ClaimDetail::Short)])
    }

    pub(crate) fn question_markdown(&self, answer: &Answer) -> String {
        let label = if answer.question == self.spec.topic { "Question" } else { "Follow-up" };
        format!("**{label}:** {}", headline(&answer.question, QUESTION_CHARS))
    }
}
