//! Finds the quotations in a reply, and the source to which each is attributed.
//!
//! Models are asked to write `[T3: "words"]` and `[lease.txt: "words"]`. They also use other
//! brackets and marks, and plain quotations. A reader would trust those just as much, so they are
//! found too.

mod credits;
mod documents;
mod marks;

use std::ops::Range;

use protocol::{Verdict, prose::CodeBlockTracker, text::clip};
use transcript::Transcript;

use self::credits::{CitableSeatsAndDocuments, SEPARATORS, turn_number};
pub(crate) use self::{
    credits::CitedSource,
    documents::{line_in_label, matches_document_name},
};
pub(super) use self::{documents::ANY_DOCUMENT, marks::BRACKETS};
use super::words::word_count;

const MAX_QUOTATIONS: usize = Verdict::MAX_QUOTATIONS;
const MAX_QUOTATION_BYTES: usize = 10_000;
const MAX_LABEL_BYTES: usize = 160;
const MAX_ADDRESS_LABEL_BYTES: usize = 2_000;
/// The longest page or section that may follow the words, as in `[lease.pdf: "words", page 2]`.
const MAX_LOCATOR_BYTES: usize = 40;
/// The number of bytes before an unbracketed quotation within which a document's name counts as the
/// quotation's source.
const DOCUMENT_CLAUSE_BYTES: usize = 60;
/// The number of bytes before an unbracketed quotation that are searched for its author's name.
const CLAUSE_BYTES: usize = 200;
/// The minimum number of words in an unbracketed quotation. Anything shorter is treated as a quoted
/// term, unless it is explicitly attributed to a turn or a document.
const MIN_PLAIN_QUOTATION_WORDS: usize = 4;
const COLONS: [char; 2] = [':', '：'];

/// How a quotation is punctuated in a model's reply, such as with brackets or quotation marks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum QuotationSyntax {
    /// The citation has brackets and quotation marks, as in `[T3: "words"]`.
    Bracketed,
    /// The citation has brackets but no quotation marks, as in `[T3: words]`.
    Unmarked,
    /// The words are in quotation marks without brackets, so they may quote the user even if they
    /// follow a seat's name.
    Plain,
    /// The text starts like a citation, but the quoted words cannot be determined.
    Unreadable,
}

/// A quotation that was found in a reply and has not been verified yet.
#[derive(Debug)]
pub(crate) struct CitationToVerify<'a> {
    pub words: &'a str,
    /// The sources to which the words are attributed. A match in any one of them is enough, and an
    /// empty list allows every source.
    pub credits: Vec<CitedSource>,
    pub form: QuotationSyntax,
    /// The label before the words inside the brackets, and any page or section after the words.
    pub label: [&'a str; 2],
}

impl<'a> CitationToVerify<'a> {
    pub fn new(words: &'a str, credits: Vec<CitedSource>, form: QuotationSyntax) -> Self {
        Self { words, credits, form, label: ["", ""] }
    }
}

/// The citations in one pair of brackets, or one plain quotation.
#[derive(Debug)]
pub(crate) struct CitationGroup<'a> {
    pub span: Range<usize>,
    pub citations: Vec<CitationToVerify<'a>>,
}

/// The parsed citations, and the remaining text after them.
type ParsedCitations<'p> = (Vec<CitationToVerify<'p>>, &'p str);

/// The start of a citation, as in `T3: "`.
struct ParsedCitationPrefix<'p> {
    credits: Vec<CitedSource>,
    label: &'p str,
    /// The text after the opening quotation mark.
    inside: &'p str,
}

/// A parser for the citations in the texts of one reply. It stops after `MAX_QUOTATIONS` attempts
/// in total.
pub(crate) struct CitationParser<'a> {
    citable: CitableSeatsAndDocuments<'a>,
    attempts: usize,
}

impl<'a> CitationParser<'a> {
    pub fn new(transcript: &'a Transcript) -> Self {
        Self { citable: CitableSeatsAndDocuments::new(transcript), attempts: 0 }
    }

    /// Resets the count of parsed quotations, so that the same text can be parsed again.
    pub fn restart(&mut self) {
        self.attempts = 0;
    }

    pub fn has_exceeded_limit(&self) -> bool {
        self.attempts > MAX_QUOTATIONS
    }

    fn count_attempt(&mut self) -> bool {
        self.attempts += 1;
        !self.has_exceeded_limit()
    }

