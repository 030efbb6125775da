//! The new-session page, which is also the home page. The form is posted to the server as an
//! ordinary multipart upload, and CSS shows only the chosen mode's fields.

mod equivalents;
mod fields;
mod history;
mod import;
mod plan;
mod presets;
mod question;
mod request;
mod sections;
mod start;
mod state;

use std::sync::Arc;

use leptos::{context::Provider, html, prelude::*};
use protocol::InvalidInput;
use web_sys::{FormData, js_sys};

#[cfg(feature = "hydrate")]
pub(crate) use self::history::take_unsent;
pub(crate) use self::state::NewSessionPageData;
use self::{
    presets::{Presets, SavePreset},
    question::QuestionField,
    sections::{
        CollapsedFields, ContextFields, ContrarianAndJudge, ModePicker, SeatSettings, ToolSettings,
    },
    start::{EquivalentCommands, StartBar},
    state::{InitialFormValues, SharedNewSessionPage, open_options},
};
#[cfg(feature = "ssr")]
pub use self::{
    presets::{preset_names, preset_request},
    request::modes_on_form,
};
use crate::{
    HtmlFormValues, IntoErasedView,
    files::{FormFiles, ReadAsSourceCheckbox},
    parts::MessageText,
    sending::IdempotencyField,
};

#[cfg(feature = "ssr")]
pub(crate) async fn load(
    demo: bool,
    mode: Option<String>,
    preset: Option<String>,
    topic: Option<String>,
    session: Option<String>,
) -> Result<NewSessionPageData, crate::page::PageError> {
    use protocol::api::BackgroundScope;

    use self::state::default_form;
    use crate::models::BackendOption;

    let engine = crate::request::engine()?;
    engine.require_write_access()?;
    let backends = engine.backend_statuses().await?;
    let config = &engine.host().config;
    let posted = crate::FormPostResult::in_this_request();
    let (form, mut error) = posted.clone().refusal();
    let modes = modes_on_form();
    // An error names a seat by its request field, but the form uses the mode's option name for that
    // seat.
    if let (Some(error), Ok(mode)) = (&mut error, form.mode(&modes))
        && let Some(seat) = mode.single_seats().find(|seat| seat.field.as_str() == error.field)
    {
        error.field.clone_from(&seat.option_name);
    }

    let mut page = NewSessionPageData {
        preset: preset.unwrap_or_else(|| form.get("preset").to_owned()),
        form,
        blank: default_form(&modes, &backends, demo),
        demo: default_form(&modes, &backends, true),
        importable: if engine.caller().is_admin() {
            engine.legacy().legacy_sessions_to_import().await?.len()
        } else {
            0
        },
        modes,
        error,
        warnings: Vec::new(),
        backends: backends.into_iter().map(BackendOption::from).collect(),
        plan: plan::NewSessionPreview::default(),
        runners: engine
            .runners()
            .list()?
            .into_iter()
            .map(|runner| format!("runner:{}", runner.model))
            .collect(),
        presets: engine.archive().presets().await?,
        similar: engine.archive().similar(topic.as_deref().unwrap_or_default()).await?,
        has_preset_files: false,
        has_team_background: !engine.background(BackgroundScope::Team).await?.is_empty(),
        has_personal_background: !engine.background(BackgroundScope::Personal).await?.is_empty(),
        has_colleagues: engine.has_colleagues().await?,
        may_add_models: engine.caller().is_admin(),
        readable: config.sandbox.allow_read.iter().map(|path| path.display().to_string()).collect(),
        allows_no_sandbox: config.sandbox.allow_no_sandbox,
    };

    if let crate::FormPostResult::Kept { form, preset } = posted {
        page.form = form;
        page.preset = preset;
        page.form.set("preset_name", "");
    } else if let crate::FormPostResult::Warned { form, warnings } = posted {
        page.preset = form.get("preset").to_owned();
        page.form = form;
        page.warnings = warnings;
    } else if page.error.is_none() {
        page.form = page.with_preset(&page.preset);
        if !page.preset.is_empty() {
            page.form.documents = engine.archive().preset_documents(&page.preset).await?;
            page.has_preset_files = true;
        }
        if let Some(session) = session {
            page.form.set("sessions", &session);
        }
        if let Some(mode) = &mode {
            page.form.set("mode", mode);
        }
        if let Some(topic) = &topic
            && !topic.is_empty()
        {
            page.form.set("topic", topic);
        }
    }
    page.plan = plan::NewSessionPreview::of(&engine, &page.form, 0).await;
    Ok(page)
}

