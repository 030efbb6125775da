//! Finds where a block begins and ends, in a text that may still be streaming.

use protocol::text::clip;
use serde::de::IgnoredAny;

use super::ReplyBlockTag;

/// The maximum length of a block. Anything longer is treated as ordinary text of the reply.
pub(super) const MAX_BLOCK_BYTES: usize = 16_000;
/// The maximum length of an opening or closing tag, including its attributes.
const MAX_TAG_BYTES: usize = 100;

/// The result of matching the start of a text that may not have fully arrived.
#[derive(Debug, PartialEq)]
pub(super) enum PrefixMatch<T> {
    Yes(T),
    No,
    /// The result depends on text that has not arrived yet.
    Incomplete,
}

/// A block that was found at the start of a text.
pub(super) struct ParsedTaggedBlock<'a> {
    pub tag: ReplyBlockTag,
    pub body: &'a str,
    /// The length of the block in bytes, including its tags.
    pub len: usize,
    pub is_cut: bool,
}

/// Matches a block at the start of `text`. If `needs_json` is set, a tag that is not followed by
/// JSON is only a mention of the tag. `is_end` says that no more text will arrive.
pub(super) fn match_block<'a>(
    text: &'a str,
    tags: &[ReplyBlockTag],
    needs_json: bool,
    is_end: bool,
) -> PrefixMatch<ParsedTaggedBlock<'a>> {
    let is_end = is_end || text.len() >= MAX_BLOCK_BYTES;
    let text = clip(text, MAX_BLOCK_BYTES);
    let mut openings = tags.iter().map(|tag| (*tag, tag_len(text, "<", tag.name)));
    let (tag, open) = match openings.find(|(_, found)| *found != PrefixMatch::No) {
        Some((tag, PrefixMatch::Yes(open))) => (tag, open),
        Some(_) if !is_end => return PrefixMatch::Incomplete,
        _ => return PrefixMatch::No,
    };

    let inside = &text[open..];
    let is_padding = |c: char| c.is_whitespace() || "`*".contains(c);
    let json = inside.trim_start_matches(is_padding);
    let json = json.strip_prefix("json").unwrap_or(json).trim_start();
    if !is_end && ["json", "null"].iter().any(|word| word.starts_with(json)) {
        return PrefixMatch::Incomplete;
    }
    let is_json = json.starts_with(['{', '[', '｛']) || json.starts_with("null");
    if needs_json && !is_json {
        return PrefixMatch::No;
    }

    // The end of valid JSON is found by parsing it, because one of its strings may contain a tag.
    let mut values = serde_json::Deserializer::from_str(json).into_iter::<IgnoredAny>();
    let start = inside.len() - json.len();
    let first = values.next().filter(|_| is_json);
    let after =
        json[values.byte_offset()..].trim_start_matches(|c: char| c.is_whitespace() || c == ',');
    let has_several = !tag.is_single && after.starts_with('{');
    let end = match first {
        Some(Ok(_)) if !has_several => {
            end_after_json(inside, start + values.byte_offset(), tag, is_end)
        }
        Some(Err(error)) if error.is_eof() && !is_end => PrefixMatch::Incomplete,
        _ => match find_closing_tag(inside, tag, tags, is_json, is_end) {
            Ok(end) => end,
            Err(stop) if json.starts_with('{') => end_of_unclosed_object(&inside[..stop], start),
            Err(_) => PrefixMatch::No,
        },
    };

    match end {
        PrefixMatch::Yes(TaggedBlockEnd { is_cut: true, len, .. })
            if open + len + 4 > MAX_BLOCK_BYTES =>
        {
            PrefixMatch::No
        }
        PrefixMatch::Yes(TaggedBlockEnd { body, len, is_cut }) => {
            PrefixMatch::Yes(ParsedTaggedBlock {
                tag,
                body: inside[..body].trim(),
                len: open + len,
                is_cut,
            })
        }
        PrefixMatch::No => PrefixMatch::No,
        PrefixMatch::Incomplete => PrefixMatch::Incomplete,
    }
}

/// The end of a block. `body` is the length of the body, and `len` also includes any closing tag.
/// Both are measured from the end of the opening tag.
struct TaggedBlockEnd {
    body: usize,
    len: usize,
    is_cut: bool,
}

