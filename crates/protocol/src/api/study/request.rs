use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Effort, Network, SeatRequest};

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ModelSweepRequest {
    #[schema(required = true, min_length = 1)]
    pub task: String,
    /// The files of an Agent Skill, including `SKILL.md`.
    pub skill: Vec<SkillFile>,
    /// The runners (subagent definitions that are each pinned to one model) to compare, named by
    /// model. The default is all runners.
    pub runners: Vec<String>,
    /// The number of times that each of the compared models does the task. The default is 1.
    pub repeat: Option<u32>,
    /// A shell command that runs in each trial's sandbox. The trial passes if the command exits
    /// with 0.
    pub check: Option<String>,
    /// Text that a reply must contain for its trial to pass.
    pub expect: Option<String>,
    pub read: Vec<String>,
    pub network: Option<Network>,
    pub label: Option<String>,
    pub private: bool,
    /// The budget for all the trials together, in US dollars.
    pub max_budget: Option<f64>,
    pub max_tokens: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SkillFile {
    /// The file's path within the skill's folder.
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
    /// The seats, written as in a request for a panel.
    pub seats: Vec<SeatRequest>,
    pub backend: Option<SeatRequest>,
    /// The number of seats. The default is 3.
    pub agents: Option<usize>,
    /// The number of rounds. The default is 2.
    pub rounds: Option<u32>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub label: Option<String>,
    pub private: bool,
    /// The budget for all the questions together, in US dollars.
    pub max_budget: Option<f64>,
    pub max_tokens: Option<u64>,
}
