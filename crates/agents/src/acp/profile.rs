//! The interface between the ACP adapter and the code for each particular agent.

use std::{io, path::PathBuf};

use sandbox::GatewayForwardingRule;

use crate::{SeatSetup, cli::PreparedLaunch};

/// The parts of launching an ACP agent that differ from one agent to another.
pub(super) trait AcpLaunchProfile: Send + Sync {
    /// Returns the path of the agent's program, or an error that tells the user what to do.
    fn program(&self) -> Result<PathBuf, String>;

    /// Returns where requests for `model` (or for the default model) are sent, or an error that
    /// tells the user what to do.
    fn upstream(&self, model: Option<&str>) -> Result<AgentModelAndRoute, String>;

    /// Writes the agent's settings files and sets its environment variables.
    fn configure(
        &self,
        prepared: &mut PreparedLaunch,
        upstream: &AgentModelAndRoute,
        setup: &SeatSetup,
    ) -> io::Result<AcpStartupOptions>;

    fn models(&self) -> Vec<protocol::ModelInfo> {
        Vec::new()
    }
}

/// The model that an agent calls, and how its requests reach that model.
pub(super) struct AgentModelAndRoute {
    /// The rule by which the gateway (the sandbox's HTTP proxy) forwards requests to the model, or
    /// `None` if the agent calls its own service directly.
    pub route: Option<GatewayForwardingRule>,
    pub model: Option<String>,
    /// The provider's name in the price table, if it is known.
    pub provider: Option<&'static str>,
    /// The advice to show if the key is rejected.
    pub key_advice: String,
}

/// An agent's command-line arguments, and what is sent to it once it has started.
#[derive(Default)]
pub(super) struct AcpStartupOptions {
    pub args: Vec<String>,
    /// The options to set on the agent's new ACP session, as (id, value, whether the agent must
    /// accept it).
    pub options: Vec<(&'static str, String, bool)>,
    /// The system prompt to put before the first message, for an agent with no setting for one.
    pub preface: Option<String>,
    /// Whether the agent, as it is started, would ignore an MCP server.
    pub ignores_mcp: bool,
}
