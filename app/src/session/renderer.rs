//! The server side of streaming, which renders the partial replies that one page is watching.

use std::{collections::BTreeMap, time::Duration};

use protocol::{Event, ReplyChunk, SeatId, SessionStreamMessage};
use tokio::time::Instant;
use transcript::PartialReply;

use super::{
    data::PageUpdate,
    partial_html::{PartialReplyHtml, PartialReplyPatch, is_markup},
    rendering::render_partial_reply,
};

const MIN_PAUSE: Duration = Duration::from_millis(60);
/// After rendering a streaming reply as HTML, the server pauses for at least this many times as
/// long as the rendering took.
const PAUSE_FACTOR: u32 = 10;

/// A partial reply, and the HTML that the page was last sent for it.
#[derive(Default)]
struct PartialReplyWithSentHtml {
    reply: PartialReply,
    sent: PartialReplyHtml,
    is_stale: bool,
}

/// Tracks a session's partial replies for one page, and produces rate-limited HTML patches for
/// them.
#[derive(Default)]
pub struct PartialReplyRenderer {
    open: BTreeMap<i64, PartialReplyWithSentHtml>,
    /// The attempt that is under way at each turn, as the sequence number of the event that started
    /// it. One seat may have several turns under way, as in a review.
    attempts: BTreeMap<u32, i64>,
    /// Each seat's finished attempts. They are dropped from `open` when the seat next starts one.
    finished: BTreeMap<SeatId, Vec<i64>>,
    not_before: Option<Instant>,
}

impl PartialReplyRenderer {
    pub fn follow(&mut self, update: &SessionStreamMessage) {
        match update {
            SessionStreamMessage::Delta(delta)
                if matches!(
                    delta.piece,
                    ReplyChunk::Text { .. } | ReplyChunk::Aside | ReplyChunk::Withdraw
                ) =>
            {
                let PartialReplyWithSentHtml { reply, sent, is_stale } =
                    self.open.entry(delta.attempt).or_default();
                reply.apply(&delta.piece);
                let only_words =
                    matches!(&delta.piece, ReplyChunk::Text { text } if !text.contains(is_markup));
                *is_stale |= !(only_words && sent.can_append_words);
            }
            SessionStreamMessage::Event(log_entry) => match &log_entry.event {
                Event::TurnStarted { seat, number, .. } => {
                    let replaced = self.attempts.insert(*number, log_entry.seq);
                    for ended in self.finished.remove(seat).into_iter().flatten().chain(replaced) {
                        self.open.remove(&ended);
                    }
                }
                Event::TurnFinished { turn } | Event::Answered { turn, .. } => {
                    let attempt = self.attempts.remove(&turn.number);
                    self.finished.entry(turn.seat.clone()).or_default().extend(attempt);
                }
                _ => {}
            },
            SessionStreamMessage::Delta(_) => {}
        }
    }

    /// Waits until a partial reply needs rendering and the pause after the previous rendering has
    /// passed.
    pub async fn due(&self) {
        if self.open.values().any(|open| open.is_stale) {
            tokio::time::sleep_until(self.not_before.unwrap_or_else(Instant::now)).await
        } else {
            std::future::pending().await
        }
    }

    pub async fn render(&mut self) -> PageUpdate {
        let started = Instant::now();
        let mut partial_replies = Vec::new();
        for (attempt, open) in self.open.iter_mut().filter(|(_, open)| open.is_stale) {
            let whole = render_partial_reply(&open.reply).await;
            let (kept, html) = whole.html.split_common_prefix(&open.sent.html);
            partial_replies.push(PartialReplyPatch {
                attempt: *attempt,
                kept,
                next: PartialReplyHtml { html, ..whole },
            });
            open.sent = whole;
            open.is_stale = false;
        }
        self.not_before = Some(Instant::now() + MIN_PAUSE.max(started.elapsed() * PAUSE_FACTOR));
        PageUpdate { partial_replies, ..PageUpdate::default() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::session::{rendering::close_open_markers, streaming::visible_text};

    #[test]
    fn unclosed_markdown_markers_are_hidden() {
        for (text, expected) in [
            ("A **bold", "A **bold**"),
            ("A **", "A "),
            ("Use `a ** b", "Use `a ** b`"),
            ("**Done** then", "**Done** then"),
        ] {
            assert_eq!(close_open_markers(text), expected);
        }
    }

    fn piece() -> impl Strategy<Value = ReplyChunk> {
        prop_oneof![12 => "( word| é|\n\n|\n- |\\*\\*|`){1,3}".prop_map(|text| ReplyChunk::Text { text }), 1 => Just(ReplyChunk::Withdraw)]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn page_shows_every_word_whenever_renderings_happen(pieces in prop::collection::vec((piece(), any::<bool>()), 1..20)) {
            let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
            let mut renderer = PartialReplyRenderer::default();
            let mut reply = PartialReply::default();
            let mut page = PartialReplyHtml::default();
            let last = pieces.len() as i64;
            for ((piece, renders), n) in pieces.into_iter().zip(1..) {
                reply.apply(&piece);
                renderer.follow(&SessionStreamMessage::Delta(protocol::StreamDelta { n, attempt: 1, piece }));
                if renders || n == last {
                    for patch in runtime.block_on(renderer.render()).partial_replies {
                        page.apply(patch);
                    }
                }
            }
            let (html, words) = visible_text(&reply, Some(&page));
            let all = format!("{}{words}", html.as_str());
            for word in ["word", "é"] {
                prop_assert_eq!(all.matches(word).count(), reply.text.matches(word).count());
            }
        }
    }
}
