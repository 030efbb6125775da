//! What every reader shares: keeping the text that was shown true to the text that is final.

use protocol::{
    Failure, FailureKind, ReplyChunk, ToolKind, ToolUse, Truncation, Usage, text::abridge,
};
use serde_json::Value;

use crate::{
    Outcome, Reply, Signal, Signals,
    thinking::{Part, Splitter},
};

/// What is kept of a tool's input and of its output.
const STEP_BYTES: usize = 16_000;

/// Turns a backend's events, one at a time, into signals and finally an outcome.
pub(crate) trait Reader: Send {
    fn read(&mut self, event: &Value, reading: &mut Reading) -> Option<Outcome>;
}

/// One turn's output so far.
pub(crate) struct Reading<'a> {
    signals: &'a Signals,
    /// The current message as the backend sent it, with any thinking that is in its text.
    received: String,
    splitter: Splitter,
    shown: String,
    /// The last words before a tool call. They are the reply if no more follow.
    last_aside: String,
    /// The start of a reply that the current message continues. Nothing in that message withdraws it.
    continued: String,
    steps: Vec<ToolUse>,
}

impl<'a> Reading<'a> {
    pub fn new(signals: &'a Signals) -> Self {
        Self {
            signals,
            received: String::new(),
            splitter: Splitter::default(),
            shown: String::new(),
            last_aside: String::new(),
            continued: String::new(),
            steps: Vec::new(),
        }
    }

