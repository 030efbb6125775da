//! Exports a session in the layout of MADR 4, the Markdown Architectural Decision Record.

use crate::answer_markdown::paragraphs;
use crate::{ClaimsVerbosity, Transcript};
use protocol::{
    archive::SessionMetadata,
    prose::{block_quote, escape_blocks},
    text::headline,
};

impl Transcript {
    /// Renders the session as a decision record. Text by people is escaped and text by models is
    /// put in a block quote, so neither can change the record's structure.
    pub fn decision_record(&self, metadata: &SessionMetadata) -> String {
        let answer = self.answer();
        let mut parts = vec![
            self.front_matter(metadata),
            format!("# {}", headline(metadata.title_of(&self.spec), 200)),
            "## Context and Problem Statement".to_owned(),
            escape_blocks(&self.spec.topic),
        ];
        if let Some(answer) = answer.as_ref().filter(|answer| answer.question != self.spec.topic) {
            parts.push(format!("Follow-up: {}", escape_blocks(&answer.question)));
        }
        if !self.spec.options.is_empty() {
            let option = |option: &String| format!("- {}", escape_blocks(option));
            parts.push("## Considered Options".to_owned());
            parts.push(self.spec.options.iter().map(option).collect::<Vec<_>>().join("\n"));
        }
        parts.push("## Decision Outcome".to_owned());
        parts.push(escape_blocks(
            metadata.decision.as_deref().unwrap_or("No decision has been recorded."),
        ));

        let review_day = metadata.review_on.map(|day| format!("To be looked at again on {day}."));
        let confirmation = paragraphs(review_day.into_iter().chain(metadata.outcome_text()));
        if !confirmation.is_empty() {
            parts.push(format!("### Confirmation\n\n{}", escape_blocks(&confirmation)));
        }
        let advice = match self.review() {
            Some(review) => review.markdown(),
            None => {
                answer.map(|answer| answer.markdown(ClaimsVerbosity::Short)).unwrap_or_default()
            }
        };
        parts.push("## More Information".to_owned());
        parts.push(format!("The models' advice, from the modelrunner session {}:", self.id));
        parts.push(block_quote(&advice));
        paragraphs(parts) + "\n"
    }

    fn front_matter(&self, metadata: &SessionMetadata) -> String {
        let quoted = |text: String| serde_json::Value::from(text).to_string();
        let (status, date) = match metadata.decision {
            Some(_) => ("accepted", metadata.decided_on),
            None => ("proposed", Some(jiff::tz::Offset::UTC.to_datetime(self.updated_at).date())),
        };
        let models: Vec<String> =
            self.speakers().map(|seat| format!("{} (AI model)", seat.agent.label())).collect();
        let mut lines = vec![format!("status: {status}")];
        if let Some(date) = date {
            lines.push(format!("date: {date}"));
        }
        if let Some(owner) = &metadata.owner {
            lines.push(format!("decision-makers: {}", quoted(owner.clone())));
        }
        lines.push(format!("consulted: {}", quoted(models.join(", "))));
        format!("---\n{}\n---", lines.join("\n"))
    }
}
