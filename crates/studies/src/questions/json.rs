//! Reads questions from JSON Lines, a JSON list, or an object that holds the list.

use serde_json::{Deserializer, Value};

use super::{
    fields::{fields, has_question_and_answer},
    item::{UnvalidatedEvalQuestion, item},
};

const LIST_KEYS: [&str; 6] = ["examples", "questions", "data", "items", "instances", "test"];
/// The limit on the total size of a `task_prefix` after it has been copied into every question.
const MAX_PREFIX_BYTES: usize = 100_000_000;

pub(super) fn items(text: &str) -> Result<Vec<UnvalidatedEvalQuestion>, String> {
    let mut items = Vec::new();
    let mut prefix_bytes = 0;
    for value in Deserializer::from_str(text).into_iter::<Value>() {
        let value = value.map_err(|error| format!("It is not JSON or JSON Lines: {error}."))?;
        let is_item = value.as_object().is_some_and(|object| {
            has_question_and_answer(&fields(object.keys().map(String::as_str)))
        });
        let inner = LIST_KEYS.iter().find_map(|name| value[name].as_array()).filter(|_| !is_item);
        let list = value.as_array().or(inner).map_or(std::slice::from_ref(&value), Vec::as_slice);
        // BIG-bench files have one `task_prefix` that goes before every question.
        let prefix = value["task_prefix"].as_str().unwrap_or_default().trim();
        prefix_bytes += prefix.len() * list.len();
        if prefix_bytes > MAX_PREFIX_BYTES {
            return Err("Its `task_prefix` is too long to put before every question.".to_owned());
        }
        for value in list {
            let entries: Vec<_> = value.as_object().into_iter().flatten().collect();
            let found = fields(entries.iter().map(|(name, _)| name.as_str()));
            let record: Vec<_> =
                found.into_iter().map(|(field, index)| (field, entries[index].1.clone())).collect();
            let mut item = item(format!("Item {}", items.len() + 1), &record)?;
            if !prefix.is_empty() {
                item.question = format!("{prefix}\n\n{}", item.question);
            }
            items.push(item);
        }
    }
    Ok(items)
}
