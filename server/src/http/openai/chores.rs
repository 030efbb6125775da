//! Open WebUI automatically asks the chat's model for a title, tags and suggestions. These
//! housekeeping requests are not worth a session, so this module answers them at no cost.

use protocol::text::headline;
use serde_json::json;

const TITLE_CHARS: usize = 50;
/// The JSON fields that Open WebUI asks for automatically and that can be answered with an empty
/// list.
const LIST_FIELDS: [&str; 3] = ["tags", "follow_ups", "queries"];

/// Returns the reply to `question` if it is Open WebUI's automatic request for a title, tags or
/// suggestions. A real question about uploaded files also starts with `### Task:`, but it has no
/// chat history and asks for no JSON.
pub(super) fn reply(question: &str) -> Option<String> {
    let (task, history) = question.strip_prefix("### Task:")?.split_once("<chat_history>")?;
    let history = history.trim_end().strip_suffix("</chat_history>")?;
    let asks_for = |field: &str| task.contains(&format!("\"{field}\":"));
    if asks_for("title") {
        let asked = history.split_once("USER:").map_or(history, |(_, asked)| asked);
        let first_line = asked.trim().lines().next().unwrap_or_default();
        return Some(json!({"title": headline(first_line, TITLE_CHARS)}).to_string());
    }
    LIST_FIELDS
        .into_iter()
        .find(|field| asks_for(field))
        .map(|field| json!({field: []}).to_string())
}
