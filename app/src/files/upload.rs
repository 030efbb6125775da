//! Sends a file, a folder or a web address to the server, which reads it and keeps it for the form.

use leptos::prelude::*;
use protocol::{Document, api::FolderListing, text::size};
use serde::{Deserialize, Serialize};
use wasm_bindgen::{JsCast, closure::Closure};
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, ProgressEvent, XmlHttpRequest, js_sys};

use super::UploadedDocument;
use crate::{
    browser::{self, from_json},
    escape_for_url,
    page::PageError,
};

/// The number of left-out files that are named one by one.
const MAX_NOTES: usize = 100;

/// A failed request.
enum UploadError {
    /// The server read the request and refused it, for this reason.
    Refused(String),
    Failed(String),
}

impl From<UploadError> for String {
    fn from(error: UploadError) -> Self {
        let (UploadError::Refused(message) | UploadError::Failed(message)) = error;
        message
    }
}

/// Posts a file, and returns the response's status and body. `on_progress` gets the percentage that
/// has been sent, which `fetch` cannot report.
async fn send(
    address: &str,
    file: &File,
    on_progress: impl Fn(u8) + 'static,
) -> Option<(u16, String)> {
    let request = XmlHttpRequest::new().ok()?;
    request.open("POST", address).ok()?;
    let report = Closure::<dyn Fn(ProgressEvent)>::new(move |sent: ProgressEvent| {
        on_progress((100.0 * sent.loaded() / sent.total().max(1.0)) as u8)
    });
    let upload = request.upload().ok()?;
    upload.set_onprogress(Some(report.as_ref().unchecked_ref()));
    let ended = js_sys::Promise::new(&mut |resolve, _| request.set_onloadend(Some(&resolve)));
    request.send_with_opt_blob(Some(file)).ok()?;
    JsFuture::from(ended).await.ok()?;
    upload.set_onprogress(None);
    Some((request.status().ok().filter(|status| *status != 0)?, request.response_text().ok()??))
}

async fn post_file(
    name: &str,
    file: &File,
    option: &str,
    max_bytes: u64,
    on_progress: impl Fn(u8) + 'static,
) -> Result<UploadedDocument, UploadError> {
    let bytes = file.size() as u64;
    if bytes > max_bytes {
        let message = format!(
            "{name} is {}, and the limit for one file is {}.",
            size(bytes),
            size(max_bytes)
        );
        return Err(UploadError::Refused(message));
    }
    let address = crate::link(format!("/uploads?name={}&{option}", escape_for_url(name)));
    let (status, body) = send(&address, file, on_progress).await.ok_or_else(|| {
        UploadError::Failed(format!("{name} could not be sent. If it is a folder, use “Add a folder”. Otherwise the server may be gone."))
    })?;
    let signed_out =
        || UploadError::Failed(format!("{name} was not taken. You may have been signed out."));
    match status {
        200 => from_json(&body).map_err(|_| signed_out()),
        401 => Err(signed_out()),
        413 if !body.contains("limits.") => Err(UploadError::Refused(format!(
            "{name} is too large for the proxy in front of the server. Its operator can raise the limit, which in nginx is client_max_body_size."
        ))),
        400 | 413 if body.starts_with(name) => Err(UploadError::Refused(body)),
        400 | 413 => Err(UploadError::Refused(format!("{name}: {body}"))),
        _ if body.starts_with('<') => {
            Err(UploadError::Failed(format!("{name} was not taken. The server answered {status}.")))
        }
        _ => Err(UploadError::Failed(format!("{name}: {body}"))),
    }
}

/// Uploads one file. `progress` is kept up to date with a sentence about how far that has come.
pub(super) async fn file(
    file: &File,
    as_source: bool,
    max_bytes: u64,
    progress: RwSignal<String>,
) -> Result<UploadedDocument, String> {
    let name = file.name();
    let report = move |percent| {
        progress.set(if percent < 100 {
            format!("Sending {name}: {percent}%")
        } else {
            format!("Reading {name}…")
        })
    };
    Ok(post_file(&file.name(), file, &format!("as_source={as_source}"), max_bytes, report).await?)
}

#[server(prefix = "/page-data", endpoint = "upload-page")]
pub(super) async fn upload_page(url: String) -> Result<UploadedDocument, PageError> {
    let engine = crate::request::engine()?;
    Ok(UploadedDocument::store(&engine, engine.read_page(&url).await?).await?)
}

#[server(prefix = "/page-data", endpoint = "preset-files")]
pub(super) async fn preset_files(name: String) -> Result<Vec<UploadedDocument>, PageError> {
    let engine = crate::request::engine()?;
    engine.require_write_access()?;
    Ok(UploadedDocument::of_preset(&engine, &name).await?)
}

