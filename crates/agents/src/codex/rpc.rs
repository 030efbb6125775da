//! A client for the JSON-RPC of `codex app-server`, which has one message on each line and no
//! `jsonrpc` field.

use std::path::Path;

use protocol::Failure;
use serde_json::{Value, json};

use crate::{
    cli::{AgentProcess, PreparedLaunch, setup_failure},
    reading::text_of,
};

pub(super) struct CodexRpcClient {
    pub running: AgentProcess,
    last_id: u64,
}

impl CodexRpcClient {
    pub async fn start(
        prepared: PreparedLaunch,
        program: &Path,
        line_bytes: usize,
        with_dynamic_tools: bool,
    ) -> Result<Self, Failure> {
        let running = prepared.start(program, vec!["app-server".to_owned()], line_bytes).await;
        let mut server = Self { running: running.map_err(setup_failure)?, last_id: 0 };
        let client = json!({"name": "modelrunner", "version": env!("CARGO_PKG_VERSION")});
        let capabilities = json!({"experimentalApi": with_dynamic_tools});
        server
            .call("initialize", json!({"clientInfo": client, "capabilities": capabilities}))
            .await?;
        server.running.send(json!({"method": "initialized"})).await;
        Ok(server)
    }

    pub async fn request(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.running.send(json!({"id": self.last_id, "method": method, "params": params})).await;
    }

    /// Sends a request and returns its result, skipping any messages that arrive before it.
    pub async fn call(&mut self, method: &str, params: Value) -> Result<Value, Failure> {
        self.request(method, params).await;
        loop {
            let mut message = self.running.next_event().await?.unwrap_or_default();
            if message["id"] == self.last_id && message.get("method").is_none() {
                return match message.get("error") {
                    Some(error) => Err(setup_failure(format!(
                        "{method} failed: {}",
                        text_of(&error["message"])
                    ))),
                    None => Ok(message["result"].take()),
                };
            }
        }
    }
}
