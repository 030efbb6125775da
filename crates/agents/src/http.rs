//! Classifies the errors of model APIs as failures.

use jiff::{SignedDuration, Timestamp};
use protocol::{Failure, FailureKind, text::headline};
use sandbox::UpstreamErrorResponse;
use serde_json::Value;

use crate::{
    reading::{items_of, text_of},
    settings::WORKSPACE_HEADER,
};

pub(crate) fn kind_of_status(status: u64) -> FailureKind {
    match status {
        401 | 403 => FailureKind::Auth,
        402 => FailureKind::NoCredit,
        404 => FailureKind::UnknownModel,
        413 => FailureKind::ContextOverflow,
        429 => FailureKind::RateLimit,
        408 | 502 | 504 => FailureKind::Dropped,
        // Groq uses 498 for a service tier that is at capacity.
        498 | 500.. => FailureKind::Overloaded,
        _ => FailureKind::Other,
    }
}

pub(crate) fn failure_of(refusal: &UpstreamErrorResponse) -> Failure {
    let body = serde_json::from_str(&refusal.body).unwrap_or_else(|_| {
        Value::from(match describe_html_page(&refusal.body) {
            Some(page) => format!("The server answered with {page}"),
            None => headline(&refusal.body, 200),
        })
    });
    let mut failure = failure_in(&body, refusal.status.into());
    let retry_after = refusal.retry_after.as_deref().and_then(retry_at);
    // OpenRouter reserves credit for requests in flight. Its 402 with a `Retry-After` is therefore
    // temporary.
    if refusal.status == 402 && retry_after.is_some() {
        failure.kind = FailureKind::RateLimit;
    }
    let retry_at = failure.retry_at.or(retry_after.filter(|_| !has_daily_quota(error_in(&body))));
    failure.until(retry_at)
}

/// Classifies an error that arrives inside a stream, and so has no HTTP status of its own.
pub(crate) fn failure_in_stream(event: &Value) -> Failure {
    let error = error_in(event);
    let code = text_of(&error["code"]);
    let is_invalid =
        code.starts_with("invalid_") || code.contains("image") || code == "data_residency_mismatch";
    let status = match text_of(&error["type"]) {
        "invalid_request_error" => 400,
        "authentication_error" => 401,
        "permission_error" => 403,
        "not_found_error" => 404,
        "request_too_large" => 413,
        _ if is_invalid => 400,
        _ => 500,
    };
    failure_in(event, status)
}

/// Classifies an error body in the format of any of the providers and local servers.
fn failure_in(body: &Value, status: u64) -> Failure {
    let error = error_in(body);
    let status = error["code"].as_u64().filter(|code| (400..600).contains(code)).unwrap_or(status);
    let mut message = message_of(error).unwrap_or_else(|| "no reason given".to_owned());
    if let Some(name) = error["param"].as_str().filter(|name| !message.contains(name)) {
        message = format!("{} (parameter {name})", message.trim_end_matches('.'));
    }
    // OpenRouter passes on the error of the provider behind it, as text or as JSON.
    let metadata = &error["metadata"];
    let raw = serde_json::from_str(text_of(&metadata["raw"]));
    let raw = raw.unwrap_or_else(|_| metadata["raw"].clone());
    let reasons: Vec<&str> = items_of(&metadata["reasons"]).iter().map(text_of).collect();
    let cause = message_of(error_in(&raw))
        .or_else(|| (!raw.is_null() && raw != "").then(|| raw.to_string()))
        .or_else(|| (!reasons.is_empty()).then(|| reasons.join(", ")));
    if let Some(cause) = cause {
        let provider = metadata["provider_name"].as_str().map(|name| format!(" ({name})"));
        let summary = message.trim_end_matches('.');
        let provider = provider.unwrap_or_default();
        message = format!("{summary}{provider}: {}", headline(&cause, 1000));
    }

    let message = format!("{message} (HTTP {status})");
    if has_daily_quota(error) {
        let advice =
            "The key's quota for today is used up. Resume tomorrow, or give the seat another model";
        return Failure::new(FailureKind::UsageLimit, format!("{message}. {advice}"));
    }
    let lowercase = message.to_lowercase();
    // Waiting does not help if a single request is larger than the whole rate limit.
    if lowercase.contains("request too large") && lowercase.contains("tokens per") {
        let cause = "This one request is over the account's rate limit";
        return Failure::new(FailureKind::ContextOverflow, format!("{message}. {cause}"));
    }
    let codes = [
        &error["details"]["error_code"],
        &error["code"],
        &error["type"],
        &metadata["error_type"],
        &error_in(&raw)["code"],
    ];
    let kind = (codes.into_iter().find_map(|code| kind_of_code(text_of(code))))
        .or_else(|| kind_of_metadata(status, metadata))
        .or_else(|| kind_of_wording(status, &lowercase))
        .unwrap_or_else(|| kind_of_status(status));
    let resets_at = error["resets_at"].as_i64().and_then(|at| Timestamp::from_second(at).ok());
    // Gemini puts the retry delay in the error's details, and sends no `Retry-After`.
    let delay = items_of(&error["details"]).iter().find_map(|part| part["retryDelay"].as_str());
    Failure::new(kind, message).until(resets_at.or_else(|| retry_at(delay?.trim_end_matches('s'))))
}

