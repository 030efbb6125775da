//! Attaching files to a form as context. The server extracts each file's text as soon as the file
//! is chosen, so that the user can preview what the seats will be sent.

mod upload;

use leptos::{ev::DragEvent, prelude::*};
use protocol::{Document, text::clip};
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
    /// How far the reading of a folder has come, or an empty string.
    progress: RwSignal<String>,
    /// The addresses that have been read, each with the name of its document after any redirects.
    pages: RwSignal<Vec<(String, String)>>,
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
            progress: RwSignal::default(),
            pages: RwSignal::default(),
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
        let chosen = files_in(chosen);
        self.errors.set(Vec::new());
        self.pending_names.write().extend(chosen.iter().map(web_sys::File::name));
        leptos::task::spawn_local(async move {
            for file in chosen {
                self.finish(
                    &file.name(),
                    upload::file(&file, self.as_source.get_untracked(), self.max_bytes).await,
                );
            }
        });
    }

    fn add_folder(self, chosen: Option<FileList>) {
        const LABEL: &str = "the folder";

        let chosen = files_in(chosen);
        self.errors.set(Vec::new());
        self.pending_names.write().push(LABEL.to_owned());
        leptos::task::spawn_local(async move {
            let folder = upload::folder(chosen, self.max_bytes, self.progress).await;
            self.progress.set(String::new());
            self.finish(LABEL, folder);
        });
    }

    pub fn add_page(self, address: String) {
        self.errors.set(Vec::new());
        self.pending_names.write().push(address.clone());
        leptos::task::spawn_local(async move {
            let page = upload::page(&address).await;
            if let Ok(page) = &page {
                self.pages.write().push((address.clone(), page.title().to_owned()));
            }
            self.finish(&address, page);
        });
    }

    /// Whether the page at `address` is attached or is being read.
    pub fn has_page(self, address: &str) -> bool {
        let pages = self.pages.read();
        let name = pages.iter().find(|(read, _)| read == address).map_or(address, |(_, name)| name);
        self.pending_names.read().iter().any(|pending| pending == address)
            || self.documents.read().iter().any(|(_, document)| document.title() == name)
    }

    /// Records the outcome of reading `name`, and submits the form if it was waiting only for that.
    fn finish(self, name: &str, outcome: Result<Document, String>) {
        if !outcome.as_ref().is_ok_and(|document| document.unread.is_empty()) {
            self.is_submit_pending.set_value(false);
        }
        match outcome {
            Ok(document) => self.push(document),
            Err(reason) => self.errors.write().push(reason),
        }
        let mut waiting = self.pending_names.write();
        if let Some(index) = waiting.iter().position(|pending| pending == name) {
            waiting.remove(index);
        }
        if waiting.is_empty() && self.is_submit_pending.get_value() {
            // The form is submitted in the next animation frame, when it has a field for each file.
            request_animation_frame(|| {
                if let Some(button) = browser::find(".start button") {
                    button.click();
                }
            });
        }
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
    let add_chosen_folder = move |change: leptos::ev::Event| {
        let input: HtmlInputElement = event_target(&change);
        files.add_folder(input.files());
        input.set_value("");
    };
    let reading = move || {
        let name = Some(files.progress.get())
            .filter(|text| !text.is_empty())
            .or_else(|| files.pending_names.read().first().cloned());
        name.map(|name| format!("Reading {name}…"))
    };
    // The user may have chosen a file before the page was hydrated.
    Effect::new(add_chosen_files);
    let row = move |(number, document): (usize, Document)| {
        let json = serde_json::to_string(&document).unwrap_or_default();
        let title = document.title().to_owned();
        let remove = move |_| files.documents.write().retain(|(other, _)| *other != number);
        let paths = document.files.iter().flat_map(|file| [&file.path, "\n"]);
        let preview = document.text.clone() + &paths.collect::<String>();
        let truncation_note =
            (preview.len() > PREVIEW_BYTES).then_some("\n[The seats get the rest too.]");
        view! {
            <li>
                <input type="checkbox" name=field(number) value=json checked=true aria-label=format!("Send {title}") on:change=remove />
                <details>
                    <summary><span dir="auto">{title.clone()}</span> " " <span class="faint">{document.size()}</span></summary>
                    <pre tabindex="0" dir="auto">{format!("{}{}", clip(&preview, PREVIEW_BYTES), truncation_note.unwrap_or_default())}</pre>
                </details>
                {document.unread.into_iter().map(|text| view! { <p class="unread">{text}</p> }).collect_view()}
            </li>
        }
    };
    view! {
        <div class="drop">
            <label class="file icon-attach">
                <span>"Add files"</span><span class="faint">"Drop documents, spreadsheets, slides, images or links"</span>
                <input type="file" name=is_upload.then_some("files") multiple=true node_ref=input on:change=move |_| add_chosen_files() />
            </label>
            <label class="file folder scripted">
                <span>"Add a folder"</span>
                {leptos::html::input().r#type("file").attr("webkitdirectory", "").on(leptos::ev::change, add_chosen_folder)}
            </label>
            {(!is_upload).then(|| view! { <ReadAsSourceCheckbox files /> })}
        </div>
        <ul class="documents"><For each=move || files.documents.get() key=|(number, _)| *number children=row /></ul>
        <p class="faint" role="status">{reading}</p>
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