/// A folder whose files have been uploaded one by one.
#[derive(Default, Serialize, Deserialize)]
struct UploadedFolder {
    name: String,
    /// The path of each file, and the id of its upload.
    files: Vec<(String, String)>,
    unread: Vec<String>,
}

/// Joins the files of a folder, given as the JSON of an [`UploadedFolder`], into one upload.
#[server(prefix = "/page-data", endpoint = "upload-folder")]
async fn join_folder(folder: String) -> Result<UploadedDocument, PageError> {
    let engine = crate::request::engine()?;
    engine.require_write_access()?;
    let UploadedFolder { name, files, unread } = from_json(&folder).unwrap_or_default();
    let mut folder = Document { name: Some(name), unread, ..Document::default() };
    let max_bytes = engine.host().config.limits.repository_bytes;
    let mut bytes = 0;
    for (path, id) in files {
        let refuse = |reason| protocol::InvalidInput::new("files", reason);
        let file = engine
            .archive()
            .upload(&id)
            .await?
            .ok_or_else(|| refuse(format!("{path} has expired.")))?;
        bytes += file.text.len() as u64;
        if bytes > max_bytes {
            return Err(refuse(format!(
                "It has over {} of text (limits.repository_bytes).",
                size(max_bytes)
            ))
            .into());
        }
        folder.files.push(protocol::SnapshotFile {
            path,
            text: Some(file.text),
            ..Default::default()
        });
    }
    Ok(UploadedDocument::store(&engine, folder).await?)
}

/// Splits a chosen file's path into the name of the chosen folder and the path inside it.
fn path_in_folder(file: &File) -> (String, String) {
    let path = js_sys::Reflect::get(file, &"webkitRelativePath".into())
        .ok()
        .and_then(|path| path.as_string());
    let path = path.unwrap_or_default();
    path.split_once('/').map_or_else(
        || (String::new(), file.name()),
        |(folder, rest)| (folder.to_owned(), rest.to_owned()),
    )
}

/// Uploads the files of a chosen folder as one document. Ignored files never leave the browser.
pub(super) async fn folder(
    chosen: Vec<File>,
    max_file_bytes: u64,
    progress: RwSignal<String>,
) -> Result<UploadedDocument, String> {
    let name =
        format!("{}/", chosen.first().map(|file| path_in_folder(file).0).unwrap_or_default());
    let not_added = |reason: String| format!("{name} was not added. {reason}");
    let files: std::collections::BTreeMap<String, File> =
        chosen.into_iter().map(|file| (path_in_folder(&file).1, file)).collect();
    let mut listing =
        FolderListing { paths: files.keys().cloned().collect(), ignore_files: Vec::new() };
    for (path, file) in files.iter().filter(|(_, file)| file.name() == ".gitignore") {
        let text = JsFuture::from(file.text()).await.ok().and_then(|text| text.as_string());
        let text = text.ok_or_else(|| not_added(format!("Its {path} cannot be read.")))?;
        listing.ignore_files.push(Document { name: Some(path.clone()), ..Document::pasted(text) });
    }
    let listing = serde_json::to_string(&listing).unwrap_or_default();
    let response =
        browser::post(&crate::link("/api/v1/documents/unignored"), &listing.into()).await;
    let paths: Vec<String> = response
        .and_then(|(_, body)| from_json(&body).ok())
        .ok_or_else(|| not_added("The server did not take the list of its files.".to_owned()))?;

    let mut folder = UploadedFolder { name: name.clone(), ..UploadedFolder::default() };
    for (path, number) in paths.iter().zip(1..) {
        progress.set(format!("Sending {name}: file {number} of {}", paths.len()));
        let Some(file) = files.get(path) else { continue };
        match post_file(path, file, "in_folder=true", max_file_bytes, drop).await {
            Ok(upload) if upload.preview.is_empty() && upload.has_image => {
                folder
                    .unread
                    .push(format!("{path} was left out: it has only pictures. Add it by itself."));
            }
            Ok(upload) => {
                folder
                    .unread
                    .extend(upload.unread.iter().map(|sentence| format!("{path}: {sentence}")));
                folder.files.push((path.clone(), upload.id));
            }
            Err(UploadError::Refused(reason)) => folder.unread.push(reason),
            Err(UploadError::Failed(reason)) => return Err(not_added(reason)),
        }
    }
    if folder.files.is_empty() {
        return Err(format!("{name} has no file that can be read."));
    }
    if folder.unread.len() > MAX_NOTES {
        let more = folder.unread.split_off(MAX_NOTES).len();
        folder.unread.push(format!("{more} more files were left out, or read only in part."));
    }
    join_folder(serde_json::to_string(&folder).unwrap_or_default())
        .await
        .map_err(|error| not_added(error.to_string()))
}