    /// Returns all the citations in `text`, in order. Fenced code is skipped.
    pub fn read<'p>(&mut self, text: &'p str) -> Vec<CitationGroup<'p>> {
        let mut found = Vec::new();
        let mut code = CodeBlockTracker::default();
        let mut prose_start = 0;
        let mut offset = 0;
        for line in text.split_inclusive('\n') {
            if code.contains(line) {
                found.extend(self.read_prose(&text[..offset], prose_start));
                prose_start = offset + line.len();
            }
            offset += line.len();
        }
        found.extend(self.read_prose(text, prose_start));
        found
    }

    /// Parses the citations in `text` from offset `start` onwards.
    fn read_prose<'p>(&mut self, text: &'p str, start: usize) -> Vec<CitationGroup<'p>> {
        let mut found = Vec::new();
        let mut index = start;
        let mut clause_start = start;
        let mut in_code = false;
        while let Some(next) = text[index..].chars().next().filter(|_| !self.has_exceeded_limit()) {
            let rest = &text[index..];
            let from =
                text.ceil_char_boundary(index.saturating_sub(CLAUSE_BYTES).max(clause_start));
            let mut parsed = self.parse_bracketed(rest, in_code);
            if parsed.is_none() && !in_code {
                parsed = self.parse_plain(rest, &text[from..index]);
                if let Some((citations, _)) = &mut parsed {
                    citations.retain(|_| self.count_attempt());
                }
            }
            let Some((citations, after)) = parsed else {
                in_code = (in_code != (next == '`')) && next != '\n';
                index += next.len_utf8();
                continue;
            };
            let end = text.len() - after.len();
            if !citations.is_empty() {
                found.push(CitationGroup { span: index..end, citations });
            }
            index = end;
            clause_start = end;
        }
        found
    }

    /// Parses `"words"` at the start of `text`. The words are attributed to the source named in
    /// brackets right after them, or else in the sentence before them.
    fn parse_plain<'p>(&self, text: &'p str, before: &str) -> Option<ParsedCitations<'p>> {
        let (words, after) = marks::parse_quotation(text, before)?;
        let next = clip(after, MAX_LABEL_BYTES).trim_start_matches([' ', ',', '.', '。']);
        let label = BRACKETS.iter().find_map(|(open, close)| {
            next.strip_prefix(*open)?.split_once(*close).map(|(label, _)| label)
        });
        let label = label.filter(|label| self.parse_opening(label, false).is_none());
        let credit = label.and_then(|label| {
            let mentioned =
                || self.citable.documents.mentioned_in(label).map(CitedSource::Document);
            self.citable.source_for_label(label).or_else(mentioned)
        });
        // A straight `'` is usually an apostrophe, so it opens a quotation only after a colon or if
        // a source is cited for the words.
        if text.starts_with('\'') && credit.is_none() && !before.trim_end().ends_with(COLONS) {
            return None;
        }

        let is_labelled = credit.is_some() || before.trim_end().ends_with(COLONS);
        let credits = credit.map_or_else(|| self.credited_before(before), |credit| vec![credit]);
        let is_explicit = credits.iter().any(|credit| match credit {
            CitedSource::Turn(_) => true,
            CitedSource::Document(_) => is_labelled,
            _ => false,
        });
        let counts = is_explicit || word_count(words) >= MIN_PLAIN_QUOTATION_WORDS;
        let citation = CitationToVerify::new(words, credits, QuotationSyntax::Plain);
        Some((Vec::from_iter(counts.then_some(citation)), after))
    }

    /// Returns the document, turns or seats that the sentence before an unbracketed quotation
    /// names.
    fn credited_before(&self, before: &str) -> Vec<CitedSource> {
        let line = before.trim_end().rsplit('\n').next().unwrap_or_default();
        let near =
            &line[line.ceil_char_boundary(line.len().saturating_sub(DOCUMENT_CLAUSE_BYTES))..];
        // The full stop in `p. 4` does not end a sentence.
        let mut stops = near.rmatch_indices(". ").map(|(index, _)| &near[index + 2..]);
        let near = stops.find(|after| !after.starts_with(char::is_numeric)).unwrap_or(near);
        if let Some(name) = self.citable.documents.mentioned_in(near) {
            return vec![CitedSource::Document(name)];
        }
        let sentence = line.rsplit(". ").next().and_then(|text| text.rsplit('。').next());
        credits::named_in_text(self.citable.spec, sentence.unwrap_or_default())
    }

    /// Whether a citation such as `[T3: "words" and so on]` will be parsed as a plain quotation.
    /// `inside` starts at its label.
    fn has_plain_quotation(&self, inside: &str) -> bool {
        let first = clip(inside, CLAUSE_BYTES / 2).find(marks::is_opening);
        let found = first.and_then(|index| self.parse_plain(&inside[index..], &inside[..index]));
        found.is_some_and(|(citations, _)| !citations.is_empty())
    }

    /// Parses a citation in any kind of brackets at the start of `text`.
    fn parse_bracketed<'p>(&mut self, text: &'p str, in_code: bool) -> Option<ParsedCitations<'p>> {
        let (open, close) = BRACKETS.into_iter().find(|(open, _)| text.starts_with(*open))?;
        let inside = &text[open.len_utf8()..];
        let is_square = !"(（".contains(open);
        let Some(opening) = self.parse_opening(inside, is_square && !in_code) else {
            return self.parse_without_marks(inside, close, is_square, in_code);
        };
        let credits = opening.credits.clone();
        let words = opening.inside;
        // Round brackets in inline code are a function call, as in `open("notes.txt", "r")`.
        if in_code && !is_square {
            return None;
        }
        if let Some(parsed) = self.parse_with_marks(opening, close) {
            return Some(parsed);
        }
        if credits.is_empty() {
            return self.parse_without_marks(inside, close, is_square, in_code);
        }
        let (span, after) = split_at_closing_bracket(words, close);
        let label = &inside[..inside.len() - words.len()];
        let is_plain = !in_code && self.has_plain_quotation(&inside[..label.len() + span.len()]);
        let is_known = is_square || label.contains(COLONS);
        let citation = CitationToVerify::new(span, credits, QuotationSyntax::Unreadable);
        (is_known && !is_plain && !self.has_exceeded_limit()).then(|| (vec![citation], after))
    }

    /// Parses the rest of a citation after its opening, such as `words"]` or `words"; B: "more"]`.
    fn parse_with_marks<'p>(
        &mut self,
        mut opening: ParsedCitationPrefix<'p>,
        close: char,
    ) -> Option<ParsedCitations<'p>> {
        let mut citations = Vec::new();
        while self.count_attempt() {
            let ParsedCitationPrefix { credits, label, inside } = opening;
            let is_document = matches!(credits[..], [CitedSource::Document(_)]);
            let mut marks = until_next_citation(inside).match_indices(marks::is_closing);
            let (end, locator, rest, next) = marks.find_map(|(end, mark)| {
                let after = &inside[end + mark.len()..];
                let gap = clip(after, 8);
                let rest = gap.trim_start_matches(|c| SEPARATORS.contains(&c) || c == '*');
                let rest = &after[gap.len() - rest.len()..];
                // One label may cover several quotations, as in `[T3: "these", "those"]` and `[T3:
                // "these" and "those"]`.
                let joined = rest.strip_prefix("and ");
                let is_list = after.starts_with([',', ';', '，', '；', '、']) || mark == "」";
                let same_author = joined.or(Some(rest).filter(|_| is_list));
                let same_author =
                    same_author.and_then(|it| it.strip_prefix(['"', '“', '„', '«', '「']));
                let next = same_author.map(|inside| ParsedCitationPrefix {
                    credits: credits.clone(),
                    label,
                    inside,
                });
                let next = next.or_else(|| self.parse_opening(rest, false));
                let locator = if is_document && next.is_none() { locator(rest, close) } else { "" };
                let rest = &rest[locator.len()..];
                (strip_closing_bracket(rest, close).is_some() || next.is_some())
                    .then_some((end, locator, rest, next))
            })?;
            let words = &inside[..end];
            citations.push(CitationToVerify {
                words,
                credits,
                form: QuotationSyntax::Bracketed,
                label: [label, locator],
            });
            if let Some(after) = strip_closing_bracket(rest, close) {
                return Some((citations, after));
            }
            opening = next?;
        }
        None
    }

    /// Parses a citation without quotation marks, such as `T3: words]`. A link's text and a
    /// reference such as `[T3 and T4]` are not citations.
    fn parse_without_marks<'p>(
        &mut self,
        text: &'p str,
        close: char,
        is_square: bool,
        in_code: bool,
    ) -> Option<ParsedCitations<'p>> {
        let (turn, rest) = turn_number(text.trim_start_matches([' ', '*']))?;
        let after_colon = rest.trim_start_matches([' ', '\u{a0}', '*']).strip_prefix(COLONS);
        let start = clip(rest, MAX_LABEL_BYTES).split([close, '\n']).next().unwrap_or_default();
        let has_words = || {
            word_count(start) >= 3 && credits::named_in_text(self.citable.spec, start).is_empty()
        };
        if !(after_colon.is_some() || (is_square && has_words())) || !self.count_attempt() {
            return None;
        }
        let inside = after_colon.unwrap_or(rest);
        let (words, after) = split_at_closing_bracket(inside, close);
        let is_closed = words.len() + after.len() < inside.len();
        let is_plain = !in_code && self.has_plain_quotation(&text[..text.len() - after.len()]);
        if is_plain || after.starts_with('(') {
            return None;
        }
        let form = if after_colon.is_some() && is_closed {
            QuotationSyntax::Unmarked
        } else {
            QuotationSyntax::Unreadable
        };
        Some((vec![CitationToVerify::new(words, vec![CitedSource::Turn(turn)], form)], after))
    }

    /// Parses a label and an opening quotation mark, such as `T3: "`. If `any_label` is set, a
    /// label that ends in a colon is accepted even if it names no known source.
    fn parse_opening<'p>(
        &self,
        text: &'p str,
        any_label: bool,
    ) -> Option<ParsedCitationPrefix<'p>> {
        // A web address may be long, and may have an apostrophe in it.
        let address = text
            .starts_with("http")
            .then(|| protocol::web_addresses(clip(text, MAX_ADDRESS_LABEL_BYTES)).next())
            .flatten();
        let address_length = address.filter(|it| text.starts_with(it)).map_or(0, str::len);
        let start = clip(text, address_length + MAX_LABEL_BYTES);
        let ends = |c: char| marks::is_opening(c) || "\n[]【】".contains(c);
        let name_length = self.citable.documents.length_with_marks(start).max(address_length);
        let mut found = start[name_length..]
            .match_indices(ends)
            .map(|(index, mark)| (name_length + index, mark));
        let (mut index, mut mark) = found.next()?;
        // The label may itself contain a quoted name, as in `[costs.xlsx, sheet "Q1": "words"]`.
        if let (Some((closing, _)), Some((third, third_mark))) = (found.next(), found.next())
            && !text[..index].trim_end().ends_with(COLONS)
            && text[closing..third].trim_end().ends_with(COLONS)
            && self.citable.documents.mentioned_in(&text[..index]).is_some()
        {
            index = third;
            mark = third_mark;
        }
        if !mark.starts_with(marks::is_opening) {
            return None;
        }

        let label = &text[..index];
        // In `[T3: it's fine]`, the mark is an apostrophe.
        if "'’".contains(mark) && label.ends_with(char::is_alphabetic) {
            return None;
        }
        // In `(see lease.txt, §2) and "words"`, the brackets close before the quotation mark, so
        // they do not hold the quotation.
        if label.matches(')').count() > label.matches('(').count() {
            return None;
        }
        let credits = match self.citable.source_for_label(label) {
            Some(credit) => vec![credit],
            None if any_label && label.trim_end().ends_with(COLONS) => Vec::new(),
            None => return None,
        };
        Some(ParsedCitationPrefix { credits, label, inside: &text[index + mark.len()..] })
    }
}

