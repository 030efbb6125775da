//! The earlier Bun tool's options, as its HTTP routes accepted them and as it stored them. Unknown
//! and inapplicable options are ignored, as they were in that tool.

use protocol::{
    ContextMode, Document, InvalidInput, Mode, Request, SeatId, SeatRequest, SessionSpec, Style,
};
use serde::Deserialize;
use serde_json::Value;

use super::LegacyHttpApiService;
use crate::{Result, ValidatedRequest};

const DEFAULT_ROUNDS: u32 = 5;

/// The modes that the earlier Bun tool had.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LegacyMode {
    Debate,
    Critique,
    Prompt,
}

impl LegacyMode {
    fn name(self) -> Mode {
        match self {
            Self::Debate => modes::debate::MODE,
            Self::Critique => modes::critique::MODE,
            Self::Prompt => modes::prompt::MODE,
        }
    }
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LegacyJobOptions {
    pub mode: Option<String>,
    pub resume_session: Option<String>,
    pub label: Option<String>,
    topic: Option<String>,
    task: Option<String>,
    prompt: Option<String>,
    agent1: Option<LegacyAgentOption>,
    agent2: Option<LegacyAgentOption>,
    creator: Option<LegacyAgentOption>,
    critic: Option<LegacyAgentOption>,
    backend: Option<LegacyAgentOption>,
    model: Option<String>,
    max_rounds: Option<u32>,
    style: Option<Style>,
    context: Option<String>,
    context_mode: Option<ContextMode>,
    contrarian_every: Option<u32>,
    contrarian_backend: Option<String>,
    contrarian_model: Option<String>,
    contrarian: Option<LegacyContrarianSettings>,
    tools: Option<bool>,
    /// The sandbox setting, which is a boolean in a request and an object in a stored session.
    sandbox: Value,
    shared_sandbox: Option<bool>,
    max_budget: Option<f64>,
    max_retries: Option<u32>,
    verdict: Option<bool>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected a backend's name, or {backend, model, tools, maxBudget}")]
enum LegacyAgentOption {
    Name(String),
    Full(LegacyAgentSettings),
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LegacyAgentSettings {
    backend: Option<String>,
    model: Option<String>,
    tools: Option<bool>,
    max_budget: Option<f64>,
    sandbox: Value,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
struct LegacyContrarianSettings {
    every: Option<u32>,
    backend: Option<String>,
    model: Option<String>,
}

fn non_blank(text: &Option<String>) -> Option<String> {
    text.clone().filter(|text| !text.trim().is_empty())
}

fn seat(backend: Option<String>, model: Option<String>, default_backend: &str) -> SeatRequest {
    SeatRequest {
        backend: backend.unwrap_or_else(|| default_backend.to_owned()),
        model,
        effort: None,
        framing: None,
    }
}

impl LegacyJobOptions {
    pub fn resuming(session: String) -> Self {
        Self { resume_session: Some(session), ..Self::default() }
    }

    /// Returns the topic, task or prompt, whichever `mode` takes.
    pub(super) fn text(&self, mode: LegacyMode) -> std::result::Result<String, InvalidInput> {
        let (field, text) = match mode {
            LegacyMode::Critique => ("task", non_blank(&self.task)),
            LegacyMode::Prompt => ("prompt", non_blank(&self.prompt)),
            LegacyMode::Debate => ("topic", non_blank(&self.topic)),
        };
        text.ok_or_else(|| InvalidInput::new(field, format!("Missing '{field}' field")))
    }

    /// Returns the settings of each speaking seat, with the seat's default backend.
    fn speakers(&self, mode: LegacyMode) -> Vec<(LegacyAgentSettings, &'static str)> {
        let options = match mode {
            LegacyMode::Critique => vec![(&self.creator, "codex"), (&self.critic, "claude")],
            LegacyMode::Prompt => vec![(&self.backend, "claude")],
            LegacyMode::Debate => vec![(&self.agent1, "claude"), (&self.agent2, "codex")],
        };
        let filled = |option: &Option<LegacyAgentOption>| {
            let agent = match option.clone() {
                Some(LegacyAgentOption::Full(agent)) => agent,
                Some(LegacyAgentOption::Name(name)) => {
                    LegacyAgentSettings { backend: Some(name), ..LegacyAgentSettings::default() }
                }
                None => LegacyAgentSettings::default(),
            };
            LegacyAgentSettings {
                tools: agent.tools.or(self.tools),
                max_budget: agent.max_budget.or(self.max_budget),
                ..agent
            }
        };
        options
            .into_iter()
            .map(|(option, default_backend)| (filled(option), default_backend))
            .collect()
    }

    pub(super) fn request(&self, mode: LegacyMode) -> std::result::Result<Request, InvalidInput> {
        let speakers = self.speakers(mode);
        let rounds = self.max_rounds.unwrap_or(DEFAULT_ROUNDS);
        let tools = speakers.iter().any(|(agent, _)| agent.tools == Some(true));
        let folders: Vec<&str> =
            speakers.iter().filter_map(|(agent, _)| agent.sandbox["workDir"].as_str()).collect();
        let is_shared = self.shared_sandbox == Some(true)
            || matches!(folders[..], [one, other] if one == other);
        // The earlier Bun tool's budget was for one model call, whereas modelrunner's is for the
        // whole session.
        let most_expensive_call =
            speakers.iter().filter_map(|(agent, _)| agent.max_budget).reduce(f64::max);
        let calls = if mode == LegacyMode::Prompt { 1.0 } else { 2.0 * f64::from(rounds) };
        let mut seats = speakers.iter().map(|(agent, default_backend)| {
            seat(non_blank(&agent.backend), non_blank(&agent.model), default_backend)
        });
        let mut request = Request {
            mode: Some(mode.name()),
            topic: self.text(mode)?,
            label: non_blank(&self.label).map(|label| {
                protocol::text::clip(&protocol::text::headline(&label, 200), 200).to_owned()
            }),
            model: non_blank(&self.model),
            context: non_blank(&self.context).map(Document::pasted).into_iter().collect(),
            context_mode: self.context_mode,
            max_budget: most_expensive_call.map(|usd| usd * calls),
            max_retries: self.max_retries,
            verdict: Some(mode == LegacyMode::Debate && self.verdict == Some(true)),
            tools,
            sandbox: Some(is_shared || self.sandbox != false),
            shared_sandbox: tools && is_shared,
            ..Request::default()
        };
        if mode == LegacyMode::Prompt {
            request.backend = seats.next();
        } else {
            request.agent1 = seats.next();
            request.agent2 = seats.next();
            request.rounds = Some(rounds);
        }
        if mode == LegacyMode::Debate {
            let stored = self.contrarian.clone().unwrap_or_default();
            let backend = non_blank(&self.contrarian_backend).or(stored.backend);
            let model = non_blank(&self.contrarian_model).or(stored.model);
            request.style = self.style;
            request.contrarian_every =
                self.contrarian_every.or(stored.every).filter(|every| *every > 0);
            request.contrarian_backend =
                request.contrarian_every.map(|_| seat(backend, model, "codex"));
        }
        Ok(request)
    }

    /// Turns off tools for each seat whose options did not enable them.
    pub(super) fn limit_tools(&self, mode: LegacyMode, spec: &mut SessionSpec) {
        let speakers = self.speakers(mode);
        let all_have_tools = speakers.iter().all(|(agent, _)| agent.tools == Some(true));
        for (index, seat) in spec
            .seats
            .iter_mut()
            .enumerate()
            .filter(|(_, seat)| spec.tools.is_some() && seat.id != SeatId::Judge)
        {
            seat.without_tools =
                speakers.get(index).map_or(!all_have_tools, |(agent, _)| agent.tools != Some(true));
        }
    }
}

impl LegacyHttpApiService<'_> {
    pub async fn validate_legacy_request(
        &self,
        options: &LegacyJobOptions,
        mode: LegacyMode,
    ) -> Result<ValidatedRequest> {
        self.engine.require_write_access()?;
        let request = options.request(mode)?;
        if options.context.as_deref().is_some_and(|text| documents::looks_like_path(text.trim())) {
            let refusal = "'context' looks like a path. The server never reads a file that a request names: send the file's text.";
            return Err(InvalidInput::new("context", refusal).into());
        }
        let backgrounds = self.engine.backgrounds_for(&request).await?;
        let mut new = self.engine.host.validate_request(request, &self.engine.caller)?;
        backgrounds.add_to(&mut new.spec);
        new.backgrounds = backgrounds;
        options.limit_tools(mode, &mut new.spec);
        Ok(new)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn debate(options: Value) -> std::result::Result<Request, InvalidInput> {
        serde_json::from_value::<LegacyJobOptions>(options).unwrap().request(LegacyMode::Debate)
    }

    #[test]
    fn a_debate_has_the_original_tools_defaults() {
        let request = debate(json!({"topic": "X"})).unwrap();
        assert_eq!(request.agent1.unwrap().backend, "claude");
        assert_eq!(request.agent2.unwrap().backend, "codex");
        assert_eq!((request.rounds, request.verdict), (Some(5), Some(false)));
    }

    #[test]
    fn a_blank_topic_gets_the_original_tools_error() {
        assert_eq!(debate(json!({"topic": " "})).unwrap_err().message, "Missing 'topic' field");
    }

    #[test]
    fn a_budget_for_one_call_becomes_a_budget_for_all_calls() {
        let options =
            json!({"topic": "X", "maxRounds": 3, "maxBudget": 1, "agent2": {"maxBudget": 2}});
        assert_eq!(debate(options).unwrap().max_budget, Some(12.0));
    }

    #[test]
    fn agents_with_the_same_work_folder_share_a_sandbox() {
        let agent = json!({"tools": true, "sandbox": {"workDir": "/tmp/a"}});
        let request = debate(json!({"topic": "X", "agent1": agent, "agent2": agent})).unwrap();
        assert!(request.shared_sandbox);
    }
}
