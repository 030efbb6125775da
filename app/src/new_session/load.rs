//! Gathers the data of the new-session page on the server.

use protocol::{
    BackendKind, CostEstimate, InvalidInput, ModeDescription, api::BackgroundScope, text::headline,
};

use super::{
    NewSessionPageData, modes_on_form,
    plan::{NewSessionPreview, PreviewInput},
    request::{MAX_ROWS, group_field, row_field},
    state::{blank_form, demo_form},
};
use crate::{
    FormPostResult, HtmlFormValues, UploadedDocument, models::BackendOption, page::PageError,
};

pub(crate) async fn load(
    demo: bool,
    mode: Option<String>,
    preset: Option<String>,
    topic: Option<String>,
    session: Option<String>,
) -> Result<NewSessionPageData, PageError> {
    let engine = crate::request::engine()?;
    engine.require_write_access()?;
    let backends = engine.backend_statuses().await?;
    let config = &engine.host().config;
    let modes = modes_on_form();
    let mut page = NewSessionPageData {
        form: HtmlFormValues::default(),
        is_posted: true,
        blank: if demo { demo_form(&modes) } else { blank_form(&modes) },
        demo: demo_form(&modes),
        importable: if engine.caller().is_admin() {
            engine.legacy().legacy_sessions_to_import().await?.len()
        } else {
            0
        },
        modes,
        error: None,
        warnings: Vec::new(),
        notice: String::new(),
        backends: backends.into_iter().map(BackendOption::from).collect(),
        plan: NewSessionPreview::default(),
        runners: engine
            .runners()
            .list()?
            .into_iter()
            .map(|runner| format!("runner:{}", runner.model))
            .collect(),
        presets: engine.archive().presets().await?,
        similar: engine.archive().similar(topic.as_deref().unwrap_or_default()).await?,
        has_team_background: !engine.background(BackgroundScope::Team).await?.is_empty(),
        has_personal_background: !engine.background(BackgroundScope::Personal).await?.is_empty(),
        has_colleagues: engine.has_colleagues().await?,
        may_add_models: engine.caller().is_admin(),
        readable: config.sandbox.allow_read.iter().map(|path| path.display().to_string()).collect(),
        allows_no_sandbox: config.sandbox.allow_no_sandbox,
    };

    match FormPostResult::in_this_request() {
        FormPostResult::Refused { form, mut error } => {
            if let Ok(mode) = form.mode(&page.modes) {
                error.field = field_on_form(&error, &form, mode);
            }
            if error.message.contains("--backend") {
                error.message = without_commands(&error.message);
            }
            page.form = form;
            page.error = Some(error);
        }
        FormPostResult::Kept { form, preset, message } => {
            page.form = form;
            page.form.set("preset", &preset);
            page.form.remove("preset_name");
            page.notice = message;
        }
        FormPostResult::Warned { form, warnings } => {
            page.form = form;
            page.warnings = warnings;
        }
        FormPostResult::Nothing | FormPostResult::Done { .. } => {
            page.is_posted = false;
            let mut preset = preset.unwrap_or_default();
            if !preset.is_empty() && !super::preset_names(&engine).await?.contains(&preset) {
                page.notice = format!(
                    "There is no preset “{}”. It may have been deleted.",
                    headline(&preset, 60)
                );
                preset.clear();
            }
            page.form = page.with_preset(&preset);
            page.form.uploads = UploadedDocument::of_preset(&engine, &preset).await?;
            for (field, value) in [("sessions", session), ("mode", mode), ("topic", topic)] {
                if let Some(value) = value.filter(|value| !value.is_empty()) {
                    page.form.set(field, &value);
                }
            }
        }
    }
    page.plan = NewSessionPreview::of(&engine, PreviewInput::of(&page.form)).await;
    Ok(page)
}

/// Returns `message` without its advice for the command line, which is in the sentences after the
/// first that name a command or a flag.
pub(super) fn without_commands(message: &str) -> String {
    let is_for_commands =
        |sentence: &str| sentence.contains("`--") || sentence.contains("`modelrunner ");
    let sentences = message.split_inclusive(". ").enumerate();
    let kept = sentences.filter(|(index, sentence)| *index == 0 || !is_for_commands(sentence));
    kept.map(|(_, sentence)| sentence).collect::<String>().trim_end().to_owned()
}

/// Refuses a seat whose backend has several models and no default, if the seat names none of them.
pub async fn require_models(
    engine: &engine::Engine,
    estimate: &CostEstimate,
) -> engine::Result<()> {
    for backend in engine.backend_statuses().await? {
        let is_api = backend
            .kind
            .as_ref()
            .and_then(|kind| kind.parse().ok())
            .is_some_and(BackendKind::is_api);
        let has_open_seat = estimate
            .seats
            .iter()
            .any(|seat| seat.agent.backend == backend.name && seat.agent.model.is_none());
        if is_api && has_open_seat && backend.default_model.is_none() && backend.models.len() > 1 {
            let message = format!(
                "{} has several models and no default. Name one, such as {}.",
                backend.name, backend.models[0].id
            );
            return Err(InvalidInput::new("backend", message).into());
        }
    }
    Ok(())
}

/// Returns the form's field for an error that names a field of the request. Several of the form's
/// fields can fill one of the request's.
fn field_on_form(error: &InvalidInput, form: &HtmlFormValues, mode: &ModeDescription) -> String {
    if let Some(seat) = mode.single_seats().find(|seat| seat.field.as_str() == error.field) {
        return seat.option_name.clone();
    }
    match error.field.as_str() {
        "backend" | "seats" => seat_field_at_fault(&error.message.to_lowercase(), form, mode),
        "context" if form.is_on("sessions") && error.message.contains("session") => {
            "sessions".to_owned()
        }
        "context"
            if form.uploads.iter().map(|upload| upload.tokens).sum::<u64>()
                > protocol::text::tokens(form.get("context")) =>
        {
            "files".to_owned()
        }
        "draft" if !form.draft_uploads.is_empty() => "draft_file".to_owned(),
        other => other.to_owned(),
    }
}

/// Returns the seat field whose model or backend `message` mentions, or else the mode's main one.
fn seat_field_at_fault(message: &str, form: &HtmlFormValues, mode: &ModeDescription) -> String {
    let mut fields: Vec<String> =
        mode.single_seats().map(|seat| seat.option_name.clone()).collect();
    if let Some(group) = mode.seat_group() {
        fields.push(group_field(group).to_owned());
        fields.extend((1..=MAX_ROWS).map(|row| row_field(group, row)));
    }
    fields.push("judge".to_owned());
    let is_mentioned =
        |field: &str| form.is_on(field) && message.contains(&form.get(field).to_lowercase());
    let has_model = |field: &str| form.is_on(&format!("{field}_model"));
    let by_model = fields
        .iter()
        .find(|field| is_mentioned(&format!("{field}_model")) && !message.contains("no default"));
    let by_backend =
        fields.iter().filter(|field| is_mentioned(field)).min_by_key(|field| has_model(field));
    by_model.or(by_backend).unwrap_or(&fields[0]).clone()
}
