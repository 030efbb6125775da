use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::string_enum;

string_enum! {
    /// How hard a model thinks before it answers.
    Effort, "an effort" {
        Low = "low",
        Medium = "medium",
        High = "high",
        Xhigh = "xhigh",
        Max = "max",
    }
}

/// The backend, model and effort that fill a seat. An agent is written `BACKEND[:MODEL]`, and the
/// model may itself contain colons.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Agent {
    pub backend: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub effort: Option<Effort>,
}

impl Agent {
    pub fn on(backend: &str) -> Self {
        Self { backend: backend.to_owned(), model: None, effort: None }
    }

    /// Returns the agent's name for display. The demo backend is labelled so that nobody mistakes
    /// it for a real model.
    pub fn label(&self) -> String {
        if self.backend == "demo" { "demo (no model)".to_owned() } else { self.to_string() }
    }

    /// Validates the backend and model names. Both are written into command lines and settings
    /// files, so neither may look like a flag or contain a line break.
    pub fn check(&self) -> Result<(), String> {
        let plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
        if self.backend.is_empty() || self.backend.len() > 40 || !self.backend.chars().all(plain) {
            let shown = crate::text::headline(&self.backend, 40);
            return Err(format!("{shown:?} is not a backend. Write BACKEND or BACKEND:MODEL."));
        }
        match &self.model {
            Some(model)
                if model.is_empty()
                    || model.len() > 200
                    || model.starts_with('-')
                    || model.chars().any(char::is_control) =>
            {
                Err(format!("{:?} is not a model name.", crate::text::headline(model, 40)))
            }
            _ => Ok(()),
        }
    }
}

impl FromStr for Agent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (backend, model) = match text.split_once(':') {
            Some((backend, model)) => (backend, Some(model.trim().to_owned())),
            None => (text, None),
        };
        let agent = Self { backend: backend.trim().to_ascii_lowercase(), model, effort: None };
        agent.check()?;
        Ok(agent)
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.backend)?;
        if let Some(model) = &self.model {
            write!(f, ":{model}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_may_contain_colons() {
        let agent: Agent = "ollama:qwen3:8b".parse().unwrap();
        assert_eq!((agent.backend.as_str(), agent.model.as_deref()), ("ollama", Some("qwen3:8b")));
        assert_eq!(agent.to_string(), "ollama:qwen3:8b");
    }

    #[test]
    fn a_name_cannot_pass_for_a_flag_or_a_second_line() {
        for text in ["", ":opus", "claude:", "claude:--help", "claude:a\nb", "../x"] {
            assert!(text.parse::<Agent>().is_err(), "{text:?}");
        }
    }
}
