//! Attaching files to a form as context. The server extracts each file's text as soon as the file
//! is chosen, so that the user can preview what the seats will be sent.

use leptos::{ev::DragEvent, prelude::*};
use protocol::{
    Document,
    text::{clip, size},
};
use web_sys::{FileList, HtmlInputElement};

use crate::{
    IntoErasedView,
    browser::{self, from_json},
    escape_for_url,
    parts::MessageText,
};

/// The maximum size of a file's preview. The session's context page shows the whole text.
const PREVIEW_BYTES: usize = 50_000;

/// The files that are attached to one form, and the state of their uploads.
#[derive(Clone, Copy)]
pub(crate) struct FormFiles {
    /// The extracted documents, each with a stable number that serves as its key.
    documents: RwSignal<Vec<(usize, Document)>>,
    next_number: StoredValue<usize>,
    /// The documents that came from the chosen preset, and that preset's name.
    from_preset: StoredValue<(Vec<Document>, Option<String>)>,
    pending_names: RwSignal<Vec<String>>,
    errors: RwSignal<Vec<String>>,
    as_source: RwSignal<bool>,
    /// Whether the user submitted the form while a file was still being read.
    is_submit_pending: StoredValue<bool>,
    max_bytes: u64,
}

impl FormFiles {
    pub fn new(documents: Vec<Document>) -> Self {
        Self {
            next_number: StoredValue::new(documents.len()),
            documents: RwSignal::new(documents.into_iter().enumerate().collect()),
            from_preset: StoredValue::default(),
            pending_names: RwSignal::default(),
            errors: RwSignal::default(),
            as_source: RwSignal::new(false),
            is_submit_pending: StoredValue::new(false),
            max_bytes: crate::visitor::visitor().file_bytes,
        }
    }

    pub fn documents(self) -> Vec<Document> {
        self.documents.read().iter().map(|(_, document)| document.clone()).collect()
    }

    /// Adds a document, unless an identical one is already attached.
    pub fn push(self, document: Document) {
        if self.documents.read_untracked().iter().any(|(_, known)| *known == document) {
            return;
        }
        *self.next_number.write_value() += 1;
        self.documents.write().push((self.next_number.get_value(), document));
    }

    /// Removes the files that came from the previous preset, and adds those of the saved preset
    /// `name`.
    pub fn load_preset(self, name: Option<String>) {
        #[derive(serde::Deserialize)]
        struct PresetRequest {
            context: Vec<Document>,
        }

        let (previous, _) = self.from_preset.get_value();
        self.documents.write().retain(|(_, document)| !previous.contains(document));
        self.from_preset.set_value((Vec::new(), name.clone()));
        let Some(name) = name else { return };
        let label = format!("the files of “{name}”");
        self.pending_names.write().push(label.clone());
        leptos::task::spawn_local(async move {
            let address = crate::link(format!("/api/v1/preset?name={}", escape_for_url(&name)));
            let json = browser::get(&address).await;
            match json.and_then(|json| from_json::<PresetRequest>(&json).ok()) {
                // The user chose another preset while this request was in flight.
                _ if self.from_preset.read_value().1.as_ref() != Some(&name) => {}
                Some(PresetRequest { mut context }) => {
                    // Pasted text has no name, and is left out here because it has its own form
                    // field.
                    context.retain(|document| {
                        document.name.is_some() && !untrack(|| self.documents()).contains(document)
                    });
                    for document in context.iter().cloned() {
                        self.push(document);
                    }
                    self.from_preset.write_value().0 = context;
                }
                None => self
                    .errors
                    .write()
                    .push(format!("The files of “{name}” could not be loaded. Choose it again.")),
            }
            self.pending_names.write().retain(|waiting| *waiting != label);
        });
    }

    /// Records that the currently attached files came from a preset.
    pub fn mark_as_from_preset(self) {
        self.from_preset.write_value().0 = untrack(|| self.documents());
    }

    /// Shows the server's reasons, one per line, for rejecting files that were posted with the
    /// form.
    pub fn show_errors(self, reasons: &str) {
        self.errors.set(reasons.lines().map(str::to_owned).collect());
    }

    pub fn clear(self) {
        self.documents.set(Vec::new());
    }

    /// Whether a file is still being read. A form that is submitted during that time would lack the
    /// file.
    pub fn is_reading(self) -> bool {
        !self.pending_names.read().is_empty()
    }

    /// Returns whether the new-session form must wait for a file to be read. If so, the form is
    /// submitted automatically afterwards, unless a file is rejected or only partly read.
    pub fn defer_submit_if_reading(self) -> bool {
        self.is_submit_pending.set_value(untrack(|| self.is_reading()));
        self.is_submit_pending.get_value()
    }

