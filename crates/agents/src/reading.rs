//! The code that the interpreters of all backends' events share, which keeps the streamed text
//! consistent with the final reply.

use protocol::{
    Failure, FailureKind, ReplyChunk, SearchResult, ToolKind, ToolUse, Truncation, Usage,
    text::{abridge, headline},
};
use serde_json::Value;

use crate::{
    ReplyOutcome, Signals, TurnProgressUpdate, TurnReply,
    thinking::{AnswerOrThinking, ThinkingSplitter},
};

/// The maximum number of bytes that are kept of a tool's input, and of its output.
const MAX_STEP_BYTES: usize = 16_000;

/// Turns a backend's events, one at a time, into signals and finally an outcome.
pub(crate) trait BackendEventInterpreter: Send {
    fn read(&mut self, event: &Value, builder: &mut ReplyBuilder) -> Option<ReplyOutcome>;
}

/// Builds one turn's reply from a backend's output, and sends each change to watchers as a signal.
pub(crate) struct ReplyBuilder<'a> {
    signals: &'a Signals,
    /// The current message as the backend sent it, with any thinking that is in its text.
    received: String,
    splitter: ThinkingSplitter,
    /// The reply's text as watchers currently see it.
    shown: String,
    /// The last text that the model wrote before a tool call. It becomes the reply if no text
    /// follows.
    last_aside: String,
    /// The start of a truncated reply that the current message continues. This text stays even if
    /// that message is withdrawn.
    continued: String,
    steps: Vec<ToolUse>,
}

impl<'a> ReplyBuilder<'a> {
    pub fn new(signals: &'a Signals) -> Self {
        Self {
            signals,
            received: String::new(),
            splitter: ThinkingSplitter::default(),
            shown: String::new(),
            last_aside: String::new(),
            continued: String::new(),
            steps: Vec::new(),
        }
    }

