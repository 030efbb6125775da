//! Streams the judge's answer as OpenAI chunks while it is being written.

use engine::{Result, SessionFeed};
use futures::{FutureExt, Stream, StreamExt, future::BoxFuture, stream};
use protocol::{SessionId, SessionStreamMessage};
use transcript::{PartialReplies, Transcript};

use super::{reply::ChatResponseBuilder, waiting::ClientAwaitingAnswer};
use crate::streamed::AnswerTextSentSoFar;

/// Follows a session's updates and turns the growing answer into chunks.
struct ChatCompletionStreamer {
    id: SessionId,
    reply: ChatResponseBuilder,
    ended: BoxFuture<'static, Result<Transcript>>,
    /// The session's updates, or `None` once the feed has failed. The rest of the answer is then
    /// sent in one piece at the end.
    feed: Option<SessionFeed>,
    transcript: Option<Transcript>,
    partial_replies: PartialReplies,
    streamed: AnswerTextSentSoFar,
}

pub(super) fn chunks(
    reply: ChatResponseBuilder,
    waiter: ClientAwaitingAnswer,
    feed: SessionFeed,
) -> impl Stream<Item = String> {
    let opening = reply.opening();
    let follower = ChatCompletionStreamer {
        id: waiter.id.clone(),
        reply,
        ended: waiter.result().boxed(),
        feed: Some(feed),
        transcript: None,
        partial_replies: PartialReplies::default(),
        streamed: AnswerTextSentSoFar::default(),
    };
    let rest = stream::unfold(Some(follower), |follower| async move {
        let mut follower = follower?;
        let (chunks, is_last) = follower.next().await;
        Some((stream::iter(chunks), (!is_last).then_some(follower)))
    });
    stream::iter([opening]).chain(rest.flatten())
}

impl ChatCompletionStreamer {
    /// Returns the next chunks, and whether they are the last.
    async fn next(&mut self) -> (Vec<String>, bool) {
        tokio::select! {
            ended = &mut self.ended => (self.reply.closing(ended, &mut self.streamed), true),
            Some(update) = async { Some(self.feed.as_mut()?.next().await) } => match update {
                Ok(update) => (Vec::from_iter(self.handle_update(&update)), false),
                Err(_) => {
                    self.feed = None;
                    (Vec::new(), false)
                }
            }
        }
    }

    fn handle_update(&mut self, update: &SessionStreamMessage) -> Option<String> {
        match (update, &mut self.transcript) {
            (SessionStreamMessage::Event(entry), None) => {
                self.transcript = modes::fold(self.id.clone(), [entry.clone()]);
            }
            (SessionStreamMessage::Event(entry), Some(transcript)) => {
                transcript.apply(entry.clone());
                self.partial_replies.retain_open(&transcript.open);
            }
            (SessionStreamMessage::Delta(delta), _) => self.partial_replies.apply(delta),
        }
        let partial = self.partial_replies.answer_so_far(&self.transcript.as_ref()?.open)?;
        self.reply.addition(self.streamed.advance(partial))
    }
}
