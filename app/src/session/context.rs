//! A session's context documents: the list under the session's heading, and the `/s/:id/context`
//! page that shows one document.

use leptos::prelude::*;
use protocol::{ContextMode, text::count};

use super::{
    data::DocumentSummary,
    live::{LiveSession, TranscriptRenderTarget},
};
use crate::IntoErasedView;

/// A list with more documents than this starts collapsed.
const MAX_EXPANDED: usize = 4;

#[component]
pub(super) fn ContextList(live: LiveSession, context: Vec<DocumentSummary>) -> impl IntoView {
    let is_withheld = live
        .transcript
        .with_untracked(|transcript| transcript.spec.context_mode == ContextMode::None);
    let size = context.len();
    let has_gaps = context.iter().any(|document| !document.unread.is_empty());
    let summary = format!(
        "Context: {}{}{}",
        count(size as u64, "item"),
        if has_gaps { ", not all of it read" } else { "" },
        if is_withheld { ", not sent to the seats" } else { "" },
    );
    let row = |(DocumentSummary { title, size, unread }, number): (DocumentSummary, usize)| {
        let address = (live.render_target != TranscriptRenderTarget::File)
            .then(|| format!("{}/context?document={number}", live.base.get_value()));
        view! {
            <li>
                <span><a href=address dir="auto">{title}</a> " " <span class="faint">{size}</span></span>
                {unread.into_iter().map(|text| view! { <p class="unread">{text}</p> }).collect_view()}
            </li>
        }
    };
    let is_open = size <= MAX_EXPANDED;
    (size > 0).then(|| view! {
        <details class="context" open=is_open>
            <summary>{summary}</summary>
            <ul class="documents">{context.into_iter().zip(1..).map(row).collect_view()}</ul>
        </details>
    })
    .erased()
}

/// Selects the document that the context page shows: the latest one that contains `words` (and is
/// called `name`, if given), or, without `words`, the one with this `number`.
#[cfg(feature = "ssr")]
pub struct ContextDocumentQuery {
    pub number: Option<usize>,
    pub name: Option<String>,
    pub words: Option<String>,
}

/// Returns the context document that `query` selects, and its text split into three: the text
/// before the quotation `query.words`, the quotation, and the text after it.
#[cfg(feature = "ssr")]
fn find(
    transcript: &transcript::Transcript,
    query: &ContextDocumentQuery,
) -> Option<(protocol::Document, [String; 3])> {
    let all: Vec<_> = transcript.documents().collect();
    let Some(words) = &query.words else {
        let document = *all.get(query.number.unwrap_or(1).checked_sub(1)?)?;
        return Some((document.clone(), [document.text.clone(), String::new(), String::new()]));
    };
    let mut named = all
        .into_iter()
        .rev()
        .filter(|document| query.name.as_ref().is_none_or(|name| document.title() == name));
    named.find_map(|document| Some((document.clone(), modes::split_at_quotation(document, words)?)))
}

/// Returns the saved page or the file that `query` names, with its text split as by [`find`]. A
/// file's name may end in the line that the quotation is on.
#[cfg(feature = "ssr")]
async fn find_looked_up(
    engine: &engine::Engine,
    transcript: &transcript::Transcript,
    query: &ContextDocumentQuery,
) -> Result<Option<(protocol::Document, [String; 3])>, crate::page::PageError> {
    let name = query.name.as_deref().unwrap_or_default();
    let with_line =
        name.rsplit_once(':').and_then(|(path, line)| Some((path, line.parse::<usize>().ok()?)));
    let (name, line) = with_line.filter(|_| !protocol::is_web_address(name)).unwrap_or((name, 1));
    let Some(document) = engine.looked_up_document(transcript, name).await? else {
        return Ok(None);
    };
    let words = query.words.clone().unwrap_or_default();
    let split = tokio::task::spawn_blocking(move || {
        let start =
            document.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
        let (earlier_lines, rest) = document.text.split_at(start);
        let parts = modes::split_at_quotation(&protocol::Document::pasted(rest), &words)
            .filter(|_| !words.is_empty());
        let [before, words, after] =
            parts.unwrap_or_else(|| [rest.to_owned(), String::new(), String::new()]);
        let parts = [format!("{earlier_lines}{before}"), words, after];
        (document, parts)
    });
    Ok(split.await.ok())
}

/// Says where a web page came from and when, with a link to the live page.
#[cfg(feature = "ssr")]
fn page_origin(transcript: &transcript::Transcript, url: &str) -> AnyView {
    let has_page = |entry: &&protocol::LogEntry| {
        entry.event.documents().iter().any(|it| it.url() == Some(url))
    };
    let added_at =
        transcript.entries.iter().rfind(has_page).map_or(transcript.created_at, |entry| entry.at);
    let saved_at = transcript.saved_page(url).map_or(added_at, |saved| saved.saved_at);
    view! {
        <p>
            {format!("This is the page's text as it was saved on {}. ", saved_at.strftime("%Y-%m-%d at %H:%M UTC"))}
            <a href=url.to_owned() rel="noreferrer nofollow" target="_blank">"Open the live page"</a>
        </p>
    }
    .erased()
}

/// Renders one document, saved page or file as the seats read it.
#[cfg(feature = "ssr")]
pub async fn page(
    name: String,
    query: ContextDocumentQuery,
) -> Result<AnyView, crate::page::PageError> {
    let (engine, id) = crate::request::resolve_session(&name).await?;
    let transcript = engine.transcript(&id).await?;
    let base = crate::request::session_path(&id, &name);
    let transcript = std::sync::Arc::new(transcript);
    let mut found = find_looked_up(&engine, &transcript, &query).await?;
    if found.is_none() {
        let transcript = transcript.clone();
        found = tokio::task::spawn_blocking(move || find(&transcript, &query)).await.ok().flatten();
    }
    let (document, [before, words, after]) = found.ok_or(crate::page::PageError::NotFound)?;
    let origin = document.url().map(|url| page_origin(&transcript, url));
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
        <h1 dir="auto" class="document-title">{title}</h1>
        {origin}
        <p class="faint">{format!("As it was read: {}.", document.size())}</p>
        {document.unread.into_iter().map(|text| view! { <p class="callout">{text}</p> }).collect_view()}
        <div class="plain document" dir="auto">{before}{(!words.is_empty()).then(|| view! { <mark id="passage">{words}</mark> {after} })}</div>
        {images}
    }
    .erased())
}
