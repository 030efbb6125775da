//! The `/s/:id/compare` page, which shows a fork beside its parent from the turn at which they
//! diverge.

use leptos::prelude::*;
use leptos_meta::Title;
use protocol::{Event, text::headline};
use transcript::Transcript;

use super::{
    data,
    live::{LiveSession, TranscriptRenderTarget},
    rows,
    verdict::current_verdict,
};
use crate::{IntoErasedView, page::PageError};

const PARENT_UNAVAILABLE: &str = "The original is in the trash, deleted or private, so there is nothing to compare this fork with. The fork itself is whole.";

/// Returns the round and sequence number of each turn and note after turn `shared`. A note counts
/// towards the round of the turn that follows it.
fn entries_after(transcript: &Transcript, shared: u32) -> Vec<(u32, i64)> {
    let mut entries = Vec::new();
    let mut notes = Vec::new();
    for entry in &transcript.entries {
        match &entry.event {
            Event::TurnFinished { turn } if turn.seat == protocol::SeatId::Judge => {}
            Event::TurnFinished { turn } if turn.number <= shared => notes.clear(),
            Event::TurnFinished { turn } => {
                entries.extend(notes.drain(..).chain([entry.seq]).map(|seq| (turn.round, seq)))
            }
            Event::Note { .. }
            | Event::Amended { .. }
            | Event::Continued { follow_up: Some(_), .. } => notes.push(entry.seq),
            _ => {}
        }
    }
    entries
}

pub async fn page(name: String) -> Result<AnyView, PageError> {
    let fork = data::load(name).await?;
    let no_parent = || protocol::InvalidInput::new("id", "This session is not a fork.");
    let (parent, shared) = fork.transcript.parent().ok_or_else(no_parent)?;
    let parent = data::load(parent.to_string()).await.map_err(|error| match error {
        PageError::NotFound => PageError::Refused(404, PARENT_UNAVAILABLE.to_owned()),
        other => other,
    })?;
    let topic = headline(&fork.transcript.spec.topic, 160);
    let sides = [("The original", parent), ("The fork", fork)].map(|(name, data)| {
        let entries = entries_after(&data.transcript, shared);
        let verdict = current_verdict(&data.transcript);
        let base = crate::link(format!("/s/{}", data.transcript.id));
        (name, LiveSession::new(data, TranscriptRenderTarget::Comparison, base), entries, verdict)
    });
    let rounds: std::collections::BTreeSet<u32> =
        sides.iter().flat_map(|(_, _, entries, _)| entries).map(|(round, _)| *round).collect();
    // Renders one round of the fork and of its parent side by side, or their verdicts if `round` is
    // `None`.
    let pair = |round: Option<u32>| {
        let side = |(name, live, entries, verdict): &(
            &'static str,
            LiveSession,
            Vec<(u32, i64)>,
            Option<i64>,
        )| {
            let own = entries
                .iter()
                .filter(|(of, _)| Some(*of) == round)
                .map(|(_, seq)| *seq)
                .chain(verdict.filter(|_| round.is_none()));
            let own: Vec<AnyView> = own.map(|seq| rows::entry(*live, seq)).collect();
            view! { <div class="stack"><a class="faint" href=live.base.get_value()>{*name}</a> {own.is_empty().then(|| view! { <p class="faint">"Nothing here."</p> })} {own}</div> }
        };
        let heading =
            round.map_or_else(|| "The answers".to_owned(), |round| format!("Round {round}"));
        view! { <h2 class="label round">{heading}</h2> <div class="pair">{sides.iter().map(side).collect_view()}</div> }
    };
    Ok(view! {
        <Title text="A fork and its original" />
        <div class="side-by-side">
            <h1 dir="auto">{topic}</h1>
            <p class="faint">{format!("The fork and its original are the same up to turn {shared}.")}</p>
            {sides.iter().any(|(.., verdict)| verdict.is_some()).then(|| pair(None))}
            {rounds.into_iter().map(|round| pair(Some(round))).collect_view()}
        </div>
    }
    .erased())
}
