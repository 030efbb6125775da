//! Finding what a reply presents as quoted, and whom it credits.
//!
//! Models are asked for `[T3: "words"]` and `[lease.txt: "words"]`. They also write other brackets and
//! marks, and plain quotations, and a reader would trust those just as much.

mod credits;
mod documents;
mod marks;

use std::ops::Range;

use protocol::{Verdict, prose::CodeBlocks, text::clip};
use transcript::Transcript;

use self::credits::{Creditable, SEPARATORS, turn_number};
pub(crate) use self::{credits::Credit, documents::is_called};
pub(super) use self::{documents::ANY_DOCUMENT, marks::BRACKETS};
use super::words::word_count;

const MAX_QUOTATIONS: usize = Verdict::MAX_QUOTATIONS;
const MAX_QUOTATION_BYTES: usize = 10_000;
const MAX_LABEL_BYTES: usize = 160;
/// The longest page or section that may follow the words, as in `[lease.pdf: "words", page 2]`.
const MAX_LOCATOR_BYTES: usize = 40;
/// How far before a plain quotation a document's name counts as its source.
const DOCUMENT_CLAUSE_BYTES: usize = 60;
/// How far before a plain quotation its author's name is looked for.
const CLAUSE_BYTES: usize = 200;
/// Fewer words than this in plain quotation marks are a term, unless a turn is named beside them.
const PLAIN_QUOTATION_WORDS: usize = 4;
const COLONS: [char; 2] = [':', '：'];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Bracketed,
    /// In brackets but without quotation marks, as in `[T3: words]`.
    Unmarked,
    /// In plain quotation marks, where the words may as well be the user's.
    Plain,
    /// It starts as a citation, but which words it quotes cannot be told.
    Unreadable,
}

#[derive(Debug)]
pub(crate) struct Citation<'a> {
    pub words: &'a str,
    /// Any of these may have said them. With none, anyone may.
    pub credits: Vec<Credit>,
    pub form: Form,
    /// What stands before the words in its brackets, and any page or section after them.
    pub label: [&'a str; 2],
}

impl<'a> Citation<'a> {
    pub fn new(words: &'a str, credits: Vec<Credit>, form: Form) -> Self {
        Self { words, credits, form, label: ["", ""] }
    }
}

/// The citations in one pair of brackets, or one plain quotation.
#[derive(Debug)]
pub(crate) struct Cited<'a> {
    pub span: Range<usize>,
    pub citations: Vec<Citation<'a>>,
}

/// Citations, and the text after them.
type Lifted<'p> = (Vec<Citation<'p>>, &'p str);

/// The start of a citation, as in `T3: "`.
struct Opening<'p> {
    credits: Vec<Credit>,
    label: &'p str,
    /// What follows the quotation mark.
    inside: &'p str,
}

/// Reads the texts of one reply.
pub(crate) struct Reader<'a> {
    creditable: Creditable<'a>,
    tries: usize,
}

impl<'a> Reader<'a> {
    pub fn new(transcript: &'a Transcript) -> Self {
        Self { creditable: Creditable::new(transcript), tries: 0 }
    }

    /// Forgets how many quotations have been read, so that the same text can be read again.
    pub fn restart(&mut self) {
        self.tries = 0;
    }

    pub fn has_left_some_out(&self) -> bool {
        self.tries > MAX_QUOTATIONS
    }

    fn may_try(&mut self) -> bool {
        self.tries += 1;
        !self.has_left_some_out()
    }