/// Returns whether a Gemini error is about a daily quota. Such an error still suggests a delay of a
/// few seconds, which must be ignored.
fn has_daily_quota(error: &Value) -> bool {
    let details = items_of(&error["details"]).iter();
    let mut violations = details.flat_map(|detail| items_of(&detail["violations"]));
    violations.any(|violation| text_of(&violation["quotaId"]).contains("PerDay"))
}

fn error_in(body: &Value) -> &Value {
    let body = body.get(0).unwrap_or(body);
    body.get("error").unwrap_or(body)
}

fn message_of(error: &Value) -> Option<String> {
    let places = [error, &error["message"], &error["detail"], &error["message"]["detail"]];
    let messages = places.into_iter().map(|place| match place {
        Value::Array(faults) => {
            faults.iter().map(format_validation_error).collect::<Vec<_>>().join("; ")
        }
        other => text_of(other).to_owned(),
    });
    messages.filter(|message| !message.is_empty()).reduce(|all, more| format!("{all}: {more}"))
}

/// Formats one entry of a Pydantic validation error. The entry's `input` repeats the request, and
/// is left out.
fn format_validation_error(fault: &Value) -> String {
    let step = |step: &Value| step.as_str().map_or_else(|| step.to_string(), str::to_owned);
    let path: Vec<String> = items_of(&fault["loc"]).iter().map(step).collect();
    format!("{}: {}", path.join("."), fault["msg"].as_str().unwrap_or(text_of(&fault["type"])))
}

fn kind_of_code(code: &str) -> Option<FailureKind> {
    Some(match code {
        "insufficient_quota"
        | "payment_required"
        | "billing_error"
        | "enforced_spend_limit_reached" => FailureKind::NoCredit,
        "usage_limit_reached" => FailureKind::UsageLimit,
        "context_length_exceeded" | "exceed_context_size_error" => FailureKind::ContextOverflow,
        "model_not_found" | "model_decommissioned" | "invalid_model" => FailureKind::UnknownModel,
        "invalid_api_key" => FailureKind::Auth,
        "rate_limit_exceeded" | "rate_limit_error" => FailureKind::RateLimit,
        "content_filter"
        | "content_policy_violation"
        | "image_content_policy_violation"
        | "refusal"
        | "cyber_policy"
        | "bio_policy"
        | "invalid_prompt" => FailureKind::Refusal,
        // Groq could not parse the model's tool call. This is classified as an empty reply, since a
        // retry usually fixes it.
        "tool_use_failed" => FailureKind::Empty,
        _ => return None,
    })
}

/// Classifies an error by OpenRouter's metadata, since its 403 is seldom about the key.
fn kind_of_metadata(status: u64, metadata: &Value) -> Option<FailureKind> {
    let has = |fields: &[&str]| fields.iter().any(|field| !metadata[field].is_null());
    match status {
        403 if has(&["reasons", "flagged_input", "patterns"]) => Some(FailureKind::Refusal),
        403 if has(&["limit_source"]) => Some(FailureKind::NoCredit),
        _ => None,
    }
}

