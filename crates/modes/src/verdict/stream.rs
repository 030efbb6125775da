//! Streams a judge's answer while it is being written, in the form in which it will be stored.
//!
//! Quotations are verified before they are shown, and text is held back for as long as its meaning
//! may still change. The streamed text is therefore a prefix of the final answer, unless the judge
//! lays out its reply in a very unusual way.

use protocol::{ConfiguredLimits, prose::CodeBlockTracker, text::MAX_MARKDOWN_BYTES};
use transcript::{Transcript, plain_mark};

use super::{
    brief,
    citations::BRACKETS,
    claims,
    quotes::QuoteVerifier,
    rebuttal,
    words::{is_word_character, word_count},
};
use crate::{TurnRequest, blocks::TaggedBlockFilter};

/// A streaming reply is parsed again once it has grown by its length divided by this number, which
/// keeps the total work linear.
const GROWTH_DIVISOR: usize = 100;
/// The length below which a line that starts with markup or a label may still turn out to be a
/// heading.
const HEADING_BYTES: usize = 60;

/// A filter that turns the chunks of a judge's reply or a quick reply into text that is safe to
/// show.
pub struct StreamingAnswerFilter<'a> {
    transcript: &'a Transcript,
    request: &'a TurnRequest,
    max_claims: usize,
    blocks: TaggedBlockFilter,
    verifier: QuoteVerifier<'a>,
    /// The reply so far, without its `<claim>` and `<stance>` blocks.
    text: String,
    /// The length of `text` when it was last parsed.
    parsed_len: usize,
    shown: String,
    /// Whether the reply is hidden, because it is known that it will not be the final answer.
    is_withheld: bool,
}

impl<'a> StreamingAnswerFilter<'a> {
    pub fn new(
        transcript: &'a Transcript,
        request: &'a TurnRequest,
        limits: &ConfiguredLimits,
    ) -> Self {
        // An adversarial debate is judged twice, once with each side presented first. Only the
        // first of the two replies becomes the answer.
        let first_speaker = transcript.speakers().next().map(|seat| &seat.id);
        let is_second_reading =
            request.first_side.as_ref().is_some_and(|side| Some(side) != first_speaker);
        Self {
            transcript,
            request,
            max_claims: limits.claims,
            blocks: TaggedBlockFilter::new(claims::TAGS),
            verifier: QuoteVerifier::new(transcript),
            text: String::new(),
            parsed_len: 0,
            shown: String::new(),
            is_withheld: is_second_reading,
        }
    }

    /// Discards the reply so far.
    pub fn restart(&mut self) {
        self.blocks.restart();
        self.text.clear();
        self.shown.clear();
        self.parsed_len = 0;
    }

    /// Takes the next chunk of the reply, and returns the text that can be appended to the shown
    /// answer.
    pub fn push(&mut self, chunk: &str) -> String {
        if self.is_withheld || self.text.len() > MAX_MARKDOWN_BYTES {
            return String::new();
        }
        self.text += &self.blocks.push(chunk);
        if self.text.len() <= self.parsed_len + self.parsed_len / GROWTH_DIVISOR {
            return String::new();
        }
        self.parsed_len = self.text.len();
        let settled = self.text[..settled_length(&self.text)].to_owned();
        if self.shown.is_empty() && !self.may_begin(&settled) {
            return String::new();
        }

        let answer = if self.request.is_answer() {
            settled
        } else {
            brief::answer_in(&settled, self.transcript, self.request.first_side.is_some())
        };
        self.verifier.restart();
        let marked = self.verifier.verify(&answer).with_open_marks(|index| plain_mark(index + 1));
        let more = marked.strip_prefix(&self.shown).unwrap_or_default().to_owned();
        self.shown += &more;
        more
    }

    /// Whether the answer can start to be shown. An answer that a rebuttal round will replace is
    /// never shown. The judge's `<claim>` blocks determine whether a rebuttal is due, so it is
    /// asked to write them before the answer.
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
            &mut self.verifier,
            self.max_claims,
        );
        self.is_withheld = rebuttal::due(self.transcript, &claims).is_some();
        !self.is_withheld
    }
}

/// Returns the length of the prefix of `text` whose meaning cannot change, whatever follows it.
fn settled_length(text: &str) -> usize {
    let line_start = text.rfind('\n').map_or(0, |index| index + 1);
    let (complete, line) = text.split_at(line_start);
    let mut code = CodeBlockTracker::default();
    for line in complete.lines() {
        code.contains(line);
    }
    if code.is_open() {
        return line_start;
    }
    // A citation with an unclosed bracket may continue on the next line.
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

/// Returns the offset after the last complete word of `line` that is outside brackets and inline
/// code.
fn settled_words(line: &str) -> usize {
    let mut depth = 0_usize;
    let mut in_code = false;
    let mut settled = 0;
    for (index, character) in line.char_indices() {
        if BRACKETS.iter().any(|(open, _)| *open == character) {
            depth += 1;
        } else if BRACKETS.iter().any(|(_, close)| *close == character) {
            depth = depth.saturating_sub(1);
        } else if character == '`' {
            in_code = !in_code;
        } else if depth == 0 && !in_code && character.is_alphanumeric() {
            let end = index + character.len_utf8();
            let after = line[end..].strip_prefix(['.', ',', '!', '?']).unwrap_or(&line[end..]);
            let may_be_path =
                || line[..end].rsplit(' ').next().is_some_and(|word| word.contains('/'));
            let is_whole = after.starts_with(' ')
                || !is_word_character(character)
                || (after.is_empty() && !may_be_path());
            if is_whole {
                settled = line.len() - after.len();
            }
        }
    }
    settled
}
