//! A session's result, in the form in which it is shown to readers.
//!
//! The page, the terminal, the exports, webhooks, MCP and the chat API all render a
//! [`FinalAnswer`]. Warnings, such as that a quotation was not found, are part of its texts, so no
//! output can drop one.

use std::collections::BTreeMap;

use crate::{ClaimRow, ClaimTable, ModelNamesBySeat, Transcript};
use protocol::{
    CheckedQuotation, ClaimEvidence, ClaimSide, Event, OpeningAndFinalVotes, SeatId,
    TextWithQuotations, Verdict, prose,
    text::{count, list},
};

/// A verdict, a critique's draft or a quick reply, with everything that is shown alongside it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct FinalAnswer {
    /// The topic or follow-up that is being answered.
    pub question: String,
    /// The warnings that a reader must see before relying on the answer.
    pub cautions: Vec<String>,
    /// The opening of `text`, without footnote marks.
    pub summary: String,
    /// The whole answer as Markdown, with a mark such as `[1]` for each footnote.
    pub text: String,
    /// The sentences that say who won an adversarial debate and which option the judge chose.
    pub rulings: Vec<String>,
    pub votes: Option<OpeningAndFinalVotes>,
    pub disagreements: Vec<Disagreement>,
    /// The sections that the judge wrote after the answer, or a critic's objections.
    pub sections: Vec<SectionAfterAnswer>,
    pub claims: ClaimTable,
    pub footnotes: Vec<Footnote>,
    /// The small-print notes on how the claims and quotations were verified.
    pub notes: Vec<String>,
    pub names: ModelNamesBySeat,
    /// A sentence that says which models wrote the answer.
    pub authors: String,
}

/// A section with its own heading that is shown after the answer's text.
#[derive(Debug, Clone, PartialEq)]
pub struct SectionAfterAnswer {
    pub heading: String,
    /// The section's paragraphs or list entries, each as its index in [`Verdict::points`] and its
    /// Markdown.
    pub items: Vec<(usize, String)>,
    pub is_list: bool,
    /// Whether the section argues against the answer.
    pub is_dissent: bool,
}

/// A claim on which the models disagree. All its fields are plain text, not Markdown.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Disagreement {
    pub claim: String,
    /// The models that agree and their reason, followed by the models that disagree and theirs.
    pub sides: Vec<DisagreementSide>,
    pub resolution: Option<String>,
}

#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct DisagreementSide {
    /// The models and the side that they take, such as `gpt-5 and qwen3 agree`.
    pub who: String,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Footnote {
    pub number: usize,
    pub quote: CheckedQuotation,
    /// The turn or document in which the quotation was found or, if it was not found, the one that
    /// the judge cited.
    pub source: Option<String>,
}

impl Disagreement {
    pub const HEADING: &str = "Where the models disagree";

