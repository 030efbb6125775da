//! Parses the often malformed JSON that models write.
//!
//! `jsonrepair` repairs the syntax. However, it ends a string at any quotation mark before a comma
//! or a digit, which is common in prose, so this module finds the ends of strings first.

use std::fmt;

use protocol::text::clip;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::{Map, Value};

const DOUBLE_QUOTES: &[char] = &['"', '“', '”', '„', '＂', '「', '」', '«', '»'];
const SINGLE_QUOTES: &[char] = &['\'', '‘', '’'];
const COLONS: [char; 2] = [':', '：'];
const COMMAS: [char; 2] = [',', '，'];
const CLOSERS: [char; 3] = ['}', ']', '｝'];
/// The number of bytes after a quotation mark that are read to decide whether the mark ends a
/// string.
const LOOKAHEAD_BYTES: usize = 120;

pub(super) fn parse(body: &str) -> Option<Value> {
    let body = body.trim_matches(|c: char| c.is_whitespace() || "`*".contains(c));
    let body = body.strip_prefix("json").unwrap_or(body).trim_start();
    if ["null", "none"].iter().any(|word| word.eq_ignore_ascii_case(body)) {
        return Some(Value::Null);
    }
    let json = if body.starts_with(['{', '[', '｛']) {
        body.to_owned()
    } else if starts_with_key(body, true) {
        format!("{{{body}}}")
    } else {
        body[body.find('{')?..].to_owned()
    };
    // Text after the last closing bracket is dropped as a remark, unless it contains a quotation
    // mark and so may be more of the object.
    let remark = json.rsplit(CLOSERS).next().filter(|rest| rest.len() < json.len());
    let remark = remark.filter(|rest| !rest.contains(DOUBLE_QUOTES)).unwrap_or_default();
    let json = &json[..json.len() - remark.len()];
    let repaired = || parse_strict(&jsonrepair_rs::jsonrepair(&normalise_strings(json)).ok()?);
    parse_strict(json).or_else(|| parse_consecutive_objects(json)).or_else(repaired)
}

/// Parses two or more consecutive valid objects, with or without commas between them, as a list.
fn parse_consecutive_objects(json: &str) -> Option<Value> {
    let mut objects = Vec::new();
    let mut rest = json;
    while !rest.is_empty() {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let (object, after) = rest.split_at(values.byte_offset());
        objects.push(parse_strict(object).filter(Value::is_object)?);
        rest = after.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
    }
    (objects.len() > 1).then_some(Value::Array(objects))
}

fn parse_strict(json: &str) -> Option<Value> {
    if !json.starts_with('{') {
        return serde_json::from_str(json).ok().filter(Value::is_array);
    }
    let mut reader = serde_json::Deserializer::from_str(json);
    let object = reader.deserialize_map(RepeatedJsonKeysVisitor).ok()?;
    reader.end().ok().map(|()| Value::Object(object))
}

/// A visitor that keeps every value of a repeated key. A plain map would silently keep only the
/// last.
struct RepeatedJsonKeysVisitor;

impl<'de> Visitor<'de> for RepeatedJsonKeysVisitor {
    type Value = Map<String, Value>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut object = Map::new();
        while let Some((key, value)) = entries.next_entry::<String, Value>()? {
            match object.entry(key.trim().to_lowercase()).or_insert_with(|| value.clone()) {
                kept if *kept == value => {}
                Value::Array(values) => values.push(value),
                kept => *kept = Value::Array(vec![kept.take(), value]),
            }
        }
        Ok(object)
    }
}