    pub fn signal(&self, signal: TurnProgressUpdate) {
        // Sending fails only if the receiver is gone, which means that the turn is being abandoned.
        let _ = self.signals.send(signal);
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    pub fn received(&self) -> &str {
        &self.received
    }

    pub fn push_text(&mut self, text: &str) {
        self.received.push_str(text);
        let segments = self.splitter.push(text);
        self.show(segments);
    }

    /// Shows any text at the end of a complete message that was held back in case it began a
    /// thinking tag.
    pub fn flush(&mut self) {
        let segments = self.splitter.flush();
        self.show(segments);
    }

    fn show(&mut self, segments: impl IntoIterator<Item = AnswerOrThinking>) {
        for segment in segments {
            match segment {
                AnswerOrThinking::Answer(text) if !text.is_empty() => {
                    self.shown.push_str(&text);
                    self.signal(TurnProgressUpdate::Chunk(ReplyChunk::Text { text }));
                }
                AnswerOrThinking::Thinking(text) => self.push_thinking(&text),
                AnswerOrThinking::Withdraw if self.shown != self.continued => {
                    self.shown.clear();
                    self.signal(TurnProgressUpdate::Chunk(ReplyChunk::Withdraw));
                    self.show([AnswerOrThinking::Answer(self.continued.clone())]);
                }
                AnswerOrThinking::Answer(_) | AnswerOrThinking::Withdraw => {}
            }
        }
    }

    /// Replaces the displayed reply with `start`, the text that is kept from a truncated reply. The
    /// model's next message is appended to it.
    pub fn continue_after(&mut self, start: &str) {
        self.start_message();
        start.clone_into(&mut self.continued);
        self.show([AnswerOrThinking::Withdraw]);
    }

    pub fn start_message(&mut self) {
        self.received.clear();
        self.splitter = ThinkingSplitter::default();
    }

    pub fn push_thinking(&self, text: &str) {
        if !text.is_empty() {
            self.signal(TurnProgressUpdate::Chunk(ReplyChunk::Thinking { text: text.to_owned() }));
        }
    }

    /// Makes the current message equal to `text`. The shown text is withdrawn first if `text` does
    /// not start with what was received.
    pub fn set_text(&mut self, text: &str) {
        if !text.starts_with(&self.received) {
            self.start_message();
            self.show([AnswerOrThinking::Withdraw]);
        }
        self.push_text(&text[self.received.len()..]);
    }

    /// Ends the current message and takes its text out of the reply, as when a tool call follows
    /// it.
    pub fn set_text_aside(&mut self) {
        self.flush();
        self.start_message();
        if !self.continued.is_empty() {
            self.show([AnswerOrThinking::Withdraw]);
        } else if !self.shown.is_empty() {
            self.last_aside = std::mem::take(&mut self.shown);
            self.signal(TurnProgressUpdate::Chunk(ReplyChunk::Aside));
        }
    }

    pub fn start_step(&mut self, id: &str, kind: ToolKind, input: &str) {
        self.set_text_aside();
        let step = ToolUse {
            id: id.to_owned(),
            kind,
            input: abridge(input, MAX_STEP_BYTES),
            output: None,
            failed: false,
        };
        self.steps.retain(|open| open.id != id);
        self.steps.push(step.clone());
        self.signal(TurnProgressUpdate::Chunk(ReplyChunk::Step { step }));
    }

    pub fn finish_step(&mut self, id: &str, output: &str, failed: bool) {
        if let Some(index) = self.steps.iter().rposition(|step| step.id == id) {
            let step = ToolUse {
                output: Some(abridge(output, MAX_STEP_BYTES)),
                failed,
                ..self.steps.swap_remove(index)
            };
            self.signal(TurnProgressUpdate::Chunk(ReplyChunk::Step { step }));
        }
    }

    /// Returns the outcome of a turn that ended without an error, or that was truncated.
    pub fn finish(
        &mut self,
        model: Option<String>,
        cut: Option<Truncation>,
        usage: Usage,
    ) -> ReplyOutcome {
        self.flush();
        if self.shown.trim().is_empty() {
            let aside = std::mem::take(&mut self.last_aside);
            self.show([AnswerOrThinking::Withdraw, AnswerOrThinking::Answer(aside)]);
        }
        let result = match (self.shown.trim().is_empty(), cut) {
            (false, _) => Ok(TurnReply { text: self.shown.clone(), model, cut }),
            (true, None) => Err(Failure::new(FailureKind::Empty, "The model's reply was empty.")),
            (true, Some(Truncation::OutputLimit)) => Err(Failure::new(
                FailureKind::OutputLimit,
                "The model reached its output limit before writing a reply. Try a lower effort.",
            )),
            (true, Some(Truncation::ReplyLimit)) => Err(Failure::new(
                FailureKind::Other,
                "The backend sent a line over the limit (limits.line_bytes).",
            )),
        };
        ReplyOutcome { result, usage }
    }
}

/// Returns the distinct search results among `items`, which are objects with a `url`. The providers
/// have different names for a result's snippet.
pub(crate) fn search_results<'a>(items: impl IntoIterator<Item = &'a Value>) -> Vec<SearchResult> {
    const MAX_RESULTS: usize = 30;

    let mut results: Vec<SearchResult> = Vec::new();
    for item in items {
        let url = text_of(&item["url"]);
        if !protocol::is_web_address(url)
            || results.len() == MAX_RESULTS
            || results.iter().any(|known| known.url == url)
        {
            continue;
        }
        let snippet =
            ["cited_text", "snippet", "content"].into_iter().find_map(|field| item[field].as_str());
        results.push(SearchResult {
            url: url.to_owned(),
            title: headline(text_of(&item["title"]), 200),
            snippet: headline(snippet.unwrap_or_default(), 500),
        });
    }
    results
}

/// Returns a JSON string's text, or an empty string for any other value.
pub(crate) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns a JSON count, capped at `u32::MAX`, or 0 for any other value.
pub(crate) fn count_of(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default().min(u64::from(u32::MAX))
}

