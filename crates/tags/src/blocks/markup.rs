//! The Markdown that models put around a block, which goes with it.

use protocol::prose::Fence;

use super::Tag;

/// Emphasis and code.
pub(super) const MARKS: [char; 3] = ['*', '_', '`'];
/// What may close a block as if it were a sentence, or part it from the next.
const PUNCTUATION: [char; 5] = ['.', '。', '!', ',', ';'];

/// Whether a whole line is blank, a rule, or a label such as `**My stance:**`.
pub(super) fn is_wrapper_line(line: &str, tags: &[Tag]) -> bool {
    !line.contains(char::is_numeric) && is_wrapper(line, tags)
}

/// Whether the start of a line, before a tag, is only a bullet, a number, emphasis or a label.
pub(super) fn is_wrapper(start: &str, tags: &[Tag]) -> bool {
    let words = words(start);
    words.is_empty() || labels(tags).any(|label| label == words) || Fence::on(start).is_some()
}

/// Whether a line that starts so could still be a wrapper.
pub(super) fn may_become_wrapper(start: &str, tags: &[Tag]) -> bool {
    let words = words(start);
    labels(tags).any(|label| label.starts_with(&words)) || Fence::on(start).is_some()
}

fn words(text: &str) -> String {
    let is_markup =
        |c: char| c.is_whitespace() || c.is_ascii_digit() || "*_`~#-+•.):：".contains(c);
    text.trim_matches(is_markup).to_lowercase()
}

fn labels(tags: &[Tag]) -> impl Iterator<Item = String> {
    tags.iter().flat_map(|Tag { name, .. }| {
        [(*name).to_owned(), format!("{name}s"), format!("my {name}"), format!("final {name}")]
    })
}

/// The markup and punctuation at the start of `after`, which follows a block.
pub(super) fn closing(after: &str) -> &str {
    let is_closing = |c: char| MARKS.contains(&c) || PUNCTUATION.contains(&c);
    let rest = after.trim_start_matches(|c| is_closing(c) || c == ' ');
    // Marks after a space open what follows them, if anything does.
    let ends_line = rest.is_empty() || rest.starts_with(['\r', '\n']);
    let rest = if ends_line { rest } else { after.trim_start_matches(is_closing) };
    &after[..after.len() - rest.len()]
}

/// `after` from its first character that is neither markup nor space.
pub(super) fn next_words(after: &str) -> &str {
    after.trim_start_matches(|c: char| {
        c.is_whitespace() || c == '~' || MARKS.contains(&c) || PUNCTUATION.contains(&c)
    })
}
