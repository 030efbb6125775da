//! What a model's refusals have shown about the requests that it takes.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use protocol::{Effort, Failure, FailureKind};

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Dialect {
    pub needs_responses: bool,
    pub refuses_stream_options: bool,
    pub refuses_summary: bool,
    /// It does not take reasoning back.
    pub refuses_reasoning: bool,
    /// Beside a tool call, it takes null content but not empty content.
    pub refuses_empty_text: bool,
    /// An older Claude or Gemini model takes a number of tokens to think in, and no effort.
    pub needs_budget: bool,
    pub refuses_thinking: bool,
    /// The most tokens that the model can write, as a refusal stated it.
    pub max_output: Option<u64>,
    refused_efforts: Vec<Effort>,
}

impl Dialect {
    /// The effort to send for `wanted`. Those above `high` step down to it. With none, the model
    /// uses its default.
    pub fn effort(&self, wanted: Option<Effort>) -> Option<Effort> {
        let lower = |effort: &Effort| match effort {
            Effort::Max => Some(Effort::Xhigh),
            Effort::Xhigh => Some(Effort::High),
            _ => None,
        };
        std::iter::successors(wanted, lower).find(|effort| !self.refused_efforts.contains(effort))
    }

    /// The tokens to think in for `wanted`. No model's most is under the highest of these.
    pub fn budget(wanted: Effort) -> u64 {
        match wanted {
            Effort::Low => 2_048,
            Effort::Medium => 8_192,
            Effort::High => 16_384,
            Effort::Xhigh | Effort::Max => 24_576,
        }
    }

    /// Changes what `refusal` objects to. False if there is nothing left to change.
    pub fn adapt(&mut self, refusal: &Failure, wanted: Option<Effort>) -> bool {
        // OpenAI answers 404 for a model that chat completions does not serve.
        if !matches!(refusal.kind, FailureKind::Other | FailureKind::UnknownModel) {
            return false;
        }
        let before = self.clone();
        let message = refusal.message.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        // This refusal also names the effort, which the Responses API does take.
        let azure_refusal = "chatcompletion operation does not work";
        if !self.needs_responses
            && says(&["/responses", "responses api", "requires responses", azure_refusal])
        {
            self.needs_responses = true;
            return true;
        }
        if !self.needs_budget && says(&["adaptive", "thinking level is not supported"]) {
            self.needs_budget = true;
            return true;
        }
        self.refuses_thinking |= says(&["thinking is not supported", "when thinking is enabled"])
            || (self.needs_budget && says(&["support thinking"]));
        self.refuses_reasoning |= says(&["encrypted content is not supported"]);
        self.refuses_stream_options |= says(&["stream_options"]);
        self.refuses_empty_text |= says(&["must be non-empty", "non-whitespace text"]);
        self.refuses_summary |= says(&["reasoning.summary", "reasoning summar"]);
        self.refuses_reasoning |= says(&["reasoning_content"])
            && says(&["unsupported", "not permitted", "extra_forbidden"]);
        if says(&[
            "reasoning_effort",
            "reasoningeffort",
            "reasoning.effort",
            "reasoning effort",
            "reasoning value",
            "support thinking",
            "thinking level",
            "think value",
            "effort parameter",
            "effort level",
        ]) {
            self.refused_efforts.extend(self.effort(wanted));
        }
        *self != before
    }
}

/// By model. They outlive a conversation, or each new one would use up a rate limit on the same
/// refusals.
#[derive(Clone, Default)]
pub(super) struct Dialects(Arc<Mutex<HashMap<String, Dialect>>>);

impl Dialects {
    pub fn of(&self, model: &str) -> Dialect {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.get(model).cloned().unwrap_or_default()
    }

    pub fn keep(&self, model: &str, dialect: &Dialect) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.insert(model.to_owned(), dialect.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(message: &str) -> Failure {
        Failure::new(FailureKind::Other, message)
    }

    #[test]
    fn a_refused_effort_steps_down_to_high_and_is_then_left_out() {
        let mut dialect = Dialect::default();
        let mut sent = Vec::new();
        while dialect.adapt(&refusal("Invalid reasoning_effort"), Some(Effort::Max)) {
            sent.push(dialect.effort(Some(Effort::Max)));
        }
        assert_eq!(sent, [Some(Effort::Xhigh), Some(Effort::High), None]);
        assert_eq!(dialect.effort(Some(Effort::Low)), Some(Effort::Low));
    }

    #[test]
    fn the_effort_survives_the_move_to_responses() {
        let mut dialect = Dialect::default();
        let moved = refusal("Function tools with reasoning_effort: use /v1/responses");
        assert!(dialect.adapt(&moved, Some(Effort::High)) && dialect.needs_responses);
        assert_eq!(dialect.effort(Some(Effort::High)), Some(Effort::High));
    }

    #[test]
    fn other_refusals_change_nothing() {
        for failure in [
            refusal("The reasoning_content in the thinking mode must be passed back to the API."),
            refusal("Not the same number of function calls and responses"),
            Failure::new(FailureKind::RateLimit, "Too many requests to /v1/responses"),
        ] {
            assert!(!Dialect::default().adapt(&failure, Some(Effort::High)), "{failure}");
        }
    }
}