    fn from_row(row: &ClaimRow, seats: &[SeatId], names: &ModelNamesBySeat) -> Option<Self> {
        let claim = &row.claim;
        let side = |stand: ClaimSide, verb: &str, reason: &Option<String>| {
            let cells = seats.iter().filter_map(|seat| Some((seat, claim.evidence_of(seat)?)));
            let cells: Vec<(&SeatId, &ClaimEvidence)> =
                cells.filter(|(_, it)| it.stand == stand).collect();
            let name = |(seat, cell): &(&SeatId, &ClaimEvidence)| {
                let warning = if cell.found { "" } else { " [⚠ quotation not found]" };
                format!("{}{warning}", names.with_role(seat))
            };
            let models: Vec<String> = cells.iter().map(name).collect();
            let own_words = || {
                let sentence = cells.iter().find_map(|(_, cell)| cell.sentence.as_ref())?;
                Some(format!("“{sentence}”"))
            };
            let ending = if cells.len() == 1 { "s" } else { "" };
            let reason = reason.clone().or_else(own_words).unwrap_or_default();
            (!cells.is_empty()).then(|| DisagreementSide {
                who: format!("{} {verb}{ending}", list(&models)),
                reason,
            })
        };

        let agreeing = side(ClaimSide::Holds, "agree", &claim.holds_because);
        let disagreeing = side(ClaimSide::Disputes, "disagree", &claim.disputes_because);
        let has_both_sides = agreeing.is_some() && disagreeing.is_some();
        let mut sides: Vec<DisagreementSide> = agreeing.into_iter().chain(disagreeing).collect();
        // The judge's reason for a side is shown even if every model has abandoned that side, or
        // the judge quoted no model for it.
        let reasons = [("For", &claim.holds_because), ("Against", &claim.disputes_because)];
        for (who, reason) in reasons {
            if let Some(reason) = reason
                && sides.iter().all(|side| side.reason != *reason)
            {
                let who = format!("{who}, though no model held to it");
                sides.push(DisagreementSide { who, reason: reason.clone() });
            }
        }

        let is_explained = claim.disputes_because.is_some() || claim.resolution.is_some();
        (has_both_sides || is_explained).then(|| Self {
            claim: claim.text.clone(),
            sides,
            resolution: claim.resolution.clone(),
        })
    }
}

/// Returns the Markdown of each of `points`, with footnote marks that are numbered consecutively
/// across all of them.
pub fn with_footnote_marks<'a>(
    points: impl IntoIterator<Item = &'a TextWithQuotations>,
    mark: impl Fn(usize) -> String,
) -> Vec<String> {
    let mut earlier = 0;
    let mut texts = Vec::new();
    for point in points {
        texts.push(point.with_marks(|index| mark(earlier + index + 1)));
        earlier += point.quotes.len();
    }
    texts
}

/// Returns the footnote mark that is used in plain text and Markdown, such as `[1]`.
pub fn plain_mark(number: usize) -> String {
    format!("[{number}]")
}

impl Transcript {
    /// Returns the latest verdict or draft as an answer. While a follow-up is unanswered, the
    /// previous answer is still returned, with a caution that says so.
    pub fn answer(&self) -> Option<FinalAnswer> {
        let Some((seq, verdict)) = self.verdicts().next_back() else {
            return self.draft_answer();
        };
        let mut answer = self.answer_from(seq, verdict);
        if seq < self.continued_at {
            let caution = "The session was continued after this answer, and has no newer one yet.";
            answer.cautions.insert(0, caution.to_owned());
        }
        Some(answer)
    }

    /// Builds the answer for `verdict`, which was stored by event `seq`.
    pub fn answer_from(&self, seq: i64, verdict: &Verdict) -> FinalAnswer {
        let names = self.model_names_at(seq);
        let claims = ClaimTable::new(self, verdict, &names);
        let disagreements =
            claims.rows.iter().filter_map(|row| Disagreement::from_row(row, &claims.seats, &names));
        let ruling = verdict.ruling.as_ref().map(|it| it.explain(|seat| names.with_role(seat)));
        let texts = with_footnote_marks(verdict.points(), plain_mark);
        let footnotes = self.footnotes(verdict.points().flat_map(|point| &point.quotes), &names);

        let mut notes = Vec::from_iter(verdict.claims_note.clone());
        if footnotes.iter().any(|note| note.quote.found && note.quote.sentence.is_none()) {
            let note = "An earlier version checked these quotations. It accepted ellipses and single words.";
            notes.push(note.to_owned());
        }
        notes.extend(self.sources_note(&footnotes));
        let advisers: Vec<String> = claims.seats.iter().map(|seat| names.with_role(seat)).collect();
        let authors = format!(
            "Written by the AI model {}, as the judge of replies from {}.",
            names.model(&SeatId::Judge),
            list(&advisers),
        );
        FinalAnswer {
            question: verdict.question.clone(),
            cautions: self.cautions(seq, verdict, &names),
            summary: verdict.summary.clone(),
            rulings: ruling.into_iter().chain(self.choice_sentence(verdict)).collect(),
            votes: verdict.votes.clone(),
            disagreements: disagreements.collect(),
            sections: sections(verdict, &texts),
            text: texts.into_iter().next().unwrap_or_default(),
            claims,
            footnotes,
            notes,
            names,
            authors,
        }
    }

