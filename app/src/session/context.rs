//! What was read from a session's files: a list under its heading, and `/s/:id/context` for each.

use leptos::prelude::*;
use protocol::{ContextMode, text::count};
use serde::{Deserialize, Serialize};

use super::live::{Live, Purpose};
use crate::Erase;

/// A longer list starts folded.
const MAX_UNFOLDED: usize = 4;

/// A document without its text, which is not sent with the session's page.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct DocumentSummary {
    title: String,
    size: String,
    unread: Vec<String>,
}

#[cfg(feature = "ssr")]
impl DocumentSummary {
    pub fn of(document: &protocol::Document) -> Self {
        Self {
            title: document.title().to_owned(),
            size: document.size(),
            unread: document.unread.clone(),
        }
    }
}

#[component]
pub(super) fn ContextList(live: Live, context: Vec<DocumentSummary>) -> impl IntoView {
    let is_withheld =
        live.transcript.with_untracked(|it| it.spec.context_mode == ContextMode::None);
    let size = context.len();
    let has_gaps = context.iter().any(|it| !it.unread.is_empty());
    let summary = format!(
        "Context: {}{}{}",
        count(size as u64, "item"),
        if has_gaps { ", not all of it read" } else { "" },
        if is_withheld { ", not sent to the seats" } else { "" },
    );
    let row = |(DocumentSummary { title, size, unread }, number): (DocumentSummary, usize)| {
        let address = (live.purpose != Purpose::File)
            .then(|| format!("{}/context?document={number}", live.base.get_value()));
        view! {
            <li>
                <span><a href=address dir="auto">{title}</a> " " <span class="faint">{size}</span></span>
                {unread.into_iter().map(|text| view! { <p class="unread">{text}</p> }).collect_view()}
            </li>
        }
    };
    let is_open = size <= MAX_UNFOLDED;
    (size > 0).then(|| view! {
        <details class="context" open=is_open>
            <summary>{summary}</summary>
            <ul class="documents">{context.into_iter().zip(1..).map(row).collect_view()}</ul>
        </details>
    })
    .erased()
}

/// Which document a page is to show: the one with this number, or the one that has these words.
#[cfg(feature = "ssr")]
pub struct Wanted {
    pub number: Option<usize>,
    pub name: Option<String>,
    pub words: Option<String>,
}

/// The document, and its text in three parts, of which the second is the words.
#[cfg(feature = "ssr")]
fn find(
    transcript: &transcript::Transcript,
    wanted: &Wanted,
) -> Option<(protocol::Document, [String; 3])> {
    let all: Vec<_> = transcript.documents().collect();
    let Some(words) = &wanted.words else {
        let document = *all.get(wanted.number.unwrap_or(1).checked_sub(1)?)?;
        return Some((document.clone(), [document.text.clone(), String::new(), String::new()]));
    };
    let mut named = all
        .into_iter()
        .rev()
        .filter(|it| wanted.name.as_ref().is_none_or(|name| it.title() == name));
    named.find_map(|document| Some((document.clone(), modes::split_at_quotation(document, words)?)))
}

/// One document as the seats were sent it.
#[cfg(feature = "ssr")]
pub async fn page(name: String, wanted: Wanted) -> Result<AnyView, crate::page::PageError> {
    let (engine, id) = crate::request::named(&name).await?;
    let transcript = engine.transcript(&id).await?;
    let base = super::page_of(&id, &name);
    let found = tokio::task::spawn_blocking(move || find(&transcript, &wanted)).await;
    let (document, [before, words, after]) =
        found.ok().flatten().ok_or(crate::page::PageError::NotFound)?;
    let image = |image: &protocol::Image| {
        view! {
            <figure>
                <img src=format!("{base}/images/{}", crate::escape_for_url(&image.digest)) alt=document.name_of(image) />
                <figcaption class="faint">{image.label.clone()}</figcaption>
            </figure>
        }
    };
    let images = document.images.iter().map(image).collect_view();
    let title = document.title().to_owned();
    Ok(view! {
        <leptos_meta::Title text=title.clone() />
        <p><a href=base.clone()>"Back to the session"</a></p>
        <h1 dir="auto">{title}</h1>
        <p class="faint">{format!("As it was read: {}.", document.size())}</p>
        {document.unread.into_iter().map(|text| view! { <p class="callout">{text}</p> }).collect_view()}
        <div class="plain document" dir="auto">{before}{(!words.is_empty()).then(|| view! { <mark id="passage">{words}</mark> {after} })}</div>
        {images}
    }
    .erased())
}
