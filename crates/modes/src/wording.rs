//! What modes use to put their prompts together.

use protocol::text::headline;
use transcript::Transcript;

pub(crate) use tags::paragraphs;

use crate::markup;

/// How much of a follow-up a cue repeats.
const FOLLOW_UP_CHARS: usize = 300;

/// What a cue says of the person's latest follow-up, if there is one, before it gives the task.
pub fn follow_up(transcript: &Transcript) -> Option<String> {
    let words = markup::escape(&headline(transcript.follow_up()?, FOLLOW_UP_CHARS));
    Some(format!("The person's latest follow-up is: “{words}” "))
}

/// Replaces each `{name}` in `template`. Values are not searched for names in turn.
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
