//! Reads the streamed chunks of one chat completion.

use protocol::{Failure, FailureKind, Truncation, Usage};
use serde_json::{Value, json};

use crate::{
    http::failure_in_stream,
    provider::message::{MAX_CALLS, ParsedModelOutput, ToolCall},
    reading::{ReplyBuilder, count_of, items_of, text_of},
};

pub(crate) fn read(
    chunk: &Value,
    answer: &mut ParsedModelOutput,
    builder: &mut ReplyBuilder,
) -> Result<(), Failure> {
    answer.record_model(&chunk["model"]);
    if let Some(usage) =
        [&chunk["usage"], &chunk["x_groq"]["usage"]].iter().find(|it| it.is_object())
    {
        answer.usage = usage_of(usage);
    }
    let choice = &chunk["choices"][0];
    let delta = choice.get("delta").unwrap_or(&choice["message"]);
    read_reasoning(delta, answer, builder);
    read_content(&delta["content"], answer, builder);
    for (position, part) in items_of(&delta["tool_calls"]).iter().enumerate() {
        extend_call(answer, part["index"].as_u64().unwrap_or(position as u64), part);
    }
    if let Some(holder) = [choice, &chunk["x_groq"]].iter().find(|it| !it["error"].is_null()) {
        return Err(failure_in_stream(holder));
    }

    let reason = text_of(&choice["finish_reason"]);
    answer.finished |= !reason.is_empty();
    // Gemini writes its own reason after a colon.
    let (kind, message) = match reason.split(':').next().unwrap_or_default() {
        _ if !text_of(&delta["refusal"]).is_empty() => (FailureKind::Refusal, "The model refused"),
        "refusal" => (FailureKind::Refusal, "The model refused"),
        "content_filter" => (FailureKind::Refusal, "A content filter stopped the reply"),
        "error" | "abort" | "aborted" => (FailureKind::Dropped, "The reply broke off"),
        "insufficient_system_resource" => {
            (FailureKind::Overloaded, "The provider ran short of resources during the reply")
        }
        "function_call_filter" => (FailureKind::Empty, "The model wrote a malformed tool call"),
        "length" | "model_length" => {
            answer.cut = Some(Truncation::OutputLimit);
            return Ok(());
        }
        _ => return Ok(()),
    };
    Err(Failure::new(kind, message))
}

fn usage_of(usage: &Value) -> Usage {
    let input_tokens = count_of(&usage["prompt_tokens"]);
    // Gemini bills thinking as output, but counts it only in the total.
    let all_output = count_of(&usage["total_tokens"]).saturating_sub(input_tokens);
    let dollars = |value: &Value| value.as_f64().filter(|cost| *cost >= 0.0);
    let mut cost_usd = dollars(&usage["cost"]);
    // With the user's own provider key, OpenRouter's `cost` is only its fee.
    if usage["is_byok"] == true {
        let upstream = dollars(&usage["cost_details"]["upstream_inference_cost"]);
        cost_usd = upstream.map(|upstream| upstream + cost_usd.unwrap_or(0.0));
    }
    Usage {
        input_tokens,
        cache_write_tokens: count_of(&usage["prompt_tokens_details"]["cache_write_tokens"]),
        cached_tokens: count_of(&usage["prompt_tokens_details"]["cached_tokens"])
            .max(count_of(&usage["prompt_cache_hit_tokens"])),
        output_tokens: count_of(&usage["completion_tokens"]).max(all_output),
        cost_usd,
        ..Usage::default()
    }
}

/// Shows the reasoning in `delta`, and keeps the fields that must be sent back. The plain
/// `reasoning` field is only shown, since no provider requires it back and Groq has rejected it.
fn read_reasoning(delta: &Value, answer: &mut ParsedModelOutput, builder: &ReplyBuilder) {
    builder
        .push_thinking(delta["reasoning_content"].as_str().unwrap_or(text_of(&delta["reasoning"])));
    // DeepSeek requires this field to be sent back even if it was empty.
    if let Some(text) = delta.get("reasoning_content") {
        answer.extend_reasoning("reasoning_content", text_of(text));
    }
    if delta["extra_content"].is_object() {
        answer.reasoning.insert("extra_content".to_owned(), delta["extra_content"].clone());
    }
    for piece in items_of(&delta["reasoning_details"]) {
        answer.kept_bytes += piece.to_string().len();
        let details = answer.reasoning.entry("reasoning_details").or_insert_with(|| json!([]));
        if let Value::Array(details) = details
            && !details.last_mut().is_some_and(|last| join_detail(last, piece))
        {
            details.push(piece.clone());
        }
    }
}

/// Merges `piece` into `block`, or returns false if `piece` starts a new block. OpenRouter streams
/// a block of reasoning in pieces, and the signature is valid only for the whole block.
fn join_detail(block: &mut Value, piece: &Value) -> bool {
    let field = match text_of(&piece["type"]) {
        "reasoning.text" => "text",
        "reasoning.summary" => "summary",
        _ => return false,
    };
    let is_compatible =
        |key: &str| block[key].is_null() || piece[key].is_null() || block[key] == piece[key];
    let continues = block["type"] == piece["type"]
        && is_compatible("index")
        && is_compatible("id")
        && text_of(&block["signature"]).is_empty();
    for (key, value) in piece.as_object().filter(|_| continues).into_iter().flatten() {
        match &mut block[key] {
            Value::String(text) if key == field => text.push_str(text_of(value)),
            _ if value.is_null() => {}
            kept => *kept = value.clone(),
        }
    }
    continues
}

