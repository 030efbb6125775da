//! The first page. The form posts to the server as an ordinary upload, and CSS shows each mode's fields.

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

use std::sync::Arc;

use leptos::{context::Provider, html, prelude::*};
use protocol::{InvalidInput, ModeDescription, SessionSummary, archive::Preset};
use serde::{Deserialize, Serialize};
use web_sys::{FormData, js_sys};

#[cfg(feature = "hydrate")]
pub(crate) use self::history::forget_unsent;
#[cfg(feature = "ssr")]
pub use self::presets::{preset_names, preset_request};
use self::{
    presets::{Presets, SavePreset},
    question::Question,
    sections::{Context, Deciding, Modes, More, Seats, Tools},
    start::{Equivalents, Start},
};
use crate::{
    Erase, Form, browser,
    files::{AsSource, Files},
    models::Offer,
    parts::Advice,
    sending::IdempotencyField,
};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FormPage {
    modes: Vec<Arc<ModeDescription>>,
    form: Form,
    /// The form with nothing typed and no preset.
    blank: Form,
    /// The same for the scripted demo.
    demo: Form,
    /// How many of the original tool's sessions wait to be imported.
    importable: usize,
    preset: String,
    error: Option<InvalidInput>,
    warnings: Vec<String>,
    backends: Vec<Offer>,
    plan: plan::Plan,
    runners: Vec<String>,
    presets: Vec<Preset>,
    similar: Vec<SessionSummary>,
    /// Whether the form's files are those of its preset, and not the person's own.
    has_preset_files: bool,
    has_team_background: bool,
    has_personal_background: bool,
    has_colleagues: bool,
    may_add_models: bool,
    readable: Vec<String>,
    allows_no_sandbox: bool,
}

type SharedFormPage = Arc<FormPage>;

/// What the fields below it start with.
#[derive(Clone)]
struct InitialValues(Arc<Form>);

/// A single answer is not worth a form.
#[cfg(feature = "ssr")]
pub fn modes_on_form() -> Vec<Arc<ModeDescription>> {
    modes::all().filter(|mode| mode.has_rounds()).collect()
}

