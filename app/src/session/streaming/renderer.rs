//! The server's half: rendering the drafts that one page watches.

use std::{collections::BTreeMap, time::Duration};

use protocol::{Event, ReplyChunk, SeatId, Update};
use tokio::time::Instant;
use transcript::PartialReply;

use super::{DraftHtml, DraftPatch, is_markup};
use crate::session::{data::PageUpdate, rendering::to_shared_html};

const MIN_PAUSE: Duration = Duration::from_millis(60);
/// The pause after a rendering is at least this many times as long as that took.
const PAUSE_FACTOR: u32 = 10;

#[derive(Default)]
struct Open {
    draft: PartialReply,
    sent: DraftHtml,
    is_stale: bool,
}

#[derive(Default)]
pub struct DraftRenderer {
    open: BTreeMap<i64, Open>,
    /// Each seat's latest attempt. The one before it has ended.
    attempts: BTreeMap<SeatId, i64>,
    not_before: Option<Instant>,
}

impl DraftRenderer {
    pub fn follow(&mut self, update: &Update) {
        match update {
            Update::Delta(delta)
                if matches!(
                    delta.piece,
                    ReplyChunk::Text { .. } | ReplyChunk::Aside | ReplyChunk::Withdraw
                ) =>
            {
                let Open { draft, sent, is_stale } = self.open.entry(delta.attempt).or_default();
                draft.apply(&delta.piece);
                let only_words =
                    matches!(&delta.piece, ReplyChunk::Text { text } if !text.contains(is_markup));
                *is_stale |= !(only_words && sent.takes_words);
            }
            Update::Event(recorded) if let Event::TurnStarted { seat, .. } = &recorded.event => {
                self.attempts
                    .insert(seat.clone(), recorded.seq)
                    .and_then(|ended| self.open.remove(&ended));
            }
            _ => {}
        }
    }

    /// Waits until there is something to render, and it is time to.
    pub async fn due(&self) {
        if self.open.values().any(|open| open.is_stale) {
            tokio::time::sleep_until(self.not_before.unwrap_or_else(Instant::now)).await
        } else {
            std::future::pending().await
        }
    }

    pub async fn render(&mut self) -> PageUpdate {
        let began = Instant::now();
        let mut drafts = Vec::new();
        for (attempt, open) in self.open.iter_mut().filter(|(_, open)| open.is_stale) {
            let whole = render(&open.draft).await;
            let (kept, html) = whole.html.after_common_start(&open.sent.html);
            drafts.push(DraftPatch { attempt: *attempt, kept, next: DraftHtml { html, ..whole } });
            open.sent = whole;
            open.is_stale = false;
        }
        self.not_before = Some(Instant::now() + MIN_PAUSE.max(began.elapsed() * PAUSE_FACTOR));
        PageUpdate { drafts, ..PageUpdate::default() }
    }
}

pub(crate) async fn render(draft: &PartialReply) -> DraftHtml {
    let text = draft.text.trim_end();
    let is_in_code =
        text.lines().filter(|line| line.trim_start().starts_with("```")).count() % 2 == 1;
    let last_run = text.rsplit(is_markup).next().unwrap_or_default();
    let ends_in_word =
        last_run.rsplit_once(' ').is_some_and(|(_, word)| word.contains(char::is_alphanumeric));
    let source = if is_in_code { text.to_owned() } else { closed(text) };
    DraftHtml {
        restarts: draft.restarts,
        covers: text.len(),
        takes_words: !is_in_code && ends_in_word && !draft.text[text.len()..].contains('\n'),
        html: to_shared_html(vec![source]).await.pop().unwrap_or_default(),
    }
}

/// With the code or the bold words that its last line has begun brought to an end, so no marks show.
fn closed(text: &str) -> String {
    let line = text.lines().next_back().filter(|line| !line.contains("```")).unwrap_or_default();
    let outside_code: String = line.split('`').step_by(2).collect();
    let open = [("`", line), ("**", &outside_code)].into_iter();
    open.filter(|(mark, line)| line.matches(mark).count() % 2 == 1).fold(
        text.to_owned(),
        |text, (mark, _)| {
            text.strip_suffix(mark).map_or_else(|| format!("{text}{mark}"), str::to_owned)
        },
    )
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::{super::shown, *};

    #[test]
    fn marks_that_are_still_open_do_not_show() {
        for (text, expected) in [
            ("A **bold", "A **bold**"),
            ("A **", "A "),
            ("Use `a ** b", "Use `a ** b`"),
            ("**Done** then", "**Done** then"),
        ] {
            assert_eq!(closed(text), expected);
        }
    }

    fn piece() -> impl Strategy<Value = ReplyChunk> {
        prop_oneof![12 => "( word| é|\n\n|\n- |\\*\\*|`){1,3}".prop_map(|text| ReplyChunk::Text { text }), 1 => Just(ReplyChunk::Withdraw)]
    }

    proptest! {
            #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

            #[test]
            fn a_page_ends_with_every_word_however_renderings_fall(pieces in prop::collection::vec((piece(), any::<bool>()), 1..20)) {
                let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
                let mut renderer = DraftRenderer::default();
                let mut draft = PartialReply::default();
                let mut page = DraftHtml::default();
                let last = pieces.len() as i64;
                for ((piece, renders), n) in pieces.into_iter().zip(1..) {
                    draft.apply(&piece);
                    renderer.follow(&Update::Delta(protocol::Delta { n, attempt: 1, piece }));
                    if renders || n == last {
                        for patch in runtime.block_on(renderer.render()).drafts.into_iter() {
    page.apply(patch);
    }
                    }
                }
                let (html, words) = shown(&draft, Some(&page));
                let all = format!("{}{words}", html.as_str());
                for word in ["word", "é"] {
                    prop_assert_eq!(all.matches(word).count(), draft.text.matches(word).count());
                }
            }
        }
}
