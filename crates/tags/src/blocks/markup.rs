//! Recognises the Markdown that models put around a tagged block such as `<stance>{...}</stance>`.
//! That Markdown is removed from the reply together with the block.

use protocol::prose::CodeFence;

use super::ReplyBlockTag;

/// The Markdown characters for emphasis and inline code.
pub(super) const MARKS: [char; 3] = ['*', '_', '`'];
/// The punctuation that a model may write after a tagged block such as `<stance>{...}</stance>`, to
/// end it like a sentence or to separate it from the next block.
const PUNCTUATION: [char; 5] = ['.', '。', '!', ',', ';'];

/// Whether a whole line is blank, a horizontal rule, or a label such as `**My stance:**`.
pub(super) fn is_wrapper_line(line: &str, tags: &[ReplyBlockTag]) -> bool {
    !line.contains(char::is_numeric) && is_wrapper(line, tags)
}

/// Whether the start of a line, before a tag, is only a bullet, a number, emphasis or a label.
pub(super) fn is_wrapper(start: &str, tags: &[ReplyBlockTag]) -> bool {
    let words = label_text(start);
    words.is_empty() || labels(tags).any(|label| label == words) || CodeFence::on(start).is_some()
}

/// Whether a line that begins with `start` could still turn out to be only markup around a tagged
/// block, once the rest of the line has streamed in.
pub(super) fn may_become_wrapper(start: &str, tags: &[ReplyBlockTag]) -> bool {
    let words = label_text(start);
    labels(tags).any(|label| label.starts_with(&words)) || CodeFence::on(start).is_some()
}

fn label_text(text: &str) -> String {
    let is_markup =
        |c: char| c.is_whitespace() || c.is_ascii_digit() || "*_`~#-+•.):：".contains(c);
    text.trim_matches(is_markup).to_lowercase()
}

fn labels(tags: &[ReplyBlockTag]) -> impl Iterator<Item = String> {
    tags.iter().flat_map(|ReplyBlockTag { name, .. }| {
        [(*name).to_owned(), format!("{name}s"), format!("my {name}"), format!("final {name}")]
    })
}

/// Returns the markup and punctuation at the start of `after`, which is the text that follows a
/// block.
pub(super) fn trailing_markup(after: &str) -> &str {
    let is_closing = |c: char| MARKS.contains(&c) || PUNCTUATION.contains(&c);
    let rest = after.trim_start_matches(|c| is_closing(c) || c == ' ');
    // Emphasis characters and punctuation that come after a space belong to the text that follows
    // them, unless the line ends there.
    let ends_line = rest.is_empty() || rest.starts_with(['\r', '\n']);
    let rest = if ends_line { rest } else { after.trim_start_matches(is_closing) };
    &after[..after.len() - rest.len()]
}

/// Returns `after`, the text that follows a tagged block, without its leading markup, punctuation
/// and whitespace.
pub(super) fn next_words(after: &str) -> &str {
    after.trim_start_matches(|c: char| {
        c.is_whitespace() || c == '~' || MARKS.contains(&c) || PUNCTUATION.contains(&c)
    })
}
