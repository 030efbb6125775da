//! The connection that keeps a page true: a WebSocket or, where a proxy passes none, server-sent events.
//!
//! Each connection starts from the last event and delta that the page has, so a reload, a second
//! tab or a lost connection neither misses nor repeats anything.

use std::time::Duration;

use leptos::prelude::*;
use protocol::api::HEARTBEAT;
use transcript::PartialReplies;
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{CloseEvent, EventSource, MessageEvent, WebSocket};

use super::{
    data::{ACCESS_ENDED, PageUpdate},
    following::Following,
    live::Live,
};
use crate::browser;

const CHECK_EVERY: Duration = Duration::from_millis(500);

#[derive(Clone, Copy)]
struct Line {
    live: Live,
    following: Following,
    quiet: StoredValue<Duration>,
    /// Whether the latest connection has brought anything.
    has_heard: StoredValue<bool>,
}

/// Stays connected for as long as the calling component is on the page.
pub(super) fn connect(live: Live, following: Following) {
    Effect::new(move || {
        let line = Line {
            live,
            following,
            quiet: StoredValue::new(Duration::ZERO),
            has_heard: StoredValue::new(false),
        };
        let socket = StoredValue::new_local(Socket::open(line, false));
        let tries = StoredValue::new(0);
        let uses_events = StoredValue::new(false);
        browser::every(CHECK_EVERY, move || {
            line.look_at_selection();
            line.quiet.update_value(|quiet| *quiet += CHECK_EVERY);
            let closed = socket.with_value(|socket| {
                socket.as_ref().is_none_or(|socket| socket.is_closed(line.has_heard.get_value()))
            });
            let is_lost = closed || line.quiet.get_value() > HEARTBEAT * 5 / 2;
            if is_lost && !live.is_leaving.get_value() {
                // The other kind is tried after one that has brought nothing. The first time, that is no news.
                let has_heard = std::mem::take(&mut *line.has_heard.write_value());
                live.cut_off.set(has_heard || tries.get_value() > 0);
                *tries.write_value() += 1;
                uses_events.set_value(!has_heard && !uses_events.get_value());
                line.quiet.set_value(Duration::ZERO);
                socket.set_value(Socket::open(line, uses_events.get_value()));
            }
        });
    });
}

impl Line {
    fn hear(self, message: PageUpdate) {
        self.look_at_selection();
        self.live.take(message);
        self.following.scroll_to_latest();
    }

    fn look_at_selection(self) {
        let is_selecting = browser::selection_touches(".turn.open");
        if is_selecting != self.live.is_selecting.get_untracked() {
            self.live.is_selecting.set(is_selecting);
            self.following.scroll_to_latest();
        }
    }
}

enum Channel {
    WebSocket(WebSocket),
    Events(EventSource),
}

struct Socket {
    channel: Channel,
    _on_message: Closure<dyn FnMut(MessageEvent)>,
    _on_close: Closure<dyn FnMut(CloseEvent)>,
}

impl Socket {
    fn open(line: Line, uses_events: bool) -> Option<Self> {
        let live = line.live;
        let seq = live.transcript.with_untracked(|transcript| transcript.seq);
        let delta = live.drafts.with_untracked(PartialReplies::seen);
        let address = format!(
            "{}{}/live?seq={seq}&delta={delta}",
            location().origin().ok()?,
            live.base.get_value()
        );
        // The page that says why. Someone who has just deleted the session is on their way elsewhere.
        let reload = move || _ = (!live.is_leaving.get_value()).then(|| location().reload());
        let on_message = Closure::new(move |message: MessageEvent| {
            line.quiet.set_value(Duration::ZERO);
            line.has_heard.set_value(true);
            if live.cut_off.get_untracked() {
                live.cut_off.set(false);
            }
            match crate::page::from_json::<Option<PageUpdate>>(
                &message.data().as_string().unwrap_or_default(),
            ) {
                Ok(message) => message.into_iter().for_each(|message| line.hear(message)),
                // Access has ended, or the server has been upgraded and has a newer page.
                Err(_) => reload(),
            }
        });
        let on_close =
            Closure::new(move |close: CloseEvent| _ = (close.code() == ACCESS_ENDED).then(reload));
        let channel = if uses_events {
            let events = EventSource::new(&address).ok()?;
            events.set_onmessage(Some(on_message.as_ref().unchecked_ref()));
            Channel::Events(events)
        } else {
            let socket = WebSocket::new(&address.replacen("http", "ws", 1)).ok()?;
            socket.set_onmessage(Some(on_message.as_ref().unchecked_ref()));
            socket.set_onclose(Some(on_close.as_ref().unchecked_ref()));
            Channel::WebSocket(socket)
        };
        Some(Self { channel, _on_message: on_message, _on_close: on_close })
    }

    fn is_closed(&self, has_heard: bool) -> bool {
        match &self.channel {
            Channel::WebSocket(socket) => socket.ready_state() == WebSocket::CLOSED,
            // By itself it would connect again from where it first began.
            Channel::Events(events) => {
                events.ready_state() == EventSource::CLOSED
                    || (events.ready_state() == EventSource::CONNECTING && has_heard)
            }
        }
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        match &self.channel {
            Channel::WebSocket(socket) => {
                socket.set_onmessage(None);
                socket.set_onclose(None);
                let _ = socket.close();
            }
            Channel::Events(events) => events.close(),
        }
    }
}
