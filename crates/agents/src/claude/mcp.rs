//! Offers modelrunner's tools to Claude Code as an MCP server. The messages travel over Claude
//! Code's own stdin and stdout, so there is no port or socket that another process could reach.

use protocol::Failure;
use serde_json::{Value, json};

use crate::{
    cli::{AgentCallbackHandler, setup_failure},
    reading::{items_of, text_of},
    toolbox::{MCP_SERVER, SeatToolbox},
};

/// Returns the tool's own name, if `name` is Claude Code's name for one of modelrunner's tools.
pub(super) fn own_tool(name: &str) -> Option<&str> {
    name.strip_prefix("mcp__")?.strip_prefix(MCP_SERVER)?.strip_prefix("__")
}

pub(super) struct McpToolServer {
    pub toolbox: SeatToolbox,
    is_announced: bool,
    /// Whether Claude Code has started a turn without this server's look-up tools.
    pub is_refused: bool,
}

impl McpToolServer {
    pub fn new(toolbox: SeatToolbox) -> Self {
        Self { toolbox, is_announced: false, is_refused: false }
    }

    /// Returns Claude Code's names for the tools.
    pub fn tool_names(&self) -> Vec<String> {
        let name = |tool: &Value| format!("mcp__{MCP_SERVER}__{}", text_of(&tool["name"]));
        self.toolbox.definitions().iter().map(name).collect()
    }

    /// Returns, on the first call only, the message that makes Claude Code connect to this server.
    /// It is sent with the first turn, because nothing reads the CLI's output before then and the
    /// connection attempt would time out.
    pub fn announcement(&mut self) -> Option<Value> {
        if self.is_announced {
            return None;
        }
        self.is_announced = true;
        let request = json!({"subtype": "initialize", "sdkMcpServers": [MCP_SERVER]});
        Some(json!({"type": "control_request", "request_id": MCP_SERVER, "request": request}))
    }
}

impl AgentCallbackHandler for McpToolServer {
    async fn answer(&mut self, event: &Value) -> Result<Option<Value>, Failure> {
        if event["type"] == "system" && event["subtype"] == "init" {
            self.is_refused =
                !items_of(&event["tools"]).iter().any(|tool| own_tool(text_of(tool)).is_some());
            if self.is_refused && self.toolbox.shell.is_some() {
                return Err(setup_failure(
                    "It did not take modelrunner's shell, perhaps because its managed settings forbid \
                     MCP servers. Set ANTHROPIC_API_KEY, or leave out --tools",
                ));
            }
        }
        if event["type"] != "control_request" || event["request"]["subtype"] != "mcp_message" {
            return Ok(None);
        }
        let answer = self.toolbox.serve_mcp(&event["request"]["message"]).await?;
        Ok(Some(json!({"type": "control_response", "response": {
            "subtype": "success",
            "request_id": event["request_id"],
            "response": {"mcp_response": answer},
        }})))
    }
}
