//! What a session is about, how it stands, and its forks.

use leptos::prelude::*;
use protocol::{
    Event, Pause, Spec, State,
    archive::{Metadata, VisibleFork},
    text::{count, headline},
};
use transcript::Transcript;

use super::{
    context::ContextList,
    live::{Live, Purpose},
    toolbar::Toolbar,
};
use crate::{
    Erase,
    parts::{Advice, SessionRow, Status, When},
    visitor::visitor,
};

/// A topic longer than this is folded under its first words.
const HEADING_CHARS: usize = 160;

pub(super) fn title(spec: &Spec, metadata: &Metadata) -> String {
    headline(metadata.title_of(spec), HEADING_CHARS)
}

fn kind(Transcript { spec, mode, .. }: &Transcript) -> String {
    let tools = match spec.tools.as_ref().map(|tools| tools.workspaces) {
        None => "",
        Some(protocol::Workspaces::Unconfined) => " with tools and no sandbox",
        Some(_) => " with tools",
    };
    let style = if mode.has_sides() { format!("{} ", spec.style) } else { String::new() };
    format!("{style}{}{tools}", spec.mode.label())
}

fn backgrounds(spec: &Spec) -> Option<&'static str> {
    match (spec.has_personal_background, spec.team_background.is_some()) {
        (true, true) => Some("Started with its owner's saved background and the team's."),
        (true, false) => Some("Started with its owner's saved background."),
        (false, true) => Some("Started with the team's saved background."),
        (false, false) => None,
    }
}

#[component]
pub(super) fn Heading(live: Live) -> impl IntoView {
    let (spec, started) = live
        .transcript
        .with_untracked(|transcript| (transcript.spec.clone(), transcript.created_at));
    let state = live.memo(|transcript| transcript.state.clone());
    let metadata = Memo::new(move |_| live.extras.read().metadata.clone());
    let kind = live.transcript.with_untracked(kind);
    let backgrounds = backgrounds(&spec);
    let title = Memo::new(move |_| title(&live.transcript.read_untracked().spec, &metadata.read()));
    let whole = move || {
        (title.get() != spec.topic).then(|| view! {
        <details open=live.purpose == Purpose::File><summary>"The whole topic"</summary><div class="plain" dir="auto">{spec.topic.clone()}</div></details>
    })
    };
    let whose = move || {
        metadata.with(|metadata| {
            [metadata.owner.as_deref(), metadata.private.then_some("private")]
                .into_iter()
                .flatten()
                .map(|fact| format!(" · {fact}"))
                .collect::<String>()
        })
    };
    view! {
        <header class="heading">
            <p class="label"><span>{format!("{kind} · ")} <When at=started /> {whose}</span> {move || view! { <Status state=state.get() /> }}</p>
            <h1 dir="auto">{title}</h1>
            {whole}
            {metadata.get_untracked().study.filter(|_| live.purpose == Purpose::Page).map(|study| view! { <p class="faint"><a href=crate::link(format!("/studies/{study}"))>"Back to its study"</a></p> })}
            {backgrounds.map(|text| view! { <p class="faint">{text}</p> })}
            {move || view! { <ContextList live context=live.context.get() /> }}
            {visitor().is_inside.then(|| view! { {origin(live)} <Toolbar live /> {open_forks(live)} {forks(live)} })}
            {move || halt(state.get(), live.extras.read_untracked().may_change)}
        </header>
    }
    .erased()
}

fn open_forks(live: Live) -> AnyView {
    let forks = Memo::new(move |_| live.extras.read().open_forks.clone());
    let fork = |VisibleFork { id, owner }| {
        view! { <li><a href=crate::link(format!("/s/{id}"))>{id.to_string()}</a> {owner.map(|owner| format!(", by {owner}"))}</li> }
    };
    let callout = move || {
        (!forks.read().is_empty()).then(|| view! {
            <div class="callout forks" role="status">
                "This session is private, but the team can still read these forks of it, which hold its context. Their owners or an admin can make them private."
                <ul>{forks.get().into_iter().map(fork).collect_view()}</ul>
            </div>
        })
    };
    callout.erased()
}

fn forks(live: Live) -> AnyView {
    let forks = Memo::new(move |_| live.extras.read().forks.clone());
    let fork = |session: protocol::SessionSummary| {
        let address = crate::link(format!("/s/{}/compare", session.id));
        view! { <SessionRow session><p><a href=address>"Compare"</a></p></SessionRow> }
    };
    view! {
        <details class="fork-list" hidden=move || forks.read().is_empty()>
            <summary>{move || count(forks.read().len() as u64, "fork")}</summary>
            <ul class="sessions">{move || forks.get().into_iter().map(fork).collect_view()}</ul>
        </details>
    }
    .erased()
}

/// Why it has halted short of its end. The controls that mend it are under its last turn.
fn halt(state: State, may_change: bool) -> Option<AnyView> {
    let is_news = matches!(
        state,
        State::Failed { .. }
            | State::Interrupted
            | State::Paused { reason: Pause::Budget | Pause::Cap }
    );
    is_news.then(|| view! {
        <p class="callout bad halt"><Advice text=state.explain() /> {may_change.then(|| view! { " " <a href="#controls">"Go on from here"</a> })}</p>
    }.erased())
}

/// The session that this one was forked from, if any.
fn origin(live: Live) -> Option<AnyView> {
    let (parent, turn) = live.transcript.with_untracked(|transcript| {
        transcript.entries.iter().rev().find_map(|entry| match &entry.event {
            Event::Forked { parent, turn } => Some((parent.to_string(), *turn)),
            _ => None,
        })
    })?;
    let origin = view! {
        <p class="faint">
            "Forked from " <a href=crate::link(format!("/s/{parent}"))>{parent.clone()}</a> {format!(" after turn {turn}. ")}
            <a href=crate::link(format!("/s/{}/compare", live.id()))>"Read them side by side"</a>
        </p>
    };
    Some(origin.erased())
}
