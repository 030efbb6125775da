//! Starts and confines agent processes. No other crate starts an agent.
//!
//! Every agent runs under a warden: this program, started again as a helper, which ends the
//! agent's whole process tree when asked to or when modelrunner dies. Unless the session runs
//! without a sandbox, an agent with tools is also confined by the operating system, and reaches the
//! network only through its [`Gateway`].

mod files;
mod gateway;
#[cfg(target_os = "linux")]
mod linux;
mod mechanism;
mod plan;
mod process;
mod programs;
mod scratch;
mod seatbelt;
mod secrets;
mod view;
mod warden;

pub use self::{
    files::{CollectedFiles, WorkspaceFile, collect, write_out},
    gateway::{
        Credential, Gateway, GatewayForwardingRule, Headers, McpHandler, ModelRequestEvent,
        NetworkAccess, Observer, UpstreamErrorResponse, http_client, is_public, pinned_client,
        root_cause,
    },
    mechanism::SandboxMechanism,
    plan::ResourceLimits,
    process::{AgentProcessSpec, ProjectAccess, SandboxConfig, SupervisedProcess},
    programs::find_program,
    scratch::{ProcessTempRoot, TempFolder},
    secrets::is_secret,
    view::SandboxReadablePaths,
};

/// If this process was started as one of the sandbox's helpers, runs that helper and exits. Call
/// this first in `main`, before any other thread exists.
pub fn run_if_helper() {
    let result = match std::env::args_os().nth(1).as_ref().and_then(|arg| arg.to_str()) {
        Some(warden::ARGUMENT) => warden::run(),
        #[cfg(target_os = "linux")]
        Some(linux::ARGUMENT) => linux::confine_and_exec(),
        _ => return,
    };
    std::process::exit(result.unwrap_or_else(|error| {
        eprintln!("modelrunner could not start the agent: {error}");
        warden::FAILURE_EXIT_CODE
    }));
}
