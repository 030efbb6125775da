//! What a model API's errors mean.

use jiff::{SignedDuration, Timestamp};
use protocol::{Failure, FailureKind, text::headline};
use sandbox::Refusal;
use serde_json::Value;

use crate::reading::text_of;

pub(crate) fn kind_of_status(status: u64) -> FailureKind {
    match status {
        401 | 403 => FailureKind::Auth,
        402 => FailureKind::NoCredit,
        404 => FailureKind::UnknownModel,
        413 => FailureKind::ContextOverflow,
        429 => FailureKind::RateLimit,
        408 | 502 | 504 => FailureKind::Dropped,
        500.. => FailureKind::Overloaded,
        _ => FailureKind::Other,
    }
}

pub(crate) fn failure_of(refusal: &Refusal) -> Failure {
    let body = serde_json::from_str(&refusal.body)
        .unwrap_or_else(|_| Value::from(headline(&refusal.body, 200)));
    let failure = failure_in(&body, refusal.status.into());
    let retry_at = failure.retry_at.or_else(|| retry_at(refusal.retry_after.as_deref()?));
    failure.until(retry_at)
}

/// Reads an error body as OpenAI, Anthropic, Gemini, Ollama, llama.cpp, vLLM and OpenRouter write it.
pub(crate) fn failure_in(body: &Value, status: u64) -> Failure {
    let body = body.get(0).unwrap_or(body);
    let error = body.get("error").unwrap_or(body);
    let message = error
        .as_str()
        .or(error["message"].as_str())
        .or(error["detail"].as_str())
        .unwrap_or("no reason given");
    let status = error["code"].as_u64().filter(|code| (400..600).contains(code)).unwrap_or(status);
    let resets_at = error["resets_at"].as_i64().and_then(|at| Timestamp::from_second(at).ok());
    let by_code =
        [&error["code"], &error["type"]].into_iter().find_map(|code| match text_of(code) {
            "insufficient_quota" => Some(FailureKind::NoCredit),
            "usage_limit_reached" => Some(FailureKind::UsageLimit),
            "context_length_exceeded" | "exceed_context_size_error" => {
                Some(FailureKind::ContextOverflow)
            }
            "model_not_found" => Some(FailureKind::UnknownModel),
            "invalid_api_key" => Some(FailureKind::Auth),
            "rate_limit_exceeded" => Some(FailureKind::RateLimit),
            "content_filter" => Some(FailureKind::Refusal),
            _ => None,
        });
    // Several servers give an overflow no code, only this wording in the error. Inside a stream it counts as a 500.
    let overflows = [400, 500].contains(&status)
        && [
            "context length",
            "context size",
            "context window",
            "prompt length",
            "input token count",
        ]
        .iter()
        .any(|words| message.to_lowercase().contains(words));
    let kind = by_code.unwrap_or(if overflows {
        FailureKind::ContextOverflow
    } else {
        kind_of_status(status)
    });
    Failure::new(kind, format!("{message} (HTTP {status})")).until(resets_at)
}

/// `Retry-After` is a number of seconds or a date.
fn retry_at(header: &str) -> Option<Timestamp> {
    match header.trim().parse::<f64>() {
        Ok(seconds) => {
            Timestamp::now().checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok()
        }
        Err(_) => jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok(),
    }
}

/// Puts the backend's name before a failure, and the fix after it.
pub(crate) fn explain(failure: Failure, who: &str, sign_in: &str) -> Failure {
    let fix = match failure.kind {
        FailureKind::Auth => sign_in,
        FailureKind::NoCredit => "Add credit to the account, or give the seat another backend.",
        FailureKind::UnknownModel => "Give the seat a model that this account can use.",
        FailureKind::Refusal => "Reword the topic, or give the seat another model.",
        _ => "",
    };
    let said = failure.message.trim_end_matches('.');
    Failure::new(failure.kind, format!("{who}: {said}. {fix}")).until(failure.retry_at)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(status: u16, body: &str, retry_after: Option<&str>) -> Failure {
        failure_of(&Refusal {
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
    fn a_time_to_try_again_is_kept() {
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