/// Reads a delta's content. Mistral sends a list of parts, some of which are thinking.
fn read_content(content: &Value, answer: &mut ParsedModelOutput, builder: &mut ReplyBuilder) {
    builder.push_text(text_of(content));
    for part in items_of(content) {
        if part["type"] == "text" {
            builder.push_text(text_of(&part["text"]));
        }
        let pieces = items_of(&part["thinking"]).iter().map(|piece| &piece["text"]);
        for thought in pieces.chain([&part["thinking"]]).map(text_of) {
            builder.push_thinking(thought);
            answer.thinking_part.push_str(thought);
            answer.kept_bytes += thought.len();
        }
    }
}

/// Adds a streamed piece of a tool call to the answer. Some servers give every call the same index,
/// or none. A function name then starts a new call if it comes with a new id or, where there are no
/// ids, after complete arguments.
fn extend_call(answer: &mut ParsedModelOutput, index: u64, part: &Value) {
    let id = text_of(&part["id"]);
    let name = text_of(&part["function"]["name"]);
    let continues = |call_index: &usize| {
        let call = &answer.calls[*call_index];
        if name.is_empty() || call.name.is_empty() {
            true
        } else if id.is_empty() {
            !call.id.is_empty() || call.parsed_arguments().is_none()
        } else {
            id == call.id
        }
    };
    let call_index =
        answer.positions.get(&index).copied().filter(continues).unwrap_or(answer.calls.len());
    if call_index == answer.calls.len() && call_index < MAX_CALLS {
        answer.calls.push(ToolCall::default());
        answer.positions.insert(index, call_index);
    }
    let Some(call) = answer.calls.get_mut(call_index) else { return };
    if !id.is_empty() {
        id.clone_into(&mut call.id);
    }
    if call.name != name {
        call.name.push_str(name);
    }
    let arguments = &part["function"]["arguments"];
    call.extend_arguments(arguments);
    if part["extra_content"].is_object() {
        call.extra_content = Some(part["extra_content"].clone());
    }
    answer.kept_bytes += name.len() + text_of(arguments).len();
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_all(chunks: impl IntoIterator<Item = Value>) -> Result<ParsedModelOutput, Failure> {
        let (signals, _receiver) = tokio::sync::mpsc::unbounded_channel();
        let mut answer = ParsedModelOutput::default();
        let mut builder = ReplyBuilder::new(&signals);
        for chunk in chunks {
            read(&chunk, &mut answer, &mut builder)?;
        }
        Ok(answer)
    }

    fn one_by_one(field: &str, parts: &[Value]) -> ParsedModelOutput {
        read_all(parts.iter().map(|part| json!({"choices": [{"delta": {field: [part]}}]}))).unwrap()
    }

    #[test]
    fn calls_stay_apart_however_a_server_numbers_them() {
        let whole = |index: Value, id: &str, command: &str| {
            let arguments = json!({"command": command}).to_string();
            json!({"index": index, "id": id, "function": {"name": "shell", "arguments": arguments}})
        };
        let in_pieces = [
            json!({"index": 0, "id": "a", "function": {"name": "shell", "arguments": "{\"command\""}}),
            whole(json!(1), "b", "two"),
            json!({"index": 0, "function": {"arguments": ": \"one\"}"}}),
        ];
        let numbered = |first, second| vec![whole(first, "a", "one"), whole(second, "b", "two")];
        for parts in [
            in_pieces.to_vec(),
            numbered(json!(0), json!(0)),
            numbered(json!(1), json!(2)),
            numbered(Value::Null, Value::Null),
            vec![whole(Value::Null, "", "one"), whole(Value::Null, "", "two")],
        ] {
            let calls = one_by_one("tool_calls", &parts).calls;
            let arguments = calls.iter().filter_map(ToolCall::parsed_arguments);
            let commands: Vec<Value> = arguments.map(|it| it["command"].clone()).collect();
            assert_eq!(commands, ["one", "two"]);
        }
    }

    #[test]
    fn pieces_of_reasoning_are_joined_into_their_blocks_and_no_further() {
        let text = |text: &str, signature: Option<&str>| json!({"type": "reasoning.text", "index": 0, "text": text, "signature": signature});
        let encrypted =
            |data: &str| json!({"type": "reasoning.encrypted", "index": 0, "data": data});
        let pieces = [
            text("a", None),
            text("b", Some("")),
            text("", Some("s")),
            text("c", None),
            encrypted("x"),
            encrypted("y"),
        ];
        assert_eq!(
            one_by_one("reasoning_details", &pieces).reasoning["reasoning_details"],
            json!([text("ab", Some("s")), text("c", None), encrypted("x"), encrypted("y")])
        );
    }

    #[test]
    fn the_finish_reason_decides_truncation_or_failure() {
        let ends = |reason: &str| {
            let read = read_all([json!({"choices": [{"delta": {}, "finish_reason": reason}]})]);
            read.map(|answer| answer.cut).map_err(|failure| failure.kind)
        };
        assert_eq!(ends("stop"), Ok(None));
        assert_eq!(ends("model_length"), Ok(Some(Truncation::OutputLimit)));
        assert_eq!(ends("insufficient_system_resource"), Err(FailureKind::Overloaded));
        assert_eq!(ends("aborted"), Err(FailureKind::Dropped));
        assert_eq!(ends("content_filter: PROHIBITED_CONTENT"), Err(FailureKind::Refusal));
        assert_eq!(ends("function_call_filter: MALFORMED_FUNCTION_CALL"), Err(FailureKind::Empty));
    }
}
