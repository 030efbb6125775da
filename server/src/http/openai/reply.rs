//! Formats a session's result or error as OpenAI's completions, chunks and errors.

use engine::{Error, Result};
use protocol::{
    Pause, SessionId, SessionState, Spend,
    api::{ErrorCode, ErrorDetail},
};
use serde_json::{Value, json};
use transcript::Transcript;

use super::chat::ChatCompletionRequest;
use crate::{
    http::problem::HttpError,
    streamed::{AnswerTextSentSoFar, REPLACED_NOTICE, TextToAppendOrReplace},
};

pub fn error(ErrorDetail { code, message, field }: &ErrorDetail) -> Value {
    let (kind, code) = match code {
        ErrorCode::Unauthenticated => ("invalid_request_error", json!("invalid_api_key")),
        ErrorCode::NotFound if field.as_deref() == Some("model") => {
            ("invalid_request_error", json!("model_not_found"))
        }
        ErrorCode::Unavailable => ("server_error", json!(code)),
        _ => ("invalid_request_error", json!(code)),
    };
    json!({"error": {"message": message, "type": kind, "param": field, "code": code}})
}

fn failure(cause: Error) -> Value {
    error(&HttpError(cause).describe().1)
}

pub(super) fn usage(spend: Spend) -> Value {
    json!({"prompt_tokens": spend.input_tokens, "completion_tokens": spend.output_tokens, "total_tokens": spend.tokens()})
}

/// Builds the JSON objects of the response to one request to the OpenAI-compatible chat API.
pub(super) struct ChatResponseBuilder {
    /// The `id`, `created` and `model` fields, which every object in the response has.
    common: Value,
    /// The URL of the session's page.
    link: String,
    streams_usage: bool,
}

impl ChatResponseBuilder {
    pub fn new(chat: &ChatCompletionRequest, id: &SessionId, origin: String) -> Self {
        Self { link: format!("{origin}/s/{id}"), ..Self::with_id(chat, id.as_str()) }
    }

    pub fn without_session(chat: &ChatCompletionRequest) -> Self {
        Self::with_id(chat, &engine::new_form_key())
    }

    fn with_id(chat: &ChatCompletionRequest, id: &str) -> Self {
        Self {
            common: json!({"id": format!("chatcmpl-{id}"), "created": jiff::Timestamp::now().as_second(), "model": chat.model}),
            link: String::new(),
            streams_usage: chat
                .stream_options
                .as_ref()
                .is_some_and(|options| options["include_usage"] == true),
        }
    }

    fn object(&self, kind: &str, choices: Value, usage: Value) -> Value {
        let mut object = self.common.clone();
        object["object"] = kind.into();
        object["choices"] = choices;
        object["usage"] = usage;
        object
    }

    /// Returns the answer's text, the text to append to it (its other sections and the link to the
    /// session's page), and the token usage. Fails if the session did not complete.
    fn content(&self, ended: Result<Transcript>) -> Result<(String, String, Value)> {
        let transcript = ended?;
        let link = &self.link;
        let reason = format!("{} See {link}", transcript.explain_state());
        match transcript.state {
            SessionState::Completed { .. } => {}
            SessionState::Paused { reason: Pause::Cap | Pause::Budget } => {
                return Err(Error::Forbidden(reason));
            }
            SessionState::Failed { .. } | SessionState::Interrupted => {
                return Err(Error::SessionFailed(reason));
            }
            // This is reported as a 400, because clients retry after most other statuses, and a
            // retry would restart a session that a person has stopped.
            _ => return Err(protocol::InvalidInput::new("", reason).into()),
        }
        let (text, appendix) = match transcript.answer() {
            Some(answer) => (answer.text.clone(), answer.markdown_after_text()),
            None => {
                let text = transcript.forwarded_markdown().or_else(|| transcript.sides_markdown());
                (text.unwrap_or_default(), String::new())
            }
        };
        let parts = [appendix, format!("Each model's reply: {link}")];
        let rest = parts.iter().filter(|part| !part.is_empty()).map(|part| format!("\n\n{part}"));
        Ok((text, rest.collect(), usage(transcript.spend)))
    }

    pub fn completion(&self, ended: Result<Transcript>) -> Result<Value> {
        let (text, rest, usage) = self.content(ended)?;
        Ok(self.completion_of(text + &rest, usage))
    }

    pub fn completion_of(&self, text: String, usage: Value) -> Value {
        let message = json!({"role": "assistant", "content": text, "refusal": null});
        self.object(
            "chat.completion",
            json!([{"index": 0, "message": message, "logprobs": null, "finish_reason": "stop"}]),
            usage,
        )
    }

    /// Builds the completion for a failure that happens after the status 200 has been sent.
    /// OpenAI's SDKs ignore `error` in such a response, so the failure is also put in the message.
    pub fn late_failure(&self, cause: Error) -> Value {
        let error = failure(cause)["error"].take();
        let text = format!(
            "modelrunner could not answer. {}",
            error["message"].as_str().unwrap_or_default()
        );
        let mut completion = self.completion_of(text.clone(), Value::Null);
        completion["choices"][0]["finish_reason"] = "error".into();
        completion["choices"][0]["message"]["refusal"] = text.into();
        completion["error"] = error;
        completion
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> String {
        self.object(
            "chat.completion.chunk",
            json!([{"index": 0, "delta": delta, "finish_reason": finish_reason}]),
            Value::Null,
        )
        .to_string()
    }

    pub fn opening(&self) -> String {
        self.chunk(json!({"role": "assistant", "content": ""}), None)
    }

    /// Returns the chunk that carries new text of the answer, or `None` if there is no new text.
    pub fn addition(
        &self,
        TextToAppendOrReplace { replaces, text }: TextToAppendOrReplace,
    ) -> Option<String> {
        let notice =
            if replaces { format!("\n\n---\n\n*{REPLACED_NOTICE}*\n\n") } else { String::new() };
        let content = notice + text;
        (!content.is_empty()).then(|| self.chunk(json!({"content": content}), None))
    }

    /// Returns the final chunks, which carry everything that has not been streamed yet.
    pub fn closing(
        &self,
        ended: Result<Transcript>,
        streamed: &mut AnswerTextSentSoFar,
    ) -> Vec<String> {
        let (text, rest, usage) = match self.content(ended) {
            Ok(content) => content,
            Err(cause) => return vec![failure(cause).to_string()],
        };
        let answer = self.addition(streamed.finish(&text));
        answer.into_iter().chain(self.last_chunks(rest, usage)).collect()
    }

    pub fn last_chunks(&self, rest: String, usage: Value) -> Vec<String> {
        let usage = self
            .streams_usage
            .then(|| self.object("chat.completion.chunk", json!([]), usage).to_string());
        let chunks =
            [self.chunk(json!({"content": rest}), None), self.chunk(json!({}), Some("stop"))];
        chunks.into_iter().chain(usage).chain(["[DONE]".to_owned()]).collect()
    }
}
