//! The bar that stays above a session: its rounds, how far it is, and what it has cost.

use leptos::prelude::*;
use transcript::Transcript;

use super::live::{Live, Purpose};
use crate::Erase;

/// Past this many, the rounds that are still to come are left out.
const MAX_AHEAD: u32 = 12;

fn round_begun(transcript: &Transcript) -> u32 {
    transcript.open.first().map_or(0, |open| open.round).max(transcript.round())
}

pub(super) fn round_now(transcript: &Transcript) -> u32 {
    round_begun(transcript).max(1)
}

/// The bar that stays at the top of the page, with `children` as its links.
#[component]
pub(super) fn Outline(live: Live, children: Children) -> impl IntoView {
    let tokens = live.memo(|transcript| format!("{} · ", transcript.spend.token_count()));
    let cost = live.memo(|transcript| transcript.spend.cost());
    view! {
        <div class="outline">
            <nav aria-label="Outline">{children()}</nav>
            <span class="faint spend"><span class="tokens">{tokens}</span>{cost}</span>
        </div>
    }
}

#[component]
pub(super) fn ArgumentLinks(live: Live) -> impl IntoView {
    let progress = live.memo(|transcript| {
        let begun = round_begun(transcript);
        let planned = if transcript.state.is_over() {
            begun
        } else {
            transcript.spec.rounds.min(begun + MAX_AHEAD)
        };
        (begun, planned, transcript.state.is_active())
    });
    let may_follow_up = live.purpose == Purpose::Page && live.extras.read_untracked().may_change;
    let has_verdict = live.memo(|transcript| transcript.verdict().is_some());
    let has_claims =
        live.memo(|transcript| transcript.verdict().is_some_and(|it| !it.claims.is_empty()));
    let round = move |round: u32| {
        move || match progress.get() {
            (begun, _, is_active) if round <= begun => {
                let is_current = (is_active && round == begun).then_some("step");
                view! { <a href=format!("#round-{round}") aria-label=format!("Round {round}") aria-current=is_current>{round}</a> }.erased()
            }
            _ => view! { <span class="ahead" aria-hidden="true">{round}</span> }.erased(),
        }
    };
    view! {
        {move || has_verdict.get().then(|| view! { <a href="#verdict">"Answer"</a> })}
        {move || has_claims.get().then(|| view! { <a href="#claims">"Who agrees"</a> })}
        {move || (has_verdict.get() && may_follow_up).then(|| view! { <a href="#controls">"Follow up"</a> })}
        <span class="faint">"Round"</span>
        <For each=move || 1..=progress.get().1 key=|round| *round children=round />
    }
}