fn complete_end(body: usize, len: usize) -> PrefixMatch<TaggedBlockEnd> {
    PrefixMatch::Yes(TaggedBlockEnd { body, len, is_cut: false })
}

/// Finds the end of a block whose valid JSON ends at `json_end`. The closing tag may be missing,
/// cut short, or a few stray characters away.
fn end_after_json(
    inside: &str,
    json_end: usize,
    tag: ReplyBlockTag,
    is_end: bool,
) -> PrefixMatch<TaggedBlockEnd> {
    let index = inside[json_end..].find('<').map_or(inside.len(), |index| json_end + index);
    let gap = &inside[json_end..index];
    if gap.contains('\n') && gap.contains(char::is_alphanumeric) {
        return complete_end(json_end, json_end);
    }
    match tag_len(&inside[index..], "</", tag.name) {
        PrefixMatch::Yes(close) => complete_end(index, index + close),
        PrefixMatch::Incomplete if !is_end => PrefixMatch::Incomplete,
        PrefixMatch::Incomplete if index < inside.len() => complete_end(index, inside.len()),
        _ => complete_end(json_end, json_end),
    }
}

/// Finds the closing tag of a body that is not valid JSON. If there is none, the error holds the
/// furthest offset that the body can reach.
fn find_closing_tag(
    inside: &str,
    tag: ReplyBlockTag,
    tags: &[ReplyBlockTag],
    is_json: bool,
    is_end: bool,
) -> Result<PrefixMatch<TaggedBlockEnd>, usize> {
    let is_one_paragraph = |body: &str| first_paragraph(body.trim_start()) == body.trim_start();
    for (index, _) in inside.match_indices('<') {
        let (body, rest) = inside.split_at(index);
        if let PrefixMatch::Yes(close) = tag_len(rest, "</", tag.name) {
            let is_whole = is_json && body.trim_end_matches(['`', ' ', '\r', '\n']).ends_with('}');
            let is_block = is_whole || is_one_paragraph(body);
            return if is_block { Ok(complete_end(index, index + close)) } else { Err(index) };
        }
        if tags.iter().any(|tag| matches!(tag_len(rest, "<", tag.name), PrefixMatch::Yes(_))) {
            return Err(index);
        }
    }
    let may_close = !is_end && (is_json || is_one_paragraph(inside));
    if may_close { Ok(PrefixMatch::Incomplete) } else { Err(inside.len()) }
}

/// Finds the end of a malformed object that has no closing tag. The object ends at its matching
/// brace, or else at the end of its paragraph.
fn end_of_unclosed_object(inside: &str, start: usize) -> PrefixMatch<TaggedBlockEnd> {
    let object = first_paragraph(&inside[start..]);
    let mut depth = 0;
    let brace = object.match_indices(['{', '}']).find(|(_, brace)| {
        depth += if *brace == "{" { 1 } else { -1 };
        depth == 0
    });
    let len = start + brace.map_or(object.len(), |(index, _)| index + 1);
    PrefixMatch::Yes(TaggedBlockEnd { body: len, len, is_cut: brace.is_none() })
}

fn first_paragraph(text: &str) -> &str {
    let is_gap =
        |index: &usize| text[index + 1..].trim_start_matches([' ', '\r']).starts_with('\n');
    &text[..text.match_indices('\n').map(|(index, _)| index).find(is_gap).unwrap_or(text.len())]
}

/// Returns the length of the tag at the start of `text`, ignoring case and allowing attributes.
fn tag_len(text: &str, bracket: &str, name: &str) -> PrefixMatch<usize> {
    let mut pairs = bracket.bytes().chain(name.bytes()).zip(text.bytes());
    if !pairs.all(|(expected, found)| expected == found.to_ascii_lowercase()) {
        return PrefixMatch::No;
    }
    let start = bracket.len() + name.len();
    let rest = clip(text, MAX_TAG_BYTES).get(start..).unwrap_or_default();
    if !rest.is_empty() && !rest.starts_with(['>', ' ']) {
        return PrefixMatch::No;
    }
    match rest.find(['>', '<', '\n', '{']) {
        Some(index) if rest[index..].starts_with('>') => PrefixMatch::Yes(start + index + 1),
        None if text.len() < MAX_TAG_BYTES => PrefixMatch::Incomplete,
        _ => PrefixMatch::No,
    }
}
