//! Verifies the quotations in a verdict.
//!
//! A quotation passes if it is one unbroken passage of whole words, is long enough to be
//! meaningful, and was written by the source to which the verdict attributes it.

use std::collections::HashMap;

use protocol::{
    CheckedQuotation, Document, Event, QuoteSource, TextWithQuotations, Turn, mode::TurnVisibility,
};
use transcript::Transcript;

use super::{
    citations::{
        ANY_DOCUMENT, CitationParser, CitationToVerify, CitedSource, QuotationSyntax,
        line_in_label, matches_document_name,
    },
    passages::{LazySearchableText, QuoteLocation, spellings},
    wording::rewrite,
    words::{is_long_enough, word_count},
};
use crate::paths::FileExistenceEvidence;

/// The author of a text that the judge was sent.
#[derive(Clone, Copy)]
enum QuotableAuthor<'a> {
    Seat(&'a Turn),
    /// A document of the context, a saved page or a file of the snapshot.
    Document(&'a Document, QuoteSource),
    Other(QuoteSource),
}

/// A verifier that looks for quotations and file paths in the texts that the judge was sent.
pub(crate) struct QuoteVerifier<'a> {
    transcript: &'a Transcript,
    parser: CitationParser<'a>,
    paths: FileExistenceEvidence<'a>,
    sources: Vec<(QuotableAuthor<'a>, LazySearchableText<'a>)>,
    /// A cache of results, because a streaming answer is verified again each time that it grows.
    results: HashMap<(String, Vec<CitedSource>, QuotationSyntax, Option<u32>), CheckedQuotation>,
}

fn searchable(
    document: &Document,
    source: QuoteSource,
) -> (QuotableAuthor<'_>, LazySearchableText<'_>) {
    (QuotableAuthor::Document(document, source), LazySearchableText::document(&document.text))
}

