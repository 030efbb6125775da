//! Builds Claude Code's command line and environment, and starts it.

use std::{fs, io, path::Path};

use protocol::Failure;
use sandbox::GatewayForwardingRule;

use super::{
    login::{ClaudeLogin, ENDPOINT},
    mcp::McpToolServer,
    sign_in::{BASE_URL, KEY},
};
use crate::{
    EnvVariables, SeatSetup,
    cli::{AgentProcess, PreparedLaunch, setup_failure},
    credential::{bearer, fixed},
    shell::ShellTool,
    toolbox::SeatToolbox,
};

const FLAGS: [&str; 14] = [
    "--print",
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--thinking-display=summarized",
    "--no-session-persistence",
    // The next five arguments keep out hooks, MCP servers, instruction files and the working
    // folder's settings.
    "--safe-mode",
    "--setting-sources",
    "",
    "--strict-mcp-config",
    "--disable-slash-commands",
    "--permission-mode",
    "dontAsk",
];

const SWITCHES: [&str; 4] = [
    // With attachments on, `@path` in another seat's text would pull that file into the request.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    // modelrunner summarises a long transcript itself, and tells the user when it does.
    "DISABLE_AUTO_COMPACT",
];

/// Starts the CLI, and returns it with the MCP server for the seat's look-up tools and for any shell
/// that replaces the CLI's own.
pub(super) async fn start(
    program: &Path,
    env: &EnvVariables,
    login: &ClaudeLogin,
    setup: &SeatSetup,
) -> Result<(AgentProcess, Option<McpToolServer>), Failure> {
    let (mut prepared, mut args, shell) = match login.sign_in.gateway_key() {
        Some(key) => {
            let prepared =
                prepare_behind_gateway(env, login, key, setup).await.map_err(setup_failure)?;
            (prepared, Vec::new(), None)
        }
        None => prepare_with_own_login(program, env, login, setup).await?,
    };
    prepared.env.extend(SWITCHES.map(|name| (name.to_owned(), "1".to_owned())));
    prepared.set_path("CLAUDE_CODE_TMPDIR", &prepared.path("temp"));

    let system = prepared.path("system.md");
    fs::write(&system, &setup.system).map_err(setup_failure)?;
    let mut tools: Vec<&str> = Vec::new();
    if setup.shell.is_some() && shell.is_none() {
        tools.push("Bash,Read,Write,Edit");
    }
    if setup.search {
        tools.push("WebSearch");
    }
    let toolbox = SeatToolbox { shell, look_ups: setup.look_ups.clone() };
    let server = (!toolbox.is_empty()).then(|| McpToolServer::new(toolbox));
    let mut allowed: Vec<String> = server.iter().flat_map(McpToolServer::tool_names).collect();
    allowed.extend(tools.iter().map(|tool| (*tool).to_owned()));
    // Tool search is not needed for a few MCP tools, and some endpoints reject it.
    prepared.set("ENABLE_TOOL_SEARCH", "false");

    args.extend(FLAGS.map(str::to_owned));
    args.extend(["--system-prompt-file".to_owned(), system.display().to_string()]);
    if let Some(model) = &setup.agent.model {
        args.extend(["--model".to_owned(), model.clone()]);
    }
    if let Some(effort) = &setup.agent.effort {
        args.extend(["--effort".to_owned(), effort.to_string()]);
    }
    if !allowed.is_empty() {
        args.extend(["--allowedTools".to_owned(), allowed.join(",")]);
    }
    args.extend(["--tools".to_owned(), tools.join(",")]);
    Ok((prepared.start(program, args, setup.line_bytes).await.map_err(setup_failure)?, server))
}

/// Prepares a CLI whose API key is held by the gateway. The CLI has only the gateway's token, so it
/// can run inside the sandbox with its own tools.
async fn prepare_behind_gateway(
    env: &EnvVariables,
    login: &ClaudeLogin,
    (variable, key): (&str, &str),
    setup: &SeatSetup,
) -> io::Result<PreparedLaunch> {
    let headers = if variable == KEY { vec![("x-api-key", key.to_owned())] } else { bearer(key) };
    let base_url = login.sign_in.get(BASE_URL).unwrap_or(ENDPOINT).to_owned();
    let route = GatewayForwardingRule::new(
        base_url,
        &["/v1/messages", "/v1/messages/count_tokens"],
        fixed(headers),
    );
    let mut prepared = PreparedLaunch::for_seat(env, setup, Some(route)).await?;
    let (url, token) = prepared.gateway_address()?;
    prepared.env.extend(login.sign_in.endpoint_variables());
    prepared.set(variable, token);
    prepared.set(BASE_URL, url);
    prepared.set_path("CLAUDE_CONFIG_DIR", &prepared.path("claude"));
    // Retrying is left to the engine, which learns the endpoint's `Retry-After` from the gateway.
    prepared.set("CLAUDE_CODE_MAX_RETRIES", "0");
    Ok(prepared)
}

/// Prepares a CLI that signs in by itself, and returns its extra flags and its separate shell, if any.
/// The CLI runs outside the sandbox, so a confined seat's commands run in a separate shell.
async fn prepare_with_own_login(
    program: &Path,
    env: &EnvVariables,
    login: &ClaudeLogin,
    setup: &SeatSetup,
) -> Result<(PreparedLaunch, Vec<String>, Option<ShellTool>), Failure> {
    login.ensure_trusted_endpoint(program, &setup.scratch).await?;
    // With no sandbox the CLI's own tools are enough, unless they would inherit its credentials.
    let needs_separate_shell = setup.confinement().is_some() || !login.sign_in.variables.is_empty();
    let (prepared, shell) = if setup.shell.is_some() && needs_separate_shell {
        let shell = ShellTool::start(env, setup).await?;
        (PreparedLaunch::bare(env, &setup.scratch), Some(shell))
    } else {
        (PreparedLaunch::for_seat(env, setup, None).await, None)
    };
    let mut prepared = prepared.map_err(setup_failure)?;
    let flags = login.share_with(&mut prepared).map_err(setup_failure)?;
    prepared.set("CLAUDE_CODE_MAX_RETRIES", "2");
    Ok((prepared, flags, shell))
}
