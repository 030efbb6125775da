//! A conversation over an HTTP API. All of its messages are sent again with each request.

use async_trait::async_trait;
use protocol::{Effort, Failure, FailureKind, ToolKind, Truncation, Usage};

use super::{
    api::ModelRequest,
    message::{ChatMessage, ParsedModelOutput},
    model::HttpModelClient,
};
use crate::{
    Conversation, EnvVariables, ReplyOutcome, SeatSetup, Signals, TurnInput, TurnProgressUpdate,
    reading::ReplyBuilder, shell::ShellTool,
};

/// The number of requests in one turn after which the shell tool is no longer offered, since small
/// models can keep calling it for ever.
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
    shell: Option<ShellTool>,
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
            shell,
            line_bytes: setup.line_bytes,
            is_last_turn: false,
        })
    }

    /// Calls the model until it answers with text, running any commands that it asks for on the
    /// way.
    async fn run_tool_loop(
        &mut self,
        builder: &mut ReplyBuilder<'_>,
        usage: &mut Usage,
    ) -> Result<ParsedModelOutput, Failure> {
        let mut rounds = 0..MAX_TOOL_ROUNDS;
        loop {
            let with_tools = self.shell.is_some() && rounds.next().is_some();
            let mut answer = ParsedModelOutput::default();
            let result = self.request_answer(with_tools, &mut answer, builder, usage).await;
            result.map_err(|failure| self.redact_and_advise(failure))?;
            builder.flush();
            if answer.cut == Some(Truncation::OutputLimit) && !builder.shown().trim().is_empty() {
                return Ok(self.continue_reply(answer, builder, usage).await);
            }
            let shell = self
                .shell
                .as_mut()
                .filter(|_| with_tools && !answer.calls.is_empty() && answer.cut.is_none());
            let Some(shell) = shell else {
                answer.calls.clear();
                return Ok(answer);
            };

            answer.text = builder.shown().to_owned();
            for (position, call) in answer.calls.iter_mut().enumerate() {
                if call.id.is_empty() {
                    call.id = format!("call_{}_{position}", self.messages.len());
                }
            }
            let calls = answer.calls.clone();
            self.messages.push(ChatMessage::Assistant(Box::new(answer)));

            for call in calls {
                let command = call.command();
                builder.start_step(
                    &call.id,
                    ToolKind::Command,
                    command.as_deref().unwrap_or(&call.arguments),
                );
                let (output, failed) = match command {
                    Some(command) => shell.run(&command).await?,
                    None => (
                        r#"The only tool is `shell`, which takes {"command": "..."}."#.to_owned(),
                        true,
                    ),
                };
                builder.finish_step(&call.id, &output, failed);
                self.messages.push(ChatMessage::Tool { call, output });
            }
        }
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
        for _ in 0..=MAX_CONTINUATIONS {
            let token = answer.continuation_token.take();
            let request = ModelRequest {
                system: &self.system,
                messages: &self.messages,
                effort: self.effort,
                tool: with_tools.then(ShellTool::definition),
                resends_reasoning: self.shell.is_some(),
                is_last: self.is_last_turn && self.shell.is_none(),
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
        if let Some(shell) = self.shell {
            shell.close().await;
        }
    }
}
