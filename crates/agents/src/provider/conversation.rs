//! A conversation over an HTTP API. All of its messages are sent again with each request.

use async_trait::async_trait;
use protocol::{Effort, Failure, FailureKind, ToolKind, Truncation, Usage};

use super::{
    api::ModelRequest,
    message::{ChatMessage, ParsedModelOutput, ToolCall},
    model::HttpModelClient,
};
use crate::{
    Conversation, EnvVariables, ReplyOutcome, SeatSetup, Signals, ToolResult, TurnInput,
    TurnProgressUpdate, reading::ReplyBuilder, shell::ShellTool, toolbox::SeatToolbox,
};

/// The number of requests in one turn after which a seat with a shell is no longer offered its
/// tools, since small models can keep calling them for ever. Look-ups have their own limit.
const MAX_TOOL_ROUNDS: usize = 40;

/// The maximum number of times that one reply is continued after reaching an output limit. Each
/// continuation pays for the input again.
const MAX_CONTINUATIONS: usize = 4;
/// The longest unfinished line that the model is asked to write again. A longer line is continued
/// from its last space.
const MAX_REWRITTEN_BYTES: usize = 2_000;
const CONTINUE: &str = include_str!("continue.md");

pub(super) struct HttpApiConversation {
    backend: String,
    model: HttpModelClient,
    effort: Option<Effort>,
    system: String,
    messages: Vec<ChatMessage>,
    toolbox: SeatToolbox,
    line_bytes: usize,
    is_last_turn: bool,
}

impl HttpApiConversation {
    pub async fn open(
        backend: &str,
        model: HttpModelClient,
        env: &EnvVariables,
        setup: SeatSetup,
    ) -> Result<Self, Failure> {
        let shell = match setup.shell {
            Some(_) => Some(ShellTool::start(env, &setup).await?),
            None => None,
        };
        Ok(Self {
            backend: backend.to_owned(),
            model,
            effort: setup.agent.effort,
            system: setup.system,
            messages: Vec::new(),
            toolbox: SeatToolbox { shell, look_ups: setup.look_ups },
            line_bytes: setup.line_bytes,
            is_last_turn: false,
        })
    }

    /// Calls the model until it answers with text, running any tools that it asks for on the
    /// way.
    async fn run_tool_loop(
        &mut self,
        builder: &mut ReplyBuilder<'_>,
        usage: &mut Usage,
    ) -> Result<ParsedModelOutput, Failure> {
        let mut rounds = 0..MAX_TOOL_ROUNDS;
        let mut has_look_ups = self.toolbox.look_ups.is_some();
        loop {
            let with_tools =
                if self.toolbox.shell.is_some() { rounds.next().is_some() } else { has_look_ups };
            let mut answer = ParsedModelOutput::default();
            let result = self.request_answer(with_tools, &mut answer, builder, usage).await;
            result.map_err(|failure| self.redact_and_advise(failure))?;
            builder.flush();
            if with_tools && self.model.dialects.of(&self.model.name).refuses_tools {
                builder.signal(TurnProgressUpdate::ToolsRefused);
            }
            if answer.cut == Some(Truncation::OutputLimit) && !builder.shown().trim().is_empty() {
                return Ok(self.continue_reply(answer, builder, usage).await);
            }
            if !with_tools || answer.calls.is_empty() || answer.cut.is_some() {
                answer.calls.clear();
                return Ok(answer);
            }

            answer.text = builder.shown().to_owned();
            for (position, call) in answer.calls.iter_mut().enumerate() {
                if call.id.is_empty() {
                    call.id = format!("call_{}_{position}", self.messages.len());
                }
            }
            let calls = answer.calls.clone();
            self.messages.push(ChatMessage::Assistant(Box::new(answer)));

            for call in calls {
                let result = self.run_tool(&call, builder).await?;
                has_look_ups &= !result.is_last;
                self.messages.push(ChatMessage::Tool { call, output: result.output });
            }
        }
    }

    async fn run_tool(
        &mut self,
        call: &ToolCall,
        builder: &mut ReplyBuilder<'_>,
    ) -> Result<ToolResult, Failure> {
        let arguments = call.parsed_arguments().unwrap_or_default();
        if self.toolbox.is_look_up(&call.name) {
            builder.set_text_aside();
            return self.toolbox.call(&call.name, &arguments).await;
        }
        let command = arguments["command"].as_str().filter(|_| call.name == ShellTool::NAME);
        builder.start_step(&call.id, ToolKind::Command, command.unwrap_or(&call.arguments));
        let result = self.toolbox.call(&call.name, &arguments).await?;
        builder.finish_step(&call.id, &result.output, result.failed);
        Ok(result)
    }

