//! The limit on a reply's tokens that a request states, and lowering it after a refusal.
//!
//! Groq counts the stated limit against an account's tokens per minute, and OpenRouter reserves
//! credit for it. Both need one, because their defaults are far too low and far too high.

use protocol::{Effort, Failure};

use super::api::Api;

/// Anthropic requires a limit. This one is for a model whose own is not known.
const ANTHROPIC_DEFAULT: u64 = 64_000;
const METERED_DEFAULT: u64 = 32_768;
/// A limit below this leaves no room for a useful reply, so the refusal stands.
const MIN_LIMIT: u64 = 1_024;

/// The limit to state first, or `None` where the provider's default is the model's own limit.
pub(super) fn initial(
    api: Api,
    provider: Option<&str>,
    model_limit: Option<u64>,
    effort: Option<Effort>,
) -> Option<u64> {
    let wanted = match (api, provider, effort) {
        (Api::Anthropic, ..) => return model_limit.or(Some(ANTHROPIC_DEFAULT)),
        (Api::Chat, Some("groq" | "openrouter"), Some(Effort::Xhigh | Effort::Max)) => {
            2 * METERED_DEFAULT
        }
        (Api::Chat, Some("groq" | "openrouter"), _) => METERED_DEFAULT,
        _ => return None,
    };
    Some(wanted.min(model_limit.unwrap_or(wanted)))
}

#[derive(Debug, PartialEq)]
pub(super) enum Lowered {
    /// The model never writes more than this.
    ForModel(u64),
    /// There is room for only this much beside this request's input, or in the account.
    ForRequest(u64),
}

/// A limit below `sent` that `refusal` says would be accepted.
pub(super) fn lowered(refusal: &Failure, sent: u64) -> Option<Lowered> {
    let message = refusal.message.to_lowercase();
    let number = |phrase: &str| number_after(&message, phrase);
    let without_excess = |allowed: &str, requested: &str| {
        sent.checked_sub(number(requested)?.checked_sub(number(allowed)?)?)
    };
    let lowered = if message.contains("maximum allowed number of output tokens") {
        Lowered::ForModel(number(">")?)
    } else if message.contains("_tokens` must be less than or equal to") {
        Lowered::ForModel(number("less than or equal to")?)
    } else if message.contains("can only afford") {
        // The balance falls while other seats are writing.
        Lowered::ForRequest(number("can only afford")? / 10 * 9)
    } else if message.contains("exceed context limit") {
        Lowered::ForRequest(number(">")?.checked_sub(number("exceed context limit")?)?)
    } else if message.contains("request too large") {
        Lowered::ForRequest(without_excess(": limit", "requested")?)
    } else {
        Lowered::ForRequest(without_excess("maximum context length is", "requested about")?)
    };
    let (Lowered::ForModel(limit) | Lowered::ForRequest(limit)) = lowered;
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

    fn lowered_from(message: &str) -> Option<Lowered> {
        lowered(&Failure::new(FailureKind::Other, message), 32_000)
    }

    #[test]
    fn a_refusal_gives_the_limit_that_fits() {
        for (message, expected) in [
            (
                "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens",
                Lowered::ForModel(8_192),
            ),
            (
                "`max_completion_tokens` must be less than or equal to `8192`",
                Lowered::ForModel(8_192),
            ),
            (
                "You requested up to 32000 tokens, but can only afford 5000.",
                Lowered::ForRequest(4_500),
            ),
            (
                "input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000",
                Lowered::ForRequest(10_000),
            ),
            (
                "Request too large on tokens per minute (TPM): Limit 8000, Requested 33000",
                Lowered::ForRequest(7_000),
            ),
            (
                "The maximum context length is 40000 tokens. However, you requested about 62000 tokens",
                Lowered::ForRequest(10_000),
            ),
        ] {
            assert_eq!(lowered_from(message), Some(expected), "{message}");
        }
    }

    #[test]
    fn a_refusal_that_no_useful_limit_would_avoid_stands() {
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
