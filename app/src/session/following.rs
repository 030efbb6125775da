//! Keeping new text in view, until the reader scrolls away from it.

use leptos::{ev, prelude::*};

use super::live::Live;
use crate::browser;

/// A reader who scrolls this close to the newest words is following them.
const NEAR_PIXELS: i32 = 60;
/// The newest words are kept no higher than this share of the window.
const HIGHEST: f64 = 0.5;

/// The end of the page, or else the place that shows the words being written far above it.
fn latest(page: &web_sys::Element) -> i32 {
    let end = page.scroll_height() - page.client_height();
    let height = f64::from(page.client_height());
    let words =
        browser::find(".turn.open > .prose").map(|it| it.get_bounding_client_rect().bottom());
    words.map_or(end, |words| {
        (page.scroll_top() + (words - height * HIGHEST) as i32).clamp(0, end.max(0))
    })
}

#[derive(Clone, Copy)]
pub(super) struct Following {
    pub is_on: RwSignal<bool>,
    live: Live,
    is_due: StoredValue<bool>,
    /// How far the page was scrolled and how high it was, when it last moved.
    last: StoredValue<(i32, i32)>,
}

impl Following {
    pub fn new(live: Live) -> Self {
        let following = Self {
            is_on: RwSignal::new(true),
            live,
            is_due: StoredValue::new(false),
            last: StoredValue::default(),
        };
        Effect::new(move || {
            let Some(page) = document().document_element() else { return };
            // A link to a turn is a wish to read there.
            let has_place = location().hash().is_ok_and(|hash| !hash.is_empty());
            following.is_on.set(
                !has_place
                    && live.transcript.with_untracked(|transcript| transcript.state.is_active()),
            );
            let last = following.last;
            last.set_value((page.scroll_top(), page.scroll_height()));
            following.scroll_to_latest();
            window_event_listener(ev::scroll, move |_| {
                let (was_at, was_high) = last.get_value();
                let at = page.scroll_top();
                let high = page.scroll_height();
                last.set_value((at, high));
                // A page that has shrunk moves up by itself.
                let went_up = at < was_at && high >= was_high;
                let distance = (at - latest(&page)).abs();
                let is_on = if went_up {
                    distance <= 1
                } else if at == was_at || high != was_high {
                    return;
                } else {
                    distance < NEAR_PIXELS
                };
                if is_on != following.is_on.get_untracked() {
                    following.is_on.set(is_on);
                }
            });
        });
        following
    }

    /// Call it after the page has changed.
    pub fn scroll_to_latest(self) {
        if !self.is_on.get_untracked() || self.is_due.get_value() {
            return;
        }
        self.is_due.set_value(true);
        request_animation_frame(move || {
            self.is_due.set_value(false);
            // A quick reply is written where its question was asked.
            if self.live.transcript.with_untracked(|transcript| transcript.open_question.is_some())
            {
                self.is_on.set(false);
            }
            if !self.is_on.get_untracked() || browser::has_selection() {
                return;
            }
            let has_ended = self.live.transcript.with_untracked(|transcript| {
                matches!(transcript.state, protocol::State::Completed { .. })
            });
            match (browser::find("#verdict").filter(|_| has_ended), document().document_element()) {
                (Some(verdict), _) => {
                    self.is_on.set(false);
                    verdict.scroll_into_view();
                }
                (None, Some(page)) if !has_ended => {
                    page.set_scroll_top(latest(&page));
                    self.last.set_value((page.scroll_top(), page.scroll_height()));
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
