//! Renders a [`FinalAnswer`] as Markdown.

use crate::{
    ClaimRow, ClaimTable, ClaimTableCell, Disagreement, FinalAnswer, Footnote, SectionAfterAnswer,
    Transcript,
};
use protocol::{
    OpeningAndFinalVotes, OptionVoteCounts, QuoteSource, prose::escape_blocks, text::headline,
};

const MAX_EVIDENCE_CHARS: usize = 400;
const MAX_FOOTNOTE_CHARS: usize = 2_000;

/// How much of the claims table is written out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClaimsVerbosity {
    /// A table of who agrees, for a reader who wants the result.
    Short,
    /// A list of the claims that also quotes each model's words, which are too long for a table's
    /// cells.
    WithEvidence,
}

pub(crate) fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

impl FinalAnswer {
    /// Renders the warnings in `cautions`, the answer's text and everything that follows the text.
    pub fn markdown(&self, detail: ClaimsVerbosity) -> String {
        paragraphs([self.cautions_markdown(), self.text.clone(), self.appendix(detail)])
    }

    /// Renders everything except `text`, for a reader to whom `text` has already been streamed.
    pub fn markdown_after_text(&self) -> String {
        paragraphs([self.cautions_markdown(), self.appendix(ClaimsVerbosity::Short)])
    }

    /// Renders the disagreements and the dissenting sections. The result is empty if there are
    /// none.
    pub fn dissent_markdown(&self) -> String {
        let sections = self.sections.iter().filter(|it| it.is_dissent).map(section_markdown);
        paragraphs([self.disagreements_markdown()].into_iter().chain(sections))
    }

    fn cautions_markdown(&self) -> String {
        paragraphs(self.cautions.iter().map(|text| format!("> {}", headline(text, usize::MAX))))
    }

    fn appendix(&self, detail: ClaimsVerbosity) -> String {
        let mut parts = self.rulings.clone();
        if let Some(votes) = &self.votes {
            parts.push(votes_markdown(votes));
        }
        parts.push(self.disagreements_markdown());
        parts.extend(self.sections.iter().map(section_markdown));
        if !self.claims.rows.is_empty() {
            parts.push(format!("## {}", ClaimTable::HEADING));
            parts.push(match detail {
                ClaimsVerbosity::Short => self.claims_table(),
                ClaimsVerbosity::WithEvidence => self.claims_list(),
            });
            parts.push(ClaimTable::LEGEND.to_owned());
        }
        if !self.footnotes.is_empty() {
            let footnotes: Vec<String> = self.footnotes.iter().map(footnote_markdown).collect();
            parts.push(format!(
                "## {}\n\n{}",
                Footnote::heading(&self.footnotes),
                footnotes.join("\n")
            ));
        }
        parts.extend(self.notes.clone());
        paragraphs(parts)
    }

    fn disagreements_markdown(&self) -> String {
        let render_disagreement = |disagreement: &Disagreement| {
            let mut text = format!("**{}**\n", disagreement.claim);
            for side in &disagreement.sides {
                let separator = if side.reason.is_empty() { "" } else { ": " };
                text += &format!("\n- {}{separator}{}", side.who, side.reason);
            }
            if let Some(resolution) = &disagreement.resolution {
                text += &format!("\n- {}: {resolution}", Disagreement::RESOLUTION_LABEL);
            }
            text
        };
        if self.disagreements.is_empty() {
            return String::new();
        }
        format!(
            "## {}\n\n{}",
            Disagreement::HEADING,
            paragraphs(self.disagreements.iter().map(render_disagreement))
        )
    }

    fn claims_table(&self) -> String {
        let line = |first: String, others: Vec<String>| {
            let cells = [first].into_iter().chain(others);
            let escaped = cells.map(|cell| cell.replace('\\', r"\\").replace('|', r"\|"));
            format!("| {} |", escaped.collect::<Vec<_>>().join(" | "))
        };
        let names = self.claims.seats.iter().map(|seat| self.names.with_role(seat));
        let mut lines = vec![line("Claim".to_owned(), names.collect())];
        lines.push(format!("|{}", "---|".repeat(self.claims.seats.len() + 1)));
        for row in &self.claims.rows {
            let decides = if row.claim.decisive { " *(decides the answer)*" } else { "" };
            let claim = format!("{}{decides}", row.claim.text);
            lines.push(line(claim, row.cells.iter().map(ClaimTableCell::label).collect()));
        }
        lines.join("\n")
    }

