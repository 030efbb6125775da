//! Offers modelrunner's shell to Codex as a dynamic tool, which is a tool that `app-server` asks
//! its client to run.

use protocol::Failure;
use serde_json::{Value, json};

use crate::{cli::AgentCallbackHandler, shell::ShellTool};

pub(super) struct ShellToolOfferedToCodex(pub ShellTool);

impl ShellToolOfferedToCodex {
    /// Changes the parameters of `thread/start` so that this tool is the model's only access to the
    /// machine.
    pub fn add_to_params(params: &mut Value) {
        let mut tool = ShellTool::description();
        tool["type"] = "function".into();
        params["dynamicTools"] = json!([tool]);
        params["environments"] = json!([]);
        // Codex's prompt leaves out its permission instructions and environment context, which
        // would describe a read-only folder that is not the model's workspace.
        params["config"] = json!({"include_permissions_instructions": false, "include_environment_context": false});
    }
}

impl AgentCallbackHandler for ShellToolOfferedToCodex {
    async fn answer(&mut self, message: &Value) -> Result<Option<Value>, Failure> {
        if message["method"] != "item/tool/call" {
            return Ok(None);
        }
        let (output, failed) = self.0.call(&message["params"]["arguments"]).await?;
        let content = json!([{"type": "inputText", "text": output}]);
        Ok(Some(
            json!({"id": message["id"], "result": {"contentItems": content, "success": !failed}}),
        ))
    }
}
