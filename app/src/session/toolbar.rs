//! The toolbar of actions on a whole session: forward, star, export, share, edit and delete.

use leptos::prelude::*;
use protocol::archive::{SessionMetadata, ShareLink};

use super::{forward::ForwardMenu, live::LiveSession, metadata::MetadataForm};
use crate::{
    IntoErasedView,
    form::{Checkbox, Input, Select, ShownValue, choices},
    parts::{CopyButton, LocalTime, Tags},
    visitor::visitor,
};

#[component]
pub(super) fn Toolbar(live: LiveSession) -> impl IntoView {
    let is_starred = Memo::new(move |_| live.annotations.read().metadata.starred);
    let tags = Memo::new(move |_| live.annotations.read().metadata.tags.clone());
    let export = move |(format, label): (&str, &'static str)| {
        view! {
            <li><a href=crate::link(format!("/api/v1/sessions/{}/export?format={format}", live.id())) download="">{label}</a></li>
        }
    };
    let formats = [
        ("md", "Markdown"),
        ("html", "One HTML file, for reading and printing"),
        ("madr", "A decision record (MADR)"),
        ("json", "JSON, which imports again"),
    ];
    view! {
        <div class="toolbar">
            <ForwardMenu live />
            <MetadataForm live>
                <button class="quiet icon-star" name="form[action]" value=move || if is_starred.get() { "unstar" } else { "star" } aria-pressed=move || is_starred.get().to_string()>"Star"</button>
            </MetadataForm>
            <details name="tools"><summary class="icon-download">"Export"</summary><ul class="sheet menu">{formats.map(export).collect_view()}</ul></details>
            {visitor().may_write.then(|| view! {
                <a class="quiet icon-attach" href=crate::link(format!("/new?session={}", live.id())) title="Start a new session with this one as context">"Build on it"</a>
            })}
            {live.annotations.read_untracked().may_change.then(|| (share_menu(live), edit_menu(live)))}
            {move || view! { <Tags tags=tags.get() /> }}
        </div>
        {move || open_links_notice(live)}
    }
    .erased()
}

/// Says that a private session's share links still work, and offers to revoke them.
fn open_links_notice(live: LiveSession) -> Option<AnyView> {
    let annotations = live.annotations.read();
    let tokens: Vec<&str> = annotations.shares.iter().map(|share| share.token.as_str()).collect();
    let links = protocol::text::count(tokens.len() as u64, "share link");
    let tokens = Some(tokens.join(","))
        .filter(|tokens| annotations.metadata.private && !tokens.is_empty())?;
    let notice = view! {
        <MetadataForm live class="callout offer">
            <span role="status">{format!("This session is private, but it can still be read through {links}.")}</span>
            <input type="hidden" name="form[text]" value=tokens />
            <button class="button" name="form[action]" value="revoke">"Revoke every link"</button>
        </MetadataForm>
    };
    Some(notice.erased())
}

fn edit_menu(live: LiveSession) -> AnyView {
    let stored = move || {
        let SessionMetadata { title, tags, private, keep, .. } = &live.annotations.read().metadata;
        (title.clone().unwrap_or_default(), tags.join(", "), *private, *keep)
    };
    // The fields track the stored metadata, except while they hold unsaved edits.
    let shown = RwSignal::new(untrack(stored));
    let is_edited = RwSignal::new(false);
    Effect::new(move || {
        if !is_edited.get() {
            shown.set(stored());
        }
    });
    let fields = move |(title, tags, private, keep): (String, String, bool, bool)| {
        view! {
            <div class="stack" on:input=move |_| is_edited.set(true)>
                <ShownValue name="form[seen][text]" value=title.clone() />
                <ShownValue name="form[seen][tags]" value=tags.clone() />
                <ShownValue name="form[seen][switch]" value=if private { "on" } else { "" } />
                <Input name="form[text]" field="title" label="Title" value=title placeholder="The topic" />
                <Input name="form[tags]" label="Tags, with commas between them" value=tags />
                <Checkbox name="form[switch]" checked=private label="Private: only its owner finds it, and their forks of it" />
                <ShownValue name="form[seen][keep]" value=if keep { "on" } else { "" } />
                <Checkbox name="form[keep]" checked=keep label="Keep it when old sessions are deleted" />
            </div>
        }
    };
    view! {
        <details name="tools">
            <summary class="icon-edit">"Edit"</summary>
            <MetadataForm live class="sheet" done="Saved." on_success=move || is_edited.set(false)>
                <For each=move || [shown.get()] key=Clone::clone children=fields />
                <p class="actions">
                    <button class="button primary" name="form[action]" value="edit">"Save"</button>
                    <button class="button bad" name="form[action]" value="delete" on:click=move |_| live.is_leaving.set_value(true)>"Move to the trash"</button>
                </p>
            </MetadataForm>
        </details>
    }
    .erased()
}

fn share_menu(live: LiveSession) -> AnyView {
    let origin = visitor().origin;
    let host = origin.split("://").nth(1).unwrap_or_default();
    let is_loopback = ["localhost", "127.", "[::1]"].iter().any(|start| host.starts_with(start));
    let link = move |ShareLink { token, include_materials, expires_at, .. }| {
        let address = format!("{origin}/shared/{token}");
        let anchor = format!("link-{token}");
        view! {
            <MetadataForm live class="link">
                <input type="hidden" name="form[text]" value=token />
                <code id=anchor.clone()>{address}</code>
                <span class="faint">
                    {if include_materials { "With context, tool output and files" } else { "The turns and the answers" }}
                    {expires_at.map(|at| view! { ", until " <LocalTime at /> })}
                </span>
                <CopyButton from=format!("#{anchor}") what="the link" />
                <button class="quiet" name="form[action]" value="revoke">"Revoke"</button>
            </MetadataForm>
        }
    };
    view! {
        <details name="tools">
            <summary class="icon-link">"Share"</summary>
            <div class="sheet">
                {is_loopback.then(|| view! { <p class="callout">"This server's address works only on this computer, so nobody else can open a link to it. Use Forward to send them the answer."</p> })}
                <For each=move || live.annotations.get().shares key=|share| share.token.clone() children=link />
                <MetadataForm live class="stack">
                    <p class="faint">"Anyone who has a link can watch and read, with no account. The models may have repeated the context or a saved background in their turns."</p>
                    <Select name="form[number]" label="The link lasts" value="7" choices=choices([("7", "A week"), ("1", "A day"), ("30", "30 days"), ("", "Until it is revoked")]) />
                    <Checkbox name="form[switch]" label="Include the context, tool output and files" />
                    <p><button class="button primary" name="form[action]" value="share">"Make a link"</button></p>
                </MetadataForm>
            </div>
        </details>
    }
    .erased()
}
