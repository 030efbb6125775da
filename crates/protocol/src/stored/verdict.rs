use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::claim::in_sentence;
use crate::{Claim, SeatId, Truncation, string_enum};

/// The judge's answer that ends a council, a debate or a panel, with the results of verifying its
/// quotations.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    /// The topic or follow-up that the verdict answers.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub question: String,
    /// The seats that failed to reply. These are shown before the rest of the verdict.
    pub missing: Vec<SeatAbsence>,
    /// The decision on who won. Present only for an adversarial debate, or a debate that ended in a
    /// concession.
    pub ruling: Option<DebateRuling>,
    /// The opening of the answer, in one to three sentences.
    #[serde(default)]
    pub summary: String,
    /// The judge's answer in full, of which `summary` is the opening.
    pub answer: TextWithQuotations,
    /// The judge's second answer. In an adversarial debate the judge reads the sides in both
    /// orders, and this field is present if the two readings disagree.
    pub other_answer: Option<TextWithQuotations>,
    /// The judge's choice among the session's options, if it made one.
    #[serde(default)]
    pub option: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub next_step: Vec<TextWithQuotations>,
    /// The facts that the seats would have liked the user to provide.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_facts: Vec<TextWithQuotations>,
    #[serde(default)]
    pub claims: Vec<Claim>,
    /// The reason why `claims` is empty or omits some of the claims that the judge wrote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claims_note: Option<String>,
    /// A warning that the seats were meant to use different models, but did not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seats_note: Option<String>,
    pub agreed: Vec<TextWithQuotations>,
    pub disputed: Vec<TextWithQuotations>,
    pub changed_minds: Vec<TextWithQuotations>,
    pub would_change: Vec<TextWithQuotations>,
    pub votes: Option<OpeningAndFinalVotes>,
    /// The reason why the judge's reply was truncated, if it was. Some points may then be missing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Truncation>,
    /// Whether the verdict has more quotations than the limit for verification. The remaining
    /// quotations stay in the text as the judge wrote them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partly_checked: bool,
    /// The headings that the judge wrote in another language, by field, such as `agreed`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headings: BTreeMap<String, String>,
}

impl Verdict {
    /// The maximum number of quotations that are verified in one verdict.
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

    /// Returns every point in reading order, starting with the answer.
    pub fn points(&self) -> impl Iterator<Item = &TextWithQuotations> {
        let listed = self.sections().into_iter().flat_map(|(_, points)| points);
        [&self.answer].into_iter().chain(&self.other_answer).chain(listed)
    }

    /// The heading of one of [`Self::SECTIONS`], in the verdict's own language.
    pub fn heading(&self, section: usize) -> &str {
        let (field, english) = Self::SECTIONS[section];
        self.headings.get(field).map_or(english, String::as_str)
    }

    /// The lists of points in reading order, each under its heading.
    pub fn sections(&self) -> [(&str, &[TextWithQuotations]); 6] {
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
    pub fn points_mut(&mut self) -> impl Iterator<Item = &mut TextWithQuotations> {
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

    /// Whether `point` has no quotations and only repeats the text of one of the verdict's
    /// `claims`, as the entries of `agreed` and `disputed` may.
    pub fn repeats_claim(&self, point: &TextWithQuotations) -> bool {
        point.quotes.is_empty() && self.claims.iter().any(|claim| claim.text == point.text)
    }
}

/// A seat that failed to reply in some rounds, with the reason.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SeatAbsence {
    pub seat: SeatId,
    pub rounds: Vec<u32>,
    pub reason: String,
}

/// The decision on who won a debate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum DebateRuling {
    /// `winner` won because its opponent conceded.
    Concession {
        winner: SeatId,
    },
    /// The judge chose the same winner in both readings of the debate, one with each side first.
    Judged {
        winner: SeatId,
    },
    NoClearWinner,
}

impl DebateRuling {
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

/// One point of a verdict, with the quotations that support it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct TextWithQuotations {
    /// The text, in Markdown. A quotation that could not be verified is followed by a warning.
    pub text: String,
    pub quotes: Vec<CheckedQuotation>,
}

impl TextWithQuotations {
    /// Returns the text with a footnote mark for each quotation. `mark` receives the quotation's
    /// index.
    pub fn with_marks(&self, mark: impl Fn(usize) -> String) -> String {
        crate::prose::with_closed_fence(&self.with_open_marks(mark))
    }

