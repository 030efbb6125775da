//! Tracks the API quirks of each model, such as the parameters that it does not accept. They are
//! learned from the requests that its server has rejected.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use protocol::{Effort, Failure, FailureKind};

/// The words with which servers say that a model cannot call tools: Ollama, OpenRouter, vLLM,
/// llama.cpp, Gemini, and then OpenAI, Groq and their imitators.
const TOOL_REFUSALS: [&str; 10] = [
    "does not support tools",
    "support tool use",
    "enable-auto-tool-choice",
    "tools param requires",
    "function calling is not enabled",
    "support function calling",
    "tools is not supported",
    "'tools' is not supported",
    "tool calling` is not supported",
    "tool calling is not supported",
];

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct ProviderQuirks {
    pub needs_responses: bool,
    pub refuses_stream_options: bool,
    pub refuses_summary: bool,
    /// Whether the server rejects earlier reasoning that is sent back to it.
    pub refuses_reasoning: bool,
    /// Whether a message with a tool call must have null content instead of empty content.
    pub refuses_empty_text: bool,
    /// Whether the model takes a budget of thinking tokens instead of an effort, as older Claude
    /// and Gemini models do.
    pub needs_budget: bool,
    pub refuses_thinking: bool,
    pub refuses_tools: bool,
    /// The model's maximum number of output tokens, if the server has stated it when rejecting a
    /// request.
    pub max_output: Option<u64>,
    refused_efforts: Vec<Effort>,
}

impl ProviderQuirks {
    /// Returns the effort to send for `requested`. A refused effort above `high` steps down towards
    /// `high`. `None` leaves the model to use its default.
    pub fn effort(&self, requested: Option<Effort>) -> Option<Effort> {
        let lower = |effort: &Effort| match effort {
            Effort::Max => Some(Effort::Xhigh),
            Effort::Xhigh => Some(Effort::High),
            _ => None,
        };
        std::iter::successors(requested, lower)
            .find(|effort| !self.refused_efforts.contains(effort))
    }

    /// Returns the budget of thinking tokens for `requested`. Even the largest budget is within
    /// every model's maximum.
    pub fn budget(requested: Effort) -> u64 {
        match requested {
            Effort::Low => 2_048,
            Effort::Medium => 8_192,
            Effort::High => 16_384,
            Effort::Xhigh | Effort::Max => 24_576,
        }
    }

    /// Records the API quirk that `refusal` reveals, so that later requests avoid what the server
    /// objected to. Returns whether anything changed.
    pub fn adapt(&mut self, refusal: &Failure, requested: Option<Effort>) -> bool {
        // An unknown-model error is examined too, because OpenAI answers 404 for a model that chat
        // completions does not serve.
        if !matches!(refusal.kind, FailureKind::Other | FailureKind::UnknownModel) {
            return false;
        }
        let before = self.clone();
        let message = refusal.message.to_lowercase();
        let contains_any = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        // A refusal that asks for the Responses API may also mention the effort, which that API
        // accepts. The function therefore returns before the effort is marked as refused.
        let azure_refusal = "chatcompletion operation does not work";
        if !self.needs_responses
            && contains_any(&["/responses", "responses api", "requires responses", azure_refusal])
        {
            self.needs_responses = true;
            return true;
        }
        if !self.needs_budget && contains_any(&["adaptive", "thinking level is not supported"]) {
            self.needs_budget = true;
            return true;
        }
        self.refuses_thinking |=
            contains_any(&["thinking is not supported", "when thinking is enabled"])
                || (self.needs_budget && contains_any(&["support thinking"]));
        self.refuses_reasoning |= contains_any(&["encrypted content is not supported"]);
        self.refuses_tools |= contains_any(&TOOL_REFUSALS);
        self.refuses_stream_options |= contains_any(&["stream_options"]);
        self.refuses_empty_text |= contains_any(&["must be non-empty", "non-whitespace text"]);
        self.refuses_summary |= contains_any(&["reasoning.summary", "reasoning summar"]);
        self.refuses_reasoning |= contains_any(&["reasoning_content"])
            && contains_any(&["unsupported", "not permitted", "extra_forbidden"]);
        if contains_any(&[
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
            self.refused_efforts.extend(self.effort(requested));
        }
        *self != before
    }
}

/// The API quirks that have been learned from refused requests, by model. Conversations share them,
/// since each new one would otherwise spend its rate limit on the same refusals.
#[derive(Clone, Default)]
pub(super) struct ProviderQuirksCache(Arc<Mutex<HashMap<String, ProviderQuirks>>>);

impl ProviderQuirksCache {
    pub fn of(&self, model: &str) -> ProviderQuirks {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.get(model).cloned().unwrap_or_default()
    }

    pub fn store(&self, model: &str, dialect: &ProviderQuirks) {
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
        let mut dialect = ProviderQuirks::default();
        let mut sent = Vec::new();
        while dialect.adapt(&refusal("Invalid reasoning_effort"), Some(Effort::Max)) {
            sent.push(dialect.effort(Some(Effort::Max)));
        }
        assert_eq!(sent, [Some(Effort::Xhigh), Some(Effort::High), None]);
        assert_eq!(dialect.effort(Some(Effort::Low)), Some(Effort::Low));
    }

    #[test]
    fn the_effort_survives_the_move_to_responses() {
        let mut dialect = ProviderQuirks::default();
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
            assert!(!ProviderQuirks::default().adapt(&failure, Some(Effort::High)), "{failure}");
        }
    }
}
