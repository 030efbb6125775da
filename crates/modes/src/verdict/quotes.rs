//! Checking a verdict's quotations.
//!
//! A checked quotation is one unbroken passage of whole words, long enough to mean something, by
//! whoever the verdict credits.

use std::collections::HashMap;

use protocol::{Document, Event, Quote, QuotedText, Source, Turn, mode::Visibility};
use transcript::Transcript;

use super::{
    citations::{ANY_DOCUMENT, Citation, Credit, Form, Reader, is_called},
    passages::{Passage, Searchable, spellings},
    wording::rewrite,
    words::{is_long_enough, word_count},
};
use crate::paths::KnownPaths;

/// Who wrote a text that the judge was sent.
#[derive(Clone, Copy)]
enum Author<'a> {
    Seat(&'a Turn),
    Document(&'a Document),
    Other(Source),
}

pub(crate) struct Checker<'a> {
    transcript: &'a Transcript,
    reader: Reader<'a>,
    paths: KnownPaths<'a>,
    sources: Vec<(Author<'a>, Searchable<'a>)>,
    /// An answer that is still being written is checked again as it grows.
    results: HashMap<(String, Vec<Credit>, Form), Quote>,
}

impl<'a> Checker<'a> {
    pub fn new(transcript: &'a Transcript) -> Self {
        let spec = &transcript.spec;
        // Whoever said it first comes first.
        let mut sources = vec![(Author::Other(Source::Topic), Searchable::markdown(&spec.topic))];
        for document in transcript.sent_documents() {
            sources.push((Author::Document(document), Searchable::document(&document.text)));
        }
        let mut add = |by, markdown: &'a str| sources.push((by, Searchable::markdown(markdown)));
        for text in spec.team_background.iter().chain(&transcript.personal_background) {
            add(Author::Other(Source::Background), text);
        }
        let add_verdict_before = |seq, add: &mut dyn FnMut(Author<'a>, &'a str)| {
            for point in transcript.verdict_asked_about(seq).into_iter().flat_map(|it| it.points())
            {
                add(Author::Other(Source::Verdict), &point.text);
            }
        };
        for entry in &transcript.entries {
            match &entry.event {
                event if let Some(turn) = event.spoken_turn() => {
                    add(Author::Seat(turn), &turn.text);
                    if let Some(stance) = &turn.stance {
                        add(Author::Seat(turn), &stance.position);
                    }
                }
                Event::Note { text } => add(Author::Other(Source::Note), text),
                Event::Continued { follow_up: Some(text), .. } | Event::Asked { text, .. } => {
                    add_verdict_before(entry.seq, &mut add);
                    add(Author::Other(Source::FollowUp), text);
                }
                Event::Answered { turn, .. } => add(Author::Other(Source::Verdict), &turn.text),
                _ => {}
            }
        }
        Self {
            transcript,
            reader: Reader::new(transcript),
            paths: KnownPaths::new(transcript, None),
            sources,
            results: HashMap::new(),
        }
    }

    /// Checks each quotation and path in `text`, and rewrites it for its reader.
    pub fn check(&mut self, text: &str) -> QuotedText {
        self.rewritten(text, true)
    }

    /// As [`Self::check`], for a text that has no footnotes.
    pub fn check_inline(&mut self, text: &str) -> String {
        self.rewritten(text, false).text
    }

    /// Forgets how many quotations have been checked, so that the same text can be checked again.
    pub fn restart(&mut self) {
        self.reader.restart();
    }

    fn rewritten(&mut self, text: &str, has_footnotes: bool) -> QuotedText {
        let text = text.trim();
        let cited = self.reader.read(text);
        let unknown = self.paths.unknown_in(text).into_iter().map(|(_, end)| end);
        let is_outside_citations = |end: &usize| !cited.iter().any(|it| it.span.contains(end));
        let unknown: Vec<usize> = unknown.filter(is_outside_citations).collect();
        rewrite(text, &cited, &unknown, has_footnotes, |citation| {
            let key = (citation.words.to_owned(), citation.credits.clone(), citation.form);
            let known = self.results.get(&key).cloned();
            let mut quote = known.unwrap_or_else(|| self.quote(citation));
            self.results.insert(key, quote.clone());
            quote.document = document_label(citation).or(quote.document);
            Some(quote)
        })
    }

    /// Checks that the seat that took `turn` wrote `words`, there or in another of its turns.
    pub fn check_by(&self, turn: &Turn, words: &str) -> Quote {
        self.quote(&Citation::new(words, vec![Credit::Turn(turn.number)], Form::Bracketed))
    }

    pub fn has_left_some_out(&self) -> bool {
        self.reader.has_left_some_out()
    }

