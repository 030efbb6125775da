//! The interface between the ACP adapter and the code for each particular agent.

use std::{io, path::PathBuf};

use sandbox::ModelRoute;

use crate::{Setup, cli::Preparation};

/// What differs from one agent to another.
pub(super) trait Profile: Send + Sync {
    /// The error gives the fix.
    fn program(&self) -> Result<PathBuf, String>;

    /// Where `model`, or its default one, is called. The error gives the fix.
    fn upstream(&self, model: Option<&str>) -> Result<Upstream, String>;

    /// Writes its settings and sets its variables.
    fn configure(
        &self,
        prepared: &mut Preparation,
        upstream: &Upstream,
        setup: &Setup,
    ) -> io::Result<Startup>;

    fn models(&self) -> Vec<protocol::ModelInfo> {
        Vec::new()
    }
}

pub(super) struct Upstream {
    /// `None` for an agent that calls its own service.
    pub route: Option<ModelRoute>,
    pub model: Option<String>,
    /// In the table of models.
    pub provider: Option<&'static str>,
    pub key_fix: String,
}

#[derive(Default)]
pub(super) struct Startup {
    pub args: Vec<String>,
    /// Options of the session to set once it exists, each with whether the agent must take it.
    pub options: Vec<(&'static str, String, bool)>,
    /// The system prompt, for an agent that has no place for one.
    pub preface: Option<String>,
}
