//! A conversation is the list of its messages, sent whole with each request.

use async_trait::async_trait;
use futures::TryStreamExt;
use protocol::{Cut, Failure, FailureKind, StepKind, Usage};
use serde_json::{Value, json};
use tokio_util::io::StreamReader;

use super::{
    Endpoint,
    reader::{Answer, ToolCall, split_thinking},
};
use crate::{
    Conversation, Environment, Outcome, Prompt, Setup, Signal, Signals,
    lines::{self, Line, Lines},
    reading::Reading,
    shell::ShellTool,
};

/// Small models can call a tool for ever. After this many requests they are offered none.
const MOST_TOOL_ROUNDS: usize = 40;

pub(super) struct Chat {
    name: String,
    endpoint: Endpoint,
    request: Value,
    messages: Vec<Value>,
    shell: Option<ShellTool>,
    line_bytes: usize,
}

impl Chat {
    pub async fn open(
        name: &str,
        endpoint: &Endpoint,
        model: String,
        env: &Environment,
        setup: Setup,
    ) -> Result<Self, Failure> {
        let mut request =
            json!({"model": model, "stream": true, "stream_options": {"include_usage": true}});
        if let Some(effort) = setup.agent.effort {
            request["reasoning_effort"] = json!(effort);
        }
        Ok(Self {
            name: name.to_owned(),
            endpoint: endpoint.clone(),
            request,
            messages: vec![json!({"role": "system", "content": setup.system})],
            shell: if setup.shell.is_some() {
                Some(ShellTool::start(env, &setup).await?)
            } else {
                None
            },
            line_bytes: setup.line_bytes,
        })
    }

    /// Asks until the model answers in words, running the commands that it calls for on the way.
    async fn converse(
        &mut self,
        reading: &mut Reading<'_>,
        usage: &mut Usage,
    ) -> Result<Answer, Failure> {
        let mut rounds = 0..MOST_TOOL_ROUNDS;
        loop {
            let with_tools = self.shell.is_some() && rounds.next().is_some();
            let mut answer = Answer::default();
            let asked = self.ask(with_tools, &mut answer, reading).await;
            answer.add_usage_to(usage);
            asked?;
            let whole = reading.shown().to_owned();
            if let Some((thought, reply)) = split_thinking(&whole) {
                reading.thinking(thought);
                reading.settle(reply);
            }
            let mut message = json!({"role": "assistant", "content": reading.shown()});
            let shell = self
                .shell
                .as_mut()
                .filter(|_| with_tools && !answer.calls.is_empty() && answer.cut.is_none());
            let Some(shell) = shell else {
                self.messages.push(message);
                return Ok(answer);
            };
            message["tool_calls"] = answer.calls.iter().map(ToolCall::to_json).collect();
            self.messages.push(message);
            for call in &answer.calls {
                let command = call.command();
                reading.start_step(
                    &call.id,
                    StepKind::Command,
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
                self.messages
                    .push(json!({"role": "tool", "tool_call_id": call.id, "content": output}));
            }
        }
    }

    async fn ask(
        &self,
        with_tools: bool,
        answer: &mut Answer,
        reading: &mut Reading<'_>,
    ) -> Result<(), Failure> {
        let mut body = self.request.clone();
        body["messages"] = self.messages.clone().into();
        if with_tools {
            body["tools"] = json!([ShellTool::definition()]);
        }
        let request =
            self.endpoint.request(reqwest::Method::POST, "/chat/completions")?.json(&body);
        let response = self.endpoint.send(request).await?;
        reading.signal(Signal::Accepted);
        let bytes = StreamReader::new(response.bytes_stream().map_err(std::io::Error::other));
        let mut lines = Lines::new(bytes, self.line_bytes);
        // A server that cannot stream sends one JSON document instead.
        let mut document = String::new();
        loop {
            match lines.next().await {
                Line::Text(line) => match line.strip_prefix("data:").map(str::trim) {
                    Some("[DONE]") => return Ok(()),
                    Some(data) => answer.read(&lines::parse(data).unwrap_or_default(), reading)?,
                    None if document.len() < self.line_bytes => document.push_str(&line),
                    None => {}
                },
                Line::TooLong => {
                    answer.cut = Some(Cut::ReplyLimit);
                    return Ok(());
                }
                Line::End(error) => {
                    answer.read(&lines::parse(&document).unwrap_or_default(), reading)?;
                    let why = error.map(|error| format!(": {error}")).unwrap_or_default();
                    let dropped =
                        Failure::new(FailureKind::Dropped, format!("The reply broke off{why}"));
                    return if answer.finished { Ok(()) } else { Err(dropped) };
                }
            }
        }
    }
}

#[async_trait]
impl Conversation for Chat {
    async fn turn(&mut self, prompt: &Prompt, signals: &Signals) -> Outcome {
        self.messages.push(json!({"role": "user", "content": prompt.text}));
        let (mut reading, mut usage) = (Reading::new(signals), Usage::default());
        let answer = self.converse(&mut reading, &mut usage).await;
        let result =
            answer.and_then(|answer| reading.finish(answer.model, answer.cut, usage).result);
        Outcome { result, usage }.explained(&self.name, &self.endpoint.sign_in())
    }

    async fn close(self: Box<Self>) {
        if let Some(shell) = self.shell {
            shell.close().await;
        }
    }
}
