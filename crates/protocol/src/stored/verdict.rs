use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Claim, SeatId, Truncation, string_enum};

/// The judge's answer that ends a council, a debate or a panel, with what code checked of it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    /// The topic or follow-up that it answers.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub question: String,
    /// Seats that failed to speak. Shown before anything else.
    pub missing: Vec<Absence>,
    /// Only for an adversarial debate, or one that ended in a concession.
    pub ruling: Option<Ruling>,
    /// The opening of the answer, in one to three sentences.
    #[serde(default)]
    pub summary: String,
    /// The whole answer.
    pub answer: QuotedText,
    /// The answer from the second reading, when the two readings disagree.
    pub other_answer: Option<QuotedText>,
    /// The judge's choice among the session's options, if it made one.
    #[serde(default)]
    pub option: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub next_step: Vec<QuotedText>,
    /// What the seats would have wanted the user to tell them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_facts: Vec<QuotedText>,
    #[serde(default)]
    pub claims: Vec<Claim>,
    /// Why `claims` is empty or lacks some of what the judge wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims_note: Option<String>,
    /// Set if the seats were meant to be unlike models, and were not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seats_note: Option<String>,
    pub agreed: Vec<QuotedText>,
    pub disputed: Vec<QuotedText>,
    pub changed_minds: Vec<QuotedText>,
    pub would_change: Vec<QuotedText>,
    pub votes: Option<Votes>,
    /// Set if the judge's reply was cut short, so that points may be lacking.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Truncation>,
    /// Set if it quotes more than is checked. The rest stand in its text as the judge wrote them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partly_checked: bool,
    /// The headings that the judge wrote in another language, by field, such as `agreed`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headings: BTreeMap<String, String>,
}

impl Verdict {
    /// How many of its quotations are checked.
    pub const MAX_QUOTATIONS: usize = 200;
    /// The field of each section, and its heading in English.
    pub const SECTIONS: [(&str, &str); 7] = [
        ("answer", "Answer"),
        ("agreed", "Agreed"),
        ("disputed", "Still disputed"),
        ("changed_minds", "Changed minds"),
        ("would_change", "What would change the answer"),
        ("next_step", "Next step"),
        ("missing_facts", "Questions for you"),
    ];

    /// Every point, in reading order.
    pub fn points(&self) -> impl Iterator<Item = &QuotedText> {
        let listed = self.sections().into_iter().flat_map(|(_, points)| points);
        [&self.answer].into_iter().chain(&self.other_answer).chain(listed)
    }

    /// The heading of one of [`Self::SECTIONS`], in the verdict's own language.
    pub fn heading(&self, section: usize) -> &str {
        let (field, english) = Self::SECTIONS[section];
        self.headings.get(field).map_or(english, String::as_str)
    }

    /// The lists of points in reading order, each under its heading.
    pub fn sections(&self) -> [(&str, &[QuotedText]); 6] {
        [
            (self.heading(5), &self.next_step),
            (self.heading(1), &self.agreed),
            (self.heading(2), &self.disputed),
            (self.heading(3), &self.changed_minds),
            (self.heading(4), &self.would_change),
            (self.heading(6), &self.missing_facts),
        ]
    }

    /// Every point, in the order of [`Self::points`].
    pub fn points_mut(&mut self) -> impl Iterator<Item = &mut QuotedText> {
        let lists = [
            &mut self.next_step,
            &mut self.agreed,
            &mut self.disputed,
            &mut self.changed_minds,
            &mut self.would_change,
            &mut self.missing_facts,
        ];
        let listed = lists.into_iter().flatten();
        [&mut self.answer].into_iter().chain(&mut self.other_answer).chain(listed)
    }

