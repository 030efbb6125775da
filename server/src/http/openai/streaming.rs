//! The judge's answer as OpenAI's chunks, while it is being written.

use engine::{Feed, Result};
use futures::{FutureExt, Stream, StreamExt, future::BoxFuture, stream};
use protocol::{SessionId, Update};
use transcript::{PartialReplies, Transcript};

use super::{reply::Reply, waiting::Waiter};
use crate::streamed::Streamed;

struct Follower {
    id: SessionId,
    reply: Reply,
    ended: BoxFuture<'static, Result<Transcript>>,
    /// `None` once it has failed. The rest of the answer then comes in one piece at the end.
    feed: Option<Feed>,
    transcript: Option<Transcript>,
    drafts: PartialReplies,
    streamed: Streamed,
}

pub(super) fn chunks(reply: Reply, waiter: Waiter, feed: Feed) -> impl Stream<Item = String> {
    let opening = reply.opening();
    let follower = Follower {
        id: waiter.id.clone(),
        reply,
        ended: waiter.result().boxed(),
        feed: Some(feed),
        transcript: None,
        drafts: PartialReplies::default(),
        streamed: Streamed::default(),
    };
    let rest = stream::unfold(Some(follower), |follower| async move {
        let mut follower = follower?;
        let (chunks, is_last) = follower.next().await;
        Some((stream::iter(chunks), (!is_last).then_some(follower)))
    });
    stream::iter([opening]).chain(rest.flatten())
}

impl Follower {
    /// The next chunks, and whether they are the last.
    async fn next(&mut self) -> (Vec<String>, bool) {
        tokio::select! {
            ended = &mut self.ended => (self.reply.closing(ended, &mut self.streamed), true),
            Some(update) = async { Some(self.feed.as_mut()?.next().await) } => match update {
                Ok(update) => (Vec::from_iter(self.take(&update)), false),
                Err(_) => {
                    self.feed = None;
                    (Vec::new(), false)
                }
            }
        }
    }

    fn take(&mut self, update: &Update) -> Option<String> {
        match (update, &mut self.transcript) {
            (Update::Event(recorded), None) => {
                self.transcript = modes::fold(self.id.clone(), [recorded.clone()]);
            }
            (Update::Event(recorded), Some(transcript)) => {
                transcript.apply(recorded.clone());
                self.drafts.keep_only(&transcript.open);
            }
            (Update::Delta(delta), _) => self.drafts.apply(delta),
        }
        let draft = self.drafts.answer_so_far(&self.transcript.as_ref()?.open)?;
        self.reply.addition(self.streamed.advance(draft))
    }
}
