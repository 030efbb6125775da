//! The part of a form in which files are chosen and previewed.

use leptos::prelude::*;
use web_sys::HtmlInputElement;

use super::{FormFiles, UploadedDocument};
use crate::{
    IntoErasedView, browser, escape_for_url,
    form::{FieldError, field_error},
    parts::MessageText,
};

fn row(files: FormFiles, upload: UploadedDocument, field: String) -> AnyView {
    let json = serde_json::to_string(&upload).unwrap_or_default();
    let UploadedDocument { id, title, size, unread, preview, is_preview_whole, has_image, .. } =
        upload;
    let address = crate::link(format!("/uploads/{}", escape_for_url(&id)));
    let image = has_image
        .then(|| view! { <img src=format!("{address}/image") alt=title.clone() loading="lazy" /> });
    let rest =
        (!is_preview_whole).then(|| view! { <a href=address target="_blank">"Read all of it"</a> });
    let remove = move |_| files.uploads.write().retain(|other| other.id != id);
    view! {
        <li>
            <input type="checkbox" name=field value=json checked=true aria-label=format!("Send {title}") on:change=remove />
            <details>
                <summary><span dir="auto">{title.clone()}</span> " " <span class="faint">{size}</span></summary>
                {(!preview.is_empty()).then(|| view! { <pre tabindex="0" dir="auto">{preview}</pre> })}
                {image}
                {rest}
            </details>
            {unread.into_iter().map(|text| view! { <p class="unread">{text}</p> }).collect_view()}
        </li>
    }
    .erased()
}

/// A file input with a preview of each attached file.
#[component]
pub(crate) fn FilePicker(
    files: FormFiles,
    /// Returns the name of the form field that refers to a file, from a number that rises with each.
    field: fn(usize) -> String,
    /// The name under which the input itself is submitted, so that it works without JavaScript.
    #[prop(optional)]
    name: Option<&'static str>,
    /// The label of a picker that is meant for one file, and so offers no folder.
    #[prop(optional)]
    single: Option<&'static str>,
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
    // The user may have chosen a file before the page was hydrated.
    Effect::new(add_chosen_files);
    // A file that will be sent is never left inside a collapsed section.
    Effect::new(move || {
        if let Some(input) = input.get().filter(|_| !files.uploads.read().is_empty()) {
            browser::open_sections_around(&input);
        }
    });
    let label = match single {
        Some(label) => view! { <span>{label}</span> }.erased(),
        None => view! { <span>"Add files"</span><span class="faint">"Drop documents, spreadsheets, slides, images or links"</span> }.erased(),
    };
    let folder = single.is_none().then(|| view! {
        <label class="file folder scripted">
            <span>"Add a folder"</span>
            {leptos::html::input().r#type("file").attr("webkitdirectory", "").on(leptos::ev::change, add_chosen_folder)}
        </label>
    });
    let rows_made = StoredValue::new(0);
    let show = move |upload: UploadedDocument| {
        *rows_made.write_value() += 1;
        row(files, upload, field(rows_made.get_value()))
    };
    view! {
        <div class="drop" on:dragover=move |drag| files.on_drag(drag) on:drop=move |drag| files.on_drag(drag)>
            <label class="file icon-attach">
                {label}
                <input type="file" name=name multiple=single.is_none() node_ref=input on:change=move |_| add_chosen_files() />
            </label>
            {folder}
            {name.is_none().then(|| view! { <ReadAsSourceCheckbox files /> })}
        </div>
        <ul class="documents"><For each=move || files.uploads.get() key=|upload| (upload.id.clone(), upload.is_from_preset) children=show /></ul>
        <p class="faint" role="status">{move || files.status()}</p>
        {move || files.errors.get().into_iter().map(|text| view! { <p class="error" role="alert"><MessageText text /></p> }).collect_view()}
        <FieldError error=field_error(name.unwrap_or("files"), "Files") />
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
