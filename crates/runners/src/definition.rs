//! The text of a runner's file. No I/O.

use protocol::{Effort, InvalidInput, text::headline};

pub(crate) const PREFIX: &str = "model-runner-";

/// A model's name that is safe in a file's name and in YAML.
pub fn model_name(given: &str) -> Result<&str, InvalidInput> {
    let name = given.trim();
    // A `/` is allowed only behind a backend, as in `openai:meta/llama`.
    let (head, tail) = name.split_once(':').unwrap_or((name, ""));
    let holds_only = |text: &str, signs: &str| {
        text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
    };
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    let is_sound = name.len() <= 100
        && name.starts_with(is_edge)
        && name.ends_with(is_edge)
        && !name.contains("..");
    if is_sound
        && holds_only(head, ".-_")
        && holds_only(tail, ".-_:/")
        && !name.eq_ignore_ascii_case("inherit")
    {
        return Ok(name);
    }
    let rule = "Write one like opus, gpt-5.2 or ollama:qwen3:8b.";
    Err(InvalidInput::new(
        "models",
        format!("{:?} is not a model's name. {rule}", headline(given, 40)),
    ))
}

/// The agent's name, and its file's without `.md`.
pub(crate) fn stem(model: &str) -> String {
    format!("{PREFIX}{}", model.to_lowercase().replace([':', '/'], "-"))
}

pub(crate) fn new_text(model: &str, effort: Option<Effort>) -> String {
    let reads_as_other = !model.starts_with(char::is_alphabetic)
        || ["true", "false", "null", "yes", "no", "on", "off"].contains(&&*model.to_lowercase());
    let value = if reads_as_other { format!("\"{model}\"") } else { model.to_owned() };
    format!(
        "---\nname: {}\ndescription: Runs a given skill or task exactly as stated under the model {model}. Use it only when asked for by name.\n\
         tools: \"*\"\nmodel: {value}\n{}---\n\n{}",
        stem(model),
        effort.map(|effort| format!("effort: {effort}\n")).unwrap_or_default(),
        include_str!("executor.md").replace("{model}", model),
    )
}

/// The lines with their ends, and the index of the one that closes the front matter.
fn lines(bytes: &[u8]) -> Option<(Vec<&[u8]>, usize)> {
    let lines: Vec<&[u8]> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
    let is_fence = |line: &&[u8]| {
        line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_end() == b"---"
    };
    let opening = lines
        .iter()
        .position(|line| !line.trim_ascii().is_empty())
        .filter(|at| is_fence(&lines[*at]))?;
    let closing = opening + 1 + lines[opening + 1..].iter().position(is_fence)?;
    Some((lines, closing))
}

fn value_of<'a>(line: &'a [u8], key: &str) -> Option<&'a [u8]> {
    line.strip_prefix(key.as_bytes())?.trim_ascii_start().strip_prefix(b":")
}

pub(crate) fn field(text: &str, key: &str) -> Option<String> {
    let (lines, closing) = lines(text.as_bytes())?;
    let value =
        String::from_utf8_lossy(lines[..closing].iter().find_map(|line| value_of(line, key))?);
    let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
    (!value.is_empty()).then(|| value.to_owned())
}

pub(crate) fn body(text: &str) -> String {
    let after = lines(text.as_bytes()).map(|(lines, closing)| lines[closing + 1..].concat());
    String::from_utf8_lossy(after.as_deref().unwrap_or(text.as_bytes())).trim().to_owned()
}

/// The same bytes but for the `effort:` line. `None` if there is no front matter.
pub(crate) fn with_effort(bytes: &[u8], effort: Effort) -> Option<Vec<u8>> {
    let (mut lines, closing) = lines(bytes)?;
    let line = format!(
        "effort: {effort}{}",
        if lines[closing - 1].ends_with(b"\r\n") { "\r\n" } else { "\n" }
    );
    match lines[..closing].iter().position(|line| value_of(line, "effort").is_some()) {
        Some(at) => lines[at] = line.as_bytes(),
        None => lines.insert(closing, line.as_bytes()),
    }
    Some(lines.concat())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn only_the_effort_line_changes_however_the_file_was_saved() {
        let mine = b"\xef\xbb\xbf---\r\nmodel: 'opus' # mine\r\n---\r\nCaf\xe9\r\neffort: none";
        let low = with_effort(mine, Effort::Low).unwrap();
        assert_eq!(low, b"\xef\xbb\xbf---\r\nmodel: 'opus' # mine\r\neffort: low\r\n---\r\nCaf\xe9\r\neffort: none");
        assert_eq!(with_effort(&low, Effort::Max), with_effort(mine, Effort::Max));
        assert_eq!(field(&String::from_utf8_lossy(&low), "model").as_deref(), Some("opus"));
        assert_eq!(with_effort(b"No front matter\n---\n", Effort::Low), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, ..ProptestConfig::default() })]

        #[test]
        fn a_name_escapes_neither_the_folder_nor_the_front_matter(given in "[ab1./:\n #\"-]{0,7}") {
            if let Ok(model) = model_name(&given) {
                let text = new_text(model, None);
                prop_assert!(!stem(model).contains('/') && !model.contains([' ', '\n', '#']));
                prop_assert_eq!(field(&text, "model"), Some(model.to_owned()));
                prop_assert_eq!(lines(text.as_bytes()).unwrap().1, 5);
            }
        }
    }
}
