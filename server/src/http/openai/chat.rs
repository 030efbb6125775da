//! An OpenAI chat request, and its conversion to a request for a session.

use protocol::{ConfiguredLimits, Document, Image, InvalidInput, Request};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

/// A chat completion request. OpenAI's other fields, such as `temperature` and `tools`, are
/// accepted and ignored.
#[derive(Deserialize, ToSchema)]
pub struct ChatCompletionRequest {
    /// The model to run, which is `council` or the name of a preset.
    pub model: String,
    /// The conversation. The user's last message is the question, and the other messages are
    /// context.
    pub messages: Vec<ClientChatMessage>,
    pub stream: Option<bool>,
    #[schema(value_type = Option<Object>)]
    pub stream_options: Option<Value>,
    /// The number of answers to generate, which must be 1.
    n: Option<u32>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ClientChatMessage {
    role: String,
    /// The message's content: a string, or a list of text parts and images given as `data:` URLs.
    #[serde(default)]
    content: Value,
}

impl ClientChatMessage {
    fn parts(&self) -> &[Value] {
        self.content.as_array().map_or(&[], Vec::as_slice)
    }

    fn text(&self) -> String {
        let parts = self.parts().iter().filter_map(|part| part["text"].as_str());
        self.content.as_str().into_iter().chain(parts).collect::<Vec<_>>().join("\n\n")
    }

    /// Yields an item for each part that is not text: the base64 data if the part is an inline
    /// image, and `None` otherwise.
    fn attachments(&self) -> impl Iterator<Item = Option<&str>> {
        self.parts().iter().filter(|part| !part["text"].is_string()).map(|part| {
            let url = part["image_url"]["url"].as_str()?;
            Some(url.strip_prefix("data:image/")?.split_once(";base64,")?.1)
        })
    }
}

impl ChatCompletionRequest {
    /// Returns a canned reply if this is a chat app's automatic request, such as for a title, and
    /// not a person's question.
    pub fn housekeeping_reply(&self) -> Option<String> {
        let [only] = &self.messages[..] else { return None };
        super::chores::reply(&only.text())
    }

    /// Builds the session's request from the chat and from `settings`, which are those of the
    /// chosen model. The session is never interactive, because the client cannot give guidance.
    pub fn request(
        &self,
        mut settings: Request,
        limits: &ConfiguredLimits,
    ) -> Result<Request, InvalidInput> {
        if self.n.is_some_and(|n| n != 1) {
            return Err(InvalidInput::new("n", "A session has one answer, so n must be 1."));
        }
        let question_index = self.messages.iter().rposition(|message| message.role == "user");
        let question_index = question_index
            .ok_or_else(|| InvalidInput::new("messages", "There is no message from the user."))?;
        if self.messages[question_index].attachments().any(|image| image.is_none()) {
            let reason =
                "Only text, and images as data: URLs, are taken here. Send files through /api/v1.";
            return Err(InvalidInput::new("messages", reason));
        }
        let mut history = Vec::new();
        let mut context =
            Document { name: Some("The conversation so far".to_owned()), ..Document::default() };
        for (index, message) in self.messages.iter().enumerate() {
            let place = if index == question_index {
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
            if index != question_index {
                history.push(format!("{}: {text}", message.role));
            }
        }
        // The oldest images over the limit are dropped. A chat app resends the whole conversation
        // each time, so refusing them would make every later message fail.
        let excess = context.images.len().saturating_sub(limits.images);
        for image in context.images.drain(..excess) {
            context.unread.push(format!("The limit on images leaves out {}.", image.label));
        }
        context.text = history.join("\n\n");
        if !context.is_blank() {
            settings.context.push(context);
        }
        Ok(Request { topic: self.messages[question_index].text(), interactive: false, ..settings })
    }
}
