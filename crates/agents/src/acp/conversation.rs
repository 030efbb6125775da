//! One session of an ACP agent: JSON-RPC, one object to a line.

use std::{path::Path, time::Duration};

use async_trait::async_trait;
use protocol::{Failure, Truncation, Usage};
use sandbox::{Folder, Observed};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{
    profile::{Startup, Upstream},
    reader::{AcpReader, failure_of},
    requests::Requests,
};
use crate::{
    Conversation, Outcome, Prompt, Signal, Signals,
    cli::Running,
    reading::{Reader, Reading, items_of, text_of},
};

/// The agent may end its turn just before the gateway sees the last reply end.
const LAST_REPLY_ENDS_WITHIN: Duration = Duration::from_secs(2);

pub(super) struct AcpConversation {
    backend: String,
    running: Running,
    observed: UnboundedReceiver<Observed>,
    upstream: Upstream,
    has_tools: bool,
    session: String,
    last_id: u64,
    preface: Option<String>,
    /// Where a confined agent with no workspace runs.
    _folder: Option<Folder>,
}

impl AcpConversation {
    pub fn new(
        backend: &str,
        running: Running,
        observed: UnboundedReceiver<Observed>,
        upstream: Upstream,
        has_tools: bool,
        folder: Option<Folder>,
    ) -> Self {
        let backend = backend.to_owned();
        let session = String::new();
        Self {
            backend,
            running,
            observed,
            upstream,
            has_tools,
            session,
            last_id: 0,
            preface: None,
            _folder: folder,
        }
    }

    /// `authenticate` is never sent, since it can delete an agent's stored login.
    pub async fn begin(&mut self, cwd: &Path, startup: Startup) -> Result<(), Failure> {
        self.call("initialize", json!({"protocolVersion": 1, "clientCapabilities": {}})).await?;
        let session = self.call("session/new", json!({"cwd": cwd, "mcpServers": []})).await?;
        self.session = text_of(&session["sessionId"]).to_owned();
        self.preface = startup.preface;
        for (id, value, is_required) in startup.options {
            let is_set = items_of(&session["configOptions"])
                .iter()
                .any(|it| it["id"] == id && it["currentValue"] == value);
            let params = json!({"sessionId": self.session, "configId": id, "value": value});
            if !is_set
                && let (Err(failure), true) =
                    (self.call("session/set_config_option", params).await, is_required)
            {
                let message = format!("It does not take the {id} {value:?}: {}", failure.message);
                return Err(Failure::new(protocol::FailureKind::UnknownModel, message));
            }
        }
        Ok(())
    }

    async fn request(&mut self, method: &str, params: Value) {
        self.last_id += 1;
        self.running
            .send(json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}))
            .await;
    }

    async fn call(&mut self, method: &str, params: Value) -> Result<Value, Failure> {
        self.request(method, params).await;
        loop {
            let mut message = self.running.next_event().await?.unwrap_or_default();
            self.answer(&message).await;
            if message["id"] == self.last_id && message.get("method").is_none() {
                return message
                    .get("error")
                    .map(failure_of)
                    .map_or_else(|| Ok(message["result"].take()), Err);
            }
        }
    }

    /// Answers `message` if it is a request.
    async fn answer(&mut self, message: &Value) {
        let Some((id, method)) = message.get("id").zip(message["method"].as_str()) else { return };
        let mut answer = json!({"jsonrpc": "2.0", "id": id});
        if method == "session/request_permission" {
            let wanted = if self.has_tools { "allow_once" } else { "reject_once" };
            let option = items_of(&message["params"]["options"])
                .iter()
                .find(|option| option["kind"] == wanted);
            let selected =
                option.map(|option| json!({"outcome": "selected", "optionId": option["optionId"]}));
            answer["result"] =
                json!({"outcome": selected.unwrap_or_else(|| json!({"outcome": "cancelled"}))});
        } else {
            answer["error"] = json!({"code": -32601, "message": "Method not found"});
        }
        self.running.send(answer).await;
    }

    /// A request that fails ends the turn at once. The agents would try it again for minutes, and
    /// repeat their text with no mark.
    async fn listen(
        &mut self,
        requests: &mut Requests,
        reading: &mut Reading<'_>,
    ) -> Result<Outcome, Failure> {
        let mut reader = AcpReader::default();
        let outcome = loop {
            tokio::select! {
                biased;
                event = self.running.next_event() => {
                    let Some(event) = event? else {
                        return Ok(reading.finish(None, Some(Truncation::ReplyLimit), Usage::default()));
                    };
                    self.answer(&event).await;
                    match reader.read(&event, reading) {
                        Some(outcome) => break outcome,
                        None => reading.signal(Signal::Alive),
                    }
                }
                Some(observed) = self.observed.recv() => requests.note(observed)?,
            }
        };
        while !self.observed.is_empty() || requests.are_open() {
            let Ok(Some(observed)) =
                tokio::time::timeout(LAST_REPLY_ENDS_WITHIN, self.observed.recv()).await
            else {
                break;
            };
            requests.note(observed)?;
        }
        Ok(outcome)
    }
}

#[async_trait]
impl Conversation for AcpConversation {
    async fn turn(&mut self, prompt: &Prompt, signals: &Signals) -> Outcome {
        let text =
            self.preface.take().map(|preface| preface + "\n\n").unwrap_or_default() + &prompt.text;
        let images = prompt
            .images
            .iter()
            .map(|it| json!({"type": "image", "mimeType": it.media_type, "data": it.base64}));
        let blocks: Vec<Value> =
            [json!({"type": "text", "text": text})].into_iter().chain(images).collect();
        self.request("session/prompt", json!({"sessionId": self.session, "prompt": blocks})).await;
        let mut requests = Requests::default();
        let outcome = self
            .listen(&mut requests, &mut Reading::new(signals))
            .await
            .unwrap_or_else(Outcome::from);
        requests
            .correct(outcome, self.upstream.model.clone())
            .explained(&self.backend, &self.upstream.key_fix)
    }

    async fn close(self: Box<Self>) {
        self.running.close().await;
    }
}
