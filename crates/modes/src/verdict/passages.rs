//! Finds quoted words in the rendered form of a text, and extracts the sentence around them.

use std::{borrow::Cow, cell::OnceCell, ops::Range, sync::LazyLock};

use comrak::{Arena, Node, arena_tree::NodeEdge, nodes::NodeValue};
use protocol::text::headline;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::words::{normalise, splits_word};

/// The maximum number of bytes of a sentence that are shown on each side of the quoted words.
const MAX_SENTENCE_BYTES: usize = 800;
const MAX_LEAD_IN_CHARS: usize = 200;
/// The maximum number of matches that are examined in search of one that does not split a word.
const MAX_MATCHES: usize = 50;

/// Matches a word that is hyphenated at the end of a line.
static BROKEN_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\p{L})[-‐]\n(\p{Ll}\S*) ?").expect("the pattern is valid"));

/// A text without its markup, indexed for searching. Each paragraph, heading or list item is one
/// line.
#[derive(Default)]
pub(crate) struct SearchableText {
    plain: String,
    /// The text of `plain` after `normalise`, which is the form that is searched.
    normalised: String,
    /// For each byte of `normalised`, where its character starts in `plain`.
    origins: Vec<u32>,
    /// The ranges of the outermost block quotes in `plain`, in order.
    block_quotes: Vec<Range<usize>>,
    /// The range of each list that follows a colon, and the range of the line that introduces it.
    lists: Vec<(Range<usize>, Range<usize>)>,
}

/// The location of some quoted words in a text.
pub(crate) struct QuoteLocation<'a> {
    text: &'a SearchableText,
    range: Range<usize>,
}

/// A text that is prepared for searching only when it is first searched.
pub(crate) struct LazySearchableText<'a> {
    source: &'a str,
    /// The unrendered text. It is used only for a user's document, which may not be Markdown at
    /// all.
    as_written: Option<OnceCell<SearchableText>>,
    rendered: OnceCell<SearchableText>,
    /// The unrendered text with its broken words joined, if it has any.
    dehyphenated: OnceCell<Option<SearchableText>>,
}

impl<'a> LazySearchableText<'a> {
    pub fn markdown(source: &'a str) -> Self {
        Self { source, as_written: None, rendered: OnceCell::new(), dehyphenated: OnceCell::new() }
    }

    /// Wraps a user's document, which is searched first as it is written and then as rendered
    /// Markdown.
    pub fn document(source: &'a str) -> Self {
        Self { as_written: Some(OnceCell::new()), ..Self::markdown(source) }
    }

    /// Finds a quotation in the text. `needles` are the quotation's [`spellings`].
    pub fn find(&self, needles: &[String]) -> Option<QuoteLocation<'_>> {
        let find_in = |text| needles.iter().find_map(|words| SearchableText::find(text, words));
        let as_written = self.as_written.as_ref();
        as_written
            .and_then(|text| find_in(text.get_or_init(|| SearchableText::from_plain(self.source))))
            .or_else(|| {
                find_in(self.rendered.get_or_init(|| SearchableText::from_markdown(self.source)))
            })
            .or_else(|| as_written.and_then(|_| find_in(self.dehyphenated()?)))
    }

    /// Finds a quotation as [`Self::find`] does, but prefers an occurrence that starts on `line`.
    pub fn find_at(&self, needles: &[String], line: Option<u32>) -> Option<QuoteLocation<'_>> {
        let on_line = || {
            let line = line?;
            let text =
                self.as_written.as_ref()?.get_or_init(|| SearchableText::from_plain(self.source));
            let earlier_lines =
                text.plain.split_inclusive('\n').take(line.saturating_sub(1) as usize);
            let line_start: usize = earlier_lines.map(str::len).sum();
            let start = text.origins.partition_point(|origin| (*origin as usize) < line_start);
            let mut found = needles.iter().filter_map(|needle| text.find_from(needle, start));
            found.find(|passage| passage.line() == line)
        };
        on_line().or_else(|| self.find(needles))
    }

    fn dehyphenated(&self) -> Option<&SearchableText> {
        // The line break moves to the end of the word, so that lines keep their numbers.
        let join_words = || match BROKEN_WORD.replace_all(self.source, "$1$2\n") {
            Cow::Owned(joined) => Some(SearchableText::from_plain(&joined)),
            Cow::Borrowed(_) => None,
        };
        self.dehyphenated.get_or_init(join_words).as_ref()
    }
}