/// Classifies an error by its message, for errors that have no code and a misleading status.
fn kind_of_wording(status: u64, message: &str) -> Option<FailureKind> {
    const OVERFLOW: &[&str] = &[
        "context length",
        "context size",
        "context window",
        "prompt length",
        "prompt is too long",
        "input token count",
        "exceed context limit",
        "reduce the length of the messages",
    ];
    let contains_any = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
    Some(match status {
        400 | 500 if contains_any(OVERFLOW) => FailureKind::ContextOverflow,
        400 if contains_any(&["credit balance is too low", "api usage limits"]) => {
            FailureKind::NoCredit
        }
        400 if contains_any(&["valid api key", "api key expired", "incorrect api key"]) => {
            FailureKind::Auth
        }
        400 if contains_any(&[WORKSPACE_HEADER]) => FailureKind::Auth,
        400 if contains_any(&["not a valid model", "model not exist"]) => FailureKind::UnknownModel,
        403 if contains_any(&["flagged", "moderation", "request blocked"]) => FailureKind::Refusal,
        403 if contains_any(&["limit exceeded"]) => FailureKind::NoCredit,
        403 | 429 if contains_any(&["any credits", "all available credits"]) => {
            FailureKind::NoCredit
        }
        413 if contains_any(&["tokens per min", "tokens per day"]) => FailureKind::RateLimit,
        _ => return None,
    })
}

/// Returns a short description of `body` if it is an HTML page.
pub(crate) fn describe_html_page(body: &str) -> Option<String> {
    let body = body.trim_start_matches('\u{feff}').trim_start();
    body.starts_with('<').then(|| {
        let after_tag = body.to_ascii_lowercase().find("<title").map(|at| &body[at..]);
        let title = after_tag.and_then(|rest| rest.split_once('>')?.1.split('<').next());
        match title.map(|title| headline(title, 100)).filter(|title| !title.is_empty()) {
            Some(title) => format!("an HTML page titled \"{title}\""),
            None => "an HTML page".to_owned(),
        }
    })
}

/// Parses a `Retry-After` header, which is a number of seconds or a date.
fn retry_at(header: &str) -> Option<Timestamp> {
    match header.trim().parse::<f64>() {
        Ok(seconds) => {
            Timestamp::now().checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok()
        }
        Err(_) => jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok(),
    }
}

