//! Rewrites the citations in a text for display. No word of a sentence is ever removed.
//!
//! A citation inside a sentence is replaced by its quoted words. A citation after a complete
//! sentence is replaced by a footnote mark. A citation that failed verification keeps its words and
//! gains a warning.

use std::ops::Range;

use protocol::{CheckedQuotation, TextWithQuotations, prose::WARNING_START};

use super::{
    citations::{BRACKETS, CitationGroup, CitationToVerify, QuotationSyntax},
    words::{is_word_character, normalise},
};

/// Rewrites the citations in `source`. `verify` returns the result for a citation, or `None` to
/// leave it unchanged. `unknown_paths` holds the end offset of each unknown file path. If
/// `has_footnotes` is false, every quotation stays inline.
pub(super) fn rewrite(
    source: &str,
    cited: &[CitationGroup],
    unknown_paths: &[usize],
    has_footnotes: bool,
    mut verify: impl FnMut(&CitationToVerify) -> Option<CheckedQuotation>,
) -> TextWithQuotations {
    let mut writer =
        CitationRewriter { source, unknown_paths, copied: 0, point: TextWithQuotations::default() };
    for CitationGroup { span, citations } in cited {
        let Some(quotes) =
            citations.iter().map(&mut verify).collect::<Option<Vec<CheckedQuotation>>>()
        else {
            continue;
        };
        let stays_as_written =
            citations.iter().zip(&quotes).any(|(citation, quote)| match citation.form {
                QuotationSyntax::Plain | QuotationSyntax::Unreadable => true,
                QuotationSyntax::Unmarked => !quote.found,
                // A citation whose label names no known source cannot become a footnote.
                QuotationSyntax::Bracketed => citation.credits.is_empty(),
            });
        if stays_as_written {
            writer.copy_to(span.end);
            for quote in quotes {
                writer.mark(quote);
            }
            continue;
        }

        let span = with_backticks(source, span.clone(), writer.copied);
        writer.copy_to(span.start);
        writer.copied = span.end;
        let before = writer.point.text.as_str();
        let is_redundant = follows_sentence(before, &source[span.end..])
            || quotes.iter().all(|quote| ends_with_words(before, &quote.text));
        if has_footnotes && is_redundant && quotes.iter().all(|quote| quote.found) {
            let length = before.trim_end_matches(' ').len();
            writer.point.text.truncate(length.max(writer.last_mark()));
            for quote in quotes {
                writer.mark(quote);
            }
        } else {
            writer.quote_inline(quotes);
        }
    }
    writer.copy_to(source.len());
    writer.point
}

struct CitationRewriter<'a> {
    source: &'a str,
    unknown_paths: &'a [usize],
    /// The number of bytes of `source` that have been processed.
    copied: usize,
    point: TextWithQuotations,
}

impl CitationRewriter<'_> {
    fn copy_to(&mut self, end: usize) {
        let start = self.copied;
        for path_end in self.unknown_paths.iter().filter(|at| (start + 1..=end).contains(at)) {
            self.point.text += &self.source[self.copied..*path_end];
            self.point.text += &format!(" {WARNING_START}{}]", protocol::Citation::UNKNOWN_FILE);
            self.copied = *path_end;
        }
        self.point.text += &self.source[self.copied..end];
        self.copied = end;
    }

    fn quote_inline(&mut self, quotes: Vec<CheckedQuotation>) {
        for (index, quote) in quotes.into_iter().enumerate() {
            if index > 0 {
                self.point.text += ", ";
            } else if self.point.text.ends_with(is_word_character) {
                self.point.text += " ";
            }
            self.point.text += &format!("“{}”", quote.text);
            self.mark(quote);
        }
    }

    fn mark(&mut self, quote: CheckedQuotation) {
        if let Some(warning) = quote.inline_warning() {
            self.point.text += &warning;
        }
        self.point.quotes.push(CheckedQuotation { at: Some(self.point.text.len()), ..quote });
    }

    fn last_mark(&self) -> usize {
        self.point.quotes.last().and_then(|quote| quote.at).unwrap_or(0)
    }
}

/// Extends `span` over the backticks around it, if the model formatted the citation as code.
fn with_backticks(source: &str, span: Range<usize>, copied: usize) -> Range<usize> {
    if source[copied..span.start].ends_with('`') && source[span.end..].starts_with('`') {
        span.start - 1..span.end + 1
    } else {
        span
    }
}

/// Whether a citation between `before` and `after` follows a complete sentence and is not part of
/// the next one.
fn follows_sentence(before: &str, after: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default().trim_end();
    let Some(sentence) = line
        .trim_end_matches(['”', '"', ')', '»', '」'])
        .strip_suffix(['.', '!', '?', '。', '！', '？'])
    else {
        return false;
    };
    let last_word = sentence.rsplit([' ', '(']).next().unwrap_or_default().to_lowercase();
    let is_abbreviation = ["e.g", "i.e", "cf", "viz", "vs", "vgl", "z.b", "b", "d.h"]
        .contains(&&*last_word)
        || last_word.ends_with('.');
    let next = after.trim_start_matches(' ');
    let starts_new_sentence = next.is_empty()
        || next.starts_with(['\n', '\r', '|'])
        || next.trim_start_matches(['*', '_']).starts_with(char::is_uppercase)
        || BRACKETS.iter().any(|(open, _)| *open != '(' && next.starts_with(*open));
    sentence.contains(char::is_alphabetic) && !is_abbreviation && starts_new_sentence
}

/// Whether `before` already ends with `words`, as in `says "no pets" [T1: "no pets"]`.
fn ends_with_words(before: &str, words: &str) -> bool {
    let letters = |text: &str| -> String {
        normalise(text).map(|(_, character)| character).filter(|c| c.is_alphanumeric()).collect()
    };
    let line = before.rsplit('\n').next().unwrap_or_default();
    let near = &line[line.ceil_char_boundary(line.len().saturating_sub(2 * words.len() + 20))..];
    letters(near).ends_with(&letters(words))
}
