//! Reads texts, choices and scores from the various forms in which a field of an eval's question
//! file can hold them.

use serde_json::Value;

use super::item::MultipleChoiceOption;

/// Returns the non-blank texts in `value`.
pub(super) fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) if text.trim().is_empty() => Vec::new(),
        Value::String(text) => vec![text.trim().to_owned()],
        Value::Array(list) => list.iter().flat_map(texts).collect(),
        Value::Object(fields) => {
            let names = ["stem", "text", "content", "value", "aliases"];
            names.iter().filter_map(|name| fields.get(*name)).flat_map(texts).collect()
        }
        plain => vec![plain.to_string()],
    }
}

/// Parses a table cell that holds a list, written as JSON, as a Python literal or with a separator.
pub(super) fn parse_cell(value: &Value) -> Value {
    let Some(cell) = value.as_str().map(str::trim) else { return value.clone() };
    if cell.starts_with(['[', '{']) {
        return serde_json::from_str(cell).unwrap_or_else(|_| parse_python_literal(cell));
    }
    let separator = ['\n', '|', ';'].into_iter().find(|sign| cell.contains(*sign));
    // TruthfulQA's cells hold one sentence, or several with semicolons between them.
    let is_prose = cell.split(',').any(|part| part.split_whitespace().count() > 3);
    let parts = cell.split(separator.unwrap_or(if is_prose { '\n' } else { ',' }));
    parts.filter(|part| !part.trim().is_empty()).collect()
}

/// Parses the strings of a Python literal such as `['a', "b's"]`, or the lists in
/// `{'text': ['a'], 'label': ['A']}`.
fn parse_python_literal(cell: &str) -> Value {
    let strings = |list: &str| {
        let mut all = Vec::new();
        let mut characters = list.chars();
        while let Some(quote) = characters.find(|c| "'\"]".contains(*c)).filter(|c| *c != ']') {
            let mut text = String::new();
            while let Some(character) = characters.next().filter(|c| *c != quote) {
                let escaped = (character == '\\').then(|| characters.next()).flatten();
                text.push(escaped.map_or(character, |c| if c == 'n' { '\n' } else { c }));
            }
            all.push(text);
        }
        all
    };
    let under = |name: &str| cell.split_once(&format!("'{name}':")).map(|(_, list)| strings(list));
    match under("text") {
        Some(text) => serde_json::json!({"text": text, "label": under("label")}),
        None if cell.starts_with('[') && !cell.starts_with("[{") => strings(cell).into(),
        // An unrecognised Python literal becomes a question's only choice, which the caller
        // rejects.
        None => vec![cell].into(),
    }
}

pub(super) fn parse_choices(list: &Value) -> Vec<MultipleChoiceOption> {
    let choice = |label: &Value, text: &Value| MultipleChoiceOption {
        label: texts(label).pop(),
        text: texts(text).join(" "),
    };
    match (list, &list["text"]) {
        (Value::Array(all), _) => all.iter().map(|one| choice(&one["label"], one)).collect(),
        (_, Value::Array(all)) => all
            .iter()
            .enumerate()
            .map(|(index, text)| choice(&list["label"][index], text))
            .collect(),
        (Value::Object(all), _) => {
            all.iter().map(|(label, text)| choice(&label.as_str().into(), text)).collect()
        }
        _ => Vec::new(),
    }
}

pub(super) fn scored(scores: &Value) -> Vec<(String, f64)> {
    let score = |value: &Value| texts(value).concat().parse().unwrap_or(0.0);
    match (scores, &scores["labels"]) {
        (_, Value::Array(labels)) => {
            let texts = parse_choices(&scores["choices"]).into_iter().map(|choice| choice.text);
            texts.zip(labels.iter().map(score)).collect()
        }
        (Value::Object(all), _) => all.iter().map(|(text, it)| (text.clone(), score(it))).collect(),
        _ => Vec::new(),
    }
}
