//! The sticky bar above a session, which links to its rounds and shows its progress and cost.

use leptos::prelude::*;
use transcript::Transcript;

use super::live::{LiveSession, TranscriptRenderTarget};
use crate::IntoErasedView;

/// The maximum number of rounds not yet started that the bar at the top of the page shows.
const MAX_FUTURE_ROUNDS: u32 = 12;

fn latest_started_round(transcript: &Transcript) -> u32 {
    transcript.open.first().map_or(0, |open| open.round).max(transcript.round())
}

pub(super) fn current_round(transcript: &Transcript) -> u32 {
    latest_started_round(transcript).max(1)
}

/// The bar that stays at the top of the page, with `children` as its links.
#[component]
pub(super) fn Outline(live: LiveSession, children: Children) -> impl IntoView {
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
pub(super) fn ArgumentLinks(live: LiveSession) -> impl IntoView {
    let progress = live.memo(|transcript| {
        let begun = latest_started_round(transcript);
        let planned = if transcript.state.is_over() {
            begun
        } else {
            transcript.spec.rounds.min(begun + MAX_FUTURE_ROUNDS)
        };
        (begun, planned, transcript.state.is_active())
    });
    let may_follow_up = live.render_target == TranscriptRenderTarget::Page
        && live.annotations.read_untracked().may_change;
    let has_verdict = live.memo(|transcript| transcript.verdict().is_some());
    let has_claims = live
        .memo(|transcript| transcript.verdict().is_some_and(|verdict| !verdict.claims.is_empty()));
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
