//! The connection that keeps a session page up to date: a WebSocket, or server-sent events if a
//! proxy blocks WebSockets.
//!
//! Each connection resumes from the last event and delta that the page has, so a reload, a second
//! tab or a lost connection neither misses nor repeats anything.

use std::time::Duration;

use leptos::prelude::*;
use protocol::api::HEARTBEAT;
use transcript::PartialReplies;
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::{CloseEvent, EventSource, MessageEvent, WebSocket};

use super::{
    data::{ACCESS_ENDED_CLOSE_CODE, PageUpdate},
    following::AutoScroll,
    live::LiveSession,
};
use crate::browser;

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// The state that a page keeps across its successive connections to the server.
#[derive(Clone, Copy)]
struct ReconnectState {
    live: LiveSession,
    auto_scroll: AutoScroll,
    /// The time since the last message or connection attempt.
    idle_time: StoredValue<Duration>,
    /// Whether the latest connection has delivered any message.
    has_received: StoredValue<bool>,
}

/// Connects to the server, and reconnects as needed while the calling component is on the page.
pub(super) fn connect(live: LiveSession, auto_scroll: AutoScroll) {
    Effect::new(move || {
        let state = ReconnectState {
            live,
            auto_scroll,
            idle_time: StoredValue::new(Duration::ZERO),
            has_received: StoredValue::new(false),
        };
        let socket = StoredValue::new_local(LiveUpdatesConnection::open(state, false));
        let reconnects = StoredValue::new(0);
        let uses_events = StoredValue::new(false);
        browser::every(POLL_INTERVAL, move || {
            state.sync_selection();
            state.idle_time.update_value(|idle_time| *idle_time += POLL_INTERVAL);
            let closed = socket.with_value(|socket| {
                socket
                    .as_ref()
                    .is_none_or(|socket| socket.is_closed(state.has_received.get_value()))
            });
            let is_lost = closed || state.idle_time.get_value() > HEARTBEAT * 5 / 2;
            if is_lost && !live.is_leaving.get_value() {
                // If a connection delivered nothing, the other transport is tried next. The first
                // such failure is not shown to the user.
                let has_received = std::mem::take(&mut *state.has_received.write_value());
                live.is_disconnected.set(has_received || reconnects.get_value() > 0);
                *reconnects.write_value() += 1;
                uses_events.set_value(!has_received && !uses_events.get_value());
                state.idle_time.set_value(Duration::ZERO);
                socket.set_value(LiveUpdatesConnection::open(state, uses_events.get_value()));
            }
        });
    });
}

impl ReconnectState {
    fn on_message(self, message: PageUpdate) {
        self.sync_selection();
        self.live.apply_update(message);
        self.auto_scroll.scroll_to_latest();
    }

    fn sync_selection(self) {
        let is_selecting = browser::selection_touches(".turn.open");
        if is_selecting != self.live.is_selecting.get_untracked() {
            self.live.is_selecting.set(is_selecting);
            self.auto_scroll.scroll_to_latest();
        }
    }
}

enum UpdateTransport {
    WebSocket(WebSocket),
    Events(EventSource),
}

/// One connection to the server and its callbacks. Dropping this value closes the connection.
struct LiveUpdatesConnection {
    transport: UpdateTransport,
    _on_message: Closure<dyn FnMut(MessageEvent)>,
    _on_close: Closure<dyn FnMut(CloseEvent)>,
}

impl LiveUpdatesConnection {
    fn open(state: ReconnectState, uses_events: bool) -> Option<Self> {
        let live = state.live;
        let seq = live.transcript.with_untracked(|transcript| transcript.seq);
        let delta = live.partial_replies.with_untracked(PartialReplies::seen);
        let address = format!(
            "{}{}/live?seq={seq}&delta={delta}",
            location().origin().ok()?,
            live.base.get_value()
        );
        // Reloading shows the page that explains the problem. It is skipped if the user has just
        // deleted the session and is being redirected.
        let reload = move || {
            if !live.is_leaving.get_value() {
                drop(location().reload());
            }
        };
        let on_message = Closure::new(move |message: MessageEvent| {
            state.idle_time.set_value(Duration::ZERO);
            state.has_received.set_value(true);
            if live.is_disconnected.get_untracked() {
                live.is_disconnected.set(false);
            }
            match crate::browser::from_json::<Option<PageUpdate>>(
                &message.data().as_string().unwrap_or_default(),
            ) {
                Ok(Some(message)) => state.on_message(message),
                // The server sends `null` as a heartbeat.
                Ok(None) => {}
                // An unreadable message means that access has ended, or that the server was
                // upgraded and has a newer page.
                Err(_) => reload(),
            }
        });
        let on_close = Closure::new(move |close: CloseEvent| {
            if close.code() == ACCESS_ENDED_CLOSE_CODE {
                reload();
            }
        });

        let transport = if uses_events {
            let events = EventSource::new(&address).ok()?;
            events.set_onmessage(Some(on_message.as_ref().unchecked_ref()));
            UpdateTransport::Events(events)
        } else {
            let socket = WebSocket::new(&address.replacen("http", "ws", 1)).ok()?;
            socket.set_onmessage(Some(on_message.as_ref().unchecked_ref()));
            socket.set_onclose(Some(on_close.as_ref().unchecked_ref()));
            UpdateTransport::WebSocket(socket)
        };
        Some(Self { transport, _on_message: on_message, _on_close: on_close })
    }

    fn is_closed(&self, has_received: bool) -> bool {
        match &self.transport {
            UpdateTransport::WebSocket(socket) => socket.ready_state() == WebSocket::CLOSED,
            // An `EventSource` would reconnect by itself with its original cursor, so one that is
            // reconnecting counts as closed.
            UpdateTransport::Events(events) => {
                events.ready_state() == EventSource::CLOSED
                    || (events.ready_state() == EventSource::CONNECTING && has_received)
            }
        }
    }
}

impl Drop for LiveUpdatesConnection {
    fn drop(&mut self) {
        match &self.transport {
            UpdateTransport::WebSocket(socket) => {
                socket.set_onmessage(None);
                socket.set_onclose(None);
                let _ = socket.close();
            }
            UpdateTransport::Events(events) => events.close(),
        }
    }
}
