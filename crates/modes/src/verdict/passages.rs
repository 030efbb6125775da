//! Finding words in a text as its reader sees it, with the sentence around them.

use std::{cell::OnceCell, ops::Range};

use comrak::{Arena, Node, arena_tree::NodeEdge, nodes::NodeValue};
use protocol::text::headline;
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::words::{fold, splits_word};

/// The most that is shown of a sentence, on each side of the words.
const SENTENCE_BYTES: usize = 800;
const LEAD_IN_CHARS: usize = 200;
/// Words that are a piece of something longer this many times are not looked for further.
const MAX_TRIES: usize = 50;

/// A text without its markup. Each paragraph, heading or list item is one line.
#[derive(Default)]
pub(crate) struct Text {
    plain: String,
    folded: String,
    /// For each byte of `folded`, where its character starts in `plain`.
    origins: Vec<u32>,
    /// The outermost ones, in order.
    block_quotes: Vec<Range<usize>>,
    /// Each list that follows a colon, and the line that leads into it.
    lists: Vec<(Range<usize>, Range<usize>)>,
}

/// Where some words stand in a text.
pub(crate) struct Passage<'a> {
    text: &'a Text,
    place: Range<usize>,
}

/// A text that is prepared for searching only when it is first searched.
pub(crate) struct Searchable<'a> {
    source: &'a str,
    /// Set for a user's document, which may not be Markdown at all.
    as_written: Option<OnceCell<Text>>,
    rendered: OnceCell<Text>,
}

impl<'a> Searchable<'a> {
    pub fn markdown(source: &'a str) -> Self {
        Self { source, as_written: None, rendered: OnceCell::new() }
    }

    /// It is searched as it is written, and then as its Markdown reads.
    pub fn document(source: &'a str) -> Self {
        Self { as_written: Some(OnceCell::new()), ..Self::markdown(source) }
    }

    /// `wanted` are the [`spellings`] of a quotation.
    pub fn find(&self, wanted: &[String]) -> Option<Passage<'_>> {
        let find_in = |text| wanted.iter().find_map(|words| Text::find(text, words));
        let as_written = self.as_written.as_ref();
        as_written
            .and_then(|text| find_in(text.get_or_init(|| Text::from_plain(self.source))))
            .or_else(|| find_in(self.rendered.get_or_init(|| Text::from_markdown(self.source))))
    }
}

impl Text {
    pub fn from_markdown(markdown: &str) -> Self {
        let markdown = composed(markdown);
        let arena = Arena::new();
        match markdown::parse(&arena, &markdown) {
            Some(root) => Self::without_markup(root).with_folded(),
            None => Self::from_plain(&markdown),
        }
    }

    pub fn from_plain(text: &str) -> Self {
        Self { plain: composed(text), ..Self::default() }.with_folded()
    }

    fn with_folded(mut self) -> Self {
        for (at, character) in fold(&self.plain) {
            self.folded.push(character);
            self.origins.resize(self.folded.len(), at as u32);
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
                        // Words that are struck out were not said.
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
                            let line = plain[..start].trim_end().rfind('\n').map_or(0, |at| at + 1);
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

    /// `wanted` is folded. A place outside a block quote is preferred.
    pub fn find(&self, wanted: &str) -> Option<Passage<'_>> {
        let passages = self.folded.match_indices(wanted).take(MAX_TRIES).filter_map(|(at, _)| {
            let last = *self.origins.get((at + wanted.len()).checked_sub(1)?)? as usize;
            let place = *self.origins.get(at)? as usize..self.plain.ceil_char_boundary(last + 1);
            // As in `un**safe**`, whose marks are kept.
            let splits = |at| {
                let (before, after) = self.plain.split_at(at);
                splits_word(before, after)
                    || splits_word(before.trim_end_matches('*'), after.trim_start_matches('*'))
            };
            (!splits(place.start) && !splits(place.end)).then_some(Passage { text: self, place })
        });
        passages.min_by_key(Passage::is_in_block_quote)
    }
}

impl Passage<'_> {
    /// As the text has them.
    pub fn words(&self) -> String {
        headline(&self.text.plain[self.place.clone()], usize::MAX)
    }

    /// The text before the words, the words, and the text after them.
    pub fn split(&self) -> [&str; 3] {
        let plain = &self.text.plain;
        let place = &self.place;
        [&plain[..place.start], &plain[place.clone()], &plain[place.end..]]
    }

    pub fn is_in_block_quote(&self) -> bool {
        let quotes = &self.text.block_quotes;
        let at = self.place.start;
        quotes.get(quotes.partition_point(|quote| quote.end <= at)).is_some_and(|q| q.contains(&at))
    }

    pub fn sentence(&self) -> String {
        let Text { plain, lists, .. } = self.text;
        let place = &self.place;
        let from = plain.floor_char_boundary(place.start.saturating_sub(SENTENCE_BYTES));
        let to = plain.ceil_char_boundary(place.end + SENTENCE_BYTES);
        let window = &plain[from..to];
        let breaks: Vec<usize> = (window.split_sentence_bound_indices().skip(1))
            .filter(|(at, _)| !ends_in_abbreviation(&window[..*at]))
            .map(|(at, _)| from + at)
            .collect();
        let start = breaks.iter().copied().rfind(|at| *at <= place.start).unwrap_or(from);
        let end = breaks.iter().copied().find(|at| *at >= place.end).unwrap_or(to);

        // "None of these is true:" belongs to each item under it.
        let list = lists.iter().find(|(list, _)| list.contains(&start));
        let lead_in = list.map_or_else(String::new, |(list, line)| {
            let gap = if list.start == start { " " } else { " … " };
            let last = plain[line.clone()].trim_end().unicode_sentences().last();
            headline(last.unwrap_or_default(), LEAD_IN_CHARS) + gap
        });
        let before = if start == from && from > 0 { "…" } else { "" };
        let after = if end == to && to < plain.len() { "…" } else { "" };
        format!("{lead_in}{before}{}{after}", headline(&plain[start..end], usize::MAX))
    }
}

/// The words of a quotation, ready for [`Text::find`]: as they are written, and without Markdown.
pub(crate) fn spellings(quotation: &str) -> Vec<String> {
    let written: String = fold(&composed(quotation)).map(|(_, character)| character).collect();
    let trim = |folded: &str| {
        let start = folded.trim_start_matches([' ', '…', ',']);
        start.trim_end_matches([' ', '…', ',', '.', ';', ':', '!']).to_owned()
    };
    // After a letter, a leading `-` or `1.` is not taken for a list's marker.
    let without_markup = Text::from_markdown(&format!("x {quotation}")).folded;
    let mut both = vec![trim(&written), trim(without_markup.get(1..).unwrap_or_default())];
    both.dedup();
    both
}

fn composed(text: &str) -> String {
    text.nfc().collect::<String>().replace("...", "…")
}

/// As in "Dr. Smith" or "e.g. Rust". A wrong guess only shows one sentence more.
fn ends_in_abbreviation(text: &str) -> bool {
    let Some(text) = text.trim_end_matches(' ').strip_suffix('.') else { return false };
    let word = text.rsplit([' ', '\n', '(']).next().unwrap_or_default();
    let is_acronym = word.chars().filter(|letter| letter.is_uppercase()).count() > 1;
    let is_title = word.starts_with(char::is_uppercase) && word.chars().count() <= 4 && !is_acronym;
    is_title || word.contains('.') || ["vs", "cf", "approx", "ca", "al", "etc"].contains(&word)
}
