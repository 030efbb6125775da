//! Sends a file, a folder or a web address to the server, which returns it as a document.

use leptos::prelude::*;
use protocol::{
    Document, SnapshotFile,
    api::{ErrorEnvelope, FolderListing, PageRequest},
    text::size,
};
use serde::de::DeserializeOwned;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;
use web_sys::{File, js_sys};

use crate::{
    browser::{self, from_json},
    escape_for_url,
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

/// Posts `body` to an API route. `name` is what an error calls the upload.
async fn post<T: DeserializeOwned>(
    name: &str,
    route: &str,
    body: &JsValue,
) -> Result<T, UploadError> {
    let response = browser::post(&crate::link(format!("/api/v1/{route}")), body).await;
    let (status, response) = response.ok_or_else(|| {
        UploadError::Failed(format!("{name} could not be sent. If it is a folder, use “Add a folder”. Otherwise the server may be gone."))
    })?;
    let message = match from_json::<ErrorEnvelope>(&response) {
        Ok(refusal) if refusal.error.message.starts_with(name) => refusal.error.message,
        Ok(refusal) => format!("{name}: {}", refusal.error.message),
        Err(_) if status == 413 => format!(
            "{name} is too large for the proxy in front of the server. Its operator can raise the limit, which in nginx is client_max_body_size."
        ),
        Err(_) => {
            let signed_out = |_| {
                UploadError::Failed(format!("{name} was not taken. You may have been signed out."))
            };
            return from_json(&response).map_err(signed_out);
        }
    };
    Err(if matches!(status, 400 | 413) {
        UploadError::Refused(message)
    } else {
        UploadError::Failed(message)
    })
}

fn json(value: &impl serde::Serialize) -> JsValue {
    serde_json::to_string(value).unwrap_or_default().into()
}

async fn post_file(
    name: &str,
    file: &File,
    option: &str,
    max_bytes: u64,
) -> Result<Document, UploadError> {
    let bytes = file.size() as u64;
    if bytes > max_bytes {
        let message = format!(
            "{name} is {}, and the limit for one file is {}.",
            size(bytes),
            size(max_bytes)
        );
        return Err(UploadError::Refused(message));
    }
    post(name, &format!("documents?name={}&{option}", escape_for_url(name)), file).await
}

pub(super) async fn file(file: &File, as_source: bool, max_bytes: u64) -> Result<Document, String> {
    Ok(post_file(&file.name(), file, &format!("as_source={as_source}"), max_bytes).await?)
}

pub(super) async fn page(url: &str) -> Result<Document, String> {
    Ok(post(url, "documents/page", &json(&PageRequest { url: url.to_owned() })).await?)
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

/// Reads the files of a chosen folder into one document. Ignored files never leave the browser.
/// `progress` is kept up to date with a description of the file that is being read.
pub(super) async fn folder(
    chosen: Vec<File>,
    max_file_bytes: u64,
    progress: RwSignal<String>,
) -> Result<Document, String> {
    let name =
        format!("{}/", chosen.first().map(|file| path_in_folder(file).0).unwrap_or_default());
    let files: std::collections::BTreeMap<String, File> =
        chosen.into_iter().map(|file| (path_in_folder(&file).1, file)).collect();
    let mut listing =
        FolderListing { paths: files.keys().cloned().collect(), ignore_files: Vec::new() };
    for (path, file) in files.iter().filter(|(_, file)| file.name() == ".gitignore") {
        let text = JsFuture::from(file.text()).await.ok().and_then(|text| text.as_string());
        let text = text
            .ok_or_else(|| format!("{name} was not added, because its {path} cannot be read."))?;
        listing.ignore_files.push(Document { name: Some(path.clone()), ..Document::pasted(text) });
    }
    let paths: Vec<String> = post(&name, "documents/unignored", &json(&listing)).await?;

    let mut folder = Document { name: Some(name.clone()), ..Document::default() };
    for (path, number) in paths.iter().zip(1..) {
        progress.set(format!("{name}, file {number} of {}", paths.len()));
        let Some(file) = files.get(path) else { continue };
        match post_file(path, file, "in_folder=true", max_file_bytes).await {
            Ok(document) if document.text.is_empty() && !document.images.is_empty() => {
                folder
                    .unread
                    .push(format!("{path} was left out: it has only pictures. Add it by itself."));
            }
            Ok(document) => {
                folder.unread.extend(document.warnings());
                folder.files.push(SnapshotFile {
                    path: path.clone(),
                    text: Some(document.text),
                    ..SnapshotFile::default()
                });
            }
            Err(UploadError::Refused(reason)) => folder.unread.push(reason),
            Err(UploadError::Failed(reason)) => {
                return Err(format!("{name} was not added. {reason}"));
            }
        }
        // The whole folder is sent again with the form, in one request.
        if folder.files.iter().map(SnapshotFile::sent_bytes).sum::<usize>() as u64 > max_file_bytes
        {
            return Err(format!(
                "{name} has over {} of text, which is the most that the form takes. Use the command line.",
                size(max_file_bytes)
            ));
        }
    }
    if folder.files.is_empty() {
        return Err(format!("{name} has no file that can be read."));
    }
    if folder.unread.len() > MAX_NOTES {
        let more = folder.unread.split_off(MAX_NOTES).len();
        folder.unread.push(format!("{more} more files were left out, or read only in part."));
    }
    Ok(folder)
}