    pub fn signal(&self, signal: Signal) {
        // Nobody listening means that the turn is being abandoned.
        let _ = self.signals.send(signal);
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    pub fn received(&self) -> &str {
        &self.received
    }

    pub fn text(&mut self, text: &str) {
        self.received.push_str(text);
        let parts = self.splitter.push(text);
        self.show(parts);
    }

    /// Shows the end of a whole message, which was held back in case it began a thinking tag.
    pub fn flush(&mut self) {
        let parts = self.splitter.flush();
        self.show(parts);
    }

    fn show(&mut self, parts: impl IntoIterator<Item = Part>) {
        for part in parts {
            match part {
                Part::Answer(text) if !text.is_empty() => {
                    self.shown.push_str(&text);
                    self.signal(Signal::Piece(ReplyChunk::Text { text }));
                }
                Part::Thinking(text) => self.thinking(&text),
                Part::Withdraw if self.shown != self.continued => {
                    self.shown.clear();
                    self.signal(Signal::Piece(ReplyChunk::Withdraw));
                    self.show([Part::Answer(self.continued.clone())]);
                }
                Part::Answer(_) | Part::Withdraw => {}
            }
        }
    }

    /// Makes `start` the shown text, to which the next message is added.
    pub fn continue_after(&mut self, start: &str) {
        self.start_message();
        start.clone_into(&mut self.continued);
        self.show([Part::Withdraw]);
    }

    pub fn start_message(&mut self) {
        self.received.clear();
        self.splitter = Splitter::default();
    }

    pub fn thinking(&self, text: &str) {
        if !text.is_empty() {
            self.signal(Signal::Piece(ReplyChunk::Thinking { text: text.to_owned() }));
        }
    }

    /// Makes the message equal `text`, withdrawing what is shown first if it went another way.
    pub fn settle(&mut self, text: &str) {
        if !text.starts_with(&self.received) {
            self.start_message();
            self.show([Part::Withdraw]);
        }
        self.text(&text[self.received.len()..]);
    }

    pub fn aside(&mut self) {
        self.flush();
        self.start_message();
        if !self.continued.is_empty() {
            self.show([Part::Withdraw]);
        } else if !self.shown.is_empty() {
            self.last_aside = std::mem::take(&mut self.shown);
            self.signal(Signal::Piece(ReplyChunk::Aside));
        }
    }

    pub fn start_step(&mut self, id: &str, kind: ToolKind, input: &str) {
        self.aside();
        let step = ToolUse {
            id: id.to_owned(),
            kind,
            input: abridge(input, STEP_BYTES),
            output: None,
            failed: false,
        };
        self.steps.retain(|open| open.id != id);
        self.steps.push(step.clone());
        self.signal(Signal::Piece(ReplyChunk::Step { step }));
    }

    pub fn finish_step(&mut self, id: &str, output: &str, failed: bool) {
        if let Some(at) = self.steps.iter().rposition(|step| step.id == id) {
            let step = ToolUse {
                output: Some(abridge(output, STEP_BYTES)),
                failed,
                ..self.steps.swap_remove(at)
            };
            self.signal(Signal::Piece(ReplyChunk::Step { step }));
        }
    }

    /// The outcome of a turn that the backend ended without an error, or at its output limit.
    pub fn finish(
        &mut self,
        model: Option<String>,
        cut: Option<Truncation>,
        usage: Usage,
    ) -> Outcome {
        self.flush();
        if self.shown.trim().is_empty() {
            let aside = std::mem::take(&mut self.last_aside);
            self.show([Part::Withdraw, Part::Answer(aside)]);
        }
        let result = match (self.shown.trim().is_empty(), cut) {
            (false, _) => Ok(Reply { text: self.shown.clone(), model, cut }),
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
        Outcome { result, usage }
    }
}

/// A field that should be text, and is empty if it is not.
pub(crate) fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn count_of(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default().min(u64::from(u32::MAX))
}

pub(crate) fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Streams each string, and ends the turn with a list's only item as the whole message.
    struct Script;

    impl Reader for Script {
        fn read(&mut self, event: &Value, reading: &mut Reading) -> Option<Outcome> {
            reading.text(text_of(event));
            reading.settle(event[0].as_str()?);
            Some(reading.finish(None, None, Usage::default()))
        }
    }

    fn turn(pieces: &[&str]) -> replay::Turn {
        let events = pieces.iter().map(|piece| json!(piece)).chain([json!([pieces.concat()])]);
        replay::turns(Script, &events.collect::<Vec<_>>()).remove(0)
    }

    #[test]
    fn thinking_in_the_text_is_kept_out_of_any_backends_reply() {
        for (pieces, withdrawals) in
            [(["<thi", "nking>Hm.</thinking>", "Yes <"], 0), (["Hm.", "</think>", "Yes <"], 1)]
        {
            let turn = turn(&pieces);
            assert_eq!((turn.text(), &*turn.draft.thinking), ("Yes <", "Hm."));
            assert_eq!(turn.withdrawals, withdrawals);
        }
        assert_eq!(turn(&["[THINK]Hm."]).failure().kind, FailureKind::Empty);
    }
}

#[cfg(test)]
pub(crate) mod replay {
    //! Runs captured streams through a reader.

    use transcript::PartialReply;

    use super::*;

    pub struct Turn {
        pub outcome: Outcome,
        pub draft: PartialReply,
        pub withdrawals: usize,
    }

    impl Turn {
        pub fn text(&self) -> &str {
            let text = &self.outcome.result.as_ref().unwrap().text;
            assert_eq!(&self.draft.text, text, "what was streamed differs from the reply");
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

    pub fn turns(mut reader: impl Reader, events: &[Value]) -> Vec<Turn> {
        let (signals, mut received) = tokio::sync::mpsc::unbounded_channel();
        let mut turns = Vec::new();
        let mut reading = Reading::new(&signals);
        for event in events {
            let Some(outcome) = reader.read(event, &mut reading) else { continue };
            let mut turn = Turn { outcome, draft: PartialReply::default(), withdrawals: 0 };
            while let Ok(signal) = received.try_recv() {
                if let Signal::Piece(piece) = signal {
                    turn.withdrawals += usize::from(piece == ReplyChunk::Withdraw);
                    turn.draft.apply(&piece);
                }
            }
            turns.push(turn);
            reading = Reading::new(&signals);
        }
        turns
    }

    /// However events are lost, repeated or reordered, a reply is what the watcher was shown.
    pub fn check_any_order<R: Reader>(reader: impl Fn() -> R, names: &[&str]) {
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
