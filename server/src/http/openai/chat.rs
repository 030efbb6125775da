//! A chat request, and the session that it comes to.

use protocol::{Document, Image, InvalidInput, Limits, Request};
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
    /// A text, or a list of parts: text, and images as `data:` URLs.
    #[serde(default)]
    content: Value,
}

impl ChatMessage {
    fn parts(&self) -> &[Value] {
        self.content.as_array().map_or(&[], Vec::as_slice)
    }

    fn text(&self) -> String {
        let parts = self.parts().iter().filter_map(|part| part["text"].as_str());
        self.content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n\n")
    }

    /// The base64 of each part that is not text, or `None` for one that is not an image with its bytes.
    fn attachments(&self) -> impl Iterator<Item = Option<&str>> {
        self.parts().iter().filter(|part| !part["text"].is_string()).map(|part| {
            let url = part["image_url"]["url"].as_str()?;
            Some(url.strip_prefix("data:image/")?.split_once(";base64,")?.1)
        })
    }
}

impl Chat {
    /// The reply, if this is a chat app's chore and no person's question.
    pub fn reply_to_chore(&self) -> Option<String> {
        let [only] = &self.messages[..] else { return None };
        super::chores::reply(&only.text())
    }

    /// `settings` are those of its model. Nobody is there to give guidance.
    pub fn request(&self, mut settings: Request, limits: &Limits) -> Result<Request, InvalidInput> {
        if self.n.is_some_and(|n| n != 1) {
            return Err(InvalidInput::new("n", "A session has one answer, so n must be 1."));
        }
        let asked = self.messages.iter().rposition(|message| message.role == "user");
        let asked = asked
            .ok_or_else(|| InvalidInput::new("messages", "There is no message from the user."))?;
        if self.messages[asked].attachments().any(|image| image.is_none()) {
            let why =
                "Only text, and images as data: URLs, are taken here. Send files through /api/v1.";
            return Err(InvalidInput::new("messages", why));
        }
        let mut history = Vec::new();
        let mut context =
            Document { name: Some("The conversation so far".to_owned()), ..Document::default() };
        for (index, message) in self.messages.iter().enumerate() {
            let place = if index == asked {
                "the question".to_owned()
            } else {
                format!("message {}", index + 1)
            };
            let mut text = message.text();
            for attachment in message.attachments() {
                let Some(base64) = attachment else {
                    context.unread.push(format!("An attachment of {place} was not read."));
                    continue;
                };
                let label = format!("image {}, with {place}", context.images.len() + 1);
                text += &format!(" [{label}]");
                context.images.push(Image { label, base64: base64.to_owned(), ..Image::default() });
            }
            if index != asked {
                history.push(format!("{}: {text}", message.role));
            }
        }
        // An app sends the whole chat each time, so refusing its older images would end the chat.
        let excess = context.images.len().saturating_sub(limits.images);
        for image in context.images.drain(..excess) {
            context.unread.push(format!("The limit on images leaves out {}.", image.label));
        }
        context.text = history.join("\n\n");
        if !context.is_blank() {
            settings.context.push(context);
        }
        Ok(Request { topic: self.messages[asked].text(), interactive: false, ..settings })
    }
}
