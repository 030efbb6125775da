//! Generates, parses and edits the text of the file that defines a runner (a subagent pinned to one
//! model). This module does no I/O.

use protocol::{Effort, InvalidInput, text::headline};

pub(crate) const PREFIX: &str = "model-runner-";

/// Returns the trimmed model name, or an error if it is not safe to use in a file name and in YAML.
pub fn model_name(input: &str) -> Result<&str, InvalidInput> {
    let name = input.trim();
    // A `/` is allowed only after a backend prefix, as in `openai:meta/llama`.
    let (head, tail) = name.split_once(':').unwrap_or((name, ""));
    let holds_only = |text: &str, symbols: &str| {
        text.chars().all(|c| c.is_ascii_alphanumeric() || symbols.contains(c))
    };
    let is_edge = |c: char| c.is_ascii_alphanumeric();
    let is_well_formed = name.len() <= 100
        && name.starts_with(is_edge)
        && name.ends_with(is_edge)
        && !name.contains("..");
    if is_well_formed
        && holds_only(head, ".-_")
        && holds_only(tail, ".-_:/")
        && !name.eq_ignore_ascii_case("inherit")
    {
        return Ok(name);
    }
    let rule = "Write one like opus, gpt-5.2 or ollama:qwen3:8b.";
    Err(InvalidInput::new(
        "models",
        format!("{:?} is not a model's name. {rule}", headline(input, 40)),
    ))
}

/// Returns the name of the subagent that is pinned to `model`, which is also its file name without
/// `.md`.
pub(crate) fn file_stem(model: &str) -> String {
    format!("{PREFIX}{}", model.to_lowercase().replace([':', '/'], "-"))
}

pub(crate) fn new_definition(model: &str, effort: Option<Effort>) -> String {
    let needs_quotes = !model.starts_with(char::is_alphabetic)
        || ["true", "false", "null", "yes", "no", "on", "off"].contains(&&*model.to_lowercase());
    let value = if needs_quotes { format!("\"{model}\"") } else { model.to_owned() };
    format!(
        "---\nname: {}\ndescription: Runs a given skill or task exactly as stated under the model {model}. Use it only when asked for by name.\n\
         tools: \"*\"\nmodel: {value}\n{}---\n\n{}",
        file_stem(model),
        effort.map(|effort| format!("effort: {effort}\n")).unwrap_or_default(),
        include_str!("executor.md").replace("{model}", model),
    )
}

/// Returns the lines with their line endings, and the index of the line that closes the front
/// matter. Returns `None` if there is no front matter.
fn split_front_matter(bytes: &[u8]) -> Option<(Vec<&[u8]>, usize)> {
    let lines: Vec<&[u8]> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
    let is_fence = |line: &&[u8]| {
        line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii_end() == b"---"
    };
    let opening = lines
        .iter()
        .position(|line| !line.trim_ascii().is_empty())
        .filter(|index| is_fence(&lines[*index]))?;
    let closing = opening + 1 + lines[opening + 1..].iter().position(is_fence)?;
    Some((lines, closing))
}

fn value_of<'a>(line: &'a [u8], key: &str) -> Option<&'a [u8]> {
    line.strip_prefix(key.as_bytes())?.trim_ascii_start().strip_prefix(b":")
}

pub(crate) fn field(text: &str, key: &str) -> Option<String> {
    let (lines, closing) = split_front_matter(text.as_bytes())?;
    let value =
        String::from_utf8_lossy(lines[..closing].iter().find_map(|line| value_of(line, key))?);
    let value = value.split(" #").next()?.trim().trim_matches(['"', '\'']);
    (!value.is_empty()).then(|| value.to_owned())
}

pub(crate) fn body(text: &str) -> String {
    let after =
        split_front_matter(text.as_bytes()).map(|(lines, closing)| lines[closing + 1..].concat());
    String::from_utf8_lossy(after.as_deref().unwrap_or(text.as_bytes())).trim().to_owned()
}

/// Returns the file with its `effort:` line added or replaced and every other byte unchanged, or
/// `None` if it has no front matter.
pub(crate) fn with_effort(bytes: &[u8], effort: Effort) -> Option<Vec<u8>> {
    let (mut lines, closing) = split_front_matter(bytes)?;
    let line = format!(
        "effort: {effort}{}",
        if lines[closing - 1].ends_with(b"\r\n") { "\r\n" } else { "\n" }
    );
    match lines[..closing].iter().position(|line| value_of(line, "effort").is_some()) {
        Some(index) => lines[index] = line.as_bytes(),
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
        fn a_name_escapes_neither_the_folder_nor_the_front_matter(input in "[ab1./:\n #\"-]{0,7}") {
            if let Ok(model) = model_name(&input) {
                let text = new_definition(model, None);
                prop_assert!(!file_stem(model).contains('/') && !model.contains([' ', '\n', '#']));
                prop_assert_eq!(field(&text, "model"), Some(model.to_owned()));
                prop_assert_eq!(split_front_matter(text.as_bytes()).unwrap().1, 5);
            }
        }
    }
}
