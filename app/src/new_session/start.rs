//! The Start button, with a preview of the seats and cost, and the equivalent shell commands.

use leptos::prelude::*;
use protocol::{Document, InvalidInput};

use super::{equivalents, plan::LivePreview, state::SharedNewSessionPage};
use crate::{
    HtmlFormValues, IntoErasedView, UploadedDocument, browser,
    parts::{CopyButton, MessageText},
    visitor::visitor,
};

/// The Start button and the session's preview. `children` are the checkboxes that decide whether
/// the models are sent the saved texts about the user and their team.
#[component]
pub(super) fn StartBar(typed: Memo<HtmlFormValues>, children: Children) -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    let LivePreview { latest: plan, is_outdated } =
        LivePreview::track(page.plan.clone(), &page.form, typed);
    let shown = move || if is_outdated.get() { String::new() } else { plan.read().seating.clone() };
    let seats = Memo::new(move |_| plan.read().seats.clone());
    let change = |_| {
        super::state::open_options();
        let visible_select =
            browser::find("#options select").filter(|select| select.offset_parent().is_some());
        if let Some(control) = visible_select.or(browser::find("#options summary")) {
            drop(control.focus());
        }
    };
    let chip = move |(index, (name, agent)): (usize, (String, String))| {
        view! {
            <button type="button" class=format!("chip seat-{}", index % 6) on:click=change>
                {(!protocol::Seat::is_numbered_name(&name)).then(|| view! { <span class="faint">{name}</span> " " })} {agent}
            </button>
        }
    };
    let is_contrarian_silent = move || {
        let typed = typed.read();
        let is_chosen = !["", "demo"].contains(&typed.get("contrarian_backend"));
        is_chosen
            && !typed.is_on("contrarian_every")
            && typed.mode(&page.modes).is_ok_and(|mode| mode.takes("contrarian_every"))
    };
    view! {
        <input type="hidden" name="shown" value=shown />
        <div class="chips seats" class:outdated=is_outdated role="group" aria-label="Seats">{move || seats.get().into_iter().enumerate().map(chip).collect_view()}</div>
        <p class="callout" hidden=move || !is_contrarian_silent()>"The contrarian will not speak until you say after which rounds."</p>
        <div class="background">{children()} <span role="status">{move || plan.read().notice.clone()}</span></div>
        <div class="actions start">
            <span class="calls" class:outdated=is_outdated role="status">{move || view! { <MessageText text=plan.read().summary.clone() /> }}</span>
            <kbd class="scripted keys">"Ctrl-Enter"</kbd>
            <button class="button primary" aria-keyshortcuts="Control+Enter">"Start"</button>
        </div>
    }
    .erased()
}

#[component]
pub(super) fn EquivalentCommands(typed: Memo<HtmlFormValues>) -> impl IntoView {
    let page = StoredValue::new(expect_context::<SharedNewSessionPage>());
    let visitor = visitor();
    let by_name = |upload: &UploadedDocument| Document {
        name: Some(upload.title.clone()),
        ..Document::pasted(format!("THE TEXT OF {}", upload.title))
    };
    let chosen = Memo::new(move |_| {
        let page = page.get_value();
        let typed = typed.read();
        let mut request = typed.to_request(&page.modes)?;
        request.context.extend(typed.uploads.iter().map(by_name));
        if typed.mode(&page.modes)?.takes("draft") && request.draft.is_none() {
            request.draft = typed.draft_uploads.first().map(by_name);
        }
        for diff in &mut request.diff {
            *diff = Document { name: Some("change.diff".into()), ..Document::pasted("THE DIFF") }
        }
        if request.topic.trim().is_empty() && !typed.mode(&page.modes)?.takes_change() {
            request.topic = "YOUR QUESTION".to_owned();
        }
        Ok::<_, InvalidInput>((request, typed.mode(&page.modes)?.clone()))
    });
    let command = move || {
        chosen
            .get()
            .map(|(request, mode)| equivalents::command(&request, &mode))
            .unwrap_or_default()
    };
    let curl = move || {
        chosen
            .get()
            .map(|(request, _)| {
                equivalents::curl(&request, &visitor.origin, visitor.name.is_some())
            })
            .unwrap_or_default()
    };
    view! {
        <details class="equivalents">
            <summary>"The same as a command, and as curl"</summary>
            <pre id="command" tabindex="0">{command}</pre> <CopyButton from="#command" what="the command" />
            <pre id="curl" tabindex="0">{curl}</pre> <CopyButton from="#curl" what="the curl call" />
        </details>
    }
    .erased()
}
