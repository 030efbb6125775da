//! Helpers with which modes assemble their prompts.

use protocol::text::headline;
use transcript::Transcript;

pub(crate) use tags::paragraphs;

use crate::markup;

/// The maximum number of characters of the user's follow-up that a turn's instruction repeats.
const FOLLOW_UP_CHARS: usize = 300;

/// Returns the sentence with which a turn's instruction quotes the user's latest follow-up, if
/// there is one.
pub fn follow_up(transcript: &Transcript) -> Option<String> {
    let words = markup::escape(&headline(transcript.follow_up()?, FOLLOW_UP_CHARS));
    Some(format!("The person's latest follow-up is: “{words}” "))
}

/// Replaces each `{name}` in `template` with its value. Placeholders inside the values are not
/// expanded.
pub fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut parts = template.split('{');
    let mut text = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let known = part
            .split_once('}')
            .and_then(|(name, rest)| Some((values.iter().find(|(key, _)| *key == name)?.1, rest)));
        match known {
            Some((value, rest)) => text.extend([value.trim(), rest]),
            None => text.extend(["{", part]),
        }
    }
    paragraphs(text.split("\n\n"))
}