    fn claims_list(&self) -> String {
        let item = |row: &ClaimRow| {
            let mut text = format!("- {} *({})*", escape_blocks(&row.claim.text), row.summary);
            for (seat, cell) in self.claims.seats.iter().zip(&row.cells) {
                text += &format!("\n  - {}: {}", self.names.with_role(seat), cell.label());
                if let Some(evidence) = &cell.cell {
                    let (before, words, after) = evidence.in_sentence();
                    text += ": ";
                    text += &quoted_sentence(before, &headline(words, MAX_EVIDENCE_CHARS), after);
                    if let Some(turn) = evidence.turn {
                        text += &format!(" (turn {turn})");
                    }
                }
            }
            text
        };
        self.claims.rows.iter().map(item).collect::<Vec<_>>().join("\n")
    }
}

impl Disagreement {
    pub const RESOLUTION_LABEL: &str = "The judge";
}

impl Footnote {
    /// Returns the heading of a list of footnotes.
    pub fn heading(footnotes: &[Self]) -> &'static str {
        let is_looked_up =
            |it: &Self| matches!(it.quote.source, Some(QuoteSource::Page | QuoteSource::File));
        if footnotes.iter().any(is_looked_up) { "Sources" } else { "Quotations" }
    }

    /// Whether the words are from a document, a file or a web page, whose passage can be opened.
    pub fn is_from_source(&self) -> bool {
        matches!(
            self.quote.source,
            Some(QuoteSource::Context | QuoteSource::Page | QuoteSource::File)
        )
    }
}

impl ClaimTableCell {
    /// Returns the full text of this cell of the claims table, such as `agrees, independently`.
    pub fn label(&self) -> String {
        match self.detail() {
            Some(detail) => format!("{}, {detail}", self.word()),
            None => self.word().to_owned(),
        }
    }
}

impl Transcript {
    /// Renders the current result under its question, for someone who will not read the session.
    /// Quick replies, the cost and replaced answers are left out.
    pub fn forwarded_markdown(&self) -> Option<String> {
        if let Some(review) = self.review() {
            return Some(review.markdown() + "\n");
        }
        let answer = self.answer()?;
        let mut question = self.question_markdown(&answer);
        if answer.question != self.spec.topic {
            question += &format!("\n\nA follow-up to: {}", headline(&self.spec.topic, 200));
        }
        let parts = [question, answer.markdown(ClaimsVerbosity::Short), answer.authors];
        Some(paragraphs(parts) + "\n")
    }
}

fn section_markdown(section: &SectionAfterAnswer) -> String {
    let item = |(_, text): &(usize, String)| {
        if section.is_list { format!("- {}", text.replace('\n', "\n  ")) } else { text.clone() }
    };
    let items: Vec<String> = section.items.iter().map(item).collect();
    format!("## {}\n\n{}", section.heading, items.join("\n"))
}

fn footnote_markdown(Footnote { number, quote, source }: &Footnote) -> String {
    let (before, words, after) = quote.in_sentence();
    let sentence = quoted_sentence(before, &headline(words, MAX_FOOTNOTE_CHARS), after);
    let source = source.as_ref().map(|source| format!(" ({source})")).unwrap_or_default();
    let warning = quote.warning().map(|warning| format!(" **⚠ {warning}**")).unwrap_or_default();
    format!("{number}. {sentence}{source}{warning}")
}

/// Puts a sentence in quotation marks, with the quoted words in bold unless they make up the whole
/// sentence.
fn quoted_sentence(before: &str, words: &str, after: &str) -> String {
    let is_whole_sentence = !before.chars().chain(after.chars()).any(char::is_alphanumeric);
    let bold = if is_whole_sentence { "" } else { "**" };
    format!("“{before}{bold}{words}{bold}{after}”")
}

pub fn votes_markdown(votes: &OpeningAndFinalVotes) -> String {
    let row = |tally: &OptionVoteCounts| {
        format!("\n- {}: {} opening, {} final", tally.option, tally.opening, tally.closing)
    };
    let caution = votes.caution().map(|text| format!("\n\n{text}")).unwrap_or_default();
    format!("## Votes\n{}{caution}", votes.rows().iter().map(row).collect::<String>())
}
