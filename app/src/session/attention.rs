//! Telling someone who is not looking: the tab's title, a notification, and a screen reader.

use leptos::prelude::*;
use protocol::{Event, Pause, State, text::headline};
use transcript::Transcript;

use super::{heading, live::Live, metadata::Extras, outline::round_now};
use crate::browser;

/// What has become of a session that has halted.
fn halt_label(state: &State) -> Option<&'static str> {
    match state {
        State::Queued | State::Running | State::Waiting { .. } => None,
        State::Completed { .. } => Some("Done"),
        State::Paused { reason: Pause::Asked } => Some("Paused"),
        State::Stopped => Some("Stopped"),
        State::Paused { .. } | State::Failed { .. } | State::Interrupted => Some("Needs you"),
    }
}

fn name(transcript: &Transcript, extras: &Extras) -> String {
    headline(&heading::title(&transcript.spec, &extras.metadata), 60)
}

/// That a session is done is news only to someone who `was_watching`.
pub(super) fn tab_title(transcript: &Transcript, extras: &Extras, was_watching: bool) -> String {
    let name = name(transcript, extras);
    match halt_label(&transcript.state) {
        None => format!("({}/{}) {name}", round_now(transcript), transcript.spec.rounds),
        Some("Done") if !was_watching => name,
        Some(label) => format!("{label}: {name}"),
    }
}

/// One sentence for each turn, and never a word at a time.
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
pub(super) fn Attention(live: Live, wants_notice: RwSignal<bool>) -> impl IntoView {
    let state = live.memo(|transcript| transcript.state.clone());
    let was_watched = RwSignal::new(false);
    Effect::watch(
        move || state.get(),
        move |state, _, _| {
            was_watched.set(true);
            crate::recent::refresh();
            if let Some(label) = halt_label(state).filter(|_| wants_notice.get_untracked()) {
                let name = name(&live.transcript.read_untracked(), &live.extras.read_untracked());
                browser::notify(&format!("{label}: {name}"));
            }
        },
        false,
    );
    Effect::new(move || {
        let title = tab_title(&live.transcript.read(), &live.extras.read(), was_watched.get());
        document().set_title(&crate::page::full_title(title));
    });
    let latest = live.memo(announcement);
    let said = RwSignal::new(String::new());
    Effect::watch(move || latest.get(), move |latest, _, _| said.set(latest.clone()), false);
    view! { <p class="unseen" aria-live="polite" id="announcer">{said}</p> }
}

#[component]
pub(super) fn NotifyButton(wants_notice: RwSignal<bool>) -> impl IntoView {
    let is_offered = RwSignal::new(false);
    Effect::new(move || is_offered.set(browser::can_notify()));
    let switch = move |_| {
        wants_notice.update(|wants| *wants = !*wants);
        browser::ask_to_notify();
    };
    move || {
        is_offered.get().then(|| view! {
        <button type="button" class="quiet" aria-pressed=move || wants_notice.get().to_string() on:click=switch>"Notify me"</button>
    })
    }
}
