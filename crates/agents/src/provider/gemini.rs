//! Writes requests for Google's `generateContent` API, and reads its chunks. That API caches a
//! repeated prefix without being asked.

use protocol::{Effort, Failure, FailureKind, Truncation, Usage};
use serde_json::{Value, json};

use super::{
    api::ModelRequest,
    dialect::ProviderQuirks,
    message::{ChatMessage, MAX_CALLS, ParsedModelOutput, ToolCall},
};
use crate::reading::{ReplyBuilder, count_of, items_of, text_of};

pub(super) fn body(request: &ModelRequest, dialect: &ProviderQuirks) -> Value {
    let mut contents: Vec<Value> = Vec::new();
    for message in request.messages {
        let (role, parts) = parts(message, request.resends_reasoning());
        // Consecutive messages of one role are merged, since the results of one answer's tool calls
        // must be in a single message.
        match contents
            .last_mut()
            .filter(|last| last["role"] == role)
            .and_then(|last| last["parts"].as_array_mut())
        {
            Some(earlier) => earlier.extend(parts),
            None => contents.push(json!({"role": role, "parts": parts})),
        }
    }
    let mut body =
        json!({"systemInstruction": {"parts": [{"text": request.system}]}, "contents": contents});
    if let Some(token) = request.continuation_token {
        body["continuationToken"] = token.into();
    }
    if !dialect.refuses_thinking {
        let mut thinking = json!({"includeThoughts": true});
        let level = request
            .effort
            .map(|it| if matches!(it, Effort::Xhigh | Effort::Max) { Effort::High } else { it });
        match (dialect.needs_budget, request.effort, dialect.effort(level)) {
            (true, Some(requested), _) => {
                thinking["thinkingBudget"] = ProviderQuirks::budget(requested).into()
            }
            (false, _, Some(level)) => {
                thinking["thinkingLevel"] = level.as_str().to_uppercase().into()
            }
            _ => {}
        }
        body["generationConfig"] = json!({"thinkingConfig": thinking});
    }
    if !request.tools.is_empty() {
        let functions: Value = request.functions("parametersJsonSchema").collect();
        body["tools"] = json!([{"functionDeclarations": functions}]);
        if !request.may_call_tools {
            body["toolConfig"] = json!({"functionCallingConfig": {"mode": "NONE"}});
        }
    }
    body
}

fn parts(message: &ChatMessage, with_signatures: bool) -> (&'static str, Vec<Value>) {
    match message {
        ChatMessage::User { text, images } => {
            let images = images
                .iter()
                .map(|it| json!({"inlineData": {"mimeType": it.media_type, "data": it.base64}}));
            ("user", images.chain([json!({"text": text})]).collect())
        }
        ChatMessage::Tool { call, output } => {
            let mut response = json!({"name": call.name, "response": {"output": output}});
            if let Some(id) = &call.extra_content {
                response["id"] = id.clone();
            }
            ("user", vec![json!({"functionResponse": response})])
        }
        ChatMessage::Assistant(answer) => {
            // Each thought signature is sent back in the part that it came in. A tool call that was
            // not run is left out.
            let mut calls = 0..answer.calls.len();
            let kept = answer.items.iter().filter(|part| {
                with_signatures && (part["functionCall"].is_null() || calls.next().is_some())
            });
            let mut kept: Vec<Value> = kept.cloned().collect();
            let has_text = kept.iter().any(|part| !text_of(&part["text"]).is_empty());
            if !has_text && !answer.text.is_empty() {
                kept.insert(0, json!({"text": answer.text}));
            }
            ("model", kept)
        }
    }
}

pub(super) fn read(
    chunk: &Value,
    answer: &mut ParsedModelOutput,
    builder: &mut ReplyBuilder,
) -> Result<(), Failure> {
    answer.record_model(&chunk["modelVersion"]);
    if let Some(usage) = chunk.get("usageMetadata") {
        answer.usage = Usage {
            input_tokens: count_of(&usage["promptTokenCount"])
                + count_of(&usage["toolUsePromptTokenCount"]),
            cached_tokens: count_of(&usage["cachedContentTokenCount"]),
            output_tokens: count_of(&usage["candidatesTokenCount"])
                + count_of(&usage["thoughtsTokenCount"]),
            ..Usage::default()
        };
    }
    let candidate = &chunk["candidates"][0];
    for part in items_of(&candidate["content"]["parts"]).iter() {
        read_part(part, answer, builder);
    }

    let blocked = chunk["promptFeedback"]["blockReason"].as_str();
    let reason = blocked.unwrap_or(text_of(&candidate["finishReason"]));
    answer.finished |= !matches!(reason, "" | "FINISH_REASON_UNSPECIFIED");
    let (kind, what) = match reason {
        _ if blocked.is_some() => (FailureKind::Refusal, "A content filter stopped the request"),
        "" | "FINISH_REASON_UNSPECIFIED" | "STOP" => return Ok(()),
        "MAX_TOKENS" | "CONTINUATION" => {
            answer.cut = Some(Truncation::OutputLimit);
            answer.continuation_token = candidate["continuationToken"].as_str().map(str::to_owned);
            return Ok(());
        }
        "SAFETY"
        | "RECITATION"
        | "LANGUAGE"
        | "BLOCKLIST"
        | "PROHIBITED_CONTENT"
        | "SPII"
        | "IMAGE_SAFETY"
        | "IMAGE_PROHIBITED_CONTENT"
        | "IMAGE_RECITATION" => (FailureKind::Refusal, "A content filter stopped the reply"),
        _ if reason.contains("CALL") => {
            (FailureKind::Empty, "The model wrote a malformed tool call")
        }
        _ => (FailureKind::Dropped, "The reply broke off"),
    };
    Err(Failure::new(kind, format!("{what} ({})", protocol::text::headline(reason, 40))))
}

fn read_part(part: &Value, answer: &mut ParsedModelOutput, builder: &mut ReplyBuilder) {
    let text = text_of(&part["text"]);
    let call = &part["functionCall"];
    if part["thought"] == true {
        return builder.push_thinking(text);
    }
    builder.push_text(text);
    if call.is_object() && answer.calls.len() < MAX_CALLS {
        answer.calls.push(ToolCall {
            id: text_of(&call["id"]).to_owned(),
            name: text_of(&call["name"]).to_owned(),
            arguments: call["args"].to_string(),
            extra_content: call.get("id").cloned(),
        });
    }
    let is_plain =
        |part: &Value| part["functionCall"].is_null() && part["thoughtSignature"].is_null();
    match answer
        .items
        .last_mut()
        .filter(|last| is_plain(last) && is_plain(part))
        .and_then(|last| last.get_mut("text"))
    {
        Some(Value::String(earlier)) => earlier.push_str(text),
        _ if is_plain(part) && text.is_empty() => {}
        _ => {
            answer.kept_bytes += part.to_string().len();
            answer.items.push(part.clone());
        }
    }
}