    /// Asks for the rest of a reply that was truncated by an output limit. If that fails, the reply
    /// is kept as it was and stays marked as truncated.
    async fn continue_reply(
        &mut self,
        mut answer: ParsedModelOutput,
        builder: &mut ReplyBuilder<'_>,
        usage: &mut Usage,
    ) -> ParsedModelOutput {
        answer.calls.clear();
        answer.items.clear();
        let earlier_messages = self.messages.len();
        for _ in 0..MAX_CONTINUATIONS {
            let written = builder.shown().to_owned();
            let kept = finished_part(&written);
            let reasoning = answer.reasoning.clone();
            let start = ParsedModelOutput {
                text: kept.trim_end().to_owned(),
                reasoning,
                ..ParsedModelOutput::default()
            };
            self.messages.push(ChatMessage::Assistant(Box::new(start)));
            self.messages.push(ChatMessage::User { text: CONTINUE.to_owned(), images: Vec::new() });
            builder.continue_after(kept);

            let mut rest = ParsedModelOutput::default();
            let result = self.request_answer(false, &mut rest, builder, usage).await;
            builder.flush();
            self.messages.truncate(earlier_messages);
            if result.is_err() || builder.shown().trim_end().len() <= kept.trim_end().len() {
                tracing::info!(model = self.model.name, "a cut reply could not be continued");
                builder.continue_after(&written);
                break;
            }
            answer.cut = rest.cut;
            if answer.cut != Some(Truncation::OutputLimit) {
                break;
            }
        }
        answer
    }

    /// Gets one answer. That takes several requests if the provider can resume the model's output,
    /// or if Ollama's context fills up while the model is still thinking.
    async fn request_answer(
        &mut self,
        with_tools: bool,
        answer: &mut ParsedModelOutput,
        builder: &mut ReplyBuilder<'_>,
        usage: &mut Usage,
    ) -> Result<(), Failure> {
        let shown_before = builder.shown().len();
        let tools = self.toolbox.definitions();
        for _ in 0..=MAX_CONTINUATIONS {
            let token = answer.continuation_token.take();
            let request = ModelRequest {
                system: &self.system,
                messages: &self.messages,
                effort: self.effort,
                tools: &tools,
                may_call_tools: with_tools,
                is_last: self.is_last_turn && tools.is_empty(),
                output_limit: None,
                continuation_token: token.as_deref(),
            };
            answer.finished = false;
            answer.cut = None;
            let read = async {
                let stream = self.model.send(&request).await?;
                builder.signal(TurnProgressUpdate::Accepted);
                stream.read(self.line_bytes, answer, builder).await
            };
            let read = read.await;
            usage.add(&std::mem::take(&mut answer.usage));

            let has_text = builder.shown().len() > shown_before;
            if read.is_err() && token.is_some() && has_text {
                answer.cut = Some(Truncation::OutputLimit);
                return Ok(());
            }
            read?;
            let has_grown = answer.cut == Some(Truncation::OutputLimit)
                && self.model.ollama.as_mut().is_some_and(|context| context.grow());
            if has_grown && !has_text {
                *answer = ParsedModelOutput { cut: answer.cut, ..ParsedModelOutput::default() };
                builder.start_message();
            } else if answer.continuation_token.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Removes the API key from a request's failure, and adds advice if the address seems to be
    /// wrong.
    fn redact_and_advise(&self, failure: Failure) -> Failure {
        let endpoint = &self.model.endpoint;
        let mut message = endpoint.redact(&failure.message);
        if failure.kind == FailureKind::Setup {
            message = format!("{}. {}", message.trim_end_matches('.'), endpoint.address_advice());
        }
        Failure { message, ..failure }
    }
}

/// Returns the part of a truncated reply that the model continues from. Models do not resume
/// reliably in the middle of a word or after a missing space, so the unfinished line is dropped and
/// written again.
fn finished_part(reply: &str) -> &str {
    let last_break = |separator: char| {
        let end = reply.rfind(separator)? + 1;
        let is_usable = reply.len() - end <= MAX_REWRITTEN_BYTES && !reply[..end].trim().is_empty();
        is_usable.then_some(end)
    };
    &reply[..last_break('\n').or_else(|| last_break(' ')).unwrap_or(reply.len())]
}

#[async_trait]
impl Conversation for HttpApiConversation {
    async fn turn(&mut self, prompt: &TurnInput, signals: &Signals) -> ReplyOutcome {
        self.is_last_turn = prompt.is_last;
        let text = prompt.text.clone();
        let images = prompt.images.clone();
        self.messages.push(ChatMessage::User { text, images });
        let mut builder = ReplyBuilder::new(signals);
        let mut usage = Usage::default();
        let result = self.run_tool_loop(&mut builder, &mut usage).await.and_then(|mut answer| {
            let model = answer.model.take().unwrap_or_else(|| self.model.name.clone());
            let model = Some(model).filter(|name| name != "default");
            let reply = builder.finish(model, answer.cut, usage).result?;
            // The history gets the reply's text, because the model's last message may be empty if
            // it wrote its reply before a tool call, and providers reject an empty message.
            answer.text.clone_from(&reply.text);
            self.messages.push(ChatMessage::Assistant(Box::new(answer)));
            Ok(reply)
        });
        let advice = result.as_ref().err().map(|failure| self.model.endpoint.auth_advice(failure));
        ReplyOutcome { result, usage }.explained(&self.backend, &advice.unwrap_or_default())
    }

    async fn close(self: Box<Self>) {
        self.toolbox.close().await;
    }
}
