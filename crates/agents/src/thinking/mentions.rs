//! Heuristics that decide whether a thinking tag is only being mentioned, in code or as the subject
//! of a sentence, and does not mark real thinking.

/// The number of bytes on each side of a thinking tag, such as `<think>`, that are read to decide
/// whether the model is only talking about the tag.
pub(super) const CONTEXT_BYTES: usize = 24;
const SENTENCE_ENDS: [char; 7] = ['.', '!', '?', '…', '。', '！', '？'];
const WORDS_BEFORE_MENTION: &str =
    "a an the tag token with in by of to as is like and or at after before closing literal";
const WORDS_AFTER_MENTION: &str =
    "tag tags token tokens block blocks element marker and or is are marks opens closes ends means";
const WORDS_BEFORE_EXAMPLE: &str = "like this example format template structure tags follows";

/// Returns whether an opening tag such as `<think>`, between `answer` and `after`, is only being
/// talked about. A real tag starts the answer, a line or a sentence, and is not introduced as an
/// example.
pub(super) fn mentions_opening(answer: &str, after: &str) -> bool {
    let before = context_before(answer);
    let is_subject = after.starts_with(' ') && is_in(WORDS_AFTER_MENTION, first_word(after));
    let is_placeholder = after.trim_start().starts_with(['…', '.', ',']);
    if is_subject || is_placeholder {
        return true;
    }
    if before.trim().is_empty() {
        return false;
    }
    let line = before.trim_end_matches(' ');
    let is_indented = line.ends_with('\n') && before.ends_with("  ");
    let is_introduced = before.trim_end().ends_with(':');
    let is_empty = after.trim_start().starts_with("</");
    let stands_apart = line.ends_with('\n') || line.ends_with(SENTENCE_ENDS);
    !stands_apart
        || is_indented
        || (is_introduced && (is_empty || is_in(WORDS_BEFORE_EXAMPLE, last_word(before))))
        || (after.starts_with(' ') && after.trim_start().starts_with(char::is_lowercase))
}

/// Returns whether a closing tag such as `</think>`, between `answer` and `after`, is only being
/// talked about. A real tag stands between two sentences, and a mentioned one stands inside one.
pub(super) fn mentions_closing(answer: &str, after: &str) -> bool {
    let before = context_before(answer);
    let line = before.trim_end_matches([' ', '\t']);
    let quotes = ['"', '\'', '“', '”', '‘', '’', '「', '」', '*'];
    let is_quoted = before.ends_with(quotes) && after.starts_with(quotes);
    let is_subject = after.starts_with(' ') && is_in(WORDS_AFTER_MENTION, first_word(after));
    if is_quoted
        || is_subject
        || after.starts_with(['.', ',', ';', ':', ')', '?', '。', '，', '、'])
    {
        return true;
    }
    if line.is_empty() || line.ends_with('\n') || line.ends_with(SENTENCE_ENDS) {
        return false;
    }
    let is_spaced = line.len() < before.len();
    let next = after.trim_start_matches(' ');
    let continues = if is_spaced || next.len() < after.len() {
        next.starts_with(|c: char| c.is_alphabetic() && !c.is_uppercase())
            || next.starts_with(['|', '('])
    } else {
        // Chinese and Japanese put no spaces around a word.
        line.ends_with(is_uncased) && next.starts_with(is_uncased)
    };
    continues
        || (is_spaced && after.trim().is_empty())
        || line.ends_with([':', '：'])
        || (is_spaced && is_in(WORDS_BEFORE_MENTION, last_word(line)))
}

fn context_before(text: &str) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(CONTEXT_BYTES))..]
}

fn is_uncased(character: char) -> bool {
    character.is_alphabetic() && !character.is_lowercase() && !character.is_uppercase()
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default()
}

fn last_word(text: &str) -> &str {
    text.rsplit(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty()).unwrap_or_default()
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// Tracks whether the text so far ends inside Markdown code: a fenced block, or an inline span that
/// began on the same line.
#[derive(Debug, Default)]
pub(super) struct MarkdownCodeTracker {
    /// The character and length of the delimiter that opened the current code.
    opening: Option<(char, usize)>,
    /// The character that is repeated at the end of the text so far: a backtick or a tilde.
    mark: char,
    run_length: usize,
}

impl MarkdownCodeTracker {
    pub fn read(&mut self, character: char) {
        if character != self.mark {
            self.opening = self.opening_after_run();
            self.run_length = 0;
        }
        match character {
            '`' | '~' => {
                self.mark = character;
                self.run_length += 1;
            }
            '\n' => self.opening = self.opening.filter(|(_, len)| *len >= 3),
            _ => {}
        }
    }

    fn opening_after_run(&self) -> Option<(char, usize)> {
        let min_opening_length = if self.mark == '`' { 1 } else { 3 };
        match self.opening {
            Some((mark, len)) if mark == self.mark && self.run_length >= len => None,
            None if self.run_length >= min_opening_length => Some((self.mark, self.run_length)),
            unchanged => unchanged,
        }
    }

    pub fn is_in_span(&self) -> bool {
        self.opening_after_run() == Some(('`', 1))
    }

    pub fn is_open(&self) -> bool {
        self.opening_after_run().is_some()
    }
}
