//! Grouping models into families by their maker.

/// Substrings of model names, grouped by maker. The first string in each group names the family.
const FAMILIES: [&[&str]; 8] = [
    &["claude", "opus", "sonnet", "haiku"],
    &["codex", "gpt", "openai"],
    &["gemini", "gemma"],
    &["deepseek"],
    &["qwen", "qwq"],
    &["mistral", "mixtral", "stral"],
    &["llama"],
    &["grok"],
];

/// Returns the model's family, guessed from the model's name or, if there is none, from the
/// backend's name.
pub fn model_family(backend: &str, model: Option<&str>) -> String {
    let name = model.unwrap_or(backend).to_lowercase();
    let known = FAMILIES
        .iter()
        .find(|parts| name != "ollama" && parts.iter().any(|part| name.contains(part)));
    let first_word = || name.rsplit('/').next()?.split(|c: char| !c.is_alphabetic()).next();
    known.map(|parts| parts[0]).or_else(first_word).unwrap_or_default().to_owned()
}
