//! A judge's answer while it is being written, in the form in which it will be stored.
//!
//! Quotations are checked before they are shown, and a text is held back for as long as its meaning
//! may still change. What has been streamed is therefore the start of the final answer, unless the
//! judge lays its reply out in a very unusual way.

use protocol::{Limits, prose::CodeBlocks, text::FORMATTED_BYTES};
use transcript::{Transcript, plain_mark};

use super::{
    brief,
    citations::BRACKETS,
    claims,
    quotes::Checker,
    rebuttal,
    words::{is_in_word, word_count},
};
use crate::{TurnRequest, blocks::Filter};

/// The text is read again once it has grown by this fraction, which keeps the work linear.
const GROWTH_DIVISOR: usize = 100;
/// A shorter line that starts with a mark or a label may turn out to be a heading.
const HEADING_BYTES: usize = 60;

pub struct AnswerStream<'a> {
    transcript: &'a Transcript,
    request: &'a TurnRequest,
    most_claims: usize,
    blocks: Filter,
    checker: Checker<'a>,
    /// The reply so far, without its blocks.
    text: String,
    /// How much of `text` was last read.
    read: usize,
    shown: String,
    /// Set once it is known that this reply will not be the answer.
    is_withheld: bool,
}

impl<'a> AnswerStream<'a> {
    pub fn new(transcript: &'a Transcript, request: &'a TurnRequest, limits: &Limits) -> Self {
        // Of a contest's two readings, the first is the answer.
        let first_speaker = transcript.speakers().next().map(|seat| &seat.id);
        let is_second_reading =
            request.first_side.as_ref().is_some_and(|side| Some(side) != first_speaker);
        Self {
            transcript,
            request,
            most_claims: limits.claims,
            blocks: Filter::new(claims::TAGS),
            checker: Checker::new(transcript),
            text: String::new(),
            read: 0,
            shown: String::new(),
            is_withheld: is_second_reading,
        }
    }

    /// Forgets the reply so far.
    pub fn restart(&mut self) {
        self.blocks.restart();
        self.text.clear();
        self.shown.clear();
        self.read = 0;
    }

    /// Takes the next piece of the reply, and returns what can now be added to the shown answer.
    pub fn push(&mut self, piece: &str) -> String {
        if self.is_withheld || self.text.len() > FORMATTED_BYTES {
            return String::new();
        }
        self.text += &self.blocks.push(piece);
        if self.text.len() <= self.read + self.read / GROWTH_DIVISOR {
            return String::new();
        }
        self.read = self.text.len();
        let settled = self.text[..settled_length(&self.text)].to_owned();
        if self.shown.is_empty() && !self.may_begin(&settled) {
            return String::new();
        }
        let answer = if self.request.is_answer() {
            settled
        } else {
            brief::answer_in(&settled, self.transcript, self.request.first_side.is_some())
        };
        self.checker.restart();
        let marked = self.checker.check(&answer).with_open_marks(|index| plain_mark(index + 1));
        let more = marked.strip_prefix(&self.shown).unwrap_or_default().to_owned();
        self.shown += &more;
        more
    }

    /// An answer that a rebuttal is going to replace is not shown. The judge is asked for its claims
    /// first, so that this is known in time.
    fn may_begin(&mut self, settled: &str) -> bool {
        if self.request.is_answer() {
            return true;
        }
        if !brief::is_readable(settled) {
            return false;
        }
        let (claims, _) = claims::read(
            self.blocks.blocks(),
            self.transcript,
            &mut self.checker,
            self.most_claims,
        );
        self.is_withheld = rebuttal::due(self.transcript, &claims).is_some();
        !self.is_withheld
    }
}

/// How much of `text` will read the same whatever follows it.
fn settled_length(text: &str) -> usize {
    let line_start = text.rfind('\n').map_or(0, |at| at + 1);
    let (complete, line) = text.split_at(line_start);
    let mut code = CodeBlocks::default();
    for line in complete.lines() {
        code.contains(line);
    }
    if code.is_open() {
        return line_start;
    }
    // A citation may go on in the next line.
    let previous = complete.trim_end_matches('\n').rsplit('\n').next().unwrap_or_default();
    let is_continued = !complete.ends_with("\n\n")
        && previous.matches('[').count() > previous.matches(']').count();
    if is_continued {
        return line_start - previous.len() - 1;
    }
    let settled = &line[..settled_words(line)];
    let has_label = !line.starts_with(char::is_alphabetic) || line.contains([':', '：']);
    let may_be_heading = line.starts_with('#')
        || word_count(settled) < 3
        || (has_label && settled.len() < HEADING_BYTES);
    if may_be_heading { line_start } else { line_start + settled.len() }
}

/// The end of the last whole word of `line` that is outside brackets and code.
fn settled_words(line: &str) -> usize {
    let mut depth = 0_usize;
    let mut in_code = false;
    let mut settled = 0;
    for (at, character) in line.char_indices() {
        if BRACKETS.iter().any(|(open, _)| *open == character) {
            depth += 1;
        } else if BRACKETS.iter().any(|(_, close)| *close == character) {
            depth = depth.saturating_sub(1);
        } else if character == '`' {
            in_code = !in_code;
        } else if depth == 0 && !in_code && character.is_alphanumeric() {
            let end = at + character.len_utf8();
            let after = line[end..].strip_prefix(['.', ',', '!', '?']).unwrap_or(&line[end..]);
            let may_be_path =
                || line[..end].rsplit(' ').next().is_some_and(|word| word.contains('/'));
            let is_whole = after.starts_with(' ')
                || !is_in_word(character)
                || (after.is_empty() && !may_be_path());
            if is_whole {
                settled = line.len() - after.len();
            }
        }
    }
    settled
}