#[cfg(feature = "ssr")]
pub(crate) async fn load(
    demo: bool,
    mode: Option<String>,
    preset: Option<String>,
    topic: Option<String>,
    session: Option<String>,
) -> Result<FormPage, crate::page::PageError> {
    use protocol::api::BackgroundScope;

    let engine = crate::request::engine()?;
    engine.check_may_write()?;
    let backends = engine.backend_statuses().await?;
    let config = &engine.host().config;
    let posted = crate::Posted::in_this_request();
    let (form, mut error) = posted.clone().refusal();
    let modes = modes_on_form();
    // A seat's fields have the name that its mode gives it.
    if let (Some(error), Ok(mode)) = (&mut error, form.mode(&modes))
        && let Some(seat) = mode.single_seats().find(|seat| seat.field.as_str() == error.field)
    {
        error.field.clone_from(&seat.option_name);
    }
    let mut page = FormPage {
        preset: preset.unwrap_or_else(|| form.get("preset").to_owned()),
        form,
        blank: starting_form(&modes, &backends, demo),
        demo: starting_form(&modes, &backends, true),
        importable: if engine.caller().is_admin() {
            engine.legacy().legacy_sessions_to_import().await?.len()
        } else {
            0
        },
        modes,
        error,
        warnings: Vec::new(),
        backends: backends.into_iter().map(Offer::from).collect(),
        plan: plan::Plan::default(),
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
    if let crate::Posted::Kept { form, preset } = posted {
        page.form = form;
        page.preset = preset;
        page.form.set("preset_name", "");
    } else if let crate::Posted::Warned { form, warnings } = posted {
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
        for mode in &mode {
            page.form.set("mode", mode);
        }
        for topic in topic.iter().filter(|topic| !topic.is_empty()) {
            page.form.set("topic", topic);
        }
    }
    page.plan = plan::Plan::of(&engine, &page.form, 0).await;
    Ok(page)
}

/// Each seat starts on what it would get if it were left open. The demo has to be asked for.
#[cfg(feature = "ssr")]
fn starting_form(
    modes: &[Arc<ModeDescription>],
    backends: &[protocol::BackendStatus],
    demo: bool,
) -> Form {
    use protocol::{Request, SeatRequest};

    let mut form = Form::default();
    let mut show = |field: &str, seat: &SeatRequest| {
        form.set(field, if demo { "demo" } else { &seat.backend });
        for model in seat.model.iter().filter(|_| !demo) {
            form.set(&format!("{field}_model"), model);
        }
    };
    for mode in modes {
        let mut request = Request { contrarian_every: Some(1), ..Request::default() };
        // A refusal is shown in place of the cost.
        let _ = modes::fill_seats(&mut request, mode, backends.to_vec());
        for seat in mode.single_seats() {
            show(
                &seat.option_name,
                &request
                    .seat_mut(seat.field)
                    .clone()
                    .unwrap_or_else(|| SeatRequest::on(&seat.default_backend)),
            );
        }
        if let Some(group) = mode.seat_group().filter(|group| !group.wants_different_models) {
            let usual = SeatRequest::on(&group.default_agent.backend);
            let first = request.seats.first().unwrap_or(&usual);
            show("backend", first);
            let others = request.seats.iter().zip(1..).filter(|(seat, _)| *seat != first && !demo);
            for (seat, row) in others {
                show(&request::row_field(group, row), seat);
            }
        }
    }
    for first in modes.first().iter() {
        form.set("mode", first.name.as_str());
    }
    if demo {
        form.set("mode", request::USUAL_MODE);
        form.set(request::DIFFERENT_BACKEND, "demo");
        form.set("topic", "Should we try a four-day week?");
        form.set("rounds", "3");
    }
    form
}

pub(crate) fn view(page: FormPage) -> AnyView {
    provide_context(InitialValues(Arc::new(page.form.clone())));
    provide_context(Arc::new(page));
    view! { <Page /> }.erased()
}

fn read(element: &web_sys::HtmlFormElement) -> Form {
    let mut form = Form::default();
    for entry in
        FormData::new_with_form(element).into_iter().flat_map(|data| data.entries()).flatten()
    {
        let pair = js_sys::Array::from(&entry);
        // Documents are too large to read again at each key.
        if let Some(name) = pair.get(0).as_string().filter(|name| name != "kept")
            && let Some(value) = pair.get(1).as_string()
        {
            form.set(&name, &value);
        }
    }
    form
}

#[component]
fn Page() -> impl IntoView {
    let page = expect_context::<SharedFormPage>();
    let element = NodeRef::<html::Form>::new();
    let typed = RwSignal::new(page.form.clone());
    let preset = RwSignal::new(page.preset.clone());
    let look = move || element.get_untracked().iter().for_each(|element| typed.set(read(element)));
    // A preset builds the settings afresh, each time under a new number.
    let settings = RwSignal::new((0, InitialValues(Arc::new(page.form.clone()))));
    let show = move |form: Form, name: String| {
        typed.set(form.clone());
        settings.update(|(number, shown)| {
            (*number, *shown) = (*number + 1, InitialValues(Arc::new(form)))
        });
        preset.set(name);
        request_animation_frame(look);
    };
    // What the person has set themselves, and the form as the latest preset left it.
    let own = StoredValue::new(Form::default());
    let laid = StoredValue::new(page.with_preset(&page.preset));
    let files = Files::new(page.form.documents.clone());
    if page.has_preset_files {
        files.mark_as_presets();
    }
    let apply = Callback::new({
        let page = page.clone();
        move |name: String| {
            page.note_own(&mut own.write_value(), &typed.read_untracked(), &laid.read_value());
            let mut form = page.with_preset_and_own(&name, &own.read_value());
            laid.set_value(form.clone());
            form.set("preset", &name);
            form.set("topic", typed.read_untracked().get("topic"));
            history::keep(&form);
            files.load_preset(
                page.presets.iter().any(|saved| saved.name == name).then(|| name.clone()),
            );
            show(form, name);
            unfold();
        }
    });
    let try_demo = {
        let page = page.clone();
        move |click: leptos::ev::MouseEvent| {
            click.prevent_default();
            let form = page.on_demo(typed.get_untracked());
            history::set_topic(form.get("topic"));
            history::keep(&form);
            show(form, preset.get_untracked());
        }
    };
    for error in page.error.iter().filter(|error| error.field == "files") {
        files.refuse(&error.message);
    }
    let keep = move || {
        element.get_untracked().iter().for_each(|element| _ = history::keep(&read(element)))
    };
    Effect::new({
        let page = page.clone();
        move || match history::restore() {
            Some(mut form) => {
                let name = form.get("preset").to_owned();
                for it in std::mem::take(&mut form.documents).into_iter() {
                    files.push(it);
                }
                if element.get_untracked().is_some_and(|it| read(&it).differs_in_options(&form)) {
                    unfold();
                }
                laid.set_value(page.with_preset(&name));
                show(form, name);
            }
            // Someone may have begun to type before the page came alive.
            None => look(),
        }
    });
    let built = move |parts: fn(RwSignal<Form>) -> AnyView| {
        let with_values = move |(_, shown): (u32, InitialValues)| view! { <Provider value=shown>{parts(typed)}</Provider> };
        view! { <For each=move || [settings.get()] key=|(number, _)| *number children=with_values /> }
    };
    let send = move |submit: leptos::ev::SubmitEvent| {
        if files.holds_back_form() {
            return submit.prevent_default();
        }
        keep();
        let form = element.get_untracked().map(|it| read(&it)).unwrap_or_default();
        history::keep_unsent(Form { documents: untrack(|| files.documents()), ..form });
    };
    let none_ready = !page.backends.iter().any(|backend| backend.ready && backend.name != "demo");
    let is_at_fault = page
        .error
        .as_ref()
        .is_some_and(|error| !["topic", "files", "diff"].contains(&error.field.as_str()));
    let is_unfolded = is_at_fault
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
        {page.error.clone().map(refusal)}
        {(!page.warnings.is_empty()).then(|| view! {
            <div class="callout warnings" role="alert">
                "Nothing has started yet. Press Start again to go on with this:"
                <ul>{page.warnings.iter().map(|text| view! { <li><Advice text=text.clone() /></li> }).collect_view()}</ul>
            </div>
        })}
        <form class="new" method="post" action=crate::link("/new") enctype="multipart/form-data" node_ref=element on:input=move |_| look() on:change=move |_| keep() on:submit=send on:keydown=presets::save_on_enter on:dragover=move |drag| files.on_drag(drag) on:drop=move |drag| files.on_drag(drag) on:paste=move |paste| files.on_paste(paste)>
            <IdempotencyField name="once" />
            <input type="hidden" name="preset" value=move || preset.get() />
            <input type="hidden" name="warned" value=page.warnings.join(" ") />
            <div class="composer">
                <Question typed files />
                {built(|_| view! { <Modes /> <sections::Change /> }.erased())}
                <Start typed files>{built(|_| view! { <sections::Background /> }.erased())}</Start>
            </div>
            <question::Similar typed />
            <details id="options" open=is_unfolded>
                <summary>"Seats and options"</summary>
                <div class="stack">
                    <Presets apply chosen=preset />
                    {built(|typed| view! { <Seats typed /> <Context /> <Deciding /> <Tools /> <sections::Limits /> }.erased())}
                    <More title="Save these settings as a preset" names=&["preset_name"]><SavePreset /></More>
                    <Equivalents typed files />
                    <AsSource files name="as_source" />
                </div>
            </details>
        </form>
        {crate::models::by_backend(&page.backends)}
    }
    .erased()
}

/// Shows the options, so that none that is set stays out of sight.
fn unfold() {
    for options in browser::find("#options").iter() {
        drop(options.set_attribute("open", ""));
    }
}

fn refusal(error: InvalidInput) -> AnyView {
    let is_of_preset = error.field == "preset_name";
    view! {
        <p class="callout bad">
            {if is_of_preset { "Nothing was saved. " } else { "Nothing was started. " }}
            <Advice text=if error.field == "files" { "Some files were not taken.".to_owned() } else { error.message } />
            {is_of_preset.then(|| view! { " " <a href="#saving">"Go to the preset"</a> })}
        </p>
    }
    .erased()
}
