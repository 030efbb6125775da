//! The brackets and quotation marks that different languages use.

use protocol::text::clip;

use super::MAX_QUOTATION_BYTES;
use crate::verdict::words::is_word_character;

pub(in crate::verdict) const BRACKETS: [(char, char); 6] =
    [('[', ']'), ('【', '】'), ('［', '］'), ('〔', '〕'), ('(', ')'), ('（', '）')];
/// Each opening quotation mark, with the marks that may close it.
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
/// Quotation marks that count only inside a citation's brackets, because they also mark titles or
/// code.
const CITATION_MARKS: [char; 6] = ['’', '《', '》', '〈', '〉', '›'];

pub(super) fn is_opening(mark: char) -> bool {
    CITATION_MARKS.contains(&mark) || MARKS.iter().any(|(opening, _)| *opening == mark)
}

pub(super) fn is_closing(mark: char) -> bool {
    CITATION_MARKS.contains(&mark) || MARKS.iter().any(|(_, closing)| closing.contains(&mark))
}

/// Parses `"words"` at the start of `text`, and returns the words and the remaining text. The marks
/// in `a 27" screen` and `it's` do not open a quotation.
pub(super) fn parse_quotation<'p>(text: &'p str, before: &str) -> Option<(&'p str, &'p str)> {
    let (open, closing) = MARKS.into_iter().find(|(open, _)| text.starts_with(*open))?;
    let inside = &text[open.len_utf8()..];
    let is_single = "'‘‚".contains(open);
    let may_close = "\"”»＂״'‘‚".contains(open);
    if (may_close && before.ends_with(is_word_character))
        || ("”»'".contains(open) && inside.starts_with(|c: char| !c.is_alphanumeric()))
    {
        return None;
    }
    let is_apostrophe = |index: usize, mark: &str| {
        is_single
            && inside[..index].ends_with(is_word_character)
            && inside[index + mark.len()..].starts_with(is_word_character)
    };
    // The search also stops at a second opening quotation mark, so that a text with many unclosed
    // quotations is still parsed in linear time.
    let ends = |c: char| c == open || closing.contains(&c) || (is_single && c == '\n');
    let mut marks = clip(inside, MAX_QUOTATION_BYTES).match_indices(ends);
    let (end, mark) = marks.find(|(index, mark)| !is_apostrophe(*index, mark))?;
    let after = &inside[end + mark.len()..];
    let opens_another =
        "“»".contains(open) && mark.starts_with(open) && after.starts_with(char::is_alphanumeric);
    (mark.starts_with(closing) && !opens_another).then(|| (&inside[..end], after))
}