/// Returns the page or section at the start of `text`, if nothing else comes before the closing
/// bracket.
fn locator(text: &str, close: char) -> &str {
    let start = clip(text, MAX_LOCATOR_BYTES);
    let locator = &start[..start.find(closing_brackets(close)).unwrap_or(0)];
    let is_locator = locator.contains(char::is_numeric)
        && locator.split_whitespace().count() <= 3
        && !locator.contains(|c| marks::is_opening(c) || c == '\n');
    if is_locator { locator } else { "" }
}

/// Strips a closing bracket, half-width or full-width, from the start of `text`.
fn strip_closing_bracket(text: &str, close: char) -> Option<&str> {
    text.strip_prefix(closing_brackets(close))
}

fn closing_brackets(close: char) -> &'static [char] {
    if ")）".contains(close) { &[')', '）'] } else { &[']', '】', '］', '〕'] }
}

/// Splits `text` at the closing bracket or, if there is none, at the furthest point on the line
/// that a citation can reach.
fn split_at_closing_bracket(text: &str, close: char) -> (&str, &str) {
    let line = until_next_citation(text).lines().next().unwrap_or_default();
    let (words, after) = text.split_at(line.find(closing_brackets(close)).unwrap_or(line.len()));
    (words, strip_closing_bracket(after, close).unwrap_or(after))
}

/// Returns `text` up to the next citation, so that a citation with a missing closing mark cannot
/// swallow the next one.
fn until_next_citation(text: &str) -> &str {
    let text = clip(text, MAX_QUOTATION_BYTES);
    let is_citation = |(index, bracket): &(usize, &str)| {
        turn_number(&text[index + bracket.len()..])
            .is_some_and(|(_, rest)| rest.starts_with(COLONS))
    };
    let next = text.match_indices(['[', '【', '［']).find(is_citation);
    &text[..next.map_or(text.len(), |(index, _)| index)]
}
