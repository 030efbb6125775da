//! Where a block begins and ends, in a text that may still be arriving.

use protocol::text::clip;
use serde::de::IgnoredAny;

use super::Tag;

/// Anything longer is taken to be part of the reply.
pub(super) const BLOCK_BYTES: usize = 16_000;
/// With any attributes.
const TAG_BYTES: usize = 100;

#[derive(Debug, PartialEq)]
pub(super) enum Match<T> {
    Yes(T),
    No,
    /// It depends on what comes next.
    Incomplete,
}

pub(super) struct Extent<'a> {
    pub tag: Tag,
    pub body: &'a str,
    /// With its tags.
    pub len: usize,
    pub is_cut: bool,
}

/// The block at the start of `text`. With `needs_json`, a tag before other words is only a mention.
pub(super) fn block<'a>(
    text: &'a str,
    tags: &[Tag],
    needs_json: bool,
    is_end: bool,
) -> Match<Extent<'a>> {
    let is_end = is_end || text.len() >= BLOCK_BYTES;
    let text = clip(text, BLOCK_BYTES);
    let mut openings = tags.iter().map(|tag| (*tag, tag_len(text, "<", tag.name)));
    let (tag, open) = match openings.find(|(_, found)| *found != Match::No) {
        Some((tag, Match::Yes(open))) => (tag, open),
        Some(_) if !is_end => return Match::Incomplete,
        _ => return Match::No,
    };
    let inside = &text[open..];
    let is_padding = |c: char| c.is_whitespace() || "`*".contains(c);
    let json = inside.trim_start_matches(is_padding);
    let json = json.strip_prefix("json").unwrap_or(json).trim_start();
    if !is_end && ["json", "null"].iter().any(|word| word.starts_with(json)) {
        return Match::Incomplete;
    }
    let is_json = json.starts_with(['{', '[', '｛']) || json.starts_with("null");
    if needs_json && !is_json {
        return Match::No;
    }

    // Valid JSON shows its own end, even if a string in it holds one of our tags.
    let mut values = serde_json::Deserializer::from_str(json).into_iter::<IgnoredAny>();
    let start = inside.len() - json.len();
    let first = values.next().filter(|_| is_json);
    let after =
        json[values.byte_offset()..].trim_start_matches(|c: char| c.is_whitespace() || c == ',');
    let has_several = !tag.is_single && after.starts_with('{');
    let end = match first {
        Some(Ok(_)) if !has_several => {
            after_json(inside, start + values.byte_offset(), tag, is_end)
        }
        Some(Err(error)) if error.is_eof() && !is_end => Match::Incomplete,
        _ => match closing(inside, tag, tags, is_json, is_end) {
            Ok(end) => end,
            Err(stop) if json.starts_with('{') => unclosed(&inside[..stop], start),
            Err(_) => Match::No,
        },
    };
    match end {
        Match::Yes(End { is_cut: true, len, .. }) if open + len + 4 > BLOCK_BYTES => Match::No,
        Match::Yes(End { body, len, is_cut }) => {
            Match::Yes(Extent { tag, body: inside[..body].trim(), len: open + len, is_cut })
        }
        Match::No => Match::No,
        Match::Incomplete => Match::Incomplete,
    }
}

/// Both lengths count from the end of the opening tag.
struct End {
    body: usize,
    len: usize,
    is_cut: bool,
}

fn ends(body: usize, len: usize) -> Match<End> {
    Match::Yes(End { body, len, is_cut: false })
}

/// The closing tag may be missing, cut short, or a few stray characters away.
fn after_json(inside: &str, json_end: usize, tag: Tag, is_end: bool) -> Match<End> {
    let at = inside[json_end..].find('<').map_or(inside.len(), |at| json_end + at);
    let gap = &inside[json_end..at];
    if gap.contains('\n') && gap.contains(char::is_alphanumeric) {
        return ends(json_end, json_end);
    }
    match tag_len(&inside[at..], "</", tag.name) {
        Match::Yes(close) => ends(at, at + close),
        Match::Incomplete if !is_end => Match::Incomplete,
        Match::Incomplete if at < inside.len() => ends(at, inside.len()),
        _ => ends(json_end, json_end),
    }
}

/// The closing tag of a body that is not valid JSON or, as the error, how far the body can reach.
fn closing(
    inside: &str,
    tag: Tag,
    tags: &[Tag],
    is_json: bool,
    is_end: bool,
) -> Result<Match<End>, usize> {
    let is_one_paragraph = |body: &str| paragraph(body.trim_start()) == body.trim_start();
    for (at, _) in inside.match_indices('<') {
        let (body, rest) = inside.split_at(at);
        if let Match::Yes(close) = tag_len(rest, "</", tag.name) {
            let is_whole = is_json && body.trim_end_matches(['`', ' ', '\r', '\n']).ends_with('}');
            let is_block = is_whole || is_one_paragraph(body);
            return if is_block { Ok(ends(at, at + close)) } else { Err(at) };
        }
        if tags.iter().any(|tag| matches!(tag_len(rest, "<", tag.name), Match::Yes(_))) {
            return Err(at);
        }
    }
    let may_close = !is_end && (is_json || is_one_paragraph(inside));
    if may_close { Ok(Match::Incomplete) } else { Err(inside.len()) }
}

/// With no closing tag, a broken object ends with its brace or else with its paragraph.
fn unclosed(inside: &str, start: usize) -> Match<End> {
    let object = paragraph(&inside[start..]);
    let mut depth = 0;
    let brace = object.match_indices(['{', '}']).find(|(_, brace)| {
        depth += if *brace == "{" { 1 } else { -1 };
        depth == 0
    });
    let len = start + brace.map_or(object.len(), |(at, _)| at + 1);
    Match::Yes(End { body: len, len, is_cut: brace.is_none() })
}

fn paragraph(text: &str) -> &str {
    let is_gap = |at: &usize| text[at + 1..].trim_start_matches([' ', '\r']).starts_with('\n');
    &text[..text.match_indices('\n').map(|(at, _)| at).find(is_gap).unwrap_or(text.len())]
}

/// The length of the tag at the start of `text`, in any case and with any attributes.
fn tag_len(text: &str, bracket: &str, name: &str) -> Match<usize> {
    let mut pairs = bracket.bytes().chain(name.bytes()).zip(text.bytes());
    if !pairs.all(|(wanted, found)| wanted == found.to_ascii_lowercase()) {
        return Match::No;
    }
    let start = bracket.len() + name.len();
    let rest = clip(text, TAG_BYTES).get(start..).unwrap_or_default();
    match rest.find(['>', '<', '\n', '{']) {
        _ if !rest.is_empty() && !rest.starts_with(['>', ' ']) => Match::No,
        Some(at) if rest[at..].starts_with('>') => Match::Yes(start + at + 1),
        None if text.len() < TAG_BYTES => Match::Incomplete,
        _ => Match::No,
    }
}
