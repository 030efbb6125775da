//! A turn while it is being written. All of this is provisional: the finished turn replaces it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::OpenTurn;
use protocol::{Delta, Piece, SeatId, Step, StepKind};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doing {
    #[default]
    Thinking,
    Writing,
    Using(StepKind),
    Waiting(String),
}

impl Doing {
    pub fn explain(&self) -> &str {
        match self {
            Self::Thinking => "thinking",
            Self::Writing => "writing",
            Self::Using(StepKind::Command) => "running a command",
            Self::Using(StepKind::Search) => "searching",
            Self::Using(_) => "using a tool",
            Self::Waiting(reason) => reason,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub text: String,
    pub thinking: String,
    pub steps: Vec<Step>,
    pub doing: Doing,
    /// How often `text` has begun again.
    pub restarts: u32,
}

impl Draft {
    pub fn apply(&mut self, piece: &Piece) {
        self.doing = Doing::Thinking;
        self.restarts += u32::from(matches!(piece, Piece::Aside | Piece::Withdraw));
        match piece {
            Piece::Text { text } => {
                self.text.push_str(text);
                self.doing = Doing::Writing;
            }
            Piece::Thinking { text } => self.thinking.push_str(text),
            Piece::Step { step } => {
                if step.output.is_none() {
                    self.doing = Doing::Using(step.kind);
                }
                match self.steps.iter_mut().rfind(|known| known.id == step.id) {
                    Some(known) => known.clone_from(step),
                    None => self.steps.push(step.clone()),
                }
            }
            Piece::Aside => {
                let remark = std::mem::take(&mut self.text);
                if !remark.trim().is_empty() {
                    self.steps.push(Step {
                        id: format!("remark-{}", self.steps.len()),
                        kind: StepKind::Remark,
                        input: remark.trim().to_owned(),
                        output: Some(String::new()),
                        failed: false,
                    });
                }
            }
            Piece::Withdraw => self.text.clear(),
            Piece::Waiting { reason } if reason.is_empty() => {}
            Piece::Waiting { reason } => self.doing = Doing::Waiting(reason.clone()),
        }
    }
}

/// The drafts of a session's open turns. Feeding it a delta twice does no harm.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Drafts {
    seen: i64,
    by_attempt: BTreeMap<i64, Draft>,
}

impl Drafts {
    pub fn apply(&mut self, delta: &Delta) {
        if delta.n > self.seen {
            self.seen = delta.n;
            self.by_attempt.entry(delta.attempt).or_default().apply(&delta.piece);
        }
    }

    pub fn get(&self, attempt: i64) -> Option<&Draft> {
        self.by_attempt.get(&attempt)
    }

    /// As much of the judge's answer as has been written, if one is being written.
    pub fn answer_so_far(&self, open: &[OpenTurn]) -> Option<&str> {
        let judging = open.iter().filter(|turn| turn.seat == SeatId::Judge && !turn.is_answer());
        let mut texts = judging.filter_map(|turn| Some(self.get(turn.attempt)?.text.as_str()));
        texts.find(|text| !text.is_empty())
    }

    /// The `n` of the latest delta.
    pub fn seen(&self) -> i64 {
        self.seen
    }

    pub fn keep_only(&mut self, open: &[OpenTurn]) {
        self.by_attempt.retain(|attempt, _| open.iter().any(|turn| turn.attempt == *attempt));
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn piece() -> impl Strategy<Value = Piece> {
        prop_oneof![
            6 => ".{0,5}".prop_map(|text| Piece::Text { text }),
            1 => Just(Piece::Withdraw),
            1 => Just(Piece::Aside),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_replay_after_a_lost_connection_repeats_nothing(
            pieces in prop::collection::vec((1..3i64, piece()), 1..30),
            lost_at: prop::sample::Index,
        ) {
            let deltas: Vec<Delta> =
                pieces.into_iter().zip(1..).map(|((attempt, piece), n)| Delta { n, attempt, piece }).collect();
            let mut steady = Drafts::default();
            let mut reconnected = Drafts::default();
            deltas.iter().for_each(|delta| steady.apply(delta));
            deltas[..lost_at.index(deltas.len())].iter().chain(&deltas).for_each(|delta| reconnected.apply(delta));
            prop_assert_eq!(steady, reconnected);
        }
    }
}
