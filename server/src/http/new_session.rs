//! Handles the form that starts a session. The form is an ordinary multipart upload, so it works
//! without JavaScript.

use app::{FormPostResult, HtmlFormValues, UploadedDocument};
use axum::{
    Extension,
    extract::{FromRequest, Multipart, Request, State},
    response::{IntoResponse, Redirect, Response},
};
use engine::{Engine, Error, RunLocation};
use protocol::{InvalidInput, SessionId};

use super::{ServerState, pages};

/// The maximum number of parts in the form. It is high because each file that the page has already
/// uploaded is named in a field.
const MAX_FIELDS: usize = 5_000;
const MAX_UPLOADS: usize = 200;

/// The result of an accepted submission of the new-session form.
enum NewSessionFormOutcome {
    Started(SessionId),
    /// A preset was saved or deleted. `name` is empty after a deletion.
    Preset {
        name: String,
        message: String,
    },
    /// No session was started, because the user has not seen these warnings yet.
    Warned(Vec<String>),
}

pub async fn submit(
    State(site): State<ServerState>,
    Extension(engine): Extension<Engine>,
    request: Request,
) -> Response {
    let (head, body) = request.into_parts();
    let mut form = HtmlFormValues::default();
    let done = async {
        engine.require_write_access()?;
        let unread = read(Request::from_parts(head.clone(), body), &mut form, &engine).await?;
        perform(&form, unread, &engine).await
    };
    match done.await {
        Ok(NewSessionFormOutcome::Started(id)) => Redirect::to(&format!("/s/{id}")).into_response(),
        Ok(NewSessionFormOutcome::Preset { name, message }) => {
            pages::render(&site, head, FormPostResult::Kept { form, preset: name, message }).await
        }
        Ok(NewSessionFormOutcome::Warned(warnings)) => {
            pages::render(&site, head, FormPostResult::Warned { form, warnings }).await
        }
        Err(error) => pages::refuse(&site, head, error, form).await,
    }
}

/// Reads the request into `form`, and returns warnings about the parts of uploaded files that could
/// not be read. Every field is read even if a file is refused, so that the form can be shown again
/// as it was typed.
async fn read(
    request: Request,
    form: &mut HtmlFormValues,
    engine: &Engine,
) -> Result<Vec<String>, InvalidInput> {
    let broken =
        |reason: String| InvalidInput::new("", format!("The form did not arrive whole: {reason}"));
    let mut parts =
        Multipart::from_request(request, &()).await.map_err(|error| broken(error.body_text()))?;
    let mut refusals = Vec::new();
    let mut unread = Vec::new();
    let mut uploads = 0;
    for _ in 0..MAX_FIELDS {
        let Some(part) = parts.next_field().await.map_err(|error| broken(error.body_text()))?
        else {
            if uploads > MAX_UPLOADS {
                refusals.push(format!("Only the first {MAX_UPLOADS} files were read."));
            }
            return if refusals.is_empty() {
                Ok(unread)
            } else {
                Err(InvalidInput::new("files", refusals.join("\n")))
            };
        };
        let name = part.name().unwrap_or_default().to_owned();
        let file_name = part.file_name().map(str::to_owned);
        let bytes = part.bytes().await.map_err(|error| broken(error.body_text()))?;
        if file_name.as_ref().is_some_and(|name| !name.is_empty()) {
            uploads += 1;
        }
        match file_name {
            None => form.set(&name, &String::from_utf8_lossy(&bytes)),
            // A file input with nothing chosen sends no name.
            Some(file_name) if file_name.is_empty() || uploads > MAX_UPLOADS => {}
            Some(file_name) => {
                let upload = async {
                    let document = engine
                        .archive()
                        .read_document(file_name, bytes, form.is_on("as_source"))
                        .await?;
                    unread.extend(document.warnings());
                    UploadedDocument::store(engine, document).await
                };
                match upload.await {
                    Ok(upload) if name == "draft_file" => form.draft_uploads.push(upload),
                    Ok(upload) => form.uploads.push(upload),
                    Err(error) => refusals.push(error.to_string()),
                }
            }
        }
    }
    Err(InvalidInput::new(
        "files",
        format!("The form has more than {MAX_FIELDS} fields and files."),
    ))
}

async fn perform(
    form: &HtmlFormValues,
    unread: Vec<String>,
    engine: &Engine,
) -> Result<NewSessionFormOutcome, Error> {
    if form.is_on("delete_preset") || form.is_on("save_preset") || form.is_on("replace_preset") {
        let task_engine = engine.clone();
        let typed = form.clone();
        let saved =
            engine.do_once(form.key(), async move { change_presets(&typed, &task_engine).await });
        let name = saved.await?.unwrap_or_default();
        let message = if form.is_on("delete_preset") {
            format!("The preset “{}” is deleted.", form.get("delete_preset"))
        } else if name.is_empty() {
            "The preset was saved already.".to_owned()
        } else if form.get("replace_preset") == name {
            format!("The preset “{name}” is replaced.")
        } else {
            format!("The preset “{name}” is saved for the team.")
        };
        return Ok(NewSessionFormOutcome::Preset { name, message });
    }
    let new = engine.validate_request(form.to_request_with_files(engine).await?).await?;
    let estimate = engine.estimate_validated(&new).await?;
    app::require_models(engine, &estimate).await?;
    let mut warnings = unread;
    if form.is_on("shown") && form.get("shown") != estimate.seating() {
        warnings.push(format!(
            "The seats are not those that were shown. They are now: {}.",
            estimate.seating()
        ));
    }
    warnings.extend(estimate.warnings);
    if warnings.iter().any(|warning| !form.get("warned").contains(warning)) {
        return Ok(NewSessionFormOutcome::Warned(warnings));
    }
    Ok(NewSessionFormOutcome::Started(engine.start(new, RunLocation::Queue, form.key()).await?.id))
}

async fn change_presets(form: &HtmlFormValues, engine: &Engine) -> Result<String, Error> {
    if form.is_on("delete_preset") {
        return engine
            .archive()
            .delete_preset(form.get("delete_preset"))
            .await
            .map(|()| String::new());
    }
    let request =
        protocol::Request { topic: "(any)".to_owned(), ..form.to_request(&app::modes_on_form())? };
    modes::spec_for(request, &engine.host().config.limits)?;
    engine
        .archive()
        .save_preset(
            form.preset_name()?,
            form.settings(),
            &UploadedDocument::load_all(engine, &form.uploads, "files").await?,
            form.get("replace_preset"),
        )
        .await
}
