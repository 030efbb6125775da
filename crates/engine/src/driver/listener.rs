//! Collects a reply as it streams.

use agents::TurnProgressUpdate;
use modes::{StreamingAnswerFilter, TaggedBlockFilter};
use protocol::{ReplyChunk, text::clip};
use transcript::PartialReply;

const MAX_STEPS: usize = 1_000;

/// The filter that a streaming reply passes through before it is sent to the clients that are
/// watching the session.
pub(super) enum StreamedTextFilter<'a> {
    /// No filter is applied, so the reply is shown as the model writes it.
    None,
    Blocks(TaggedBlockFilter),
    Answer(Box<StreamingAnswerFilter<'a>>),
}

impl StreamedTextFilter<'_> {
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

/// Accumulates the reply as it streams, and decides which chunks are sent to the clients that are
/// watching the session.
pub(super) struct ReplyListener<'a> {
    pub partial_reply: PartialReply,
    /// Whether the backend has reported that the model cannot call the seat's tools.
    pub tools_refused: bool,
    filter: StreamedTextFilter<'a>,
    max_bytes: usize,
}

impl<'a> ReplyListener<'a> {
    pub fn new(filter: StreamedTextFilter<'a>, max_bytes: usize) -> Self {
        Self { partial_reply: PartialReply::default(), tools_refused: false, filter, max_bytes }
    }

    pub fn receive(&mut self, signal: TurnProgressUpdate) -> Option<ReplyChunk> {
        self.tools_refused |= signal == TurnProgressUpdate::ToolsRefused;
        let TurnProgressUpdate::Chunk(chunk) = signal else { return None };
        let is_full = match &chunk {
            ReplyChunk::Thinking { text } => {
                self.partial_reply.thinking.len() + text.len() > self.max_bytes
            }
            ReplyChunk::Step { step } => {
                self.partial_reply.steps.len() >= MAX_STEPS && step.output.is_none()
            }
            _ => false,
        };
        if is_full {
            return None;
        }
        let remaining_bytes = self.max_bytes.saturating_sub(self.partial_reply.text.len());
        self.partial_reply.apply(&chunk);
        match chunk {
            ReplyChunk::Text { text } => {
                let text = self.filter.push(clip(&text, remaining_bytes));
                (!text.is_empty()).then_some(ReplyChunk::Text { text })
            }
            ReplyChunk::Aside | ReplyChunk::Withdraw => {
                self.filter.restart();
                Some(chunk)
            }
            _ => Some(chunk),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(text: &str) -> ReplyChunk {
        ReplyChunk::Text { text: text.to_owned() }
    }

    #[test]
    fn watchers_get_no_text_past_the_limit() {
        let mut listener = ReplyListener::new(StreamedTextFilter::None, 4);
        assert_eq!(listener.receive(TurnProgressUpdate::Chunk(text("abcéf"))), Some(text("abc")));
        assert_eq!(listener.receive(TurnProgressUpdate::Chunk(text("g"))), None);
    }

    #[test]
    fn thinking_past_the_limit_is_not_kept() {
        let mut listener = ReplyListener::new(StreamedTextFilter::None, 4);
        for _ in 0..3 {
            listener
                .receive(TurnProgressUpdate::Chunk(ReplyChunk::Thinking { text: "ab".to_owned() }));
        }
        assert_eq!(listener.partial_reply.thinking, "abab");
    }
}