    /// All that `text` quotes, in order. Fenced code is not read.
    pub fn read<'p>(&mut self, text: &'p str) -> Vec<Cited<'p>> {
        let mut found = Vec::new();
        let mut code = CodeBlocks::default();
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

    /// Reads `text` from `start` to its end.
    fn read_prose<'p>(&mut self, text: &'p str, start: usize) -> Vec<Cited<'p>> {
        let mut found = Vec::new();
        let mut at = start;
        let mut clause_start = start;
        let mut in_code = false;
        while let Some(next) = text[at..].chars().next().filter(|_| !self.has_left_some_out()) {
            let rest = &text[at..];
            let from = text.ceil_char_boundary(at.saturating_sub(CLAUSE_BYTES).max(clause_start));
            let mut lifted = self.bracketed(rest, in_code);
            if lifted.is_none() && !in_code {
                lifted = self.plain(rest, &text[from..at]);
                if let Some((citations, _)) = &mut lifted {
                    citations.retain(|_| self.may_try());
                }
            }
            let Some((citations, after)) = lifted else {
                in_code = (in_code != (next == '`')) && next != '\n';
                at += next.len_utf8();
                continue;
            };
            let end = text.len() - after.len();
            if !citations.is_empty() {
                found.push(Cited { span: at..end, citations });
            }
            at = end;
            clause_start = end;
        }
        found
    }

    /// Reads `"words"` at the start of `text`. It credits those named in brackets right after it,
    /// or else in the sentence before it.
    fn plain<'p>(&self, text: &'p str, before: &str) -> Option<Lifted<'p>> {
        let (words, after) = marks::between(text, before)?;
        let next = clip(after, MAX_LABEL_BYTES).trim_start_matches([' ', ',', '.', '。']);
        let label = BRACKETS.iter().find_map(|(open, close)| {
            next.strip_prefix(*open)?.split_once(*close).map(|(label, _)| label)
        });
        let label = label.filter(|label| self.opening(label, false).is_none());
        let credit = label.and_then(|label| {
            let mentioned = || self.creditable.documents.mentioned_in(label).map(Credit::Document);
            self.creditable.of_label(label).or_else(mentioned)
        });
        // A straight single mark is most often an apostrophe.
        if text.starts_with('\'') && credit.is_none() && !before.trim_end().ends_with(COLONS) {
            return None;
        }
        let is_labelled = credit.is_some() || before.trim_end().ends_with(COLONS);
        let credits = credit.map_or_else(|| self.credited_before(before), |credit| vec![credit]);
        let is_explicit = credits.iter().any(|credit| match credit {
            Credit::Turn(_) => true,
            Credit::Document(_) => is_labelled,
            _ => false,
        });
        let counts = is_explicit || word_count(words) >= PLAIN_QUOTATION_WORDS;
        let citation = Citation::new(words, credits, Form::Plain);
        Some((Vec::from_iter(counts.then_some(citation)), after))
    }

    /// The document, turns or seats that the sentence before a plain quotation names.
    fn credited_before(&self, before: &str) -> Vec<Credit> {
        let line = before.trim_end().rsplit('\n').next().unwrap_or_default();
        let near =
            &line[line.ceil_char_boundary(line.len().saturating_sub(DOCUMENT_CLAUSE_BYTES))..];
        // The full stop in `p. 4` ends no sentence.
        let mut stops = near.rmatch_indices(". ").map(|(at, _)| &near[at + 2..]);
        let near = stops.find(|after| !after.starts_with(char::is_numeric)).unwrap_or(near);
        if let Some(name) = self.creditable.documents.mentioned_in(near) {
            return vec![Credit::Document(name)];
        }
        let sentence = line.rsplit(". ").next().and_then(|text| text.rsplit('。').next());
        credits::in_text(self.creditable.spec, sentence.unwrap_or_default())
    }

    /// Whether `[T3: "words" and so on]`, given from its label, will be read as a plain quotation.
    fn has_plain(&self, inside: &str) -> bool {
        let first = clip(inside, CLAUSE_BYTES / 2).find(marks::is_opening);
        let found = first.and_then(|at| self.plain(&inside[at..], &inside[..at]));
        found.is_some_and(|(citations, _)| !citations.is_empty())
    }

    /// Reads a citation in any brackets at the start of `text`.
    fn bracketed<'p>(&mut self, text: &'p str, in_code: bool) -> Option<Lifted<'p>> {
        let (open, close) = BRACKETS.into_iter().find(|(open, _)| text.starts_with(*open))?;
        let inside = &text[open.len_utf8()..];
        let is_square = !"(（".contains(open);
        let Some(opening) = self.opening(inside, is_square && !in_code) else {
            return self.without_marks(inside, close, is_square, in_code);
        };
        let credits = opening.credits.clone();
        let words = opening.inside;
        // As in `open("notes.txt", "r")`.
        if in_code && !is_square {
            return None;
        }
        if let Some(lifted) = self.with_marks(opening, close) {
            return Some(lifted);
        }
        if credits.is_empty() {
            return self.without_marks(inside, close, is_square, in_code);
        }
        let (span, after) = span(words, close);
        let label = &inside[..inside.len() - words.len()];
        let is_plain = !in_code && self.has_plain(&inside[..label.len() + span.len()]);
        let is_known = is_square || label.contains(COLONS);
        let citation = Citation::new(span, credits, Form::Unreadable);
        (is_known && !is_plain && !self.has_left_some_out()).then(|| (vec![citation], after))
    }

    /// Reads `words"]` or `words"; B: "more"]`.
    fn with_marks<'p>(&mut self, mut opening: Opening<'p>, close: char) -> Option<Lifted<'p>> {
        let mut citations = Vec::new();
        while self.may_try() {
            let Opening { credits, label, inside } = opening;
            let is_document = matches!(credits[..], [Credit::Document(_)]);
            let mut marks = until_next_citation(inside).match_indices(marks::is_closing);
            let (end, locator, rest, next) = marks.find_map(|(end, mark)| {
                let after = &inside[end + mark.len()..];
                let gap = clip(after, 8);
                let rest = gap.trim_start_matches(|c| SEPARATORS.contains(&c) || c == '*');
                let rest = &after[gap.len() - rest.len()..];
                // As in `[T3: "these", "those"]` and `[T3: "these" and "those"]`.
                let joined = rest.strip_prefix("and ");
                let is_list = after.starts_with([',', ';', '，', '；', '、']) || mark == "」";
                let same_author = joined.or(Some(rest).filter(|_| is_list));
                let same_author =
                    same_author.and_then(|it| it.strip_prefix(['"', '“', '„', '«', '「']));
                let next =
                    same_author.map(|inside| Opening { credits: credits.clone(), label, inside });
                let next = next.or_else(|| self.opening(rest, false));
                let locator = if is_document && next.is_none() { locator(rest, close) } else { "" };
                let rest = &rest[locator.len()..];
                (closes(rest, close).is_some() || next.is_some())
                    .then_some((end, locator, rest, next))
            })?;
            let words = &inside[..end];
            citations.push(Citation {
                words,
                credits,
                form: Form::Bracketed,
                label: [label, locator],
            });
            if let Some(after) = closes(rest, close) {
                return Some((citations, after));
            }
            opening = next?;
        }
        None
    }

    /// Reads `T3: words]`. A link's text and a reference such as `[T3 and T4]` are left alone.
    fn without_marks<'p>(
        &mut self,
        text: &'p str,
        close: char,
        is_square: bool,
        in_code: bool,
    ) -> Option<Lifted<'p>> {
        let (turn, rest) = turn_number(text.trim_start_matches([' ', '*']))?;
        let after_colon = rest.trim_start_matches([' ', '\u{a0}', '*']).strip_prefix(COLONS);
        let start = clip(rest, MAX_LABEL_BYTES).split([close, '\n']).next().unwrap_or_default();
        let has_words =
            || word_count(start) >= 3 && credits::in_text(self.creditable.spec, start).is_empty();
        if !(after_colon.is_some() || (is_square && has_words())) || !self.may_try() {
            return None;
        }
        let inside = after_colon.unwrap_or(rest);
        let (words, after) = span(inside, close);
        let is_closed = words.len() + after.len() < inside.len();
        let is_plain = !in_code && self.has_plain(&text[..text.len() - after.len()]);
        if is_plain || after.starts_with('(') {
            return None;
        }
        let form =
            if after_colon.is_some() && is_closed { Form::Unmarked } else { Form::Unreadable };
        Some((vec![Citation::new(words, vec![Credit::Turn(turn)], form)], after))
    }

    /// Reads `T3: "`. With `any_label`, a label that ends in a colon need not be one that is known.
    fn opening<'p>(&self, text: &'p str, any_label: bool) -> Option<Opening<'p>> {
        let start = clip(text, MAX_LABEL_BYTES);
        let ends = |c: char| marks::is_opening(c) || "\n[]【】".contains(c);
        let name_length = self.creditable.documents.length_with_marks(start);
        let mut found =
            start[name_length..].match_indices(ends).map(|(at, mark)| (name_length + at, mark));
        let (mut at, mut mark) = found.next()?;
        // As in `[costs.xlsx, sheet "Q1": "words"]`.
        if let (Some((closing, _)), Some((third, third_mark))) = (found.next(), found.next())
            && !text[..at].trim_end().ends_with(COLONS)
            && text[closing..third].trim_end().ends_with(COLONS)
            && self.creditable.documents.mentioned_in(&text[..at]).is_some()
        {
            at = third;
            mark = third_mark;
        }
        let label = Some(&text[..at]).filter(|_| mark.starts_with(marks::is_opening))?;
        // In `[T3: it's fine]`, the mark is an apostrophe.
        if "'’".contains(mark) && label.ends_with(char::is_alphabetic) {
            return None;
        }
        // In `(see lease.txt, §2) and "words"`, the brackets have closed before the mark.
        if label.matches(')').count() > label.matches('(').count() {
            return None;
        }
        let credits = match self.creditable.of_label(label) {
            Some(credit) => vec![credit],
            None if any_label && label.trim_end().ends_with(COLONS) => Vec::new(),
            None => return None,
        };
        Some(Opening { credits, label, inside: &text[at + mark.len()..] })
    }
}