impl SearchableText {
    pub fn from_markdown(markdown: &str) -> Self {
        let markdown = to_nfc(markdown);
        let arena = Arena::new();
        match markdown::parse(&arena, &markdown) {
            Some(root) => Self::without_markup(root).with_normalised(),
            None => Self::from_plain(&markdown),
        }
    }

    pub fn from_plain(text: &str) -> Self {
        Self { plain: to_nfc(text), ..Self::default() }.with_normalised()
    }

    fn with_normalised(mut self) -> Self {
        for (index, character) in normalise(&self.plain) {
            self.normalised.push(character);
            self.origins.resize(self.normalised.len(), index as u32);
        }
        self
    }

    fn without_markup(root: Node) -> Self {
        let mut text = Self::default();
        let plain = &mut text.plain;
        let mut starts = Vec::new();
        for edge in root.traverse() {
            match edge {
                NodeEdge::Start(node) => {
                    starts.push(plain.len());
                    match &node.data.borrow().value {
                        NodeValue::Text(words) => plain.push_str(words),
                        NodeValue::Code(code) => plain.push_str(&code.literal),
                        NodeValue::CodeBlock(code) => plain.push_str(&code.literal),
                        NodeValue::HtmlInline(html) => plain.push_str(html),
                        NodeValue::HtmlBlock(html) => plain.push_str(&html.literal),
                        NodeValue::Math(math) => plain.push_str(&math.literal),
                        NodeValue::SoftBreak | NodeValue::LineBreak => plain.push(' '),
                        // The strikethrough marks are kept, so that struck-out words do not read as
                        // if they were asserted.
                        NodeValue::Strikethrough(_) => plain.push_str("~~"),
                        _ => {}
                    }
                }
                NodeEdge::End(node) => {
                    let start = starts.pop().unwrap_or(0);
                    let value = &node.data.borrow().value;
                    match value {
                        NodeValue::Strikethrough(_) => plain.push_str("~~"),
                        NodeValue::TableCell if node.next_sibling().is_some() => {
                            plain.push_str(" | ")
                        }
                        NodeValue::BlockQuote => {
                            while text.block_quotes.pop_if(|inner| inner.start >= start).is_some() {
                            }
                            text.block_quotes.push(start..plain.len());
                        }
                        NodeValue::List(_) if plain[..start].trim_end().ends_with([':', '：']) => {
                            let line =
                                plain[..start].trim_end().rfind('\n').map_or(0, |index| index + 1);
                            text.lists.push((start..plain.len(), line..start));
                        }
                        _ if value.block() && !plain.ends_with('\n') => plain.push('\n'),
                        _ => {}
                    }
                }
            }
        }
        text
    }

    /// Finds `needle`, which must already be normalised. A match outside a block quote is
    /// preferred.
    pub fn find(&self, needle: &str) -> Option<QuoteLocation<'_>> {
        self.find_from(needle, 0)
    }

    /// Finds `needle` at or after the byte `start` of the normalised text. An empty needle is never
    /// found.
    fn find_from(&self, needle: &str, start: usize) -> Option<QuoteLocation<'_>> {
        if needle.is_empty() {
            return None;
        }
        let passages = self.normalised[start..].match_indices(needle).take(MAX_MATCHES).filter_map(
            |(offset, _)| {
                let index = start + offset;
                let last = *self.origins.get((index + needle.len()).checked_sub(1)?)? as usize;
                let range =
                    *self.origins.get(index)? as usize..self.plain.ceil_char_boundary(last + 1);
                // A match must not start or end inside a word, even if leftover Markdown asterisks
                // separate the word's halves, as in `un**safe**`.
                let splits = |index| {
                    let (before, after) = self.plain.split_at(index);
                    splits_word(before, after)
                        || splits_word(before.trim_end_matches('*'), after.trim_start_matches('*'))
                };
                (!splits(range.start) && !splits(range.end))
                    .then_some(QuoteLocation { text: self, range })
            },
        );
        passages.min_by_key(QuoteLocation::is_in_block_quote)
    }
}

