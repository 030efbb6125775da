//! Agent definitions that pin a neutral executor to one model.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Effort, string_enum};

/// Those that are proposed when nobody has named any.
pub const USUAL_MODELS: [&str; 3] = ["opus", "sonnet", "haiku"];

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Runner {
    pub model: String,
    pub path: String,
    pub effort: Option<String>,
}

string_enum! {
    /// A program that loads agent definitions from a folder of its own.
    Runtime, "a runtime" {
        Claude = "claude",
        Cursor = "cursor",
        Codex = "codex",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewRunners {
    #[schema(required = true, min_items = 1)]
    pub models: Vec<String>,
    /// Set on each of them, new or not.
    pub effort: Option<Effort>,
    /// `claude` by default.
    pub runtimes: Vec<Runtime>,
    /// Link them for no runtime. They can still fill seats.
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
        /// It could not be done, and the note says why.
        Skipped = "skipped",
    }
}

/// What became of one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FileChange {
    #[serde(rename = "deed")]
    pub action: FileAction,
    pub path: String,
    pub note: Option<String>,
}

impl std::fmt::Display for FileChange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:9} {}", self.action, self.path)?;
        self.note.iter().try_for_each(|note| write!(f, " ({note})"))
    }
}
