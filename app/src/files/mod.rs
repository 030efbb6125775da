//! Attaching files to a form. Each is uploaded and read as soon as it is added, so that the user can
//! preview what the seats will be sent, and the form then only refers to it.

mod picker;
mod upload;
mod uploaded;

use std::cell::RefCell;

use leptos::{
    ev::{DragEvent, SubmitEvent},
    prelude::*,
};
use wasm_bindgen_futures::{JsFuture, future_to_promise};
use web_sys::{FileList, js_sys::Promise};

pub(crate) use self::picker::{FilePicker, ReadAsSourceCheckbox};
pub use self::uploaded::UploadedDocument;
use crate::browser::{self, from_json};

/// The attribute of a submit button that was pressed while a file was still being read.
const WAITING_MARK: &str = "data-waits-for-files";

fn take_waiting_button() -> Option<web_sys::HtmlElement> {
    let button = browser::find(&format!("[{WAITING_MARK}]"))?;
    button.remove_attribute(WAITING_MARK).ok()?;
    Some(button)
}

/// Runs `job` once every job that was queued before it has ended.
fn enqueue(job: impl Future<Output = ()> + 'static) {
    thread_local! {
        static LAST_JOB: RefCell<Option<Promise>> = const { RefCell::new(None) };
    }
    let previous = LAST_JOB.take();
    LAST_JOB.set(Some(future_to_promise(async move {
        if let Some(previous) = previous {
            JsFuture::from(previous).await?;
        }
        job.await;
        Ok(wasm_bindgen::JsValue::UNDEFINED)
    })));
}

/// The files that are attached to one form, and the state of their uploads.
#[derive(Clone, Copy)]
pub(crate) struct FormFiles {
    pub uploads: RwSignal<Vec<UploadedDocument>>,
    /// The names of the files that are being uploaded or are waiting to be, in order.
    pending_names: RwSignal<Vec<String>>,
    /// How far the current upload has come, or an empty string.
    progress: RwSignal<String>,
    /// The addresses that have been read, each with the name of its document after any redirects.
    pages: RwSignal<Vec<(String, String)>>,
    errors: RwSignal<Vec<String>>,
    as_source: RwSignal<bool>,
    max_bytes: u64,
}

impl FormFiles {
    pub fn new(uploads: Vec<UploadedDocument>) -> Self {
        let files = Self {
            uploads: RwSignal::new(uploads),
            pending_names: RwSignal::default(),
            progress: RwSignal::default(),
            pages: RwSignal::default(),
            errors: RwSignal::default(),
            as_source: RwSignal::new(false),
            max_bytes: crate::visitor::visitor().file_bytes,
        };
        Effect::new(move || {
            window_event_listener(leptos::ev::beforeunload, move |leaving| {
                if untrack(|| files.is_reading()) {
                    leaving.prevent_default();
                }
            });
        });
        files
    }

    /// Returns an empty list of files that this tab remembers under `key`, through reloads and Back.
    pub fn remembered(key: String) -> Self {
        let files = Self::new(Vec::new());
        Effect::new(move |earlier_run: Option<Option<()>>| {
            let storage = browser::tab_storage()?;
            if earlier_run.is_none() {
                let saved = storage.get_item(&key).ok()?;
                files.uploads.set(saved.and_then(|json| from_json(&json).ok()).unwrap_or_default());
            }
            match &files.uploads.read()[..] {
                [] => storage.remove_item(&key).ok(),
                uploads => storage.set_item(&key, &serde_json::to_string(uploads).ok()?).ok(),
            }
        });
        files
    }

    /// Adds a file, unless an identical one is already attached.
    fn push(self, upload: UploadedDocument) {
        if self.uploads.read_untracked().iter().all(|known| known.id != upload.id) {
            self.uploads.write().push(upload);
        }
    }

    /// Replaces the files that came from the previous preset with those of the preset `name`.
    pub fn load_preset(self, name: String) {
        self.start(format!("the files of “{name}”"), async move {
            self.uploads.write().retain(|upload| !upload.is_from_preset);
            let not_loaded = |error| format!("The files of “{name}” could not be loaded. {error}");
            upload::preset_files(name.clone()).await.map_err(not_loaded)
        });
    }

    pub fn clear(self) {
        self.uploads.set(Vec::new());
    }

    /// Whether a file is still being read. A form that is submitted during that time would lack the
    /// file.
    pub fn is_reading(self) -> bool {
        !self.pending_names.read().is_empty()
    }