impl QuoteLocation<'_> {
    /// Returns the matched words as they are spelt in the source text.
    pub fn words(&self) -> String {
        headline(&self.text.plain[self.range.clone()], usize::MAX)
    }

    /// Returns the text before the quoted words, the quoted words, and the text after them.
    pub fn split(&self) -> [&str; 3] {
        let plain = &self.text.plain;
        let range = &self.range;
        [&plain[..range.start], &plain[range.clone()], &plain[range.end..]]
    }

    /// Returns the number of the line on which the quoted words start.
    pub fn line(&self) -> u32 {
        self.text.plain[..self.range.start].matches('\n').count() as u32 + 1
    }

    pub fn is_in_block_quote(&self) -> bool {
        let quotes = &self.text.block_quotes;
        let index = self.range.start;
        quotes
            .get(quotes.partition_point(|quote| quote.end <= index))
            .is_some_and(|q| q.contains(&index))
    }

    pub fn sentence(&self) -> String {
        let SearchableText { plain, lists, .. } = self.text;
        let range = &self.range;
        let from = plain.floor_char_boundary(range.start.saturating_sub(MAX_SENTENCE_BYTES));
        let to = plain.ceil_char_boundary(range.end + MAX_SENTENCE_BYTES);
        let window = &plain[from..to];
        let breaks: Vec<usize> = (window.split_sentence_bound_indices().skip(1))
            .filter(|(index, _)| !ends_in_abbreviation(&window[..*index]))
            .map(|(index, _)| from + index)
            .collect();
        let start = breaks.iter().copied().rfind(|index| *index <= range.start).unwrap_or(from);
        let end = breaks.iter().copied().find(|index| *index >= range.end).unwrap_or(to);

        // A list's introduction, such as "None of these is true:", is shown with each of its items.
        let list = lists.iter().find(|(list, _)| list.contains(&start));
        let lead_in = list.map_or_else(String::new, |(list, line)| {
            let gap = if list.start == start { " " } else { " … " };
            let last = plain[line.clone()].trim_end().unicode_sentences().last();
            headline(last.unwrap_or_default(), MAX_LEAD_IN_CHARS) + gap
        });
        let before = if start == from && from > 0 { "…" } else { "" };
        let after = if end == to && to < plain.len() { "…" } else { "" };
        format!("{lead_in}{before}{}{after}", headline(&plain[start..end], usize::MAX))
    }
}

/// Returns the normalised forms of a quotation for [`SearchableText::find`]: as it is written, and
/// with its Markdown removed.
pub(crate) fn spellings(quotation: &str) -> Vec<String> {
    let written: String = normalise(&to_nfc(quotation)).map(|(_, character)| character).collect();
    let trim = |normalised: &str| {
        let start = normalised.trim_start_matches([' ', '…', ',']);
        start.trim_end_matches([' ', '…', ',', '.', ';', ':', '!']).to_owned()
    };
    // The `x` prefix stops a leading `-` or `1.` from being parsed as a list marker.
    let without_markup = SearchableText::from_markdown(&format!("x {quotation}")).normalised;
    let mut both = vec![trim(&written), trim(without_markup.get(1..).unwrap_or_default())];
    both.dedup();
    both
}

fn to_nfc(text: &str) -> String {
    text.nfc().collect::<String>().replace("...", "…")
}

/// Whether `text` ends in an abbreviation, as in "Dr. Smith" or "e.g. Rust". A false positive only
/// causes one extra sentence to be shown.
fn ends_in_abbreviation(text: &str) -> bool {
    let Some(text) = text.trim_end_matches(' ').strip_suffix('.') else { return false };
    let word = text.rsplit([' ', '\n', '(']).next().unwrap_or_default();
    let is_acronym = word.chars().filter(|letter| letter.is_uppercase()).count() > 1;
    let is_title = word.starts_with(char::is_uppercase) && word.chars().count() <= 4 && !is_acronym;
    is_title || word.contains('.') || ["vs", "cf", "approx", "ca", "al", "etc"].contains(&word)
}