pub(crate) fn view(page: NewSessionPageData) -> AnyView {
    provide_context(InitialFormValues(Arc::new(page.form.clone())));
    provide_context(Arc::new(page));
    view! { <NewSessionForm /> }.erased()
}

fn read_form(element: &web_sys::HtmlFormElement) -> HtmlFormValues {
    let mut form = HtmlFormValues::default();
    for entry in
        FormData::new_with_form(element).into_iter().flat_map(|data| data.entries()).flatten()
    {
        let pair = js_sys::Array::from(&entry);
        // The fields named `kept` hold the attached documents, which are too large to parse on
        // every keystroke.
        if let Some(name) = pair.get(0).as_string().filter(|name| name != "kept")
            && let Some(value) = pair.get(1).as_string()
        {
            form.set(&name, &value);
        }
    }
    form
}

#[component]
fn NewSessionForm() -> impl IntoView {
    let page = expect_context::<SharedNewSessionPage>();
    let element = NodeRef::<html::Form>::new();
    let typed = RwSignal::new(page.form.clone());
    let preset = RwSignal::new(page.preset.clone());
    let read_typed = move || {
        if let Some(element) = element.get_untracked() {
            typed.set(read_form(&element));
        }
    };

    // Applying a preset raises this number, which is the key that makes Leptos rebuild the fields.
    let settings = RwSignal::new((0, InitialFormValues(Arc::new(page.form.clone()))));
    let show = move |form: HtmlFormValues, name: String| {
        typed.set(form.clone());
        settings.update(|(number, shown)| {
            *number += 1;
            *shown = InitialFormValues(Arc::new(form));
        });
        preset.set(name);
        request_animation_frame(read_typed);
    };

    // The user's own edits are tracked separately from the values that the latest preset filled in,
    // so that the edits can survive a change of preset.
    let own_edits = StoredValue::new(HtmlFormValues::default());
    let preset_form = StoredValue::new(page.with_preset(&page.preset));
    let files = FormFiles::new(page.form.documents.clone());
    if page.has_preset_files {
        files.mark_as_from_preset();
    }
    let apply = Callback::new({
        let page = page.clone();
        move |name: String| {
            page.record_own_edits(
                &mut own_edits.write_value(),
                &typed.read_untracked(),
                &preset_form.read_value(),
            );
            let mut form = page.with_preset_and_own(&name, &own_edits.read_value());
            preset_form.set_value(form.clone());
            form.set("preset", &name);
            form.set("topic", typed.read_untracked().get("topic"));
            history::save(&form);
            files.load_preset(
                page.presets.iter().any(|saved| saved.name == name).then(|| name.clone()),
            );
            show(form, name);
            open_options();
        }
    });
    let try_demo = {
        let page = page.clone();
        move |click: leptos::ev::MouseEvent| {
            click.prevent_default();
            let form = page.with_demo_seats(typed.get_untracked());
            history::set_topic(form.get("topic"));
            history::save(&form);
            show(form, preset.get_untracked());
        }
    };
    if let Some(error) = &page.error
        && error.field == "files"
    {
        files.show_errors(&error.message);
    }

    let save_to_history = move || {
        if let Some(element) = element.get_untracked() {
            history::save(&read_form(&element));
        }
    };
    Effect::new({
        let page = page.clone();
        move || match history::restore() {
            Some(mut form) => {
                let name = form.get("preset").to_owned();
                for document in std::mem::take(&mut form.documents) {
                    files.push(document);
                }
                if element
                    .get_untracked()
                    .is_some_and(|element| read_form(&element).differs_in_options(&form))
                {
                    open_options();
                }
                preset_form.set_value(page.with_preset(&name));
                show(form, name);
            }
            // The user may have begun to type before the page was hydrated.
            None => read_typed(),
        }
    });

    let keyed_fields = move |parts: fn(RwSignal<HtmlFormValues>) -> AnyView| {
        let with_values = move |(_, shown): (u32, InitialFormValues)| view! { <Provider value=shown>{parts(typed)}</Provider> };
        view! { <For each=move || [settings.get()] key=|(number, _)| *number children=with_values /> }
    };
    let send = move |submit: leptos::ev::SubmitEvent| {
        if files.defer_submit_if_reading() {
            return submit.prevent_default();
        }
        save_to_history();
        let form = element.get_untracked().map(|element| read_form(&element)).unwrap_or_default();
        history::save_unsent(HtmlFormValues { documents: untrack(|| files.documents()), ..form });
    };

    let none_ready = !page.backends.iter().any(|backend| backend.ready && backend.name != "demo");
    let has_option_error = page
        .error
        .as_ref()
        .is_some_and(|error| !["topic", "files", "diff"].contains(&error.field.as_str()));
    let is_unfolded = has_option_error
        || !page.preset.is_empty()
        || !page.warnings.is_empty()
        || page.form.is_on("sessions");
    view! {
        <h1 class="greeting">"What are you deciding?"</h1>
        {(page.importable > 0).then(|| view! { <import::ImportOffer sessions=page.importable /> })}
        {none_ready.then(|| view! {
            <div class="callout offer" hidden=move || typed.read().get("agent1") == "demo">
                <span>{if page.may_add_models { "No model is ready yet. Adding one takes a minute." } else { "No model is ready yet. An admin can add one." }}</span>
                {page.may_add_models.then(|| view! { <a class="button primary" href=crate::link("/settings/models")>"Add a model"</a> })}
                <a class="button" href=crate::link("/new?demo=1") on:click=try_demo>"Try the scripted demo"</a>
            </div>
        })}
        {page.error.clone().map(error_banner)}
        {(!page.warnings.is_empty()).then(|| view! {
            <div class="callout warnings" role="alert">
                "Nothing has started yet. Press Start again to go on with this:"
                <ul>{page.warnings.iter().map(|text| view! { <li><MessageText text=text.clone() /></li> }).collect_view()}</ul>
            </div>
        })}
        <form class="new" method="post" action=crate::link("/new") enctype="multipart/form-data" node_ref=element on:input=move |_| read_typed() on:change=move |_| save_to_history() on:submit=send on:keydown=presets::save_on_enter on:dragover=move |drag| files.on_drag(drag) on:drop=move |drag| files.on_drag(drag) on:paste=move |paste| files.on_paste(paste)>
            <IdempotencyField name="once" />
            <input type="hidden" name="preset" value=move || preset.get() />
            <input type="hidden" name="warned" value=page.warnings.join(" ") />
            <div class="composer">
                <QuestionField typed files />
                {keyed_fields(|_| view! { <ModePicker /> <sections::ChangeToReview /> }.erased())}
                <StartBar typed files>{keyed_fields(|_| view! { <sections::MainCheckboxes /> }.erased())}</StartBar>
            </div>
            <question::SimilarSessions typed />
            <details id="options" open=is_unfolded>
                <summary>"Seats and options"</summary>
                <div class="stack">
                    <Presets apply chosen=preset />
                    {keyed_fields(|typed| view! { <SeatSettings typed /> <ContextFields /> <ContrarianAndJudge /> <ToolSettings /> <sections::LimitSettings /> }.erased())}
                    <CollapsedFields title="Save these settings as a preset" names=&["preset_name"]><SavePreset /></CollapsedFields>
                    <EquivalentCommands typed files />
                    <ReadAsSourceCheckbox files name="as_source" />
                </div>
            </details>
        </form>
        {crate::models::by_backend(&page.backends)}
    }
    .erased()
}

fn error_banner(error: InvalidInput) -> AnyView {
    let is_preset_error = error.field == "preset_name";
    view! {
        <p class="callout bad">
            {if is_preset_error { "Nothing was saved. " } else { "Nothing was started. " }}
            <MessageText text=if error.field == "files" { "Some files were not taken.".to_owned() } else { error.message } />
            {is_preset_error.then(|| view! { " " <a href="#saving">"Go to the preset"</a> })}
        </p>
    }
    .erased()
}