    /// Builds the answer for a quick reply (one model's response to a question about the session),
    /// whose quotations were verified in the same way as a verdict's.
    pub fn reply_from(&self, seq: i64, text: &str, quotes: &[CheckedQuotation]) -> FinalAnswer {
        let names = self.model_names_at(seq);
        let point = TextWithQuotations { text: text.to_owned(), quotes: quotes.to_vec() };
        let stored = self.entries.iter().find(|entry| entry.seq == seq);
        let cut = stored.and_then(|entry| match &entry.event {
            Event::Answered { turn, .. } => turn.cut,
            _ => None,
        });
        FinalAnswer {
            cautions: Vec::from_iter(cut.map(|cut| cut.explain().to_owned())),
            summary: prose::summary(text).to_owned(),
            text: with_footnote_marks([&point], plain_mark).concat(),
            footnotes: self.footnotes(quotes, &names),
            names,
            ..FinalAnswer::default()
        }
    }

    /// Builds the answer from the last draft and the critic's objections in the critique mode, or
    /// from the seat's reply in the prompt mode.
    fn draft_answer(&self) -> Option<FinalAnswer> {
        let draft = self.result()?;
        let (seq, _) = self.all_turns().find(|(_, turn)| turn.number == draft.number)?;
        let names = self.model_names();
        let mut cautions: Vec<String> = draft.cautions().map(str::to_owned).collect();
        let mut sections = Vec::new();
        if self.mode.drafter().is_some() && self.concession().is_none() {
            cautions.push("The critic has not accepted this draft.".to_owned());
        }
        if let Some(objections) = self.objections() {
            sections.push(SectionAfterAnswer {
                heading: "Objections that still stand".to_owned(),
                items: vec![(0, prose::with_closed_fence(&objections.marked_text()))],
                is_list: false,
                is_dissent: true,
            });
        }

        let follow_up_text = self.entries.iter().rev().find_map(|entry| match &entry.event {
            Event::Continued { follow_up, .. } if entry.seq < seq => follow_up.clone(),
            _ => None,
        });
        let models: Vec<String> = self.speakers().map(|seat| names.with_role(&seat.id)).collect();
        let text = draft.marked_text();
        Some(FinalAnswer {
            question: follow_up_text.unwrap_or_else(|| self.spec.topic.clone()),
            cautions,
            summary: prose::summary(&text).to_owned(),
            text: prose::with_closed_fence(&text),
            sections,
            authors: format!("Written with AI: {}.", list(&models)),
            names,
            ..FinalAnswer::default()
        })
    }

    fn cautions(&self, seq: i64, verdict: &Verdict, names: &ModelNamesBySeat) -> Vec<String> {
        let mut cautions = Vec::new();
        if self.is_follow_up_unanswered_at(seq) {
            let caution = "No model answered this follow-up. The judge wrote this alone, from the earlier replies.";
            cautions.push(caution.to_owned());
        }
        for absence in &verdict.missing {
            let summary = absence.summary(&names.with_role(&absence.seat));
            cautions.push(format!("{summary} {}", absence.reason));
        }
        if let Some(note) = &verdict.seats_note {
            cautions.push(note.clone());
        }
        cautions.extend(self.tools_caution(|seat| names.with_role(seat)));
        if let Some(cut) = verdict.cut {
            cautions.push(format!("{} The answer may be incomplete.", cut.explain()));
        }
        let failed = verdict.points().flat_map(|point| &point.quotes).filter(|quote| !quote.found);
        let failed_count = failed.count() as u64;
        if failed_count > 0 {
            let quotations = count(failed_count, "quotation");
            cautions.push(format!("{quotations} could not be verified. Look for the mark ⚠."));
        }
        if verdict.partly_checked {
            let max_quotations = Verdict::MAX_QUOTATIONS;
            cautions.push(format!("Only its first {max_quotations} quotations have been checked."));
        }
        cautions
    }

