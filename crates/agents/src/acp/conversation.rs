//! A conversation with an ACP agent, held over JSON-RPC with one message on each line.

use std::{path::Path, time::Duration};

use agent_client_protocol_schema::{
    ProtocolVersion,
    v1::{
        AGENT_METHOD_NAMES, CLIENT_METHOD_NAMES, ContentBlock, Error, ImageContent,
        InitializeRequest, JsonRpcMessage, McpServer, McpServerHttp, NewSessionRequest,
        NewSessionResponse, PermissionOptionKind, PromptRequest, Request, RequestId,
        RequestPermissionOutcome, RequestPermissionResponse, SelectedPermissionOutcome,
        SessionConfigKind, SessionId, SetSessionConfigOptionRequest, TextContent,
    },
};
use async_trait::async_trait;
use protocol::{Failure, FailureKind, Truncation, Usage};
use sandbox::{ModelRequestEvent, TempFolder};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{
    incoming,
    profile::{AcpStartupOptions, AgentModelAndRoute},
    reader::{AcpReader, failure_of, is_look_up},
    requests::GatewayRequestTally,
};
use crate::{
    Conversation, ReplyOutcome, Signals, TurnInput, TurnProgressUpdate,
    cli::AgentProcess,
    reading::{BackendEventInterpreter, ReplyBuilder, text_of},
    toolbox::MCP_SERVER,
};

/// How long to wait for the gateway to report the end of the last model reply. The agent may end
/// its turn just before that report arrives.
const LAST_REPLY_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct AcpConversation {
    backend: String,
    running: AgentProcess,
    observed: UnboundedReceiver<ModelRequestEvent>,
    upstream: AgentModelAndRoute,
    has_tools: bool,
    /// Whether the seat has look-up tools that this agent cannot be given.
    lacks_look_ups: bool,
    session: SessionId,
    last_id: i64,
    preface: Option<String>,
    /// The empty folder in which a confined agent runs if its seat has no workspace.
    _folder: Option<TempFolder>,
}

impl AcpConversation {
    pub fn new(
        backend: &str,
        running: AgentProcess,
        observed: UnboundedReceiver<ModelRequestEvent>,
        upstream: AgentModelAndRoute,
        has_tools: bool,
        folder: Option<TempFolder>,
    ) -> Self {
        let backend = backend.to_owned();
        let session = SessionId::new("");
        Self {
            backend,
            running,
            observed,
            upstream,
            has_tools,
            lacks_look_ups: false,
            session,
            last_id: 0,
            preface: None,
            _folder: folder,
        }
    }

    /// Initialises the agent, creates its session and sets the session's options. The
    /// `authenticate` request is never sent, since it can delete an agent's stored login.
    /// `look_ups` is the URL of the MCP server for the seat's look-up tools, if it has any.
    pub async fn begin(
        &mut self,
        cwd: &Path,
        startup: AcpStartupOptions,
        look_ups: Option<String>,
    ) -> Result<(), Failure> {
        // The default capabilities grant nothing: no file access and no terminal.
        let initialize = InitializeRequest::new(ProtocolVersion::V1);
        let agent = self.call(AGENT_METHOD_NAMES.initialize, initialize).await?;
        let takes_mcp = agent["agentCapabilities"]["mcpCapabilities"]["http"] == true;
        self.lacks_look_ups = look_ups.is_some() && !takes_mcp;
        let server = look_ups
            .filter(|_| takes_mcp)
            .map(|url| McpServer::Http(McpServerHttp::new(MCP_SERVER, url)));
        let request = NewSessionRequest::new(cwd).mcp_servers(Vec::from_iter(server));
        let result = self.call(AGENT_METHOD_NAMES.session_new, request).await?;
        let session = incoming::new_session(&result);
        self.session = session.session_id.clone();
        self.preface = startup.preface;

        for (id, value, is_required) in startup.options {
            if is_selected(&session, id, &value) {
                continue;
            }
            let params =
                SetSessionConfigOptionRequest::new(self.session.clone(), id, value.as_str());
            let result = self.call(AGENT_METHOD_NAMES.session_set_config_option, params).await;
            if is_required && let Err(failure) = result {
                let message = format!("It does not take the {id} {value:?}: {}", failure.message);
                return Err(Failure::new(FailureKind::UnknownModel, message));
            }
        }
        Ok(())
    }

    /// Sends a request without waiting for its response.
    async fn request(&mut self, method: &str, params: impl Serialize + Send) {
        self.last_id += 1;
        let id = RequestId::Number(self.last_id);
        let request = Request { id, method: method.into(), params: Some(params) };
        let line = json!(JsonRpcMessage::wrap(request));
        self.running.send(line).await;
    }

