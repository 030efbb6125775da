//! Reports a session's progress to someone who is not looking at the page: in the tab's title, in a
//! desktop notification, and to a screen reader.

use leptos::prelude::*;
use protocol::{Event, Pause, SessionState, text::headline};
use transcript::Transcript;

use super::{
    annotations::SessionMetadataAndComments, heading, live::LiveSession, outline::current_round,
};
use crate::browser;

/// Returns a short label for a session that has halted, or `None` if the session is still active.
fn halt_label(state: &SessionState) -> Option<&'static str> {
    match state {
        SessionState::Queued | SessionState::Running | SessionState::Waiting { .. } => None,
        SessionState::Completed { .. } => Some("Done"),
        SessionState::Paused { reason: Pause::Asked } => Some("Paused"),
        SessionState::Stopped => Some("Stopped"),
        SessionState::Paused { .. } | SessionState::Failed { .. } | SessionState::Interrupted => {
            Some("Needs you")
        }
    }
}

fn name(transcript: &Transcript, annotations: &SessionMetadataAndComments) -> String {
    headline(&heading::title(&transcript.spec, &annotations.metadata), 60)
}

/// Returns the browser tab's title. A completed session is marked "Done" only if its state changed
/// while the page was open (`was_watching`).
pub(super) fn tab_title(
    transcript: &Transcript,
    annotations: &SessionMetadataAndComments,
    was_watching: bool,
) -> String {
    let name = name(transcript, annotations);
    match halt_label(&transcript.state) {
        None => format!("({}/{}) {name}", current_round(transcript), transcript.spec.rounds),
        Some("Done") if !was_watching => name,
        Some(label) => format!("{label}: {name}"),
    }
}

/// Returns what a screen reader announces for the latest event. Turns are announced when they
/// finish, and never word by word.
fn announcement(transcript: &Transcript) -> String {
    let last = transcript.entries.iter().max_by_key(|entry| entry.seq);
    match last.map(|entry| &entry.event) {
        Some(event) if let Some(turn) = event.spoken_turn() => {
            let position = turn.stance.as_ref().map_or("", |stance| &stance.position);
            format!(
                "{} has finished turn {}. {position}",
                transcript.name_of(&turn.seat),
                turn.number
            )
        }
        Some(Event::Verdict { .. }) => "The answer is ready.".to_owned(),
        _ => String::new(),
    }
}

#[component]
pub(super) fn ProgressAnnouncer(
    live: LiveSession,
    wants_notification: RwSignal<bool>,
) -> impl IntoView {
    let state = live.memo(|transcript| transcript.state.clone());
    let was_watched = RwSignal::new(false);
    Effect::watch(
        move || state.get(),
        move |state, _, _| {
            was_watched.set(true);
            crate::recent::refresh();
            if let Some(label) = halt_label(state).filter(|_| wants_notification.get_untracked()) {
                let name =
                    name(&live.transcript.read_untracked(), &live.annotations.read_untracked());
                browser::notify(&format!("{label}: {name}"));
            }
        },
        false,
    );
    Effect::new(move || {
        let title = tab_title(&live.transcript.read(), &live.annotations.read(), was_watched.get());
        document().set_title(&crate::page::full_title(title));
    });
    let latest = live.memo(announcement);
    let announced = RwSignal::new(String::new());
    Effect::watch(move || latest.get(), move |latest, _, _| announced.set(latest.clone()), false);
    view! { <p class="unseen" aria-live="polite" id="announcer">{announced}</p> }
}

#[component]
pub(super) fn NotifyButton(wants_notification: RwSignal<bool>) -> impl IntoView {
    let can_notify = RwSignal::new(false);
    Effect::new(move || can_notify.set(browser::can_notify()));
    let switch = move |_| {
        wants_notification.update(|wants| *wants = !*wants);
        browser::ask_to_notify();
    };
    move || {
        can_notify.get().then(|| view! {
        <button type="button" class="quiet" aria-pressed=move || wants_notification.get().to_string() on:click=switch>"Notify me"</button>
    })
    }
}
