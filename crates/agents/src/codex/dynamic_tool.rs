//! Offers modelrunner's tools to Codex as dynamic tools, which are tools that `app-server` asks its
//! client to run.

use protocol::Failure;
use serde_json::{Value, json};

use crate::{cli::AgentCallbackHandler, reading::text_of, toolbox::SeatToolbox};

pub(super) struct DynamicTools(pub SeatToolbox);

impl DynamicTools {
    /// Adds the tools to the parameters of `thread/start`. If they include a shell, that becomes
    /// the model's only access to the machine.
    pub fn add_to_params(&self, params: &mut Value) {
        let mut tools = self.0.definitions();
        for tool in &mut tools {
            tool["type"] = "function".into();
        }
        if !tools.is_empty() {
            params["dynamicTools"] = tools.into();
        }
        if self.0.shell.is_some() {
            params["environments"] = json!([]);
            // Codex's prompt leaves out its permission instructions and environment context, which
            // would describe a read-only folder that is not the model's workspace.
            params["config"] = json!({"include_permissions_instructions": false, "include_environment_context": false});
        }
    }
}

impl AgentCallbackHandler for DynamicTools {
    async fn answer(&mut self, message: &Value) -> Result<Option<Value>, Failure> {
        if message["method"] != "item/tool/call" {
            return Ok(None);
        }
        let params = &message["params"];
        let result = self.0.call(text_of(&params["tool"]), &params["arguments"]).await?;
        let content = json!([{"type": "inputText", "text": result.output}]);
        Ok(Some(
            json!({"id": message["id"], "result": {"contentItems": content, "success": !result.failed}}),
        ))
    }
}