    fn quote(&self, citation: &Citation) -> Quote {
        let cited = citation.credits.iter().rev().find_map(|credit| self.turn_of(credit));
        let text = citation.words.trim().to_owned();
        let failed = |reason: Option<String>| Quote {
            text: text.clone(),
            turn: cited.map(|turn| turn.number),
            reason,
            ..Quote::default()
        };
        if citation.form == Form::Unreadable {
            return failed(Some("not checked: the citation cannot be read".to_owned()));
        }
        let wanted = spellings(&text);
        // A few words from a named document, such as `30 days`, can matter a great deal.
        let names_document = matches!(citation.credits[..], [Credit::Document(_)]);
        let is_too_short =
            word_count(&text) < 2 || !wanted.iter().all(|words| is_long_enough(words));
        if is_too_short && !(names_document && text.contains(char::is_alphanumeric)) {
            return failed(Some("not checked: too short to mean anything".to_owned()));
        }

        let places: Vec<(Author, Passage)> =
            self.sources.iter().filter_map(|(by, text)| Some((*by, text.find(&wanted)?))).collect();
        // A seat that sets words that it has read in a block quote has not said them.
        let is_repeated = |index: usize| {
            let (by, passage) = &places[index];
            passage.is_in_block_quote()
                && places[..index].iter().any(|(earlier, _)| match (by, earlier) {
                    (Author::Seat(turn), Author::Seat(other)) => {
                        had_read(self.transcript, turn, other)
                    }
                    _ => true,
                })
        };
        let own =
            (0..places.len()).filter(|index| !is_repeated(*index)).map(|index| &places[index]);
        let credited = own.filter(|(by, _)| self.is_credited(*by, citation));
        let best = credited.min_by_key(|(by, _)| match by {
            Author::Seat(turn) if cited.is_some_and(|cited| cited.number == turn.number) => 0,
            Author::Seat(_) if !citation.credits.is_empty() => 1,
            _ => 2,
        });
        match (best, places.first()) {
            (Some((by, passage)), _) => {
                let (turn, source, document) = match by {
                    Author::Seat(turn) => (Some(turn.number), None, None),
                    Author::Document(it) => (None, Some(Source::Context), it.name.clone()),
                    Author::Other(source) => (None, Some(*source), None),
                };
                // A reader is shown no more of a background than the model has repeated.
                let is_background = source == Some(Source::Background);
                let sentence =
                    Some(if is_background { passage.words() } else { passage.sentence() });
                let passage = Some(passage.words());
                Quote {
                    text,
                    turn,
                    found: true,
                    source,
                    document,
                    sentence,
                    passage,
                    ..Quote::default()
                }
            }
            (None, Some((by, _))) => {
                let origin = match by {
                    Author::Seat(turn) => self.transcript.cite(turn.number),
                    Author::Document(document) => document.title().to_owned(),
                    Author::Other(source) => source.describe().to_owned(),
                };
                failed(Some(format!("not found where it is cited: the words are from {origin}")))
            }
            (None, None) if wanted.iter().any(|words| words.contains('…')) => {
                failed(Some("not found as one unbroken passage".to_owned()))
            }
            (None, None) if names_document => failed(Some("not found in the document".to_owned())),
            (None, None) => failed(None),
        }
    }

    fn turn_of(&self, credit: &Credit) -> Option<&'a Turn> {
        self.transcript.turns().find(|turn| *credit == Credit::Turn(turn.number))
    }

    fn is_credited(&self, by: Author, citation: &Citation) -> bool {
        let fits = |credit: &Credit| match (by, credit) {
            (Author::Seat(turn), Credit::Seat(seat)) => turn.seat == *seat,
            // A judge that miscounts turns has still quoted the right seat.
            (Author::Seat(turn), _) => self.turn_of(credit).is_some_and(|c| c.seat == turn.seat),
            // As in `A doubts that "we can move by May"`.
            (_, Credit::Seat(_)) => citation.form == Form::Plain,
            (Author::Other(Source::Verdict), _) => *credit == Credit::Verdict,
            (Author::Document(document), Credit::Document(name)) => is_called(document, name),
            (_, Credit::Document(name)) => name == ANY_DOCUMENT,
            _ => *credit == Credit::User,
        };
        citation.credits.is_empty() || citation.credits.iter().any(fits)
    }
}

/// Whether `other` was there to be read when `turn` was written.
pub(super) fn had_read(transcript: &Transcript, turn: &Turn, other: &Turn) -> bool {
    let role = transcript.spec.seat(&turn.seat).map(|seat| &seat.role);
    let hides_round =
        role.is_some_and(|role| transcript.mode.visibility_for(role) == Visibility::Blind);
    if hides_round { other.round < turn.round } else { other.number < turn.number }
}

/// A document's name as the citation gives it, with its page or section.
fn document_label(citation: &Citation) -> Option<String> {
    let [Credit::Document(name)] = &citation.credits[..] else { return None };
    let parts = citation.label.map(|part| part.trim_matches([' ', ':', '：', ',', '*', '`']));
    let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    (name != ANY_DOCUMENT && !parts.is_empty()).then(|| parts.join(", "))
}
