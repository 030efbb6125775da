//! Upgrades verdicts from logs up to schema version 11, in which the quoted words of each citation
//! are cut out of their sentence.

use protocol::{CheckedQuotation, SeatId, TextWithQuotations, Verdict, prose};
use transcript::Transcript;

use super::{
    brief,
    citations::{CitationParser, CitationToVerify, QuotationSyntax},
    wording::rewrite,
};

/// Restores the quoted words from the judge's own turn, if that turn is stored and still matches.
/// `transcript` is the session just before the verdict. No quotation is verified again.
pub(crate) fn restore_quoted_words(verdict: &mut Verdict, transcript: &Transcript) {
    let was_cut = |point: &TextWithQuotations| point.quotes.iter().any(|quote| quote.at.is_none());
    if !verdict.points().any(was_cut) {
        return;
    }
    let last_verdict = transcript.verdicts().next_back().map_or(0, |(seq, _)| seq);
    let replies =
        transcript.all_turns().filter(|(seq, it)| *seq > last_verdict && it.seat == SeatId::Judge);
    let is_contest = super::is_contest(transcript);
    let sources: Vec<String> = replies
        .flat_map(|(_, turn)| brief::points_in(&turn.text, transcript, is_contest))
        .collect();
    let mut parser = CitationParser::new(transcript);
    for point in verdict.points_mut().filter(|point| was_cut(point)) {
        let mut matching = sources.iter().filter(|source| is_subsequence(&point.text, source));
        if let Some(restored) =
            matching.find_map(|source| restored(point, source.trim(), &mut parser))
        {
            *point = restored;
        }
    }
}

/// Places each quotation whose offset (`at`) is unset at the end of the text, with a warning if it
/// failed verification.
pub(crate) fn place_remaining_quotes(point: &mut TextWithQuotations) {
    let TextWithQuotations { text, quotes } = point;
    for quote in quotes.iter_mut().filter(|quote| quote.at.is_none()) {
        *text = prose::with_closed_fence(text);
        if text.ends_with("```") || text.ends_with(['~', '|']) {
            *text += "\n\n";
        }
        if let Some(warning) = quote.inline_warning() {
            *text += &warning;
        }
        quote.at = Some(text.len());
    }
}

/// Rewrites `source`, a passage of the judge's original reply, using the quotation checks in
/// `stored`, the same passage in the stored verdict. Returns `None` if the two do not have the same
/// citations.
fn restored(
    stored: &TextWithQuotations,
    source: &str,
    parser: &mut CitationParser,
) -> Option<TextWithQuotations> {
    parser.restart();
    let cited = parser.read(source);
    let mut unused: Vec<&CheckedQuotation> = stored.quotes.iter().collect();
    let mut lacks_result = false;
    let point = rewrite(source, &cited, &[], true, |citation: &CitationToVerify| {
        let index = unused.iter().position(|quote| quote.text == citation.words.trim());
        lacks_result |= index.is_none() && citation.form != QuotationSyntax::Plain;
        Some(unused.remove(index?).clone())
    });
    (point.quotes.len() == stored.quotes.len() && !lacks_result).then_some(point)
}

/// Whether `source` has every letter and digit of `stored` in order, so that nothing would be lost.
fn is_subsequence(stored: &str, source: &str) -> bool {
    let mut available = source.chars();
    stored.chars().filter(|c| c.is_alphanumeric()).all(|expected| available.any(|c| c == expected))
}
