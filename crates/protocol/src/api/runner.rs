//! Runners, which are general-purpose subagent definitions that are each pinned to one model.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Effort, string_enum};

/// The models that are suggested for runners (subagent definitions that are each pinned to one
/// model) when the user has named none.
pub const SUGGESTED_MODELS: [&str; 3] = ["opus", "sonnet", "haiku"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RunnerSubagentFile {
    pub model: String,
    pub path: String,
    pub effort: Option<String>,
}

string_enum! {
    /// A coding agent, such as Claude Code, that loads subagent definitions from its own folder.
    Runtime, "a runtime" {
        Claude = "claude",
        Cursor = "cursor",
        Codex = "codex",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AddRunnerSubagentsRequest {
    #[schema(required = true, min_items = 1)]
    pub models: Vec<String>,
    /// The reasoning effort to set in the subagent definition for each of `models`, whether or not
    /// that definition already exists.
    pub effort: Option<Effort>,
    /// The coding agents in whose folders the subagent definition files are linked. The default is
    /// `claude`.
    pub runtimes: Vec<Runtime>,
    /// Whether to write the agent definition files without linking them into the agent folders of
    /// Claude Code, Cursor and Codex. Such runners can still fill seats.
    pub no_links: bool,
}

string_enum! {
    #[schema(as = Deed)]
    FileAction, "an action" {
        Created = "created",
        Linked = "linked",
        Updated = "updated",
        Unchanged = "unchanged",
        Removed = "removed",
        /// The subagent definition file or its link could not be changed, and `note` says why.
        Skipped = "skipped",
    }
}

/// What happened to one file when runners (subagent definitions that are each pinned to one model)
/// were added or removed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RunnerFileChangeOutcome {
    #[serde(rename = "deed")]
    pub action: FileAction,
    pub path: String,
    pub note: Option<String>,
}

impl std::fmt::Display for RunnerFileChangeOutcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:9} {}", self.action, self.path)?;
        if let Some(note) = &self.note {
            write!(f, " ({note})")?;
        }
        Ok(())
    }
}
