//! Verifies the sources that a turn cites: quotations from documents, files and saved pages, file
//! paths and links.

use comrak::{Arena, nodes::NodeValue};
use protocol::{Citation, Document, Event, Turn};
use transcript::Transcript;

use crate::{
    paths::FileExistenceEvidence,
    verdict::{
        citations::{CitationParser, CitedSource, line_in_label, matches_document_name},
        passages::{LazySearchableText, QuoteLocation, spellings},
    },
};

/// The maximum number of sources of each kind that are recorded for one turn.
const MAX_SOURCES: usize = 50;

pub(crate) fn verify(transcript: &Transcript, turn: &Turn) -> Vec<Citation> {
    let mut sources = document_citations(transcript, turn);
    let unknown = FileExistenceEvidence::new(transcript, Some(turn)).unknown_in(&turn.text);
    let file =
        |(path, end): (&str, usize)| Citation::File { file: path.to_owned(), found: false, end };
    sources.extend(unknown.into_iter().take(MAX_SOURCES).map(file));
    let is_quoted = |link: &Citation, sources: &[Citation]| {
        sources.iter().any(|source| matches!((source, link), (Citation::Document { url: Some(quoted), .. }, Citation::Link { url, .. }) if contains_url(quoted, url)))
    };
    let mut links = links(transcript, turn);
    links.retain(|link| !is_quoted(link, &sources));
    sources.extend(links);
    sources
}

fn document_citations(transcript: &Transcript, turn: &Turn) -> Vec<Citation> {
    let documents: Vec<(&Document, LazySearchableText)> = transcript
        .sent_documents()
        .chain(transcript.texts.pages.iter().map(AsRef::as_ref))
        .map(|it| (it, LazySearchableText::document(&it.text)))
        .collect();
    let mut citations = Vec::new();
    for cited in CitationParser::new(transcript).read(&turn.text) {
        for citation in &cited.citations {
            let [CitedSource::Document(name)] = &citation.credits[..] else { continue };
            let quote = citation.words.trim();
            let needles = spellings(quote);
            let files = transcript.texts.files_named(name).into_iter();
            let files: Vec<_> =
                files.map(|it| (it, LazySearchableText::document(&it.text))).collect();
            // The latest version of a file is searched first.
            let named = documents.iter().rev().filter(|(it, _)| matches_document_name(it, name));
            let line = line_in_label(citation.label[0]);
            let found = named
                .chain(&files)
                .find_map(|(it, text)| Some((*it, text.find_at(&needles, line)?)));
            let title = found.as_ref().map_or(name.as_str(), |(it, _)| it.title());
            let is_page = protocol::is_web_address(title);
            let true_line = |cited| found.as_ref().map_or(cited, |(_, passage)| passage.line());
            citations.push(Citation::Document {
                document: title.to_owned(),
                file: (!is_page).then(|| title.to_owned()),
                url: is_page.then(|| title.to_owned()),
                line: line.filter(|_| !is_page).map(true_line),
                quote: quote.to_owned(),
                found: found.is_some(),
                page: found.as_ref().and_then(|(_, passage)| page_of(passage)),
                end: cited.span.end,
            });
        }
    }
    citations.truncate(MAX_SOURCES);
    citations
}

/// Returns the page that `passage` is on. The text extracted from a PDF starts each page with
/// `[Page N]`.
fn page_of(passage: &QuoteLocation) -> Option<u32> {
    let (_, after_mark) = passage.split()[0].rsplit_once("[Page ")?;
    after_mark.split_once(']')?.0.parse().ok()
}

fn links(transcript: &Transcript, turn: &Turn) -> Vec<Citation> {
    let arena = Arena::new();
    let nodes = markdown::parse(&arena, &turn.text).into_iter().flat_map(|root| root.descendants());
    let mut urls: Vec<String> = Vec::new();
    for node in nodes {
        if let NodeValue::Link(link) | NodeValue::Image(link) = &node.data().value
            && (link.url.starts_with("http://") || link.url.starts_with("https://"))
            && urls.len() < MAX_SOURCES
            && !urls.contains(&link.url)
        {
            urls.push(link.url.clone());
        }
    }

    let own = transcript.turns().filter(|other| other.seat == turn.seat).chain([turn]);
    // Failed tool calls are skipped, because their errors repeat the URL that could not be reached.
    let steps = own.flat_map(|turn| &turn.steps).filter(|step| !step.failed);
    let user_texts = transcript.entries.iter().filter_map(|entry| match &entry.event {
        Event::Note { text } | Event::Continued { follow_up: Some(text), .. } => Some(&**text),
        Event::TurnFinished { turn } if turn.from_user => Some(&*turn.text),
        _ => None,
    });
    let texts: Vec<&str> = (steps.filter_map(|step| step.output.as_deref()))
        .chain(transcript.sent_documents().flat_map(|document| [document.title(), &document.text]))
        .chain(transcript.texts.pages.iter().flat_map(|page| [page.title(), &page.text]))
        .chain(user_texts)
        .chain([&*transcript.spec.topic])
        .collect();

    let link = |url: String| Citation::Link {
        seen: texts.iter().any(|text| contains_url(text, &url)),
        url,
    };
    urls.into_iter().map(link).collect()
}

/// Whether `text` contains this URL, and not merely a longer URL that starts or ends with it.
fn contains_url(text: &str, url: &str) -> bool {
    let bare = url.split_once("://").map_or(url, |(_, rest)| rest).trim_start_matches("www.");
    let bare = bare.split('#').next().unwrap_or_default().trim_end_matches('/');
    let is_url_character = |c: char| c.is_alphanumeric() || "-_%=&.@".contains(c);
    !bare.is_empty()
        && text.match_indices(bare).any(|(index, _)| {
            let after = text[index + bare.len()..].trim_start_matches(['/', '.']);
            !text[..index].trim_end_matches("www.").ends_with(is_url_character)
                && !after.starts_with(is_url_character)
        })
}

/// Splits the document's text into the part before `quotation`, the quotation and the part after
/// it. Returns `None` if the quotation is not found.
pub fn split_at_quotation(document: &Document, quotation: &str) -> Option<[String; 3]> {
    let text = LazySearchableText::document(&document.text);
    let passage = text.find(&spellings(quotation))?;
    Some(passage.split().map(str::to_owned))
}