    /// Holds back a submission while a file is being read. Its button is pressed again afterwards,
    /// unless a file is rejected or only partly read.
    pub fn defer_submit_if_reading(self, submit: &SubmitEvent) {
        if untrack(|| self.is_reading()) {
            submit.prevent_default();
            take_waiting_button();
            if let Some(button) = submit.submitter() {
                drop(button.set_attribute(WAITING_MARK, ""));
            }
        }
    }

    fn status(self) -> Option<String> {
        let pending = self.pending_names.read();
        let (current, waiting) = pending.split_first()?;
        let progress = Some(self.progress.get()).filter(|text| !text.is_empty());
        let progress = progress.unwrap_or_else(|| format!("Reading {current}…"));
        Some(if waiting.is_empty() {
            progress
        } else {
            format!("{progress} ({} more to come)", waiting.len())
        })
    }

    pub fn add(self, chosen: Option<FileList>) {
        self.errors.set(Vec::new());
        let as_source = self.as_source.get_untracked();
        for file in files_in(chosen) {
            self.start(file.name(), async move {
                Ok(vec![upload::file(&file, as_source, self.max_bytes, self.progress).await?])
            });
        }
    }

    fn add_folder(self, chosen: Option<FileList>) {
        let chosen = files_in(chosen);
        self.errors.set(Vec::new());
        self.start("the folder".to_owned(), async move {
            Ok(vec![upload::folder(chosen, self.max_bytes, self.progress).await?])
        });
    }

    pub fn add_page(self, address: String) {
        self.errors.set(Vec::new());
        self.start(address.clone(), async move {
            let page =
                upload::upload_page(address.clone()).await.map_err(|error| error.to_string())?;
            self.pages.write().push((address, page.title.clone()));
            Ok(vec![page])
        });
    }

    /// Whether the page at `address` is attached or is being read.
    pub fn has_page(self, address: &str) -> bool {
        let pages = self.pages.read();
        let name = pages.iter().find(|(read, _)| read == address).map_or(address, |(_, name)| name);
        self.pending_names.read().iter().any(|pending| pending == address)
            || self.uploads.read().iter().any(|upload| upload.title == name)
    }

    /// Queues the upload of `name`, and submits the form afterwards if it was waiting only for that.
    fn start(
        self,
        name: String,
        upload: impl Future<Output = Result<Vec<UploadedDocument>, String>> + 'static,
    ) {
        self.pending_names.write().push(name);
        enqueue(async move {
            let outcome = upload.await;
            let is_whole = |upload: &UploadedDocument| upload.unread.is_empty();
            if !outcome.as_ref().is_ok_and(|uploads| uploads.iter().all(is_whole)) {
                take_waiting_button();
            }
            match outcome {
                Ok(uploads) => {
                    for upload in uploads {
                        self.push(upload);
                    }
                }
                Err(reason) => self.errors.write().push(reason),
            }
            self.progress.set(String::new());
            self.pending_names.write().remove(0);
            if !untrack(|| self.is_reading()) {
                // The form is submitted in the next animation frame, when it has a field for each file.
                request_animation_frame(|| {
                    if let Some(button) = take_waiting_button() {
                        button.click();
                    }
                });
            }
        });
    }

    /// Attaches pasted files, unless the clipboard also holds plain text. Office programs put a
    /// picture of copied text beside the text, and the user means to paste the text.
    pub fn on_paste(self, paste: leptos::ev::ClipboardEvent) {
        let data =
            paste.clipboard_data().filter(|data| !data.types().includes(&"text/plain".into(), 0));
        if let Some(files) = data.and_then(|data| data.files()).filter(|files| files.length() > 0) {
            paste.prevent_default();
            self.add(Some(files));
        }
    }

    /// Handles both `dragover` and `drop` events on an element that accepts files and web addresses.
    pub fn on_drag(self, drag: DragEvent) {
        const ADDRESSES: &str = "text/uri-list";

        let Some(data) = drag.data_transfer() else { return };
        let has = |kind: &str| data.types().includes(&kind.into(), 0);
        if !has("Files") && !has(ADDRESSES) {
            return;
        }
        drag.prevent_default();
        // A picker for a draft lies inside a form that takes dropped files as context.
        drag.stop_propagation();
        if drag.type_() != "drop" {
            return;
        }
        if has("Files") {
            return self.add(data.files());
        }
        for address in data
            .get_data(ADDRESSES)
            .unwrap_or_default()
            .lines()
            .filter(|line| !line.starts_with('#'))
        {
            self.add_page(address.to_owned());
        }
    }
}

fn files_in(list: Option<FileList>) -> Vec<web_sys::File> {
    list.iter().flat_map(|list| (0..list.length()).filter_map(|index| list.get(index))).collect()
}
