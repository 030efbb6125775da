//! The sections below the transcript: the votes, the seats' files, the cited sources, the cost and
//! the downloads.

use leptos::prelude::*;
use protocol::{
    SeatId, Spend, WorkspaceSnapshot,
    text::{duration, size},
};

use super::{
    live::{LiveSession, TranscriptRenderTarget},
    verdict::VoteTable,
};
use crate::{IntoErasedView, escape_for_url, visitor::visitor};

const MAX_SOURCES: usize = 200;

#[component]
pub(super) fn SessionFooter(live: LiveSession) -> impl IntoView {
    let id = live.id();
    let offers_downloads = visitor().has_app_access;
    let has_ended = live.memo(|transcript| transcript.state.is_over());
    let votes = live.memo(|transcript| {
        transcript.votes().filter(|_| transcript.verdict().is_none() && transcript.state.is_over())
    });
    let files = live.memo(|transcript| transcript.files.clone());
    let downloads = live.memo(|transcript| {
        let result =
            if transcript.mode.drafter().is_some() { "The last draft" } else { "The answer" };
        let review = transcript.as_review();
        [
            transcript.result().map(|_| (result, "result.md")),
            transcript.verdict().map(|_| ("The answer, and how it came about", "synthesis.md")),
            review.map(|_| ("The report", "synthesis.md")),
            review.map(|_| ("The open findings, for a code host", "review.sarif")),
            Some(("The whole session", "conversation.json")),
        ]
    });
    let download = move |(description, name): (&'static str, &'static str)| {
        view! { <li><a href=crate::link(format!("/s/{id}/download/{name}")) download=name>{name}</a> <span class="faint">{description}</span></li> }
    };
    view! {
        {move || votes.get().map(|votes| view! { <VoteTable votes /> })}
        {move || files.get().into_iter().filter(|(_, snapshot)| *snapshot != WorkspaceSnapshot::default()).map(|(workspace, snapshot)| view! { <WorkspaceFiles live workspace snapshot /> }).collect_view()}
        {move || has_ended.get().then(|| view! {
            <CitedSources live />
            <CostTable live />
            {offers_downloads.then(|| view! {
                <section>
                    <h2 class="label">"Download"</h2>
                    <ul class="files">{downloads.get().into_iter().flatten().map(download.clone()).collect_view()}</ul>
                </section>
            })}
        })}
    }
    .erased()
}

/// Lists every URL that a turn links to, together with the turns that link to it.
#[component]
fn CitedSources(live: LiveSession) -> impl IntoView {
    let mut sources: Vec<(String, Vec<u32>)> = Vec::new();
    live.transcript.with_untracked(|transcript| {
        for (seq, turn) in transcript.all_turns().filter(|(_, turn)| turn.seat != SeatId::Judge) {
            let html = live.event_html(seq);
            for address in html.iter().flat_map(|html| html.links()).take(MAX_SOURCES) {
                let is_full = sources.len() == MAX_SOURCES;
                match sources.iter_mut().find(|(known, _)| *known == address) {
                    Some((_, turns)) if turns.last() == Some(&turn.number) => {}
                    Some((_, turns)) => turns.push(turn.number),
                    None if is_full => {}
                    None => sources.push((address, vec![turn.number])),
                }
            }
        }
    });
    let source = |(address, turns): (String, Vec<u32>)| {
        let shown = protocol::text::headline(address.trim_start_matches("https://"), 100);
        let turn = |number| view! { <a class="faint" href=format!("#turn-{number}")>{format!("turn {number}")}</a> };
        view! { <li><a href=address target="_blank" rel="noopener noreferrer nofollow">{shown}</a> {turns.into_iter().take(6).map(turn).collect_view()}</li> }
    };
    let limit = (sources.len() == MAX_SOURCES)
        .then(|| format!(" Only the first {MAX_SOURCES} are listed."));
    (!sources.is_empty()).then(|| {
        view! {
            <section class="sources">
                <h2 class="label">"Sources cited"</h2>
                <ul class="files">{sources.into_iter().map(source).collect_view()}</ul>
                <p class="faint">"As the seats gave them. None has been fetched. Each turn says which of its own it had seen." {limit}</p>
            </section>
        }
    })
}

#[component]
fn WorkspaceFiles(
    live: LiveSession,
    workspace: String,
    snapshot: WorkspaceSnapshot,
) -> impl IntoView {
    let file = |file: protocol::WorkspaceSnapshotFile| {
        let path: Vec<String> = file.path.split('/').map(escape_for_url).collect();
        let address = (live.render_target == TranscriptRenderTarget::Page).then(|| {
            format!(
                "{}/files/{}/{}",
                live.base.get_value(),
                escape_for_url(&workspace),
                path.join("/")
            )
        });
        view! { <li><a href=address download="">{file.path}</a> <span class="faint">{size(file.bytes)}</span></li> }
    };
    let left_out = snapshot
        .left_out
        .into_iter()
        .map(|description| view! { <li class="faint">{format!("Not kept: {description}")}</li> });
    view! {
        <section>
            <h2 class="label">{format!("Files in workspace {workspace}")}</h2>
            <ul class="files">{snapshot.files.into_iter().map(file).collect_view()} {left_out.collect_view()}</ul>
        </section>
    }
}

#[component]
fn CostTable(live: LiveSession) -> impl IntoView {
    let rows = live.memo(|transcript| {
        let seats = transcript
            .spec
            .seats
            .iter()
            .map(|seat| (transcript.name_of(&seat.id), transcript.spend_of(seat)));
        seats.chain([("Total".to_owned(), transcript.spend)]).collect::<Vec<_>>()
    });
    let row = |(name, spend): (String, Spend)| {
        view! {
            <tr>
                <th scope="row">{name}</th>
                <td>{spend.calls}</td>
                <td>{spend.token_cell()}</td>
                <td>{duration(spend.millis)}</td>
                <td>{spend.cost_cell()}</td>
            </tr>
        }
    };
    view! {
        <section>
            <h2 class="label">"Cost"</h2>
            <table class="figures costs">
                <thead><tr><th>"Model"</th><th>"Calls"</th><th>"Tokens"</th><th>"Time"</th><th>"Cost"</th></tr></thead>
                <tbody>{move || rows.get().into_iter().map(row).collect_view()}</tbody>
            </table>
        </section>
    }
}
