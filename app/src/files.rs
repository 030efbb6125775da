//! Files as context. The server reads each as soon as it is chosen, so that the person sees what the
//! seats will get.

use leptos::{ev::DragEvent, prelude::*};
use protocol::{
    Document,
    text::{clip, size},
};
use web_sys::{FileList, HtmlInputElement};

use crate::{Erase, browser, escape_for_url, page::from_json, parts::Advice};

/// The session's own page shows all of it.
const PREVIEW_BYTES: usize = 50_000;

/// The files of one form.
#[derive(Clone, Copy)]
pub(crate) struct Files {
    /// Each under a number that it keeps.
    documents: RwSignal<Vec<(usize, Document)>>,
    next_number: StoredValue<usize>,
    /// The files that the chosen preset brought, and its name while they are loaded.
    from_preset: StoredValue<(Vec<Document>, Option<String>)>,
    being_read: RwSignal<Vec<String>>,
    refusals: RwSignal<Vec<String>>,
    as_source: RwSignal<bool>,
    /// The form was sent while a file was being read.
    is_awaited: StoredValue<bool>,
    most_bytes: u64,
}

impl Files {
    pub fn new(documents: Vec<Document>) -> Self {
        Self {
            next_number: StoredValue::new(documents.len()),
            documents: RwSignal::new(documents.into_iter().enumerate().collect()),
            from_preset: StoredValue::default(),
            being_read: RwSignal::default(),
            refusals: RwSignal::default(),
            as_source: RwSignal::new(false),
            is_awaited: StoredValue::new(false),
            most_bytes: crate::visitor::visitor().file_bytes,
        }
    }

    pub fn documents(self) -> Vec<Document> {
        self.documents.read().iter().map(|(_, document)| document.clone()).collect()
    }

    /// A file that is there already is not added again.
    pub fn push(self, document: Document) {
        if self.documents.read_untracked().iter().any(|(_, known)| *known == document) {
            return;
        }
        *self.next_number.write_value() += 1;
        self.documents.write().push((self.next_number.get_value(), document));
    }

    /// Takes out the files that the last preset brought, and adds those of the saved preset `name`.
    pub fn load_preset(self, name: Option<String>) {
        #[derive(serde::Deserialize)]
        struct PresetRequest {
            context: Vec<Document>,
        }

        let (earlier, _) = self.from_preset.get_value();
        self.documents.write().retain(|(_, document)| !earlier.contains(document));
        self.from_preset.set_value((Vec::new(), name.clone()));
        let Some(name) = name else { return };
        let label = format!("the files of “{name}”");
        self.being_read.write().push(label.clone());
        leptos::task::spawn_local(async move {
            let address = crate::link(format!("/api/v1/preset?name={}", escape_for_url(&name)));
            match browser::get(&address)
                .await
                .and_then(|json| from_json::<PresetRequest>(&json).ok())
            {
                // Another preset has been chosen meanwhile.
                _ if self.from_preset.read_value().1.as_ref() != Some(&name) => {}
                Some(PresetRequest { mut context }) => {
                    // Pasted text has a field of its own.
                    context.retain(|it| {
                        it.name.is_some() && !untrack(|| self.documents()).contains(it)
                    });
                    for document in context.iter().cloned() {
                        self.push(document);
                    }
                    self.from_preset.write_value().0 = context;
                }
                None => self
                    .refusals
                    .write()
                    .push(format!("The files of “{name}” could not be loaded. Choose it again.")),
            }
            self.being_read.write().retain(|waiting| *waiting != label);
        });
    }

    /// Records that the files which are there came with a preset.
    pub fn mark_as_presets(self) {
        self.from_preset.write_value().0 = untrack(|| self.documents());
    }

    /// Shows why files that came with the form itself were not taken.
    pub fn refuse(self, reasons: &str) {
        self.refusals.set(reasons.lines().map(str::to_owned).collect());
    }

    pub fn clear(self) {
        self.documents.set(Vec::new());
    }

    /// A form that is sent meanwhile would go without the file.
    pub fn is_reading(self) -> bool {
        !self.being_read.read().is_empty()
    }

    /// Whether the new session's form must wait for a file. It is then sent by itself, unless there
    /// is something to know about that file.
    pub fn holds_back_form(self) -> bool {
        self.is_awaited.set_value(untrack(|| self.is_reading()));
        self.is_awaited.get_value()
    }

    pub fn add(self, chosen: Option<FileList>) {
        let chosen =
            chosen.iter().flat_map(|list| (0..list.length()).filter_map(|at| list.get(at)));
        let chosen: Vec<web_sys::File> = chosen.collect();
        self.refusals.set(Vec::new());
        self.being_read.write().extend(chosen.iter().map(web_sys::File::name));
        leptos::task::spawn_local(async move {
            for file in chosen {
                match upload(&file, self.as_source.get_untracked(), self.most_bytes).await {
                    Ok(document) => {
                        *self.is_awaited.write_value() &= document.unread.is_empty();
                        self.push(document);
                    }
                    Err(why) => {
                        self.is_awaited.set_value(false);
                        self.refusals.write().push(why);
                    }
                }
                let mut waiting = self.being_read.write();
                if let Some(at) = waiting.iter().position(|name| *name == file.name()) {
                    waiting.remove(at);
                }
            }
            if self.is_awaited.get_value() {
                // By then the form has a field for each file.
                request_animation_frame(|| {
                    browser::find(".start button").iter().for_each(|it| it.click())
                });
            }
        });
    }

