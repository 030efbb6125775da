//! Offers modelrunner's shell to Claude Code as an MCP server. The messages travel over Claude
//! Code's own stdin and stdout, so there is no port or socket that another process could reach.

use protocol::Failure;
use serde_json::{Value, json};

use crate::{
    cli::{AgentCallbackHandler, setup_failure},
    reading::{items_of, text_of},
    shell::ShellTool,
};

const SERVER: &str = "workspace";
pub(super) const TOOL: &str = "mcp__workspace__shell";

pub(super) struct McpShellServer {
    pub shell: ShellTool,
    is_announced: bool,
}

impl McpShellServer {
    pub fn new(shell: ShellTool) -> Self {
        Self { shell, is_announced: false }
    }

    /// Returns, on the first call only, the message that makes Claude Code connect to this server.
    /// It is sent with the first turn, because nothing reads the CLI's output before then and the
    /// connection attempt would time out.
    pub fn announcement(&mut self) -> Option<Value> {
        if self.is_announced {
            return None;
        }
        self.is_announced = true;
        let request = json!({"subtype": "initialize", "sdkMcpServers": [SERVER]});
        Some(json!({"type": "control_request", "request_id": SERVER, "request": request}))
    }

    async fn serve(&mut self, message: &Value) -> Result<Value, Failure> {
        let params = &message["params"];
        let result = match text_of(&message["method"]) {
            "initialize" => json!({
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "modelrunner", "version": env!("CARGO_PKG_VERSION")},
            }),
            "tools/list" => json!({"tools": [ShellTool::description()]}),
            "tools/call" => {
                let (output, failed) = self.shell.call(&params["arguments"]).await?;
                json!({"content": [{"type": "text", "text": output}], "isError": failed})
            }
            // Claude Code waits for an answer even to a notification, which has no id.
            method if method == "ping" || message["id"].is_null() => json!({}),
            _ => {
                let error = json!({"code": -32601, "message": "Method not found"});
                return Ok(json!({"jsonrpc": "2.0", "id": message["id"], "error": error}));
            }
        };
        let id = message.get("id").cloned().unwrap_or(0.into());
        Ok(json!({"jsonrpc": "2.0", "id": id, "result": result}))
    }
}

impl AgentCallbackHandler for McpShellServer {
    async fn answer(&mut self, event: &Value) -> Result<Option<Value>, Failure> {
        let is_start = event["type"] == "system" && event["subtype"] == "init";
        if is_start && !items_of(&event["tools"]).contains(&TOOL.into()) {
            return Err(setup_failure(
                "It did not take modelrunner's shell, perhaps because its managed settings forbid \
                 MCP servers. Set ANTHROPIC_API_KEY, or leave out --tools",
            ));
        }
        if event["type"] != "control_request" || event["request"]["subtype"] != "mcp_message" {
            return Ok(None);
        }
        let answer = self.serve(&event["request"]["message"]).await?;
        Ok(Some(json!({"type": "control_response", "response": {
            "subtype": "success",
            "request_id": event["request_id"],
            "response": {"mcp_response": answer},
        }})))
    }
}
