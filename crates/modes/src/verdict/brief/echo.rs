//! Detects what small models write instead of a verdict: tags, JSON, or a copy of their prompt.

use protocol::text::clip;
use unicode_segmentation::UnicodeSegmentation;

/// The number of bytes at the start of a judge's answer that are checked for tags, and for text
/// copied from the judge's prompt.
const EXAMINED_BYTES: usize = 4_000;
/// The minimum length of a sentence that counts as copied. A shorter one may match the prompt by
/// chance.
const MIN_SENTENCE_BYTES: usize = 16;
const TRANSCRIPT_TAGS: [&str; 6] = ["turn", "topic", "context", "note", "follow_up", "stance"];
const PROMPTS: [&str; 7] = [
    include_str!("../judge.md"),
    include_str!("../changed_minds.md"),
    include_str!("../claims.md"),
    include_str!("../format.md"),
    include_str!("../../prompts/quoting.md"),
    include_str!("../ruling.md"),
    "The session so far: The discussion is over. Write the verdict.",
];

/// Whether `answer` consists only of tags, or starts with one of the transcript's tags. If the
/// reply has no section headings, the answer also counts as markup if it is JSON, starts with any
/// element, or contains transcript tags.
pub(super) fn is_markup(answer: &str, has_headings: bool) -> bool {
    let tags = || {
        let prose = clip(answer, EXAMINED_BYTES).split('`').step_by(2);
        prose.flat_map(|text| text.split('<').skip(1))
    };
    let is_transcript_tag = |tag: &str| {
        let is = |name| {
            tag.strip_prefix('/').unwrap_or(tag).strip_prefix(name).is_some_and(|rest| {
                if tag.starts_with('/') { rest.starts_with('>') } else { has_attribute(rest) }
            })
        };
        TRANSCRIPT_TAGS.into_iter().any(is)
    };
    let opens_with_element = answer.strip_prefix('<').is_some_and(|tag| {
        let rest = tag.trim_start_matches(|c: char| c.is_alphabetic() || c == '_');
        let name = &tag[..tag.len() - rest.len()];
        !name.is_empty() && (has_attribute(rest) || rest.contains(&format!("</{name}>")))
    });
    let json = answer.trim_matches(['`', '\n']).trim_start_matches("json").trim_start();
    let is_json = json.starts_with('{') && json.ends_with('}');

    let mut outside_tags =
        answer.split('<').enumerate().map(|(index, part)| match part.split_once('>') {
            _ if index == 0 => part,
            Some((_, after)) => after,
            None => part.trim_start_matches(|c: char| c.is_alphabetic() || c == '/'),
        });
    if !outside_tags.any(|text| text.contains(char::is_alphanumeric)) {
        return true;
    }
    // A claim block that was cut off leaves its opening tag in the text.
    let opens_with_known_tag = ["claim"].iter().chain(&TRANSCRIPT_TAGS).any(|name| {
        let rest = answer.strip_prefix('<').and_then(|tag| tag.strip_prefix(name));
        rest.is_some_and(|rest| rest.starts_with('>') || has_attribute(rest))
    });
    opens_with_known_tag
        || (!has_headings && (opens_with_element || is_json || tags().any(is_transcript_tag)))
}

fn has_attribute(after_name: &str) -> bool {
    let rest = after_name.strip_prefix(' ').unwrap_or_default();
    rest.trim_start_matches(char::is_alphabetic).starts_with("=\"")
}

/// Whether more than three quarters of `answer` consists of sentences from the judge's own prompt.
pub(super) fn is_copy_of_prompt(answer: &str) -> bool {
    let sentences: Vec<&str> =
        clip(answer, EXAMINED_BYTES).unicode_sentences().map(str::trim).collect();
    let is_copied = |sentence: &&&str| {
        sentence.len() >= MIN_SENTENCE_BYTES
            && PROMPTS.iter().any(|prompt| prompt.contains(**sentence))
    };
    let copied: usize = sentences.iter().filter(is_copied).map(|sentence| sentence.len()).sum();
    copied * 4 > sentences.iter().map(|sentence| sentence.len()).sum::<usize>() * 3
}
