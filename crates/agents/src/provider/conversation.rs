//! A conversation is the list of its messages, sent whole with each request.

use async_trait::async_trait;
use protocol::{Effort, Failure, FailureKind, ToolKind, Truncation, Usage};

use super::{
    api::Request,
    message::{Answer, Message},
    model::Model,
};
use crate::{
    Conversation, Environment, Outcome, Prompt, Setup, Signal, Signals, reading::Reading,
    shell::ShellTool,
};

/// Small models can call a tool for ever. After this many requests they are offered none.
const MAX_TOOL_ROUNDS: usize = 40;

/// How often one reply is continued after an output limit. Each time pays for the input again.
const MAX_CONTINUATIONS: usize = 4;
/// An unfinished line that is longer than this is continued from its last space.
const MAX_REWRITTEN_BYTES: usize = 2_000;
const CONTINUE: &str = include_str!("continue.md");

pub(super) struct Exchange {
    backend: String,
    model: Model,
    effort: Option<Effort>,
    system: String,
    messages: Vec<Message>,
    shell: Option<ShellTool>,
    line_bytes: usize,
    is_last_turn: bool,
}

impl Exchange {
    pub async fn open(
        backend: &str,
        model: Model,
        env: &Environment,
        setup: Setup,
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

    /// Asks until the model answers in words, running the commands that it calls for on the way.
    async fn converse(
        &mut self,
        reading: &mut Reading<'_>,
        usage: &mut Usage,
    ) -> Result<Answer, Failure> {
        let mut rounds = 0..MAX_TOOL_ROUNDS;
        loop {
            let with_tools = self.shell.is_some() && rounds.next().is_some();
            let mut answer = Answer::default();
            let asked = self.ask(with_tools, &mut answer, reading, usage).await;
            asked.map_err(|failure| self.for_the_user(failure))?;
            reading.flush();
            if answer.cut == Some(Truncation::OutputLimit) && !reading.shown().trim().is_empty() {
                return Ok(self.continue_reply(answer, reading, usage).await);
            }
            let shell = self
                .shell
                .as_mut()
                .filter(|_| with_tools && !answer.calls.is_empty() && answer.cut.is_none());
            let Some(shell) = shell else {
                answer.calls.clear();
                return Ok(answer);
            };
            answer.text = reading.shown().to_owned();
            for (place, call) in answer.calls.iter_mut().enumerate() {
                if call.id.is_empty() {
                    call.id = format!("call_{}_{place}", self.messages.len());
                }
            }
            let calls = answer.calls.clone();
            self.messages.push(Message::Assistant(Box::new(answer)));
            for call in calls {
                let command = call.command();
                reading.start_step(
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
                reading.finish_step(&call.id, &output, failed);
                self.messages.push(Message::Tool { call, output });
            }
        }
    }

    /// Asks for the rest of a reply that an output limit has cut. If that fails, the reply is kept
    /// as it was, marked as cut.
    async fn continue_reply(
        &mut self,
        mut answer: Answer,
        reading: &mut Reading<'_>,
        usage: &mut Usage,
    ) -> Answer {
        answer.calls.clear();
        answer.items.clear();
        let earlier_messages = self.messages.len();
        for _ in 0..MAX_CONTINUATIONS {
            let written = reading.shown().to_owned();
            let kept = finished_part(&written);
            let reasoning = answer.reasoning.clone();
            let start = Answer { text: kept.trim_end().to_owned(), reasoning, ..Answer::default() };
            self.messages.push(Message::Assistant(Box::new(start)));
            self.messages.push(Message::User { text: CONTINUE.to_owned(), images: Vec::new() });
            reading.continue_after(kept);

            let mut rest = Answer::default();
            let asked = self.ask(false, &mut rest, reading, usage).await;
            reading.flush();
            self.messages.truncate(earlier_messages);
            if asked.is_err() || reading.shown().trim_end().len() <= kept.trim_end().len() {
                tracing::info!(model = self.model.name, "a cut reply could not be continued");
                reading.continue_after(&written);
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
    async fn ask(
        &mut self,
        with_tools: bool,
        answer: &mut Answer,
        reading: &mut Reading<'_>,
        usage: &mut Usage,
    ) -> Result<(), Failure> {
        let shown_before = reading.shown().len();
        for _ in 0..=MAX_CONTINUATIONS {
            let token = answer.continuation_token.take();
            let request = Request {
                system: &self.system,
                messages: &self.messages,
                effort: self.effort,
                tool: with_tools.then(ShellTool::definition),
                returns_reasoning: self.shell.is_some(),
                is_last: self.is_last_turn && self.shell.is_none(),
                output_limit: None,
                continuation_token: token.as_deref(),
            };
            answer.finished = false;
            answer.cut = None;
            let read = async {
                let stream = self.model.send(&request).await?;
                reading.signal(Signal::Accepted);
                stream.read(self.line_bytes, answer, reading).await
            };
            let read = read.await;
            usage.add(&std::mem::take(&mut answer.usage));
            let has_text = reading.shown().len() > shown_before;
            if read.is_err() && token.is_some() && has_text {
                answer.cut = Some(Truncation::OutputLimit);
                return Ok(());
            }
            read?;
            let has_grown = answer.cut == Some(Truncation::OutputLimit)
                && self.model.ollama.as_mut().is_some_and(|context| context.grow());
            if has_grown && !has_text {
                *answer = Answer { cut: answer.cut, ..Answer::default() };
                reading.start_message();
            } else if answer.continuation_token.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Takes the key out of a request's failure, and adds the fix for a wrong address.
    fn for_the_user(&self, failure: Failure) -> Failure {
        let endpoint = &self.model.endpoint;
        let mut message = endpoint.redact(&failure.message);
        if failure.kind == FailureKind::Setup {
            message = format!("{}. {}", message.trim_end_matches('.'), endpoint.check_address());
        }
        Failure { message, ..failure }
    }
}

/// The part of a cut reply that the model continues from. Models do not resume reliably in the
/// middle of a word or after a missing space, so the unfinished line is written again.
fn finished_part(reply: &str) -> &str {
    let last_break = |separator: char| {
        let end = reply.rfind(separator)? + 1;
        let is_usable = reply.len() - end <= MAX_REWRITTEN_BYTES && !reply[..end].trim().is_empty();
        is_usable.then_some(end)
    };
    &reply[..last_break('\n').or_else(|| last_break(' ')).unwrap_or(reply.len())]
}

#[async_trait]
impl Conversation for Exchange {
    async fn turn(&mut self, prompt: &Prompt, signals: &Signals) -> Outcome {
        self.is_last_turn = prompt.is_last;
        let text = prompt.text.clone();
        let images = prompt.images.clone();
        self.messages.push(Message::User { text, images });
        let mut reading = Reading::new(signals);
        let mut usage = Usage::default();
        let result = self.converse(&mut reading, &mut usage).await.and_then(|mut answer| {
            let reply = reading
                .finish(
                    answer
                        .model
                        .take()
                        .or(Some(self.model.name.clone()))
                        .filter(|name| name != "default"),
                    answer.cut,
                    usage,
                )
                .result?;
            // The reply may be words from before a tool call. Providers refuse an empty message.
            answer.text.clone_from(&reply.text);
            self.messages.push(Message::Assistant(Box::new(answer)));
            Ok(reply)
        });
        let fix = result.as_ref().err().map(|failure| self.model.endpoint.auth_fix(failure));
        Outcome { result, usage }.explained(&self.backend, &fix.unwrap_or_default())
    }

    async fn close(self: Box<Self>) {
        if let Some(shell) = self.shell {
            shell.close().await;
        }
    }
}