impl<'a> QuoteVerifier<'a> {
    pub fn new(transcript: &'a Transcript) -> Self {
        let spec = &transcript.spec;
        // The sources are in chronological order, so that words are attributed to their first
        // author.
        let mut sources = vec![(
            QuotableAuthor::Other(QuoteSource::Topic),
            LazySearchableText::markdown(&spec.topic),
        )];
        let texts = &transcript.texts;
        let opened = transcript
            .opened_files()
            .into_iter()
            .filter_map(|path| texts.files.get(path)?.document.as_ref());
        sources.extend(transcript.sent_documents().map(|it| searchable(it, QuoteSource::Context)));
        sources.extend(texts.pages.iter().map(|it| searchable(it, QuoteSource::Page)));
        sources.extend(opened.map(|it| searchable(it, QuoteSource::File)));
        let mut add = |author, markdown: &'a str| {
            sources.push((author, LazySearchableText::markdown(markdown)))
        };
        for text in spec.team_background.iter().chain(&transcript.personal_background) {
            add(QuotableAuthor::Other(QuoteSource::Background), text);
        }
        let add_verdict_before = |seq, add: &mut dyn FnMut(QuotableAuthor<'a>, &'a str)| {
            for point in transcript.verdict_asked_about(seq).into_iter().flat_map(|it| it.points())
            {
                add(QuotableAuthor::Other(QuoteSource::Verdict), &point.text);
            }
        };
        for entry in &transcript.entries {
            match &entry.event {
                event if let Some(turn) = event.spoken_turn() => {
                    add(QuotableAuthor::Seat(turn), &turn.text);
                    if let Some(stance) = &turn.stance {
                        add(QuotableAuthor::Seat(turn), &stance.position);
                    }
                }
                Event::Note { text } => add(QuotableAuthor::Other(QuoteSource::Note), text),
                Event::Continued { follow_up: Some(text), .. } | Event::Asked { text, .. } => {
                    add_verdict_before(entry.seq, &mut add);
                    add(QuotableAuthor::Other(QuoteSource::FollowUp), text);
                }
                Event::Answered { turn, .. } => {
                    add(QuotableAuthor::Other(QuoteSource::Verdict), &turn.text)
                }
                _ => {}
            }
        }
        Self {
            transcript,
            parser: CitationParser::new(transcript),
            paths: FileExistenceEvidence::new(transcript, None),
            sources,
            results: HashMap::new(),
        }
    }

    /// Verifies each quotation and path in `text`, and rewrites the text for display.
    pub fn verify(&mut self, text: &str) -> TextWithQuotations {
        self.verify_and_rewrite(text, true)
    }

    /// Does the same as [`Self::verify`], but keeps every quotation inline, for a text without
    /// footnotes.
    pub fn verify_inline(&mut self, text: &str) -> String {
        self.verify_and_rewrite(text, false).text
    }

    /// Resets the count of verified quotations, so that the same text can be verified again.
    pub fn restart(&mut self) {
        self.parser.restart();
    }

    fn verify_and_rewrite(&mut self, text: &str, has_footnotes: bool) -> TextWithQuotations {
        let text = text.trim();
        let cited = self.parser.read(text);
        let unknown = self.paths.unknown_in(text).into_iter().map(|(_, end)| end);
        let is_outside_citations = |end: &usize| !cited.iter().any(|it| it.span.contains(end));
        let unknown: Vec<usize> = unknown.filter(is_outside_citations).collect();
        rewrite(text, &cited, &unknown, has_footnotes, |citation| {
            let key = (
                citation.words.to_owned(),
                citation.credits.clone(),
                citation.form,
                line_in_label(citation.label[0]),
            );
            let known = self.results.get(&key).cloned();
            let mut quote = known.unwrap_or_else(|| self.verify_citation(citation));
            self.results.insert(key, quote.clone());
            if !matches!(quote.source, Some(QuoteSource::Page | QuoteSource::File)) {
                quote.document = document_label(citation).or(quote.document);
            }
            Some(quote)
        })
    }

    /// Verifies that the seat that took `turn` wrote `words`, in that turn or in another of its
    /// turns.
    pub fn verify_for_turn(&self, turn: &Turn, words: &str) -> CheckedQuotation {
        self.verify_citation(&CitationToVerify::new(
            words,
            vec![CitedSource::Turn(turn.number)],
            QuotationSyntax::Bracketed,
        ))
    }

    pub fn has_exceeded_limit(&self) -> bool {
        self.parser.has_exceeded_limit()
    }

    fn verify_citation(&self, citation: &CitationToVerify) -> CheckedQuotation {
        let cited = citation.credits.iter().rev().find_map(|credit| self.turn_of(credit));
        let text = citation.words.trim().to_owned();
        let failed = |reason: Option<String>| CheckedQuotation {
            text: text.clone(),
            turn: cited.map(|turn| turn.number),
            reason,
            ..CheckedQuotation::default()
        };
        if citation.form == QuotationSyntax::Unreadable {
            return failed(Some("not checked: the citation cannot be read".to_owned()));
        }

        let needles = spellings(&text);
        // A few words from a named document, such as `30 days`, can matter a great deal.
        let names_document = matches!(citation.credits[..], [CitedSource::Document(_)]);
        let is_too_short =
            word_count(&text) < 2 || !needles.iter().all(|words| is_long_enough(words));
        if is_too_short && !(names_document && text.contains(char::is_alphanumeric)) {
            return failed(Some("not checked: too short to mean anything".to_owned()));
        }

        // A snapshot may be huge, so a file that no seat has opened is searched only if it is named.
        let named_files = match &citation.credits[..] {
            [CitedSource::Document(name)] => self.transcript.texts.files_named(name),
            _ => Vec::new(),
        };
        let named_files: Vec<_> =
            named_files.into_iter().map(|it| searchable(it, QuoteSource::File)).collect();
        let line = line_in_label(citation.label[0]);
        let occurrences: Vec<(QuotableAuthor, QuoteLocation)> = self
            .sources
            .iter()
            .chain(&named_files)
            .filter_map(|(author, text)| Some((*author, text.find_at(&needles, line)?)))
            .collect();
        // A seat that repeats earlier words in a block quote is not their author.
        let is_repeated = |index: usize| {
            let (author, passage) = &occurrences[index];
            passage.is_in_block_quote()
                && occurrences[..index].iter().any(|(earlier, _)| match (author, earlier) {
                    (QuotableAuthor::Seat(turn), QuotableAuthor::Seat(other)) => {
                        had_read(self.transcript, turn, other)
                    }
                    _ => true,
                })
        };
        let own = (0..occurrences.len())
            .filter(|index| !is_repeated(*index))
            .map(|index| &occurrences[index]);
        let credited = own.filter(|(author, _)| self.is_credited(*author, citation));
        let best = credited.min_by_key(|(author, _)| match author {
            QuotableAuthor::Seat(turn)
                if cited.is_some_and(|cited| cited.number == turn.number) =>
            {
                0
            }
            QuotableAuthor::Seat(_) if !citation.credits.is_empty() => 1,
            _ => 2,
        });

        match (best, occurrences.first()) {
            (Some((author, passage)), _) => {
                let (turn, source, document) = match author {
                    QuotableAuthor::Seat(turn) => (Some(turn.number), None, None),
                    QuotableAuthor::Document(it, QuoteSource::File) if line.is_some() => (
                        None,
                        Some(QuoteSource::File),
                        Some(format!("{}:{}", it.title(), passage.line())),
                    ),
                    QuotableAuthor::Document(it, source) => (None, Some(*source), it.name.clone()),
                    QuotableAuthor::Other(source) => (None, Some(*source), None),
                };
                // For the saved background text about a person or the team, only the quoted words
                // are shown, so that no more is revealed than the model has repeated.
                let is_background = source == Some(QuoteSource::Background);
                let sentence =
                    Some(if is_background { passage.words() } else { passage.sentence() });
                let passage = Some(passage.words());
                CheckedQuotation {
                    text,
                    turn,
                    found: true,
                    source,
                    document,
                    sentence,
                    passage,
                    ..CheckedQuotation::default()
                }
            }
            (None, _) if let Some(reason) = self.missing_from_page(citation) => {
                failed(Some(reason.to_owned()))
            }
            (None, Some((author, _))) => {
                let origin = match author {
                    QuotableAuthor::Seat(turn) => self.transcript.cite(turn.number),
                    QuotableAuthor::Document(document, _) => document.title().to_owned(),
                    QuotableAuthor::Other(source) => source.describe().to_owned(),
                };
                failed(Some(format!("not found where it is cited: the words are from {origin}")))
            }
            (None, None) if needles.iter().any(|words| words.contains('…')) => {
                failed(Some("not found as one unbroken passage".to_owned()))
            }
            (None, None) if names_document => failed(Some("not found in the document".to_owned())),
            (None, None) => failed(None),
        }
    }

    /// Returns why a citation of a web page failed, or `None` if it cites something else.
    fn missing_from_page(&self, citation: &CitationToVerify) -> Option<&'static str> {
        let [CitedSource::Document(url)] = &citation.credits[..] else { return None };
        let is_page = |(author, _): &(QuotableAuthor, _)| matches!(author, QuotableAuthor::Document(it, _) if matches_document_name(it, url));
        let was_read = self.sources.iter().any(is_page);
        let reason = if was_read {
            "not found in the saved page"
        } else {
            "not checked: no seat read that page"
        };
        protocol::is_web_address(url).then_some(reason)
    }

    fn turn_of(&self, credit: &CitedSource) -> Option<&'a Turn> {
        self.transcript.turns().find(|turn| *credit == CitedSource::Turn(turn.number))
    }

    fn is_credited(&self, author: QuotableAuthor, citation: &CitationToVerify) -> bool {
        let fits = |credit: &CitedSource| match (author, credit) {
            (QuotableAuthor::Seat(turn), CitedSource::Seat(seat)) => turn.seat == *seat,
            // A citation with the wrong turn number is accepted if the cited turn belongs to the
            // seat that wrote the words.
            (QuotableAuthor::Seat(turn), _) => {
                self.turn_of(credit).is_some_and(|c| c.seat == turn.seat)
            }
            // A plain quotation after a seat's name may be from another source, as in `A doubts
            // that "we can move by May"`.
            (_, CitedSource::Seat(_)) => citation.form == QuotationSyntax::Plain,
            (QuotableAuthor::Other(QuoteSource::Verdict), _) => *credit == CitedSource::Verdict,
            // A web page is nobody's words but its own, whatever else the citation would fit.
            (QuotableAuthor::Document(page, QuoteSource::Page), _) => {
                matches!(credit, CitedSource::Document(name) if name != ANY_DOCUMENT && matches_document_name(page, name))
            }
            (QuotableAuthor::Document(document, _), CitedSource::Document(name)) => {
                matches_document_name(document, name)
            }
            (_, CitedSource::Document(name)) => name == ANY_DOCUMENT,
            _ => *credit == CitedSource::User,
        };
        citation.credits.is_empty() || citation.credits.iter().any(fits)
    }
}

/// Whether `other` was visible to `turn`'s seat when `turn` was written.
pub(super) fn had_read(transcript: &Transcript, turn: &Turn, other: &Turn) -> bool {
    let role = transcript.spec.seat(&turn.seat).map(|seat| &seat.role);
    let hides_round =
        role.is_some_and(|role| transcript.mode.visibility_for(role) == TurnVisibility::Blind);
    if hides_round { other.round < turn.round } else { other.number < turn.number }
}

/// Returns the document's name as the citation writes it, with its page or section.
fn document_label(citation: &CitationToVerify) -> Option<String> {
    let [CitedSource::Document(name)] = &citation.credits[..] else { return None };
    let parts = citation.label.map(|part| part.trim_matches([' ', ':', '：', ',', '*', '`']));
    let parts: Vec<&str> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    (name != ANY_DOCUMENT && !parts.is_empty()).then(|| parts.join(", "))
}