    fn footnotes<'a>(
        &self,
        quotes: impl IntoIterator<Item = &'a CheckedQuotation>,
        names: &ModelNamesBySeat,
    ) -> Vec<Footnote> {
        let seats: BTreeMap<u32, &SeatId> = self.turns().map(|it| (it.number, &it.seat)).collect();
        let footnote = |(quote, number): (&CheckedQuotation, usize)| {
            let turn = quote.turn.map(|turn| match seats.get(&turn) {
                Some(seat) => format!("{}, turn {turn}", names.with_role(seat)),
                None => format!("turn {turn}"),
            });
            let other = quote.source.map(|source| source.describe().to_owned());
            let document = quote.document.as_ref().map(|name| match self.saved_page(name) {
                Some(saved) => format!("{name}, saved on {}", saved.day()),
                None => name.clone(),
            });
            Footnote { number, quote: quote.clone(), source: document.or(other).or(turn) }
        };
        quotes.into_iter().zip(1..).map(footnote).collect()
    }

    /// Returns a sentence that says which option the judge chose. Returns `None` if the session has
    /// no options, or if the verdict was stored by a release that did not ask the judge to choose.
    fn choice_sentence(&self, verdict: &Verdict) -> Option<String> {
        let was_asked_to_choose = !verdict.claims.is_empty() || verdict.claims_note.is_some();
        match &verdict.option {
            Some(option) => Some(format!("The judge chooses: {option}")),
            None => (was_asked_to_choose && !self.spec.options.is_empty())
                .then(|| "The judge named none of the options.".to_owned()),
        }
    }

    /// Returns the answer's text or a review's summary, for use in a table cell or a webhook.
    pub fn result_text(&self) -> Option<String> {
        match self.verdict() {
            Some(verdict) => Some(verdict.answer.with_marks(|_| String::new())),
            None if let Some(review) = self.review() => Some(review.summary()),
            None => self.result().map(|turn| turn.text.clone()),
        }
    }

    /// Whether the session has a result that can be sent to someone else, and no seat is still
    /// working on that result.
    pub fn can_be_forwarded(&self) -> bool {
        let is_settled = self.state.is_over() || self.open_question.is_some();
        let has_result = self.result().is_some() || self.as_review().is_some();
        match self.verdicts().next_back() {
            Some((seq, _)) => is_settled || seq < self.continued_at,
            None => is_settled && has_result,
        }
    }
}

/// Builds the sections that follow the answer. `texts` holds the Markdown of each item of
/// [`Verdict::points`]: the answer first, and then each entry of the later sections.
fn sections(verdict: &Verdict, texts: &[String]) -> Vec<SectionAfterAnswer> {
    let mut texts = texts.iter().cloned().enumerate().skip(1);
    let mut sections = Vec::new();
    if verdict.other_answer.is_some() {
        sections.push(SectionAfterAnswer {
            heading: "The answer when the judge read the other side first".to_owned(),
            items: texts.next().into_iter().collect(),
            is_list: false,
            is_dissent: true,
        });
    }
    for (heading, points) in verdict.sections() {
        let items = points.iter().zip(texts.by_ref()).filter(|(it, _)| !verdict.repeats_claim(it));
        sections.push(SectionAfterAnswer {
            heading: heading.to_owned(),
            items: items.map(|(_, text)| text).collect(),
            is_list: true,
            is_dissent: heading == verdict.heading(2),
        });
    }
    sections.retain(|section| !section.items.is_empty());
    sections
}
