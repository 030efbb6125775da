//! The header of a session page, with the session's topic, status and forks.

use leptos::prelude::*;
use protocol::{
    Event, Pause, SessionSpec, SessionState,
    archive::{SessionMetadata, VisibleFork},
    text::{count, headline},
};
use transcript::Transcript;

use super::{
    context::ContextList,
    live::{LiveSession, TranscriptRenderTarget},
    toolbar::Toolbar,
};
use crate::{
    IntoErasedView,
    parts::{LocalTime, MessageText, SessionRow, StatusBadge},
    visitor::visitor,
};

/// The maximum length of the heading. A longer topic is shown in full in a collapsed section below
/// it.
const MAX_HEADING_CHARS: usize = 160;
/// A longer heading is set in smaller type, so that it leaves room for the answer.
const MAX_LARGE_HEADING_CHARS: usize = 80;

pub(super) fn title(spec: &SessionSpec, metadata: &SessionMetadata) -> String {
    headline(metadata.title_of(spec), MAX_HEADING_CHARS)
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

fn backgrounds(spec: &SessionSpec) -> Option<&'static str> {
    let has_team_background = spec.team_background.is_some();
    if spec.has_personal_background && has_team_background {
        Some("Started with its owner's saved background and the team's.")
    } else if spec.has_personal_background {
        Some("Started with its owner's saved background.")
    } else if has_team_background {
        Some("Started with the team's saved background.")
    } else {
        None
    }
}

#[component]
pub(super) fn Heading(live: LiveSession) -> impl IntoView {
    let (spec, started) = live
        .transcript
        .with_untracked(|transcript| (transcript.spec.clone(), transcript.created_at));
    let state = live.memo(|transcript| transcript.state.clone());
    let metadata = Memo::new(move |_| live.annotations.read().metadata.clone());
    let kind = live.transcript.with_untracked(kind);
    let backgrounds = backgrounds(&spec);
    let title = Memo::new(move |_| title(&live.transcript.read_untracked().spec, &metadata.read()));
    let has_label = spec.label.is_some();
    let is_excerpt = move || !has_label && metadata.read().title.is_none();
    let full_topic = move || {
        (title.get() != spec.topic).then(|| view! {
        <details open=live.render_target == TranscriptRenderTarget::File><summary>"The whole topic"</summary><div class="plain" dir="auto">{spec.topic.clone()}</div></details>
    })
    };
    let ownership = move || {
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
            <p class="label"><span>{format!("{kind} · ")} <LocalTime at=started /> {ownership}</span> {move || view! { <StatusBadge state=state.get() /> }}</p>
            <h1 dir="auto" class:excerpt=is_excerpt class:long=move || { title.read().chars().count() > MAX_LARGE_HEADING_CHARS }>{title}</h1>
            {full_topic}
            {metadata.get_untracked().study.filter(|_| live.render_target == TranscriptRenderTarget::Page).map(|study| view! { <p class="faint"><a href=crate::link(format!("/studies/{study}"))>"Back to its study"</a></p> })}
            {backgrounds.map(|text| view! { <p class="faint">{text}</p> })}
            {move || view! { <ContextList live context=live.context.get() /> }}
            {visitor().has_app_access.then(|| view! { {fork_origin(live)} <Toolbar live /> {open_forks(live)} {forks(live)} })}
            {move || halt_notice(state.get(), live.annotations.read_untracked().may_change)}
        </header>
    }
    .erased()
}

fn open_forks(live: LiveSession) -> AnyView {
    let forks = Memo::new(move |_| live.annotations.read().open_forks.clone());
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

fn forks(live: LiveSession) -> AnyView {
    let forks = Memo::new(move |_| live.annotations.read().forks.clone());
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

/// Explains why the session halted before finishing, with a link to the controls below its last
/// turn.
fn halt_notice(state: SessionState, may_change: bool) -> Option<AnyView> {
    let is_unexpected = matches!(
        state,
        SessionState::Failed { .. }
            | SessionState::Interrupted
            | SessionState::Paused { reason: Pause::Budget | Pause::Cap }
    );
    is_unexpected.then(|| view! {
        <p class="callout bad halt"><MessageText text=state.explain() /> {may_change.then(|| view! { " " <a href="#controls">"Go on from here"</a> })}</p>
    }.erased())
}

/// Renders a link to the session that this one was forked from, or returns `None` if it is not a
/// fork.
fn fork_origin(live: LiveSession) -> Option<AnyView> {
    let (parent, turn) = live.transcript.with_untracked(|transcript| {
        transcript.entries.iter().rev().find_map(|entry| match &entry.event {
            Event::Forked { parent, turn } => Some((parent.to_string(), *turn)),
            _ => None,
        })
    })?;
    let fork_origin = view! {
        <p class="faint">
            "Forked from " <a href=crate::link(format!("/s/{parent}"))>{parent.clone()}</a> {format!(" after turn {turn}. ")}
            <a href=crate::link(format!("/s/{}/compare", live.id()))>"Read them side by side"</a>
        </p>
    };
    Some(fork_origin.erased())
}
