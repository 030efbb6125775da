//! Taking in a reply as it streams.

use agents::Signal;
use modes::{AnswerStream, BlockFilter};
use protocol::{ReplyChunk, text::clip};
use transcript::PartialReply;

const MAX_STEPS: usize = 1_000;

/// What stands between a reply's text and those who watch it.
pub(super) enum TextFilter<'a> {
    /// The text is shown as it is written.
    None,
    Blocks(BlockFilter),
    Answer(Box<AnswerStream<'a>>),
}

impl TextFilter<'_> {
    fn push(&mut self, text: &str) -> String {
        match self {
            Self::None => text.to_owned(),
            Self::Blocks(blocks) => blocks.push(text),
            Self::Answer(answer) => answer.push(text),
        }
    }

    fn restart(&mut self) {
        match self {
            Self::None => {}
            Self::Blocks(blocks) => blocks.restart(),
            Self::Answer(answer) => answer.restart(),
        }
    }
}

/// Keeps the whole draft, and decides what of it watchers see.
pub(super) struct Listener<'a> {
    pub draft: PartialReply,
    filter: TextFilter<'a>,
    most_bytes: usize,
}

impl<'a> Listener<'a> {
    pub fn new(filter: TextFilter<'a>, most_bytes: usize) -> Self {
        Self { draft: PartialReply::default(), filter, most_bytes }
    }

    pub fn receive(&mut self, signal: Signal) -> Option<ReplyChunk> {
        let Signal::Piece(piece) = signal else { return None };
        let is_full = match &piece {
            ReplyChunk::Thinking { text } => {
                self.draft.thinking.len() + text.len() > self.most_bytes
            }
            ReplyChunk::Step { step } => {
                self.draft.steps.len() >= MAX_STEPS && step.output.is_none()
            }
            _ => false,
        };
        if is_full {
            return None;
        }
        let room = self.most_bytes.saturating_sub(self.draft.text.len());
        self.draft.apply(&piece);
        match piece {
            ReplyChunk::Text { text } => {
                let text = self.filter.push(clip(&text, room));
                (!text.is_empty()).then_some(ReplyChunk::Text { text })
            }
            ReplyChunk::Aside | ReplyChunk::Withdraw => {
                self.filter.restart();
                Some(piece)
            }
            _ => Some(piece),
        }
    }
}
