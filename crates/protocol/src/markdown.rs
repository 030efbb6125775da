//! A session and its verdict as Markdown.

use crate::{
    Event, Point, Transcript, Turn, Verdict, Votes,
    text::{headline, moment},
};

impl Transcript {
    /// The whole session, with the verdict first.
    pub fn markdown(&self, title: &str) -> String {
        let (spec, title) = (&self.spec, headline(title, 200));
        let facts =
            format!("{} · {} · {} · {}", spec.mode, moment(self.created_at), self.id, self.spend);
        let mut parts = vec![format!("# {title}"), facts];
        parts.extend((title != spec.topic).then(|| quoted(&spec.topic)));
        parts.extend(
            self.verdict().map(|verdict| self.verdict_markdown(verdict).trim_end().to_owned()),
        );
        let mut round = 0;
        for entry in &self.entries {
            match &entry.event {
                Event::TurnFinished { turn } if !turn.seat.is_judge() => {
                    if std::mem::replace(&mut round, turn.round) != turn.round {
                        parts.push(format!("## Round {round}"));
                    }
                    parts.push(self.turn_markdown(turn));
                }
                Event::Note { text } => parts.push(quoted(&format!("**Note:** {text}"))),
                Event::Continued { follow_up: Some(text), .. } => {
                    parts.push(quoted(&format!("**Follow-up:** {text}")))
                }
                other => parts.extend(other.remark(spec).map(|remark| quoted(&remark))),
            }
        }
        parts.push(self.state.explain());
        parts.join("\n\n") + "\n"
    }

    fn turn_markdown(&self, turn: &Turn) -> String {
        let name = self.spec.name_of(&turn.seat);
        let mut text =
            format!("### {name} · {} · turn {}\n\n{}", turn.agent.label(), turn.number, turn.text);
        // A reply that was cut inside a code block would turn the rest of the session into code.
        if turn.text.lines().filter(|line| line.trim_start().starts_with("```")).count() % 2 == 1 {
            text += "\n```";
        }
        text.extend(turn.cut.map(|cut| format!("\n\n{}", quoted(cut.explain()))));
        if let Some(stance) = &turn.stance {
            let parts: Vec<String> =
                [stance.position.clone()].into_iter().chain(stance.particulars()).collect();
            text += &format!("\n\n**Stance:** {}", parts.join(" · "));
        }
        text
    }

    /// `synthesis.md`.
    pub fn synthesis(&self) -> String {
        let body = match self.verdict() {
            Some(verdict) => self.verdict_markdown(verdict),
            None => format!("There is no verdict. {}\n", self.state.explain()),
        };
        format!("# {}\n\n{body}\nSession {}.\n", headline(&self.spec.topic, 200), self.id)
    }

    pub fn verdict_markdown(&self, verdict: &Verdict) -> String {
        let mut parts = verdict.cautions(&self.spec);
        parts.extend(verdict.ruling.as_ref().map(|ruling| ruling.explain()));
        parts.push(format!("## Answer\n\n{}", self.point_markdown(&verdict.answer)));
        if let Some(other) = &verdict.other_answer {
            parts.push(format!(
                "## Answer, read in the other order\n\n{}",
                self.point_markdown(other)
            ));
        }
        parts.extend(verdict.votes.as_ref().map(votes_markdown));
        for (heading, points) in
            verdict.sections().into_iter().filter(|(_, points)| !points.is_empty())
        {
            let item = |point| format!("- {}", self.point_markdown(point).replace('\n', "\n  "));
            parts.push(format!(
                "## {heading}\n\n{}",
                points.iter().map(item).collect::<Vec<_>>().join("\n")
            ));
        }
        parts.join("\n\n") + "\n"
    }

    fn point_markdown(&self, point: &Point) -> String {
        let mut text = point.text.clone();
        for quote in &point.quotes {
            let source = match (quote.found, quote.turn) {
                (true, Some(number)) => self.cite(number),
                _ => "not found in the transcript".to_owned(),
            };
            text += &format!("\n> “{}” ({source})", headline(&quote.text, 2_000));
        }
        text
    }
}

pub fn votes_markdown(votes: &Votes) -> String {
    let row = |tally: &crate::Tally| {
        format!("\n- {}: {} opening, {} final", tally.option, tally.opening, tally.closing)
    };
    format!("## Votes\n{}", votes.rows().iter().map(row).collect::<String>())
}

fn quoted(text: &str) -> String {
    format!("> {}", text.replace('\n', "\n> "))
}