    /// Sends a request and returns its result, answering the agent's own requests in the meantime.
    async fn call(
        &mut self,
        method: &str,
        params: impl Serialize + Send,
    ) -> Result<Value, Failure> {
        self.request(method, params).await;
        loop {
            let mut message = self.running.next_event().await?.unwrap_or_default();
            self.answer(&message).await;
            if self.is_awaited_response(&message) {
                return match message.get("error") {
                    Some(error) => Err(failure_of(error)),
                    None => Ok(message["result"].take()),
                };
            }
        }
    }

    fn is_awaited_response(&self, message: &Value) -> bool {
        message["id"] == self.last_id && message.get("method").is_none()
    }

    /// Sends the agent a response if `message` is a JSON-RPC request from it. Only requests for
    /// permission are supported, and any other gets an error.
    async fn answer(&mut self, message: &Value) {
        let Some((id, method)) = message.get("id").zip(message["method"].as_str()) else { return };
        // The id is echoed unparsed, so that a request is answered whatever type its id has.
        let mut answer = json!({"jsonrpc": "2.0", "id": id});
        if method == CLIENT_METHOD_NAMES.session_request_permission {
            answer["result"] = json!(self.decide_permission(&message["params"]));
        } else {
            answer["error"] = json!(Error::method_not_found());
        }
        self.running.send(answer).await;
    }

    /// Allows a tool call once if the seat has a shell or the call is a look-up, and rejects it
    /// otherwise.
    fn decide_permission(&self, params: &Value) -> RequestPermissionResponse {
        let kind = if self.has_tools || is_look_up(text_of(&params["toolCall"]["title"])) {
            PermissionOptionKind::AllowOnce
        } else {
            PermissionOptionKind::RejectOnce
        };
        let options = incoming::permission_options(params);
        let outcome = match options.into_iter().find(|option| option.kind == kind) {
            Some(option) => {
                RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id))
            }
            None => RequestPermissionOutcome::Cancelled,
        };
        RequestPermissionResponse::new(outcome)
    }

    /// Reads the agent's messages until the turn ends. A failed model request ends the turn at
    /// once, because the agents would retry it for minutes and repeat their text without marking
    /// the repeat.
    async fn listen(
        &mut self,
        requests: &mut GatewayRequestTally,
        builder: &mut ReplyBuilder<'_>,
    ) -> Result<ReplyOutcome, Failure> {
        let mut reader = AcpReader::default();
        let outcome: ReplyOutcome = loop {
            tokio::select! {
                biased;
                event = self.running.next_event() => {
                    let Some(event) = event? else {
                        return Ok(builder.finish(None, Some(Truncation::ReplyLimit), Usage::default()));
                    };
                    self.answer(&event).await;
                    match reader.read(&event, builder) {
                        Some(outcome) => break outcome,
                        // The agent answered the prompt request without saying why it stopped, and
                        // no later message will end the turn.
                        None if self.is_awaited_response(&event) => {
                            break Failure::new(FailureKind::Dropped, "The reply broke off").into();
                        }
                        None => builder.signal(TurnProgressUpdate::Alive),
                    }
                }
                Some(observed) = self.observed.recv() => requests.record(observed)?,
            }
        };
        while !self.observed.is_empty() || requests.any_in_flight() {
            let Ok(Some(observed)) =
                tokio::time::timeout(LAST_REPLY_TIMEOUT, self.observed.recv()).await
            else {
                break;
            };
            requests.record(observed)?;
        }
        Ok(outcome)
    }
}

/// Returns whether the session's option `id` already has `value`.
fn is_selected(session: &NewSessionResponse, id: &str, value: &str) -> bool {
    session.config_options.iter().flatten().any(|option| match &option.kind {
        SessionConfigKind::Select(select) => {
            option.id.to_string() == id && select.current_value.to_string() == value
        }
        _ => false,
    })
}

#[async_trait]
impl Conversation for AcpConversation {
    async fn turn(&mut self, prompt: &TurnInput, signals: &Signals) -> ReplyOutcome {
        let text =
            self.preface.take().map(|preface| preface + "\n\n").unwrap_or_default() + &prompt.text;
        let mut blocks = vec![ContentBlock::Text(TextContent::new(text))];
        for image in &prompt.images {
            let content = ImageContent::new(image.base64.as_str(), image.media_type.as_str());
            blocks.push(ContentBlock::Image(content));
        }
        let params = PromptRequest::new(self.session.clone(), blocks);
        self.request(AGENT_METHOD_NAMES.session_prompt, params).await;

        // An agent with a shell can look things up with that.
        if self.lacks_look_ups && !self.has_tools {
            let _ = signals.send(TurnProgressUpdate::ToolsRefused);
        }
        let mut requests = GatewayRequestTally::default();
        let outcome = self
            .listen(&mut requests, &mut ReplyBuilder::new(signals))
            .await
            .unwrap_or_else(ReplyOutcome::from);
        requests
            .apply_to(outcome, self.upstream.model.clone())
            .explained(&self.backend, &self.upstream.key_advice)
    }

    async fn close(self: Box<Self>) {
        self.running.close().await;
    }
}
