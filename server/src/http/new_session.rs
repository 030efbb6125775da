//! The form that starts a session. It is an ordinary upload, so it works with no script.

use app::{Form, Posted};
use axum::{
    Extension,
    extract::{FromRequest, Multipart, Request, State},
    response::{IntoResponse, Redirect, Response},
};
use engine::{Engine, Error, Placement};
use protocol::{InvalidInput, SessionId};

use super::{Site, pages};

/// A file that the page has had read comes as a field.
const MAX_FIELDS: usize = 5_000;
const MAX_UPLOADS: usize = 200;

enum Done {
    Started(SessionId),
    /// The one that was saved, or no name if one was deleted.
    Preset(String),
    /// Nothing was started, since the person has not seen these yet.
    Warned(Vec<String>),
}

pub async fn submit(
    State(site): State<Site>,
    Extension(engine): Extension<Engine>,
    request: Request,
) -> Response {
    let (head, body) = request.into_parts();
    let mut form = Form::default();
    let done = async {
        engine.check_may_write()?;
        let unread = read(Request::from_parts(head.clone(), body), &mut form, &engine).await?;
        perform(&form, unread, &engine).await
    };
    match done.await {
        Ok(Done::Started(id)) => Redirect::to(&format!("/s/{id}")).into_response(),
        Ok(Done::Preset(preset)) => pages::render(&site, head, Posted::Kept { form, preset }).await,
        Ok(Done::Warned(warnings)) => {
            pages::render(&site, head, Posted::Warned { form, warnings }).await
        }
        Err(error) => pages::refuse(&site, head, error, form).await,
    }
}

/// Reads every field even if a file cannot be read, so that the form comes back as it was typed.
/// Returns what was not read of the files that came with it.
async fn read(
    request: Request,
    form: &mut Form,
    engine: &Engine,
) -> Result<Vec<String>, InvalidInput> {
    let broken =
        |why: String| InvalidInput::new("", format!("The form did not arrive whole: {why}"));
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
        uploads += usize::from(file_name.as_ref().is_some_and(|name| !name.is_empty()));
        match file_name {
            None => form.set(&name, &String::from_utf8_lossy(&bytes)),
            // A file input with nothing chosen sends no name.
            Some(file_name) if file_name.is_empty() || uploads > MAX_UPLOADS => {}
            Some(file_name) => match engine
                .archive()
                .read_document(file_name, bytes, form.is_on("as_source"))
                .await
            {
                Ok(document) => {
                    unread.extend(document.warnings());
                    match name.as_str() {
                        "draft_file" => form.set("draft", &document.text),
                        _ => form.documents.push(document),
                    }
                }
                Err(error) => refusals.push(error.to_string()),
            },
        }
    }
    Err(InvalidInput::new(
        "files",
        format!("The form has more than {MAX_FIELDS} fields and files."),
    ))
}

async fn perform(form: &Form, unread: Vec<String>, engine: &Engine) -> Result<Done, Error> {
    if form.is_on("delete_preset") || form.is_on("save_preset") || form.is_on("replace_preset") {
        let doer = engine.clone();
        let typed = form.clone();
        let saved = engine.do_once(form.key(), async move { change_presets(&typed, &doer).await });
        return Ok(Done::Preset(saved.await?.unwrap_or_default()));
    }
    let new = engine.admit(request_of(form)?).await?;
    let warnings = [unread, engine.estimate_admitted(&new).await?.warnings].concat();
    if warnings.iter().any(|warning| !form.get("warned").contains(warning)) {
        return Ok(Done::Warned(warnings));
    }
    Ok(Done::Started(engine.start(new, Placement::Queue, form.key()).await?.id))
}

fn request_of(form: &Form) -> Result<protocol::Request, InvalidInput> {
    form.to_request(&app::modes_on_form())
}

async fn change_presets(form: &Form, engine: &Engine) -> Result<String, Error> {
    if form.is_on("delete_preset") {
        return engine
            .archive()
            .delete_preset(form.get("delete_preset"))
            .await
            .map(|()| String::new());
    }
    let request = protocol::Request { topic: "(any)".to_owned(), ..request_of(form)? };
    modes::spec_for(request, &engine.host().config.limits)?;
    engine
        .archive()
        .save_preset(
            form.preset_name()?,
            form.settings(),
            &form.documents,
            form.get("replace_preset"),
        )
        .await
}