/// Returns `json` with ASCII punctuation, and with each string in straight double quotes and any
/// quotes inside it escaped.
fn normalise_strings(json: &str) -> String {
    let unescaped = json.starts_with("{\\\"").then(|| json.replace("\\\"", "\""));
    let mut rest = unescaped.as_deref().unwrap_or(json);
    let mut out = String::new();
    let mut open = Vec::new();
    let mut last = ' ';
    let mut has_bare_keys = false;
    while let Some(next) = rest.chars().next() {
        rest = &rest[next.len_utf8()..];
        let is_in_object = open.last() == Some(&'{');
        let is_key = is_in_object && last != ':';
        let quotes = [DOUBLE_QUOTES, SINGLE_QUOTES].into_iter().find(|all| all.contains(&next));
        if let Some(quotes) = quotes.filter(|_| "{[,:\"".contains(last) || out.ends_with('\n')) {
            let end = if is_key {
                rest.find(quotes)
            } else {
                string_end(rest, quotes, is_in_object, has_bare_keys)
            };
            let (string, after) = rest.split_at(end.unwrap_or(rest.len()));
            push_string(&mut out, string);
            rest = after.strip_prefix(quotes).unwrap_or(after);
            last = '"';
            continue;
        }

        let is_decimal = last.is_ascii_digit() && rest.starts_with(|c: char| c.is_ascii_digit());
        let plain = match next {
            ',' if is_decimal && is_in_object => '.',
            '：' | '，' | '｛' | '｝' | '％' => char::from((next as u32 - 0xfee0) as u8),
            other => other,
        };
        match plain {
            '{' | '[' => open.push(plain),
            '}' | ']' => drop(open.pop()),
            ':' => has_bare_keys |= last != '"',
            _ => {}
        }
        out.push(plain);
        if !plain.is_whitespace() {
            last = plain;
        }
    }
    out
}

/// Finds the end of a string value. It ends at the first quotation mark after which the JSON can
/// validly continue or, if the closing mark is missing, before the next key.
fn string_end(text: &str, quotes: &[char], is_in_object: bool, bare_keys: bool) -> Option<usize> {
    let mut is_escaped = false;
    let end = text.char_indices().find(|&(index, character)| {
        let was_escaped = std::mem::replace(&mut is_escaped, false);
        is_escaped = character == '\\' && !was_escaped;
        let after = || clip(&text[index + character.len_utf8()..], LOOKAHEAD_BYTES).trim_start();
        if character == ',' && is_in_object {
            return after().starts_with('"') && starts_with_key(after(), false);
        }
        if was_escaped || !quotes.contains(&character) {
            return false;
        }
        let after = after();
        let next = after.strip_prefix(COMMAS).map(str::trim_start);
        let item = next.unwrap_or(after);
        let closed = item.trim_start_matches(|c: char| CLOSERS.contains(&c) || c.is_whitespace());
        let closes = item.starts_with(CLOSERS) && closed.starts_with(COMMAS);
        closed.is_empty()
            || closes
            || item.starts_with("//")
            || if is_in_object { starts_with_key(item, bare_keys) } else { next.is_some() }
    });
    end.map(|(index, _)| index)
}

fn starts_with_key(text: &str, may_be_bare: bool) -> bool {
    let is_quote = |c: char| DOUBLE_QUOTES.contains(&c) || SINGLE_QUOTES.contains(&c);
    let Some(name) = text.strip_prefix(is_quote).or(may_be_bare.then_some(text)) else {
        return false;
    };
    let rest = name.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_');
    let after = rest.strip_prefix(is_quote).or(may_be_bare.then_some(rest));
    rest.len() < name.len() && after.is_some_and(|after| after.trim_start().starts_with(COLONS))
}

/// Appends `string` to `out` as a JSON string. A backslash that starts no escape sequence, as in
/// `\d+`, is kept as a literal backslash.
fn push_string(out: &mut String, string: &str) {
    out.push('"');
    let mut characters = string.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        let is_hex = |digits: &str| digits.bytes().all(|digit| digit.is_ascii_hexdigit());
        let is_escape = rest.starts_with(['"', '\'', '\\', '/', 'n', 'r', 't'])
            || (rest.starts_with('u') && rest.get(1..5).is_some_and(is_hex));
        match character {
            '\\' if is_escape => out.extend(['\\'].into_iter().chain(characters.next())),
            '\\' | '"' => out.extend(['\\', character]),
            _ => out.push(character),
        }
    }
    out.push('"');
}
