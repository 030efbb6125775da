//! The new-session page, which is also the home page. The form is posted to the server as an
//! ordinary multipart upload, and CSS shows only the chosen mode's fields.

mod equivalents;
mod fields;
mod history;
mod import;
#[cfg(feature = "ssr")]
mod load;
mod plan;
mod presets;
mod question;
mod request;
mod sections;
mod start;
mod state;

use std::sync::Arc;

use leptos::{ev, html, prelude::*};
use protocol::InvalidInput;

#[cfg(feature = "hydrate")]
pub(crate) use self::history::forget_sent_draft;
#[cfg(feature = "ssr")]
pub(crate) use self::load::load;
pub(crate) use self::state::NewSessionPageData;
#[cfg(feature = "ssr")]
pub use self::{
    load::require_models,
    presets::{preset_names, preset_request},
    request::modes_on_form,
};
use self::{
    presets::{Presets, SavePreset},
    question::QuestionField,
    sections::{
        CollapsedFields, ContextFields, ContrarianAndJudge, ModePicker, SeatSettings, ToolSettings,
    },
    start::{EquivalentCommands, StartBar},
    state::{NewSessionState, SharedNewSessionPage},
};
use crate::{IntoErasedView, files::ReadAsSourceCheckbox, form::Form, parts::MessageText};

pub(crate) fn view(page: NewSessionPageData) -> AnyView {
    provide_context(Arc::new(page));
    view! { <NewSessionForm /> }.erased()
}

/// Saves the form in the page's history entry, and as the tab's draft once it has been changed.
fn keep_form(state: NewSessionState, is_posted: bool) {
    Effect::new(move |earlier: Option<(crate::HtmlFormValues, usize)>| {
        if earlier.is_none() {
            state.restore(is_posted);
            window_event_listener(ev::beforeunload, move |_| {
                _ = history::save(&state.form.read_untracked())
            });
        }
        let form = state.form.get();
        let file_count = form.uploads.len() + form.draft_uploads.len();
        if earlier.as_ref().map_or(is_posted, |(earlier, _)| *earlier != form) {
            history::save_draft(&form);
        }
        if earlier.map_or(is_posted, |(_, earlier)| earlier != file_count) {
            history::save(&form);
        }
        (form, file_count)
    });
}

#[component]
fn NewSessionForm() -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    let element = NodeRef::<html::Form>::new();
    let state = NewSessionState::new(page.clone(), element);
    let NewSessionState { form: typed, files, draft_files, .. } = state;
    keep_form(state, page.is_posted);

    let try_demo = move |click: ev::MouseEvent| {
        click.prevent_default();
        state.use_demo_seats();
    };
    let keyed_fields = move |parts: fn(NewSessionState) -> AnyView| {
        view! { <For each=move || [state.generation.get()] key=|generation| *generation children=move |_| parts(state) /> }
    };
    let send = move |submit: ev::SubmitEvent| {
        files.defer_submit_if_reading(&submit);
        draft_files.defer_submit_if_reading(&submit);
        if submit.default_prevented() {
            return;
        }
        let form = typed.get_untracked();
        history::save(&form);
        history::save_draft(&form);
        history::mark_draft_as_sent();
    };
    let save_to_history = move |_| {
        state.read_fields();
        history::save(&typed.read_untracked());
    };

    let none_ready = !page.backends.iter().any(|backend| backend.ready && backend.name != "demo");
    let has_option_error = page.error.as_ref().is_some_and(|error| {
        !["", "topic", "files", "diff", "pr", "branch", "web"].contains(&error.field.as_str())
    });
    let is_unfolded = has_option_error
        || page.form.is_on("preset")
        || !page.form.draft_uploads.is_empty()
        || !page.warnings.is_empty()
        || page.form.is_on("sessions");
    let warned = page.warnings.join(" ");
    view! {
        <h1 class="greeting">"What are you deciding?"</h1>
        {(!page.notice.is_empty()).then(|| view! { <p class="callout" class:good=page.is_posted role="status">{page.notice.clone()}</p> })}
        {(page.importable > 0).then(|| view! { <import::ImportOffer sessions=page.importable /> })}
        {none_ready.then(|| view! {
            <div class="callout offer" hidden=move || typed.read().get("agent1") == "demo">
                <span>{if page.may_add_models { "No model is ready yet. Adding one takes a minute." } else { "No model is ready yet. An admin can add one." }}</span>
                {page.may_add_models.then(|| view! { <a class="button primary" href=crate::link("/settings/models")>"Add a model"</a> })}
                <a class="button" href=crate::link("/new?demo=1") on:click=try_demo>"Try the demo"</a>
            </div>
        })}
        <p class="callout" hidden=move || !state.is_recorded_demo()>{protocol::DEMO_NOTICE}</p>
        {page.error.clone().map(error_banner)}
        {(!page.warnings.is_empty()).then(|| view! {
            <div class="callout warnings" role="alert">
                "Nothing has started yet. Press Start again to go on with this:"
                <ul>{page.warnings.iter().map(|text| view! { <li><MessageText text=text.clone() /></li> }).collect_view()}</ul>
            </div>
        })}
        <Form state=state.fields class="new" has_files=true node_ref=element on:input=move |_| state.read_fields() on:change=save_to_history on:submit=send on:keydown=presets::save_on_enter on:dragover=move |drag| files.on_drag(drag) on:drop=move |drag| files.on_drag(drag) on:paste=move |paste| files.on_paste(paste)>
            <input type="hidden" name="warned" value=warned />
            <div class="composer">
                <QuestionField typed files />
                {keyed_fields(|_| view! { <ModePicker /> <sections::ChangeToReview /> }.erased())}
                <StartBar typed>{keyed_fields(|_| view! { <sections::MainCheckboxes /> }.erased())}</StartBar>
            </div>
            <question::SimilarSessions typed />
            <details id="options" open=is_unfolded>
                <summary>"Seats and options"</summary>
                <div class="stack">
                    <Presets state />
                    {keyed_fields(|state| view! { <SeatSettings typed=state.form /> <ContextFields draft_files=state.draft_files /> <ContrarianAndJudge /> <ToolSettings /> <sections::LimitSettings /> }.erased())}
                    <CollapsedFields title="Save these settings as a preset" names=&["preset_name"]><SavePreset /></CollapsedFields>
                    <EquivalentCommands typed />
                    <ReadAsSourceCheckbox files name="as_source" />
                </div>
            </details>
        </Form>
        {crate::models::by_backend(&page.backends)}
    }
    .erased()
}

fn error_banner(error: InvalidInput) -> AnyView {
    let outcome =
        if error.field == "preset_name" { "Nothing was saved. " } else { "Nothing was started. " };
    view! { <p class="callout bad">{outcome} <MessageText text=error.message /></p> }.erased()
}
