//! Telling which models are alike.

/// Parts of names, by the maker that they point to.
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

/// Who made the model, as far as its name or else its backend's tells.
pub fn model_family(backend: &str, model: Option<&str>) -> String {
    let name = model.unwrap_or(backend).to_lowercase();
    let known =
        FAMILIES.iter().find(|parts| name != "ollama" && parts.iter().any(|it| name.contains(it)));
    let first_word = || name.rsplit('/').next()?.split(|c: char| !c.is_alphabetic()).next();
    known.map(|parts| parts[0]).or_else(first_word).unwrap_or_default().to_owned()
}