    pub fn add(self, chosen: Option<FileList>) {
        let chosen =
            chosen.iter().flat_map(|list| (0..list.length()).filter_map(|index| list.get(index)));
        let chosen: Vec<web_sys::File> = chosen.collect();
        self.errors.set(Vec::new());
        self.pending_names.write().extend(chosen.iter().map(web_sys::File::name));
        leptos::task::spawn_local(async move {
            for file in chosen {
                match upload(&file, self.as_source.get_untracked(), self.max_bytes).await {
                    Ok(document) => {
                        if !document.unread.is_empty() {
                            self.is_submit_pending.set_value(false);
                        }
                        self.push(document);
                    }
                    Err(reason) => {
                        self.is_submit_pending.set_value(false);
                        self.errors.write().push(reason);
                    }
                }
                let mut waiting = self.pending_names.write();
                if let Some(index) = waiting.iter().position(|name| *name == file.name()) {
                    waiting.remove(index);
                }
            }
            if self.is_submit_pending.get_value() {
                // The form is submitted in the next animation frame, when it has a field for each
                // file.
                request_animation_frame(|| {
                    if let Some(button) = browser::find(".start button") {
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

    /// Handles both `dragover` and `drop` events on an element that accepts files.
    pub fn on_drag(self, drag: DragEvent) {
        let Some(data) =
            drag.data_transfer().filter(|data| data.types().includes(&"Files".into(), 0))
        else {
            return;
        };
        drag.prevent_default();
        if drag.type_() == "drop" {
            self.add(data.files());
        }
    }
}

async fn upload(file: &web_sys::File, as_source: bool, max_bytes: u64) -> Result<Document, String> {
    let name = file.name();
    let bytes = file.size() as u64;
    if bytes > max_bytes {
        return Err(format!(
            "{name} is {}, and the limit for one file is {}.",
            size(bytes),
            size(max_bytes)
        ));
    }
    let address = crate::link(format!(
        "/api/v1/documents?name={}&as_source={as_source}",
        escape_for_url(&name)
    ));
    let response = browser::post(&address, file).await;
    let (status, response) = response.ok_or_else(|| {
        format!("{name} could not be sent. It may be a folder, or the server may be gone.")
    })?;
    from_json(&response).map_err(|_| match from_json::<protocol::api::ErrorEnvelope>(&response) {
        Ok(refusal) if refusal.error.message.starts_with(&name) => refusal.error.message,
        Ok(refusal) => format!("{name}: {}", refusal.error.message),
        Err(_) if status == 413 => format!("{name} is too large for the proxy in front of the server. Its operator can raise the limit, which in nginx is client_max_body_size."),
        Err(_) => format!("{name} was not taken. You may have been signed out."),
    })
}

/// A file input with a preview of each attached file. `field` maps a document's number to the name
/// of the form field that carries it. With `is_upload`, the input is also submitted with the form,
/// so that it works without JavaScript.
#[component]
pub(crate) fn FilePicker(
    files: FormFiles,
    field: fn(usize) -> String,
    #[prop(optional)] is_upload: bool,
) -> impl IntoView {
    let input = NodeRef::<leptos::html::Input>::new();
    let add_chosen_files = move || {
        let Some(input): Option<HtmlInputElement> = input.get_untracked() else { return };
        if input.files().is_some_and(|chosen| chosen.length() > 0) {
            files.add(input.files());
            input.set_value("");
        }
    };
    // The user may have chosen a file before the page was hydrated.
    Effect::new(add_chosen_files);
    let row = move |(number, document): (usize, Document)| {
        let json = serde_json::to_string(&document).unwrap_or_default();
        let title = document.title().to_owned();
        let remove = move |_| files.documents.write().retain(|(other, _)| *other != number);
        let truncation_note =
            (document.text.len() > PREVIEW_BYTES).then_some("\n[The seats get the rest too.]");
        view! {
            <li>
                <input type="checkbox" name=field(number) value=json checked=true aria-label=format!("Send {title}") on:change=remove />
                <details>
                    <summary><span dir="auto">{title.clone()}</span> " " <span class="faint">{document.size()}</span></summary>
                    <pre tabindex="0" dir="auto">{format!("{}{}", clip(&document.text, PREVIEW_BYTES), truncation_note.unwrap_or_default())}</pre>
                </details>
                {document.unread.into_iter().map(|text| view! { <p class="unread">{text}</p> }).collect_view()}
            </li>
        }
    };
    view! {
        <div class="drop">
            <label class="file icon-attach">
                <span>"Add files"</span><span class="faint">"Drop documents, spreadsheets, slides or images, or paste them"</span>
                <input type="file" name=is_upload.then_some("files") multiple=true node_ref=input on:change=move |_| add_chosen_files() />
            </label>
            {(!is_upload).then(|| view! { <ReadAsSourceCheckbox files /> })}
        </div>
        <ul class="documents"><For each=move || files.documents.get() key=|(number, _)| *number children=row /></ul>
        <p class="faint" role="status">{move || files.pending_names.read().first().map(|name| format!("Reading {name}…"))}</p>
        {move || files.errors.get().into_iter().map(|text| view! { <p class="error" role="alert"><MessageText text /></p> }).collect_view()}
    }
    .erased()
}

/// The checkbox for reading web pages as HTML source. It affects only files that are added
/// afterwards.
#[component]
pub(crate) fn ReadAsSourceCheckbox(
    files: FormFiles,
    #[prop(optional)] name: Option<&'static str>,
) -> impl IntoView {
    view! { <label class="check"><input type="checkbox" name=name on:change=move |change| files.as_source.set(event_target_checked(&change)) />"Read the web pages that I add as source"</label> }
}