/// The page or section at the start of `text`, if only that stands before the closing bracket.
fn locator(text: &str, close: char) -> &str {
    let start = clip(text, MAX_LOCATOR_BYTES);
    let locator = &start[..start.find(closers(close)).unwrap_or(0)];
    let is_locator = locator.contains(char::is_numeric)
        && locator.split_whitespace().count() <= 3
        && !locator.contains(|c| marks::is_opening(c) || c == '\n');
    if is_locator { locator } else { "" }
}

/// What follows the closing bracket at the start of `text`, in either width.
fn closes(text: &str, close: char) -> Option<&str> {
    text.strip_prefix(closers(close))
}

fn closers(close: char) -> &'static [char] {
    if ")）".contains(close) { &[')', '）'] } else { &[']', '】', '］', '〕'] }
}

/// The text up to the closing bracket or, with none, as far as a citation can reach on its line.
fn span(text: &str, close: char) -> (&str, &str) {
    let line = until_next_citation(text).lines().next().unwrap_or_default();
    let (words, after) = text.split_at(line.find(closers(close)).unwrap_or(line.len()));
    (words, closes(after, close).unwrap_or(after))
}

/// One citation's lost mark must not swallow the next.
fn until_next_citation(text: &str) -> &str {
    let text = clip(text, MAX_QUOTATION_BYTES);
    let is_citation = |(at, bracket): &(usize, &str)| {
        turn_number(&text[at + bracket.len()..]).is_some_and(|(_, rest)| rest.starts_with(COLONS))
    };
    let next = text.match_indices(['[', '【', '［']).find(is_citation);
    &text[..next.map_or(text.len(), |(at, _)| at)]
}
