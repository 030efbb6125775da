//! Writes requests for OpenAI's Responses API, and reads its events. Nothing is stored on the
//! server, so reasoning is received encrypted and is sent back with the rest of the conversation.

use protocol::{Failure, FailureKind, Truncation, Usage};
use serde_json::{Value, json};

use super::{
    api::ModelRequest,
    dialect::ProviderQuirks,
    message::{ChatMessage, MAX_CALLS, ParsedModelOutput, ToolCall},
};
use crate::{
    http::failure_in_stream,
    reading::{ReplyBuilder, count_of, items_of, text_of},
};

pub(super) fn body(request: &ModelRequest, dialect: &ProviderQuirks) -> Value {
    let input = request.messages.iter().flat_map(|message| match message {
        ChatMessage::User { text, images } if images.is_empty() => vec![json!({"role": "user", "content": text})],
        ChatMessage::User { text, images } => {
            let image = |it| json!({"type": "input_image", "image_url": crate::data_url(it), "detail": "auto"});
            let parts = images.iter().map(image).chain([json!({"type": "input_text", "text": text})]);
            vec![json!({"role": "user", "content": parts.collect::<Value>()})]
        }
        ChatMessage::Assistant(answer) => items(answer),
        ChatMessage::Tool { call, output } => {
            vec![json!({"type": "function_call_output", "call_id": call.id, "output": output})]
        }
    });
    let mut body = json!({
        "instructions": request.system,
        "input": input.collect::<Value>(),
        "store": false,
    });
    if !dialect.refuses_reasoning {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(effort) = dialect.effort(request.effort) {
        body["reasoning"]["effort"] = json!(effort);
    }
    if !dialect.refuses_summary {
        body["reasoning"]["summary"] = json!("auto");
    }
    if request.may_call_tools {
        let tool = |mut function: Value| {
            function["type"] = json!("function");
            function["strict"] = json!(false);
            function
        };
        body["tools"] = request.functions("parameters").map(tool).collect();
    }
    body
}

/// Returns the answer's output items to send back, without those that the API would reject: a tool
/// call that was not run, reasoning with no encrypted content, and reasoning that nothing follows.
fn items(answer: &ParsedModelOutput) -> Vec<Value> {
    let is_usable = |item: &&Value| match text_of(&item["type"]) {
        "function_call" => answer.calls.iter().any(|call| item["call_id"] == call.id),
        "reasoning" => item["encrypted_content"].is_string(),
        _ => true,
    };
    let mut items: Vec<Value> = answer.items.iter().filter(is_usable).cloned().collect();
    while items.pop_if(|last| last["type"] == "reasoning").is_some() {}
    // An answer that came through chat completions has no Responses API output items, so they are
    // built from its text and tool calls.
    if items.is_empty() {
        if !answer.text.is_empty() {
            items.push(json!({"role": "assistant", "content": answer.text}));
        }
        items.extend(answer.calls.iter().map(|call| {
            json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments})
        }));
    }
    items
}

pub(super) fn read(
    event: &Value,
    answer: &mut ParsedModelOutput,
    builder: &mut ReplyBuilder,
) -> Result<(), Failure> {
    let item = &event["item"];
    let delta = text_of(&event["delta"]);
    match text_of(&event["type"]) {
        "response.output_text.delta" => builder.push_text(delta),
        "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
            builder.push_thinking(delta);
        }
        "response.reasoning_summary_part.added" if count_of(&event["summary_index"]) > 0 => {
            builder.push_thinking("\n\n");
        }
        "response.output_item.done" => {
            // Commentary is text that the model writes before its answer, and is not part of the
            // reply.
            if item["phase"] == "commentary" {
                builder.set_text_aside();
            }
            answer.kept_bytes += item.to_string().len();
            answer.items.push(item.clone());
        }
        "response.completed" | "response.incomplete" | "response.failed" => {
            return finish(&event["response"], answer, builder);
        }
        "error" => return Err(failure_in_stream(event)),
        "" if event["object"] == "response" => return finish(event, answer, builder),
        _ => {}
    }
    Ok(())
}

fn finish(
    response: &Value,
    answer: &mut ParsedModelOutput,
    builder: &mut ReplyBuilder,
) -> Result<(), Failure> {
    answer.finished = true;
    answer.record_model(&response["model"]);
    let usage = &response["usage"];
    answer.usage = Usage {
        input_tokens: count_of(&usage["input_tokens"]),
        cached_tokens: count_of(&usage["input_tokens_details"]["cached_tokens"]),
        cache_write_tokens: count_of(&usage["input_tokens_details"]["cache_write_tokens"]),
        output_tokens: count_of(&usage["output_tokens"]),
        ..Usage::default()
    };
    if !response["error"].is_null() || response["status"] == "failed" {
        return Err(failure_in_stream(response));
    }
    // Some proxies leave `output` empty, in which case the streamed items are kept.
    if let output @ [_, ..] = items_of(&response["output"]) {
        answer.items = output.to_vec();
    }
    let messages =
        answer.items.iter().filter(|it| it["type"] == "message" && it["phase"] != "commentary");
    let parts: Vec<&Value> = messages.flat_map(|item| items_of(&item["content"])).collect();
    if parts.iter().any(|part| part["type"] == "refusal") {
        return Err(Failure::new(FailureKind::Refusal, "The model refused"));
    }
    if builder.received().is_empty() {
        for part in &parts {
            builder.push_text(text_of(&part["text"]));
        }
    }

    let calls = answer.items.iter().filter(|item| item["type"] == "function_call");
    let calls = calls.take(MAX_CALLS).map(|item| ToolCall {
        id: text_of(&item["call_id"]).to_owned(),
        name: text_of(&item["name"]).to_owned(),
        arguments: text_of(&item["arguments"]).to_owned(),
        extra_content: None,
    });
    answer.calls = calls.collect();
    match text_of(&response["incomplete_details"]["reason"]) {
        "content_filter" => {
            Err(Failure::new(FailureKind::Refusal, "A content filter stopped the reply"))
        }
        "max_output_tokens" | "max_tokens" | "reasoning_deadline_exceeded" => {
            answer.cut = Some(Truncation::OutputLimit);
            Ok(())
        }
        "" if response["status"] != "incomplete" => Ok(()),
        _ => Err(Failure::new(FailureKind::Dropped, "The reply broke off")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_that_would_be_refused_are_not_sent_back() {
        let encrypted = json!({"type": "reasoning", "id": "r", "encrypted_content": "x"});
        let message = json!({"type": "message", "phase": "final_answer", "content": []});
        let bare = json!({"type": "reasoning", "id": "s"});
        let never_run = json!({"type": "function_call", "call_id": "c"});
        let all = vec![bare, encrypted.clone(), message.clone(), encrypted.clone(), never_run];
        assert_eq!(
            items(&ParsedModelOutput { items: all, ..ParsedModelOutput::default() }),
            [encrypted, message]
        );
    }
}