    /// Whether `point` only repeats a claim, as those in `agreed` and `disputed` may.
    pub fn repeats_claim(&self, point: &QuotedText) -> bool {
        point.quotes.is_empty() && self.claims.iter().any(|claim| claim.text == point.text)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Absence {
    pub seat: SeatId,
    pub rounds: Vec<u32>,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Ruling {
    /// The other seat conceded.
    Concession {
        winner: SeatId,
    },
    /// The judge chose the same side whichever was presented first.
    Judged {
        winner: SeatId,
    },
    NoClearWinner,
}

impl Ruling {
    pub fn winner(&self) -> Option<&SeatId> {
        match self {
            Self::Concession { winner } | Self::Judged { winner } => Some(winner),
            Self::NoClearWinner => None,
        }
    }

    pub fn explain(&self, name_of: impl Fn(&SeatId) -> String) -> String {
        match self {
            Self::Concession { winner } => {
                format!("{} wins: the other side conceded.", name_of(winner))
            }
            Self::Judged { winner } => {
                format!("{} wins, whichever side the judge read first.", name_of(winner))
            }
            Self::NoClearWinner => {
                "No clear winner: the judge did not name the same side in both orders.".to_owned()
            }
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct QuotedText {
    /// Markdown. A quotation that failed its check is followed by a warning.
    pub text: String,
    pub quotes: Vec<Quote>,
}

impl QuotedText {
    /// The text with a footnote mark for each quotation. `mark` is given the quotation's index.
    pub fn with_marks(&self, mark: impl Fn(usize) -> String) -> String {
        let mut text = crate::prose::with_closed_fence(&self.with_open_marks(&mark));
        // Up to schema 11, a quotation was stored without its place in the text.
        for (index, quote) in self.quotes.iter().enumerate().filter(|(_, quote)| quote.at.is_none())
        {
            if text.ends_with("```") || text.ends_with(['~', '|']) {
                text += "\n\n";
            }
            text.extend(quote.inline_warning());
            text += &mark(index);
        }
        text
    }

    /// As [`Self::with_marks`], for a text that is still being written. A code block stays open.
    pub fn with_open_marks(&self, mark: impl Fn(usize) -> String) -> String {
        let mut text = String::new();
        let mut copied = 0;
        for (index, quote) in self.quotes.iter().enumerate() {
            if let Some(before) = quote.at.and_then(|at| self.text.get(copied..at)) {
                text += before;
                text += &mark(index);
                copied += before.len();
            }
        }
        text + &self.text[copied..]
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Quote {
    /// As the judge wrote it.
    pub text: String,
    /// The turn that holds the words or, if they were not found, the turn that the judge named.
    pub turn: Option<u32>,
    /// Whether code found them as one passage of whole words, by whoever the judge credits.
    pub found: bool,
    /// Where they were found, if not in a turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
    /// The whole sentence or sentences in which they were found, as plain text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sentence: Option<String>,
    /// The part of `sentence` that is quoted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passage: Option<String>,
    /// Why they do not count as found, if there is more to say than that they are absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The document that the judge credits, with any page or section that it gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// Where its footnote mark belongs in the point's text, in bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<usize>,
}

impl Quote {
    /// What follows it in the text if it failed its check.
    pub fn inline_warning(&self) -> Option<String> {
        let was_skipped = self.warning()?.starts_with("not checked");
        let outcome = if was_skipped { "not checked" } else { "not found" };
        Some(format!(" {}quotation {outcome}]", crate::prose::WARNING_START))
    }
    /// What its sentence has before the words, the words, and what it has after them.
    pub fn in_sentence(&self) -> (&str, &str, &str) {
        in_sentence(&self.text, self.sentence.as_deref(), self.passage.as_deref())
    }

    /// What stands beside one that was not found.
    pub fn warning(&self) -> Option<&str> {
        (!self.found).then(|| {
            self.reason.as_deref().unwrap_or("not found in the replies or in your material")
        })
    }
}

pub(super) fn in_sentence<'a>(
    written: &'a str,
    sentence: Option<&'a str>,
    passage: Option<&'a str>,
) -> (&'a str, &'a str, &'a str) {
    let split = |(sentence, passage): (&'a str, &'a str)| {
        sentence.split_once(passage).map(|(before, after)| (before, passage, after))
    };
    sentence.zip(passage).and_then(split).unwrap_or(("", written, ""))
}

string_enum! {
    /// What a verdict can quote besides a turn.
    Source, "a source" {
        Topic = "topic",
        Context = "context",
        Note = "note",
        FollowUp = "follow_up",
        Verdict = "verdict",
        Background = "background",
    }
}

impl Source {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Topic => "the question",
            Self::Context => "the context",
            Self::Note => "a note",
            Self::FollowUp => "a follow-up",
            Self::Verdict => "an earlier answer",
            Self::Background => "the saved background",
        }
    }
}

/// The votes before and after the argument, counted by code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Votes {
    pub tallies: Vec<Tally>,
    /// Seats that named no option in the first round, and in their last turn.
    pub opening_abstained: u32,
    pub final_abstained: u32,
    /// Those of `final_abstained` that tried to vote, and whose vote could not be read.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unreadable: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    pub option: String,
    pub opening: u32,
    #[serde(rename = "final")]
    pub closing: u32,
}

impl Votes {
    /// The tallies, then a row for abstentions and one for unreadable votes if there were any.
    pub fn rows(&self) -> Vec<Tally> {
        let abstained = self.final_abstained.saturating_sub(self.unreadable);
        let others = [
            ("(no vote)", self.opening_abstained, abstained),
            ("(unreadable)", 0, self.unreadable),
        ];
        let others = (others.into_iter())
            .filter(|(_, opening, closing)| *opening > 0 || *closing > 0)
            .map(|(name, opening, closing)| Tally { option: name.to_owned(), opening, closing });
        self.tallies.iter().cloned().chain(others).collect()
    }

    /// Set if the unreadable votes are enough to make or break a tie for first place.
    pub fn caution(&self) -> Option<String> {
        let mut counts: Vec<u32> = self.tallies.iter().map(|tally| tally.closing).collect();
        counts.sort_unstable();
        let lead = counts.pop()? - counts.pop().unwrap_or(0);
        (self.unreadable > 0 && self.unreadable >= lead).then(|| {
            let votes = crate::text::count(self.unreadable.into(), "final vote");
            format!("{votes} could not be read, which could change the outcome.")
        })
    }
}

impl Absence {
    /// Without the reason, which may name a backend.
    pub fn summary(&self, seat_name: &str) -> String {
        let rounds: Vec<String> = self.rounds.iter().map(u32::to_string).collect();
        let noun = if rounds.len() == 1 { "round" } else { "rounds" };
        format!("{seat_name} was missing from {noun} {}.", rounds.join(", "))
    }
}
