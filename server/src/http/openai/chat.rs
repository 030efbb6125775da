//! A chat request, and the session that it comes to.

use protocol::{Document, Invalid, Request};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// OpenAI's other fields, such as `temperature` and `tools`, are taken and have no effect.
#[derive(Deserialize, ToSchema)]
pub struct Chat {
    /// `council`, or a preset's name.
    pub model: String,
    /// The user's last is the question, and the others are context.
    pub messages: Vec<ChatMessage>,
    pub stream: Option<bool>,
    #[schema(value_type = Option<Object>)]
    pub stream_options: Option<Value>,
    /// Only 1.
    n: Option<u32>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ChatMessage {
    role: String,
    /// A text, or a list of text parts.
    #[serde(default)]
    content: Value,
}

impl ChatMessage {
    fn text(&self) -> Result<String, Invalid> {
        let parts: Option<Vec<&str>> = match &self.content {
            Value::Null => Some(Vec::new()),
            Value::Array(parts) => parts.iter().map(|part| part["text"].as_str()).collect(),
            other => other.as_str().map(|text| vec![text]),
        };
        parts.map(|parts| parts.join("\n\n")).ok_or_else(|| {
            Invalid::new(
                "messages",
                "Only text is taken here. Send images and files through /api/v1.",
            )
        })
    }
}

impl Chat {
    /// The reply, if this is a chat app's chore and no person's question.
    pub fn reply_to_chore(&self) -> Option<String> {
        let [only] = &self.messages[..] else { return None };
        super::chores::reply(&only.text().ok()?)
    }

    /// `settings` are those of its model. Nobody is there to give guidance.
    pub fn request(&self, mut settings: Request) -> Result<Request, Invalid> {
        if self.n.is_some_and(|n| n != 1) {
            return Err(Invalid::new("n", "A session has one answer, so n must be 1."));
        }
        let asked = self.messages.iter().rposition(|message| message.role == "user");
        let asked =
            asked.ok_or_else(|| Invalid::new("messages", "There is no message from the user."))?;
        let others = self.messages.iter().enumerate().filter(|(at, _)| *at != asked);
        let others: Vec<String> = others
            .map(|(_, message)| Ok(format!("{}: {}", message.role, message.text()?)))
            .collect::<Result<_, Invalid>>()?;
        let context = Document {
            name: Some("The conversation so far".to_owned()),
            ..Document::pasted(others.join("\n\n"))
        };
        if !others.is_empty() {
            settings.context.push(context);
        }
        Ok(Request { topic: self.messages[asked].text()?, interactive: false, ..settings })
    }
}
