//! Chooses the limit on output tokens that a request states, and lowers it after a refusal.
//!
//! Groq counts the stated limit against an account's tokens per minute, and OpenRouter reserves
//! credit for it. Both must be sent a limit, because Groq's default is far too low and OpenRouter's
//! is far too high.

use protocol::{Effort, Failure};

use super::api::ApiProtocol;

/// The output token limit for an Anthropic model whose own maximum is unknown. Anthropic always
/// requires a limit.
const ANTHROPIC_DEFAULT: u64 = 64_000;
/// The output token limit for Groq and OpenRouter, which is doubled for the two highest reasoning
/// efforts.
const METERED_DEFAULT: u64 = 32_768;
/// The lowest output token limit that leaves room for a useful reply. A refused request that would
/// need a lower one is not retried.
const MIN_LIMIT: u64 = 1_024;

/// Returns the output token limit for a request's first attempt, or `None` if the provider defaults
/// to the model's maximum.
pub(super) fn initial(
    api: ApiProtocol,
    provider: Option<&str>,
    model_limit: Option<u64>,
    effort: Option<Effort>,
) -> Option<u64> {
    let preferred = match (api, provider, effort) {
        (ApiProtocol::Anthropic, ..) => return model_limit.or(Some(ANTHROPIC_DEFAULT)),
        (ApiProtocol::Chat, Some("groq" | "openrouter"), Some(Effort::Xhigh | Effort::Max)) => {
            2 * METERED_DEFAULT
        }
        (ApiProtocol::Chat, Some("groq" | "openrouter"), _) => METERED_DEFAULT,
        _ => return None,
    };
    Some(preferred.min(model_limit.unwrap_or(preferred)))
}

#[derive(Debug, PartialEq)]
pub(super) enum LoweredOutputLimit {
    /// The model's own maximum number of output tokens, which also applies to later requests.
    ForModel(u64),
    /// An output token limit for this request only, due to the size of its input or to the
    /// account's credit or rate limit.
    ForRequest(u64),
}

/// Returns an output token limit below `sent` that would be accepted, if `refusal` implies one.
pub(super) fn lowered(refusal: &Failure, sent: u64) -> Option<LoweredOutputLimit> {
    let message = refusal.message.to_lowercase();
    let number = |phrase: &str| number_after(&message, phrase);
    let without_excess = |allowed: &str, requested: &str| {
        sent.checked_sub(number(requested)?.checked_sub(number(allowed)?)?)
    };
    let lowered = if message.contains("maximum allowed number of output tokens") {
        LoweredOutputLimit::ForModel(number(">")?)
    } else if message.contains("_tokens` must be less than or equal to") {
        LoweredOutputLimit::ForModel(number("less than or equal to")?)
    } else if message.contains("can only afford") {
        // A tenth is held back, because the balance falls while other seats are writing.
        LoweredOutputLimit::ForRequest(number("can only afford")? / 10 * 9)
    } else if message.contains("exceed context limit") {
        LoweredOutputLimit::ForRequest(number(">")?.checked_sub(number("exceed context limit")?)?)
    } else if message.contains("request too large") {
        LoweredOutputLimit::ForRequest(without_excess(": limit", "requested")?)
    } else {
        LoweredOutputLimit::ForRequest(without_excess(
            "maximum context length is",
            "requested about",
        )?)
    };
    let (LoweredOutputLimit::ForModel(limit) | LoweredOutputLimit::ForRequest(limit)) = lowered;
    (MIN_LIMIT..sent).contains(&limit).then_some(lowered)
}

fn number_after(message: &str, phrase: &str) -> Option<u64> {
    let rest = message.split_once(phrase)?.1.trim_start_matches([' ', ':', '`']);
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use protocol::FailureKind;

    use super::*;

    fn lowered_from(message: &str) -> Option<LoweredOutputLimit> {
        lowered(&Failure::new(FailureKind::Other, message), 32_000)
    }

    #[test]
    fn a_refusal_gives_the_limit_that_fits() {
        for (message, expected) in [
            (
                "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens",
                LoweredOutputLimit::ForModel(8_192),
            ),
            (
                "`max_completion_tokens` must be less than or equal to `8192`",
                LoweredOutputLimit::ForModel(8_192),
            ),
            (
                "You requested up to 32000 tokens, but can only afford 5000.",
                LoweredOutputLimit::ForRequest(4_500),
            ),
            (
                "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000",
                LoweredOutputLimit::ForRequest(10_000),
            ),
            (
                "Request too large on tokens per minute (TPM): Limit 8000, Requested 33000",
                LoweredOutputLimit::ForRequest(7_000),
            ),
            (
                "The maximum context length is 40000 tokens. However, you requested about 62000 tokens",
                LoweredOutputLimit::ForRequest(10_000),
            ),
        ] {
            assert_eq!(lowered_from(message), Some(expected), "{message}");
        }
    }

    #[test]
    fn the_limit_is_not_lowered_if_no_useful_limit_would_be_accepted() {
        for message in [
            "Request too large on tokens per minute (TPM): Limit 8000, Requested 39500",
            "Request too large on tokens per minute (TPM): Limit 8000, Requested 90000",
            "You requested up to 32000 tokens, but can only afford 0.",
            "Rate limit reached on tokens per minute (TPM): Limit 8000, Used 7000, Requested 5000",
            "prompt is too long: 200251 tokens > 200000 maximum",
        ] {
            assert_eq!(lowered_from(message), None, "{message}");
        }
    }
}