/// Adds the backend's name to the start of a failure's message, and advice on fixing it to the end.
pub(crate) fn explain(failure: Failure, backend: &str, auth_advice: &str) -> Failure {
    let advice = match failure.kind {
        FailureKind::Auth => auth_advice,
        FailureKind::NoCredit => "Add credit to the account, or give the seat another backend.",
        FailureKind::UnknownModel => "Give the seat a model that this account can use.",
        FailureKind::Refusal => "Reword the topic, or give the seat another model.",
        _ => "",
    };
    let summary = failure.message.trim_end_matches('.');
    Failure::new(failure.kind, format!("{backend}: {summary}. {advice}")).until(failure.retry_at)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(status: u16, body: &str, retry_after: Option<&str>) -> Failure {
        failure_of(&UpstreamErrorResponse {
            status,
            retry_after: retry_after.map(str::to_owned),
            body: body.to_owned(),
        })
    }

    #[test]
    fn each_servers_errors_are_told_apart() {
        for (status, body, kind) in [
            (
                429,
                r#"{"error":{"code":"insufficient_quota","message":"x"}}"#,
                FailureKind::NoCredit,
            ),
            (429, r#"{"error":{"message":"Your context length is fine"}}"#, FailureKind::RateLimit),
            (
                400,
                r#"{"error":{"code":400,"type":"exceed_context_size_error"}}"#,
                FailureKind::ContextOverflow,
            ),
            (
                400,
                r#"{"message":"This model's maximum context length is 4096"}"#,
                FailureKind::ContextOverflow,
            ),
            (
                400,
                r#"[{"error":{"code":400,"message":"The input token count (9) exceeds the maximum"}}]"#,
                FailureKind::ContextOverflow,
            ),
            (
                500,
                r#"{"error":{"message":"Context size has been exceeded."}}"#,
                FailureKind::ContextOverflow,
            ),
            (404, r#"{"error":"model 'x' not found"}"#, FailureKind::UnknownModel),
            (
                200,
                r#"{"error":{"code":402,"message":"Insufficient credits"}}"#,
                FailureKind::NoCredit,
            ),
            (503, "<html>Service Unavailable</html>", FailureKind::Overloaded),
        ] {
            assert_eq!(failure(status, body, None).kind, kind, "{body}");
        }
    }

    #[test]
    fn the_body_overrides_a_misleading_status() {
        use FailureKind::*;
        for (status, kind, error) in [
            (413, RateLimit, r#"{"message":"Rate limit reached on tokens per minute (TPM)"}"#),
            (
                429,
                ContextOverflow,
                r#"{"code":"rate_limit_exceeded","message":"Request too large on tokens per min"}"#,
            ),
            (
                429,
                NoCredit,
                r#"{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}"#,
            ),
            (
                429,
                UsageLimit,
                r#"{"details":[{"violations":[{"quotaId":"GenerateRequestsPerDayPerProject"}]}]}"#,
            ),
            (403, NoCredit, r#""Your newly created team doesn't have any credits yet.""#),
            (413, ContextOverflow, r#"{"message":"Request Entity Too Large"}"#),
            (400, ContextOverflow, r#"{"message":"prompt is too long: 9 tokens > 8 maximum"}"#),
            (400, NoCredit, r#"{"message":"Your credit balance is too low"}"#),
            (400, Auth, r#"{"message":"API key not valid. Please pass a valid API key."}"#),
            (400, UnknownModel, r#"{"message":"a/b is not a valid model ID"}"#),
            (400, Empty, r#"{"code":"tool_use_failed","failed_generation":"context length"}"#),
            (403, Refusal, r#"{"metadata":{"reasons":["violence"],"flagged_input":"x"}}"#),
            (403, Refusal, r#"{"metadata":{"error_type":"content_policy_violation"}}"#),
            (403, Refusal, r#"{"metadata":{"patterns":["ignore all"]}}"#),
            (403, NoCredit, r#"{"metadata":{"limit_source":"openrouter_key_limit"}}"#),
            (403, NoCredit, r#"{"message":"Key limit exceeded"}"#),
            (403, Auth, r#"{"message":"Forbidden"}"#),
            (400, ContextOverflow, r#"{"metadata":{"raw":"prompt is too long"}}"#),
            (498, Overloaded, r#"{"message":"Flex tier capacity exceeded"}"#),
        ] {
            assert_eq!(
                failure(status, &format!(r#"{{"error":{error}}}"#), None).kind,
                kind,
                "{error}"
            );
        }
        assert_eq!(failure(402, "{}", None).kind, NoCredit);
        assert_eq!(failure(402, "{}", Some("2")).kind, RateLimit);
    }

    #[test]
    fn the_cause_is_found_wherever_it_is_written() {
        let fault = r#"[{"loc":["body","n",0],"msg":"Not permitted","input":"private"}]"#;
        let routed = |raw: &str| {
            format!(
                r#"{{"error":{{"message":"Error","metadata":{{"provider_name":"P","raw":{raw}}}}}}}"#
            )
        };
        for (body, message) in [
            (format!(r#"{{"detail":{fault}}}"#), "body.n.0: Not permitted"),
            (format!(r#"{{"message":{{"detail":{fault}}}}}"#), "body.n.0: Not permitted"),
            (
                format!(r#"{{"message":"Invalid","detail":{fault}}}"#),
                "Invalid: body.n.0: Not permitted",
            ),
            (routed(r#""No room""#), "Error (P): No room"),
            (routed(r#""{\"error\":{\"message\":\"No room\"}}""#), "Error (P): No room"),
            (routed(r#"{"message":"No room"}"#), "Error (P): No room"),
            (routed(r#"{"why":"No room"}"#), r#"Error (P): {"why":"No room"}"#),
            (r#"{"error":{"message":"No.","param":"include"}}"#.into(), "No (parameter include)"),
            (
                "\n<html><TITLE lang=en>Bad\n gateway</TITLE>".into(),
                r#"The server answered with an HTML page titled "Bad gateway""#,
            ),
        ] {
            assert_eq!(failure(400, &body, None).message, format!("{message} (HTTP 400)"));
        }
    }

    #[test]
    fn a_time_to_try_again_is_kept() {
        let delayed = failure(429, r#"[{"error":{"details":[{},{"retryDelay":"600s"}]}}]"#, None);
        assert!(delayed.retry_at > Timestamp::now().checked_add(SignedDuration::from_mins(5)).ok());
        let dated = failure(429, "", Some("Fri, 25 Dec 2026 10:00:00 GMT"));
        assert_eq!(dated.retry_at, "2026-12-25T10:00:00Z".parse().ok());
        let limited = failure(
            429,
            r#"{"error":{"type":"usage_limit_reached","resets_at":1800000000}}"#,
            None,
        );
        assert_eq!(
            (limited.kind, limited.retry_at),
            (FailureKind::UsageLimit, Timestamp::from_second(1_800_000_000).ok())
        );
        assert_eq!(failure(429, "", Some("1e300")).retry_at, None);
    }
}
