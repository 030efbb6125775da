//! Each language's brackets and quotation marks.

use protocol::text::clip;

use super::MAX_QUOTATION_BYTES;
use crate::verdict::words::is_in_word;

pub(in crate::verdict) const BRACKETS: [(char, char); 6] =
    [('[', ']'), ('【', '】'), ('［', '］'), ('〔', '〕'), ('(', ')'), ('（', '）')];
/// Each opening mark, and those that may close it.
const MARKS: [(char, &[char]); 16] = [
    ('"', &['"', '”']),
    ('“', &['”', '"', '“']),
    ('”', &['”', '“']),
    ('„', &['“', '”', '"']),
    ('«', &['»']),
    ('»', &['«', '»']),
    ('‹', &['›']),
    ('「', &['」']),
    ('『', &['』']),
    ('｢', &['｣']),
    ('＂', &['＂']),
    ('〝', &['〞', '〟']),
    ('״', &['״']),
    ('‘', &['’']),
    ('‚', &['‘', '’']),
    ('\'', &['\'']),
];
/// These also mark titles or code, so they count only inside a citation's brackets.
const CITATION_MARKS: [char; 6] = ['’', '《', '》', '〈', '〉', '›'];

pub(super) fn is_opening(mark: char) -> bool {
    CITATION_MARKS.contains(&mark) || MARKS.iter().any(|(opening, _)| *opening == mark)
}

pub(super) fn is_closing(mark: char) -> bool {
    CITATION_MARKS.contains(&mark) || MARKS.iter().any(|(_, closing)| closing.contains(&mark))
}

/// Reads `"words"` at the start of `text`. The marks in `a 27" screen` and `it's` open nothing.
pub(super) fn between<'p>(text: &'p str, before: &str) -> Option<(&'p str, &'p str)> {
    let (open, closing) = MARKS.into_iter().find(|(open, _)| text.starts_with(*open))?;
    let inside = &text[open.len_utf8()..];
    let is_single = "'‘‚".contains(open);
    let may_close = "\"”»＂״'‘‚".contains(open);
    if (may_close && before.ends_with(is_in_word))
        || ("”»'".contains(open) && inside.starts_with(|c: char| !c.is_alphanumeric()))
    {
        return None;
    }
    let is_apostrophe = |at: usize, mark: &str| {
        is_single
            && inside[..at].ends_with(is_in_word)
            && inside[at + mark.len()..].starts_with(is_in_word)
    };
    // Stopping at a second opening mark keeps the work linear.
    let ends = |c: char| c == open || closing.contains(&c) || (is_single && c == '\n');
    let mut marks = clip(inside, MAX_QUOTATION_BYTES).match_indices(ends);
    let (end, mark) = marks.find(|(at, mark)| !is_apostrophe(*at, mark))?;
    let after = &inside[end + mark.len()..];
    let opens_another =
        "“»".contains(open) && mark.starts_with(open) && after.starts_with(char::is_alphanumeric);
    (mark.starts_with(closing) && !opens_another).then(|| (&inside[..end], after))
}
