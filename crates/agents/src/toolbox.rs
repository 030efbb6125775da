//! The tools that modelrunner runs for a seat, whichever way its backend asks for them: the shell,
//! and the look-up tools.

use protocol::Failure;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::{reading::text_of, shell::ShellTool};

/// The name of the MCP server under which agents' programs know these tools.
pub(crate) const MCP_SERVER: &str = "workspace";

/// A seat's look-up tools. The engine runs them, shows each call, and enforces their limits.
#[derive(Debug, Clone)]
pub struct LookUpTools {
    /// The tools' definitions, in MCP's format.
    pub definitions: Vec<Value>,
    pub calls: mpsc::UnboundedSender<LookUpCall>,
}

#[derive(Debug)]
pub struct LookUpCall {
    pub name: String,
    pub arguments: Value,
    pub reply: oneshot::Sender<ToolResult>,
}

#[derive(Debug, Clone, Default)]
pub struct ToolResult {
    pub output: String,
    pub failed: bool,
    /// Whether the seat may look up nothing more in this turn.
    pub is_last: bool,
}

impl ToolResult {
    pub fn error(output: impl Into<String>) -> Self {
        Self { output: output.into(), failed: true, is_last: false }
    }
}

pub(crate) struct SeatToolbox {
    pub shell: Option<ShellTool>,
    pub look_ups: Option<LookUpTools>,
}

impl SeatToolbox {
    pub fn is_empty(&self) -> bool {
        self.shell.is_none() && self.look_ups.is_none()
    }

    /// Returns the tools' definitions, in MCP's format.
    pub fn definitions(&self) -> Vec<Value> {
        let look_ups = self.look_ups.iter().flat_map(|tools| tools.definitions.clone());
        self.shell.iter().map(|_| ShellTool::description()).chain(look_ups).collect()
    }

    /// Whether a call to `name` goes to the engine, which then shows it too.
    pub fn is_look_up(&self, name: &str) -> bool {
        self.look_ups.is_some() && !(self.shell.is_some() && name == ShellTool::NAME)
    }

    pub async fn call(&mut self, name: &str, arguments: &Value) -> Result<ToolResult, Failure> {
        if let Some(shell) = self.shell.as_mut().filter(|_| name == ShellTool::NAME) {
            let (output, failed) = shell.call(arguments).await?;
            return Ok(ToolResult { output, failed, is_last: false });
        }
        let Some(tools) = &self.look_ups else {
            return Ok(ToolResult::error(
                r#"The only tool is `shell`, which takes {"command": "..."}."#,
            ));
        };
        let (reply, result) = oneshot::channel();
        // If the turn has ended, the call is dropped with its `reply`, which ends the wait.
        let _ = tools.calls.send(LookUpCall {
            name: name.to_owned(),
            arguments: arguments.clone(),
            reply,
        });
        Ok(result.await.unwrap_or_else(|_| ToolResult::error("The turn is over.")))
    }

    /// Returns the response to one MCP message.
    pub async fn serve_mcp(&mut self, message: &Value) -> Result<Value, Failure> {
        let params = &message["params"];
        let result = match text_of(&message["method"]) {
            "initialize" => json!({
                "protocolVersion": params["protocolVersion"],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "modelrunner", "version": env!("CARGO_PKG_VERSION")},
            }),
            "tools/list" => json!({"tools": self.definitions()}),
            "tools/call" => {
                let result = self.call(text_of(&params["name"]), &params["arguments"]).await?;
                json!({"content": [{"type": "text", "text": result.output}], "isError": result.failed})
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

    pub async fn close(self) {
        if let Some(shell) = self.shell {
            shell.close().await;
        }
    }
}
