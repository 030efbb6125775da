//! Checking what a turn gives as its sources: words from the user's documents, and links.

use comrak::{Arena, nodes::NodeValue};
use protocol::{Citation, Document, Event, Turn};
use transcript::Transcript;

use crate::{
    paths::KnownPaths,
    verdict::{
        citations::{Credit, Reader, is_called},
        passages::{Passage, Searchable, spellings},
    },
};

/// Of each kind, in one turn.
const MAX_SOURCES: usize = 50;

pub(crate) fn check(transcript: &Transcript, turn: &Turn) -> Vec<Citation> {
    let mut sources = citations(transcript, turn);
    let unknown = KnownPaths::new(transcript, Some(turn)).unknown_in(&turn.text);
    let file =
        |(path, end): (&str, usize)| Citation::File { file: path.to_owned(), found: false, end };
    sources.extend(unknown.into_iter().take(MAX_SOURCES).map(file));
    sources.extend(links(transcript, turn));
    sources
}

fn citations(transcript: &Transcript, turn: &Turn) -> Vec<Citation> {
    let documents: Vec<(&Document, Searchable)> =
        transcript.sent_documents().map(|it| (it, Searchable::document(&it.text))).collect();
    let mut citations = Vec::new();
    for cited in Reader::new(transcript).read(&turn.text) {
        for citation in &cited.citations {
            let [Credit::Document(name)] = &citation.credits[..] else { continue };
            let quote = citation.words.trim();
            let wanted = spellings(quote);
            // A later version of a file comes first.
            let mut named = documents.iter().rev().filter(|(it, _)| is_called(it, name));
            let found = named.find_map(|(it, text)| Some((it.title(), text.find(&wanted)?)));
            citations.push(Citation::Document {
                document: found.as_ref().map_or(name.as_str(), |(title, _)| title).to_owned(),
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

/// A PDF's reader starts each page with `[Page N]`.
fn page_of(passage: &Passage) -> Option<u32> {
    let (_, after_mark) = passage.split()[0].rsplit_once("[Page ")?;
    after_mark.split_once(']')?.0.parse().ok()
}

fn links(transcript: &Transcript, turn: &Turn) -> Vec<Citation> {
    let arena = Arena::new();
    let nodes = markdown::parse(&arena, &turn.text).into_iter().flat_map(|root| root.descendants());
    let mut addresses: Vec<String> = Vec::new();
    for node in nodes {
        if let NodeValue::Link(link) | NodeValue::Image(link) = &node.data().value
            && (link.url.starts_with("http://") || link.url.starts_with("https://"))
            && addresses.len() < MAX_SOURCES
            && !addresses.contains(&link.url)
        {
            addresses.push(link.url.clone());
        }
    }
    let own = transcript.turns().filter(|other| other.seat == turn.seat).chain([turn]);
    // An error message repeats the address that could not be reached.
    let steps = own.flat_map(|turn| &turn.steps).filter(|step| !step.failed);
    let given = transcript.entries.iter().filter_map(|entry| match &entry.event {
        Event::Note { text } | Event::Continued { follow_up: Some(text), .. } => Some(&**text),
        Event::TurnFinished { turn } if turn.from_user => Some(&*turn.text),
        _ => None,
    });
    let texts: Vec<&str> = (steps.filter_map(|step| step.output.as_deref()))
        .chain(transcript.sent_documents().map(|document| &*document.text))
        .chain(given)
        .chain([&*transcript.spec.topic])
        .collect();
    let link = |url: String| Citation::Link {
        seen: texts.iter().any(|text| has_address(text, &url)),
        url,
    };
    addresses.into_iter().map(link).collect()
}

/// Whether `text` has this address, and not merely a longer one that starts or ends with it.
fn has_address(text: &str, url: &str) -> bool {
    let bare = url.split_once("://").map_or(url, |(_, rest)| rest).trim_start_matches("www.");
    let bare = bare.split('#').next().unwrap_or_default().trim_end_matches('/');
    let is_in_address = |c: char| c.is_alphanumeric() || "-_%=&.@".contains(c);
    !bare.is_empty()
        && text.match_indices(bare).any(|(at, _)| {
            let after = text[at + bare.len()..].trim_start_matches(['/', '.']);
            !text[..at].trim_end_matches("www.").ends_with(is_in_address)
                && !after.starts_with(is_in_address)
        })
}

/// The document's text before `quotation`, the quotation, and the text after it.
pub fn split_at_quotation(document: &Document, quotation: &str) -> Option<[String; 3]> {
    Some(
        Searchable::document(&document.text)
            .find(&spellings(quotation))?
            .split()
            .map(str::to_owned),
    )
}