/// Returns a JSON array's items, or no items for any other value.
pub(crate) fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// A test interpreter of backend events that streams each string event as text. An array event
    /// ends the turn, with its only item as the whole message.
    struct ScriptedReader;

    impl BackendEventInterpreter for ScriptedReader {
        fn read(&mut self, event: &Value, builder: &mut ReplyBuilder) -> Option<ReplyOutcome> {
            builder.push_text(text_of(event));
            builder.set_text(event[0].as_str()?);
            Some(builder.finish(None, None, Usage::default()))
        }
    }

    fn turn(chunks: &[&str]) -> replay::Turn {
        let events = chunks.iter().map(|chunk| json!(chunk)).chain([json!([chunks.concat()])]);
        replay::turns(ScriptedReader, &events.collect::<Vec<_>>()).remove(0)
    }

    #[test]
    fn thinking_in_the_text_is_kept_out_of_any_backends_reply() {
        for (chunks, withdrawals) in
            [(["<thi", "nking>Hm.</thinking>", "Yes <"], 0), (["Hm.", "</think>", "Yes <"], 1)]
        {
            let turn = turn(&chunks);
            assert_eq!((turn.text(), &*turn.partial_reply.thinking), ("Yes <", "Hm."));
            assert_eq!(turn.withdrawals, withdrawals);
        }
        assert_eq!(turn(&["[THINK]Hm."]).failure().kind, FailureKind::Empty);
    }
}

#[cfg(test)]
pub(crate) mod replay {
    //! Replays captured streams of backend events through a `BackendEventInterpreter`, for tests.

    use transcript::PartialReply;

    use super::*;

    pub struct Turn {
        pub outcome: ReplyOutcome,
        pub partial_reply: PartialReply,
        pub withdrawals: usize,
    }

    impl Turn {
        pub fn text(&self) -> &str {
            let text = &self.outcome.result.as_ref().unwrap().text;
            assert_eq!(&self.partial_reply.text, text, "what was streamed differs from the reply");
            text
        }

        pub fn failure(&self) -> &Failure {
            self.outcome.result.as_ref().unwrap_err()
        }
    }

    pub fn events(name: &str) -> Vec<Value> {
        let path = format!("{}/streams/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
        std::fs::read_to_string(path).unwrap().lines().filter_map(crate::lines::parse).collect()
    }

    pub fn turns(mut reader: impl BackendEventInterpreter, events: &[Value]) -> Vec<Turn> {
        let (signals, mut received) = tokio::sync::mpsc::unbounded_channel();
        let mut turns = Vec::new();
        let mut builder = ReplyBuilder::new(&signals);
        for event in events {
            let Some(outcome) = reader.read(event, &mut builder) else { continue };
            let mut turn = Turn { outcome, partial_reply: PartialReply::default(), withdrawals: 0 };
            while let Ok(signal) = received.try_recv() {
                if let TurnProgressUpdate::Chunk(chunk) = signal {
                    if chunk == ReplyChunk::Withdraw {
                        turn.withdrawals += 1;
                    }
                    turn.partial_reply.apply(&chunk);
                }
            }
            turns.push(turn);
            builder = ReplyBuilder::new(&signals);
        }
        turns
    }

    /// Verifies that the reply equals the streamed text, however events are lost, repeated or
    /// reordered.
    pub fn verify_any_order<R: BackendEventInterpreter>(reader: impl Fn() -> R, names: &[&str]) {
        use proptest::{
            prelude::*,
            test_runner::{RngSeed, TestRunner},
        };
        let pool: Vec<Value> = names.iter().flat_map(|name| events(name)).collect();
        let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() };
        let outcome =
            TestRunner::new(config).run(&prop::collection::vec(0..pool.len(), 0..60), |picks| {
                let events: Vec<Value> = picks.iter().map(|pick| pool[*pick].clone()).collect();
                for turn in
                    turns(reader(), &events).iter().filter(|turn| turn.outcome.result.is_ok())
                {
                    prop_assert!(!turn.text().trim().is_empty());
                }
                Ok(())
            });
        outcome.unwrap();
    }
}
