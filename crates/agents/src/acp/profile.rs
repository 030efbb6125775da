//! The interface between the ACP adapter and the code for each particular agent.

use std::{fs, io, path::PathBuf};

use sandbox::GatewayForwardingRule;

use crate::{SeatSetup, cli::PreparedLaunch, shell::shell_quote};

/// Has the agent's program start in an empty Git repository, and returns that folder. The program
/// then loads no instructions or plugins from the workspace or from any folder above it. Its shell
/// commands still run in the workspace, and without the variables in `hidden`.
pub(super) fn start_outside_workspace(
    prepared: &mut PreparedLaunch,
    hidden: &str,
) -> io::Result<PathBuf> {
    let folder = prepared.path("project");
    for name in ["objects", "refs"] {
        fs::create_dir_all(folder.join(".git").join(name))?;
    }
    fs::write(folder.join(".git/HEAD"), "ref: refs/heads/main\n")?;

    let bash_env = prepared.path("bash_env");
    let start = shell_quote(&folder.display().to_string());
    let workspace = shell_quote(&prepared.cwd().display().to_string());
    fs::write(
        &bash_env,
        format!("unset BASH_ENV {hidden}\n[ . -ef {start} ] && cd {workspace}\n"),
    )?;
    prepared.set_path("BASH_ENV", &bash_env);
    prepared.set("SHELL", "/bin/bash");
    prepared.working_dir = Some(folder.clone());
    Ok(folder)
}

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
}