    /// An office program puts a picture of copied text beside the text, and the text is what is meant.
    pub fn on_paste(self, paste: leptos::ev::ClipboardEvent) {
        let data =
            paste.clipboard_data().filter(|it| !it.types().includes(&"text/plain".into(), 0));
        if let Some(files) = data.and_then(|data| data.files()).filter(|files| files.length() > 0) {
            paste.prevent_default();
            self.add(Some(files));
        }
    }

    /// For both `dragover` and `drop`, on whatever takes files.
    pub fn on_drag(self, drag: DragEvent) {
        let Some(data) = drag.data_transfer().filter(|it| it.types().includes(&"Files".into(), 0))
        else {
            return;
        };
        drag.prevent_default();
        if drag.type_() == "drop" {
            self.add(data.files());
        }
    }
}

async fn upload(
    file: &web_sys::File,
    as_source: bool,
    most_bytes: u64,
) -> Result<Document, String> {
    let name = file.name();
    let bytes = file.size() as u64;
    if bytes > most_bytes {
        return Err(format!(
            "{name} is {}, and the limit for one file is {}.",
            size(bytes),
            size(most_bytes)
        ));
    }
    let address = crate::link(format!(
        "/api/v1/documents?name={}&as_source={as_source}",
        escape_for_url(&name)
    ));
    let answer = browser::post(&address, file).await;
    let (status, answer) = answer.ok_or_else(|| {
        format!("{name} could not be sent. It may be a folder, or the server may be gone.")
    })?;
    from_json(&answer).map_err(|_| match from_json::<protocol::api::ErrorEnvelope>(&answer) {
        Ok(refusal) if refusal.error.message.starts_with(&name) => refusal.error.message,
        Ok(refusal) => format!("{name}: {}", refusal.error.message),
        Err(_) if status == 413 => format!("{name} is too large for the proxy in front of the server. Its operator can raise the limit, which in nginx is client_max_body_size."),
        Err(_) => format!("{name} was not taken. You may have been signed out."),
    })
}

/// `field` names the form's field that carries the document with each number. With `is_upload`,
/// the form itself takes files, so it works with no script too.
#[component]
pub(crate) fn FilePicker(
    files: Files,
    field: fn(usize) -> String,
    #[prop(optional)] is_upload: bool,
) -> impl IntoView {
    let input = NodeRef::<leptos::html::Input>::new();
    let take = move || {
        let Some(input): Option<HtmlInputElement> = input.get_untracked() else { return };
        if input.files().is_some_and(|chosen| chosen.length() > 0) {
            files.add(input.files());
            input.set_value("");
        }
    };
    // Someone may have chosen a file before the page came alive.
    Effect::new(take);
    let row = move |(number, document): (usize, Document)| {
        let json = serde_json::to_string(&document).unwrap_or_default();
        let title = document.title().to_owned();
        let remove = move |_| files.documents.write().retain(|(other, _)| *other != number);
        let more =
            (document.text.len() > PREVIEW_BYTES).then_some("\n[The seats get the rest too.]");
        view! {
            <li>
                <input type="checkbox" name=field(number) value=json checked=true aria-label=format!("Send {title}") on:change=remove />
                <details>
                    <summary><span dir="auto">{title.clone()}</span> " " <span class="faint">{document.size()}</span></summary>
                    <pre tabindex="0" dir="auto">{format!("{}{}", clip(&document.text, PREVIEW_BYTES), more.unwrap_or_default())}</pre>
                </details>
                {document.unread.into_iter().map(|text| view! { <p class="unread">{text}</p> }).collect_view()}
            </li>
        }
    };
    view! {
        <div class="drop">
            <label class="file icon-attach">
                <span>"Add files"</span><span class="faint">"Drop documents, spreadsheets, slides or images, or paste them"</span>
                <input type="file" name=is_upload.then_some("files") multiple=true node_ref=input on:change=move |_| take() />
            </label>
            {(!is_upload).then(|| view! { <AsSource files /> })}
        </div>
        <ul class="documents"><For each=move || files.documents.get() key=|(number, _)| *number children=row /></ul>
        <p class="faint" role="status">{move || files.being_read.read().first().map(|name| format!("Reading {name}…"))}</p>
        {move || files.refusals.get().into_iter().map(|text| view! { <p class="error" role="alert"><Advice text /></p> }).collect_view()}
    }
    .erased()
}

/// It applies to the files that are chosen afterwards.
#[component]
pub(crate) fn AsSource(
    files: Files,
    #[prop(optional)] name: Option<&'static str>,
) -> impl IntoView {
    view! { <label class="check"><input type="checkbox" name=name on:change=move |change| files.as_source.set(event_target_checked(&change)) />"Read the web pages that I add as source"</label> }
}
