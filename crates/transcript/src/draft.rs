//! The partial reply of a turn that is still streaming. It is provisional, and the finished turn
//! replaces it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::UnfinishedTurn;
use protocol::{ReplyChunk, SeatId, StreamDelta, ToolKind, ToolUse};

/// The activity that is shown for a seat while its turn is in progress.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SeatActivity {
    #[default]
    Thinking,
    Writing,
    Using(ToolKind),
    Waiting(String),
}

impl SeatActivity {
    pub fn explain(&self) -> &str {
        match self {
            Self::Thinking => "thinking",
            Self::Writing => "writing",
            Self::Using(ToolKind::Command) => "running a command",
            Self::Using(ToolKind::Search) => "searching",
            Self::Using(ToolKind::Proof) => "running a proof",
            Self::Using(_) => "using a tool",
            Self::Waiting(reason) => reason,
        }
    }
}

/// The text, reasoning and tool calls that have been streamed so far in one attempt at a turn.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartialReply {
    pub text: String,
    pub thinking: String,
    pub steps: Vec<ToolUse>,
    pub doing: SeatActivity,
    /// The number of times that `text` has been cleared and started again.
    pub restarts: u32,
}

impl PartialReply {
    pub fn apply(&mut self, chunk: &ReplyChunk) {
        self.doing = SeatActivity::Thinking;
        if matches!(chunk, ReplyChunk::Aside | ReplyChunk::Withdraw) {
            self.restarts += 1;
        }
        match chunk {
            ReplyChunk::Text { text } => {
                self.text.push_str(text);
                self.doing = SeatActivity::Writing;
            }
            ReplyChunk::Thinking { text } => self.thinking.push_str(text),
            ReplyChunk::Step { step } => {
                if step.output.is_none() {
                    self.doing = SeatActivity::Using(step.kind);
                }
                match self.steps.iter_mut().rfind(|known| known.id == step.id) {
                    Some(known) => known.clone_from(step),
                    None => self.steps.push(step.clone()),
                }
            }
            ReplyChunk::Aside => {
                let remark = std::mem::take(&mut self.text);
                if !remark.trim().is_empty() {
                    self.steps.push(ToolUse {
                        id: format!("remark-{}", self.steps.len()),
                        kind: ToolKind::Remark,
                        input: remark.trim().to_owned(),
                        output: Some(String::new()),
                        failed: false,
                    });
                }
            }
            ReplyChunk::Withdraw => self.text.clear(),
            ReplyChunk::Waiting { reason } if reason.is_empty() => {}
            ReplyChunk::Waiting { reason } => self.doing = SeatActivity::Waiting(reason.clone()),
        }
    }
}

/// The partial replies of a session's open turns. Applying the same delta twice has no effect.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartialReplies {
    seen: i64,
    by_attempt: BTreeMap<i64, PartialReply>,
}

impl PartialReplies {
    pub fn apply(&mut self, delta: &StreamDelta) {
        if delta.n > self.seen {
            self.seen = delta.n;
            self.by_attempt.entry(delta.attempt).or_default().apply(&delta.piece);
        }
    }

    pub fn get(&self, attempt: i64) -> Option<&PartialReply> {
        self.by_attempt.get(&attempt)
    }

    /// Returns as much of the judge's answer as has been streamed, or `None` if no answer is being
    /// written.
    pub fn answer_so_far(&self, open: &[UnfinishedTurn]) -> Option<&str> {
        let judging = open.iter().filter(|turn| turn.seat == SeatId::Judge && !turn.is_answer());
        let mut texts = judging.filter_map(|turn| Some(self.get(turn.attempt)?.text.as_str()));
        texts.find(|text| !text.is_empty())
    }

    /// Returns the sequence number (`n`) of the latest delta that was applied.
    pub fn seen(&self) -> i64 {
        self.seen
    }

    /// Drops the partial replies of all attempts that are not in `open`.
    pub fn retain_open(&mut self, open: &[UnfinishedTurn]) {
        self.by_attempt.retain(|attempt, _| open.iter().any(|turn| turn.attempt == *attempt));
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn any_chunk() -> impl Strategy<Value = ReplyChunk> {
        prop_oneof![
            6 => ".{0,5}".prop_map(|text| ReplyChunk::Text { text }),
            1 => Just(ReplyChunk::Withdraw),
            1 => Just(ReplyChunk::Aside),
        ]
    }

    proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_replay_after_a_lost_connection_repeats_nothing(
        chunks in prop::collection::vec((1..3i64, any_chunk()), 1..30),
        lost_at: prop::sample::Index,
    ) {
        let deltas: Vec<StreamDelta> =
            chunks.into_iter().zip(1..).map(|((attempt, piece), n)| StreamDelta { n, attempt, piece }).collect();
        let mut steady = PartialReplies::default();
        let mut reconnected = PartialReplies::default();
        for delta in &deltas {
            steady.apply(delta);
        }
        for delta in deltas[..lost_at.index(deltas.len())].iter().chain(&deltas) {
            reconnected.apply(delta);
        }
        prop_assert_eq!(steady, reconnected);
    }
    }
}
