//! Scrolls the page to keep streaming text in view, until the reader scrolls away from it.

use leptos::{ev, prelude::*};

use super::live::LiveSession;
use crate::browser;

/// Scrolling down to within this distance of the newest text turns automatic scrolling on.
const RESUME_DISTANCE_PIXELS: i32 = 60;
/// Automatic scrolling stops before the last line of the streaming reply rises above this point,
/// which is a fraction of the window's height from the top.
const MIN_TOP_FRACTION: f64 = 0.5;

/// Returns the scroll position that shows the newest text. This is the end of the page, unless the
/// streaming text is far above the end.
fn latest_scroll_top(page: &web_sys::Element) -> i32 {
    let end = page.scroll_height() - page.client_height();
    let height = f64::from(page.client_height());
    let words =
        browser::find(".turn.open > .prose").map(|prose| prose.get_bounding_client_rect().bottom());
    words.map_or(end, |words| {
        (page.scroll_top() + (words - height * MIN_TOP_FRACTION) as i32).clamp(0, end.max(0))
    })
}

/// The state of automatic scrolling, which keeps a running session's newest text in view.
#[derive(Clone, Copy)]
pub(super) struct AutoScroll {
    pub is_on: RwSignal<bool>,
    live: LiveSession,
    /// Whether a scroll is already scheduled for the next frame.
    is_scheduled: StoredValue<bool>,
    /// Whether the session has been running since the page last scrolled to its result.
    has_run: StoredValue<bool>,
    /// The page's scroll position and total height when it last scrolled.
    last_scroll: StoredValue<(i32, i32)>,
}

impl AutoScroll {
    pub fn new(live: LiveSession) -> Self {
        let auto_scroll = Self {
            is_on: RwSignal::new(true),
            live,
            is_scheduled: StoredValue::new(false),
            has_run: StoredValue::new(false),
            last_scroll: StoredValue::default(),
        };
        Effect::new(move || {
            let Some(page) = document().document_element() else { return };
            // A URL with a fragment, such as a link to a turn, means that the reader wants to stay
            // there.
            let has_fragment = location().hash().is_ok_and(|hash| !hash.is_empty());
            auto_scroll.is_on.set(
                !has_fragment
                    && live.transcript.with_untracked(|transcript| transcript.state.is_active()),
            );
            let last_scroll = auto_scroll.last_scroll;
            last_scroll.set_value((page.scroll_top(), page.scroll_height()));
            auto_scroll.scroll_to_latest();
            window_event_listener(ev::scroll, move |_| {
                let is_waiting_to_run = !auto_scroll.has_run.get_value();
                let (previous_top, previous_height) = last_scroll.get_value();
                let top = page.scroll_top();
                let total_height = page.scroll_height();
                last_scroll.set_value((top, total_height));
                if is_waiting_to_run {
                    return;
                }
                // The browser scrolls up by itself when the page shrinks, which does not count as
                // the reader's scrolling.
                let went_up = top < previous_top && total_height >= previous_height;
                let distance = (top - latest_scroll_top(&page)).abs();
                let is_on = if went_up {
                    distance <= 1
                } else if top == previous_top || total_height != previous_height {
                    return;
                } else {
                    distance < RESUME_DISTANCE_PIXELS
                };
                if is_on != auto_scroll.is_on.get_untracked() {
                    auto_scroll.is_on.set(is_on);
                }
            });
        });
        auto_scroll
    }

    /// Scrolls to the newest text on the next frame, if automatic scrolling is on. Call this after
    /// the page's content has changed.
    pub fn scroll_to_latest(self) {
        if self.live.transcript.with_untracked(|transcript| transcript.state.is_active()) {
            let is_quick_reply = self
                .live
                .transcript
                .with_untracked(|transcript| transcript.open_question.is_some());
            self.has_run.set_value(!is_quick_reply);
        }
        if !self.is_on.get_untracked() {
            return;
        }
        // The page can shrink, which scrolls it up, and grow again before the next scroll event. The
        // position at its end is recorded now, so that this is not taken for the reader's scrolling.
        if let Some(page) = document().document_element()
            && page.scroll_top() + page.client_height() >= page.scroll_height() - 1
        {
            self.last_scroll.set_value((page.scroll_top(), page.scroll_height()));
        }
        if self.is_scheduled.get_value() {
            return;
        }
        self.is_scheduled.set_value(true);
        request_animation_frame(move || {
            self.is_scheduled.set_value(false);
            // A quick reply appears directly below its question, so the page need not scroll.
            if self.live.transcript.with_untracked(|transcript| transcript.open_question.is_some())
            {
                self.is_on.set(false);
            }
            if !self.is_on.get_untracked() || !self.has_run.get_value() || browser::has_selection()
            {
                return;
            }
            let has_ended = self.live.transcript.with_untracked(|transcript| {
                matches!(transcript.state, protocol::SessionState::Completed { .. })
            });
            match (
                browser::find("#verdict, #findings").filter(|_| has_ended),
                document().document_element(),
            ) {
                (Some(result), _) => {
                    self.is_on.set(false);
                    self.has_run.set_value(false);
                    result.scroll_into_view();
                }
                (None, Some(page)) if !has_ended => {
                    page.set_scroll_top(latest_scroll_top(&page));
                    self.last_scroll.set_value((page.scroll_top(), page.scroll_height()));
                }
                _ => {}
            }
        });
    }

    pub fn resume(self) {
        self.is_on.set(true);
        self.scroll_to_latest();
    }
}