    /// Adds footnote marks like [`Self::with_marks`], but leaves an unclosed code block open,
    /// because the text is still streaming.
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
pub struct CheckedQuotation {
    /// The quotation as the judge wrote it.
    pub text: String,
    /// The turn that contains the quotation or, if it was not found, the turn that the judge named.
    pub turn: Option<u32>,
    /// Whether modelrunner found the quotation, as one passage of whole words, in text by the
    /// author that the judge credits.
    pub found: bool,
    /// The source in which the quotation was found, if that is not a turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<QuoteSource>,
    /// The whole sentence or sentences in which the quotation was found, as plain text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sentence: Option<String>,
    /// The part of `sentence` that is quoted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passage: Option<String>,
    /// The reason why the quotation does not count as found, unless it is simply absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The document that the judge credits, with any page or section that it gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub document: Option<String>,
    /// The byte offset in the point's text at which the quotation's footnote mark belongs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at: Option<usize>,
}

impl CheckedQuotation {
    /// Returns the warning that follows the quotation in the text, or `None` if it was verified.
    pub fn inline_warning(&self) -> Option<String> {
        let was_skipped = self.warning()?.starts_with("not checked");
        let outcome = if was_skipped { "not checked" } else { "not found" };
        Some(format!(" {}quotation {outcome}]", crate::prose::WARNING_START))
    }

    /// Splits the sentence into the text before the quotation, the quotation, and the text after
    /// it.
    pub fn in_sentence(&self) -> (&str, &str, &str) {
        in_sentence(&self.text, self.sentence.as_deref(), self.passage.as_deref())
    }

    /// Returns the reason to show beside the quotation, or `None` if it was verified.
    pub fn warning(&self) -> Option<&str> {
        (!self.found).then(|| {
            self.reason.as_deref().unwrap_or("not found in the replies or in your material")
        })
    }
}

string_enum! {
    /// The sources other than turns that a verdict can quote.
    QuoteSource, "a source" {
        Topic = "topic",
        Context = "context",
        Note = "note",
        FollowUp = "follow_up",
        Verdict = "verdict",
        Background = "background",
        /// A web page that a seat read.
        Page = "page",
        /// A file that the seats could read with their tools.
        File = "file",
    }
}

impl QuoteSource {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Topic => "the question",
            Self::Context => "the context",
            Self::Note => "a note",
            Self::FollowUp => "a follow-up",
            Self::Verdict => "an earlier answer",
            Self::Background => "the saved background",
            Self::Page => "a saved page",
            Self::File => "a file",
        }
    }
}

/// The seats' votes before and after the argument. The votes are counted by modelrunner, not by the
/// judge.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct OpeningAndFinalVotes {
    pub tallies: Vec<OptionVoteCounts>,
    /// The number of seats that named no option in the first round. `final_abstained` counts the
    /// same for each seat's last turn.
    pub opening_abstained: u32,
    pub final_abstained: u32,
    /// The number of seats in `final_abstained` that tried to vote, but whose vote could not be
    /// parsed.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub unreadable: u32,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// The number of votes for one option, in the first round and at the end.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct OptionVoteCounts {
    pub option: String,
    pub opening: u32,
    #[serde(rename = "final")]
    pub closing: u32,
}

impl OpeningAndFinalVotes {
    /// Returns the rows of the vote table: one for each option, then one for abstentions and one
    /// for unreadable votes if there were any.
    pub fn rows(&self) -> Vec<OptionVoteCounts> {
        let abstained = self.final_abstained.saturating_sub(self.unreadable);
        let others = [
            ("(no vote)", self.opening_abstained, abstained),
            ("(unreadable)", 0, self.unreadable),
        ];
        let others = (others.into_iter())
            .filter(|(_, opening, closing)| *opening > 0 || *closing > 0)
            .map(|(name, opening, closing)| OptionVoteCounts {
                option: name.to_owned(),
                opening,
                closing,
            });
        self.tallies.iter().cloned().chain(others).collect()
    }

    /// Returns a warning if there are enough unreadable votes to make or break a tie for first
    /// place.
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

impl SeatAbsence {
    /// Says in one sentence which rounds the seat missed. The reason is left out, because it may
    /// name a backend.
    pub fn summary(&self, seat_name: &str) -> String {
        let rounds: Vec<String> = self.rounds.iter().map(u32::to_string).collect();
        let noun = if rounds.len() == 1 { "round" } else { "rounds" };
        format!("{seat_name} was missing from {noun} {}.", rounds.join(", "))
    }
}
