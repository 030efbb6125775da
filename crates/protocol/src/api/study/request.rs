use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Effort, Network, SeatRequest};

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SweepRequest {
    #[schema(required = true, min_length = 1)]
    pub task: String,
    /// The files of an Agent Skill, `SKILL.md` among them.
    pub skill: Vec<SkillFile>,
    /// By model. All of them by default.
    pub runners: Vec<String>,
    /// How often each runner does the task. 1 by default.
    pub repeat: Option<u32>,
    /// A shell command that passes a trial by exiting with 0. It runs in the trial's sandbox.
    pub check: Option<String>,
    /// Text that a reply must hold to pass.
    pub expect: Option<String>,
    pub read: Vec<String>,
    pub network: Option<Network>,
    pub label: Option<String>,
    pub private: bool,
    /// For all the trials together.
    pub max_budget: Option<f64>,
    pub max_tokens: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SkillFile {
    /// Within the skill's folder.
    pub path: String,
    pub base64: String,
    #[serde(default)]
    pub executable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EvalQuestion {
    pub question: String,
    pub answer: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EvalRequest {
    #[schema(required = true, min_items = 1)]
    pub questions: Vec<EvalQuestion>,
    /// As for a panel.
    pub seats: Vec<SeatRequest>,
    pub backend: Option<SeatRequest>,
    /// 3 by default.
    pub agents: Option<usize>,
    /// 2 by default.
    pub rounds: Option<u32>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub label: Option<String>,
    pub private: bool,
    /// For all the questions together.
    pub max_budget: Option<f64>,
    pub max_tokens: Option<u64>,
}
