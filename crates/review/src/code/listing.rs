//! One side of one file, prepared for searching.

use std::{collections::HashSet, ops::Range};

use protocol::{ChangedFile, DiffLine, FindingLocation, text::abridge};

use super::NEAR_LINES;

/// Longer lines, such as a document's paragraphs, are kept only as far as they were quoted.
const QUOTE_BYTES: usize = 2_000;
const EXCERPT_LINES: usize = 15;
const EXCERPT_BYTES: usize = 4_000;
/// Of the matches in one listing, only this many of the nearest are considered.
const MAX_MATCHES: usize = 20;
/// How far from where some lines were their replacement is looked for.
const SIMILAR_WITHIN_LINES: u32 = 200;

/// In the order in which a match is preferred.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    After,
    Before,
    Whole,
}

struct Row {
    number: u32,
    /// For a removed line, the line of the new file that stands where it was.
    new_number: u32,
    mark: char,
    text: String,
    /// Where it starts in the listing's squeezed text.
    start: usize,
}

pub(super) struct Listing {
    side: Side,
    part: Option<u32>,
    rows: Vec<Row>,
    /// All of the rows, as [`squeezed`] gives them.
    text: String,
    /// Each name and number in `text`, so that most false quotations need no search.
    names: HashSet<String>,
}

pub(crate) struct Match {
    pub place: FindingLocation,
    /// The part of the change that shows it, if one does.
    pub part: Option<u32>,
    /// The numbered lines around it, if no part does.
    pub excerpt: String,
    pub side: Side,
    /// How far it is from the line that was expected. Of two that are as near, an added one is nearer.
    pub distance: (u32, bool),
}

impl Match {
    /// The same lines in the file `path`, about which nothing more is known.
    pub(super) fn at(place: &FindingLocation, path: &str) -> Self {
        let place = FindingLocation { file: path.to_owned(), ..place.clone() };
        Self { place, part: None, excerpt: String::new(), side: Side::Whole, distance: (0, false) }
    }
}

/// `text` with single spaces between its words. JSON turns a `\n` that is quoted from a string in the
/// code into a line break, so that counts as a space too.
pub(crate) fn squeezed(text: &str) -> String {
    let text = text.replace("\\n", " ").replace("\\t", " ").replace("\\r", " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(crate) fn numbered<'a>(lines: impl Iterator<Item = DiffLine<'a>>) -> String {
    lines.map(|DiffLine { number, mark, text }| format!("{number} {mark}{text}\n")).collect()
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_in_name(character)).filter(|name| !name.is_empty())
}

impl Listing {
    pub fn after(file: &ChangedFile) -> Self {
        Self::of_hunks(file, Side::After, '-')
    }

    pub fn before(file: &ChangedFile) -> Self {
        Self::of_hunks(file, Side::Before, '+')
    }

    pub fn whole(text: &str) -> Self {
        let mut listing = Self::empty(Side::Whole, None);
        for (text, number) in text.lines().zip(1..) {
            listing.push(DiffLine { number, mark: ' ', text }, number);
        }
        listing.with_names()
    }

    fn of_hunks(file: &ChangedFile, side: Side, other_sides_mark: char) -> Self {
        let mut listing = Self::empty(side, Some(file.part));
        for hunk in &file.hunks {
            let mut new_number = hunk.new_start;
            for line in hunk.lines() {
                if line.mark != other_sides_mark {
                    listing.push(line, new_number);
                }
                if !line.is_removed() {
                    new_number = line.number.saturating_add(1);
                }
            }
            // No quotation runs from one hunk into the next.
            listing.text.push_str("\0 ");
        }
        listing.with_names()
    }

    fn empty(side: Side, part: Option<u32>) -> Self {
        Self { side, part, rows: Vec::new(), text: String::new(), names: HashSet::new() }
    }

    fn push(&mut self, DiffLine { number, mark, text }: DiffLine, new_number: u32) {
        let start = self.text.len();
        self.rows.push(Row { number, new_number, mark, text: text.to_owned(), start });
        let words = squeezed(text);
        if !words.is_empty() {
            self.text += &words;
            self.text.push(' ');
        }
    }

    fn with_names(mut self) -> Self {
        self.names = names(&self.text).map(str::to_owned).collect();
        self
    }

    pub fn is_whole(&self) -> bool {
        self.side == Side::Whole
    }

    /// The runs of lines near `line` that have `words`. A piece of a name or a number is no match.
    pub fn matches(&self, path: &str, words: &str, line: u32) -> Vec<Match> {
        if words.is_empty() || !names(words).all(|name| self.names.contains(name)) {
            return Vec::new();
        }
        let row_at = |offset: usize| self.rows.partition_point(|row| row.start <= offset) - 1;
        let mut ranges = Vec::new();
        for (start, _) in self.text.match_indices(words) {
            let end = start + words.len();
            let cuts_start =
                words.starts_with(is_in_name) && self.text[..start].ends_with(is_in_name);
            let cuts_end = words.ends_with(is_in_name) && self.text[end..].starts_with(is_in_name);
            if !cuts_start && !cuts_end && !self.rows.is_empty() {
                ranges.push(row_at(start)..row_at(end - 1) + 1);
            }
        }
        ranges.sort_by_cached_key(|range| self.distance(range, line));
        let found = ranges.into_iter().filter_map(|range| self.match_at(path, range, words, line));
        found.take(MAX_MATCHES).collect()
    }

    /// The lines near `place` that have the most of its names, if they have at least half. A line that has
    /// only grown comes first. Next come those that stand where it stood, because a correction is often less
    /// like a fault than a second such fault is.
    pub fn most_similar(&self, path: &str, place: &FindingLocation) -> Option<Match> {
        if self.side == Side::Before {
            return None;
        }
        let lines = place.quote.lines().enumerate();
        let (offset, longest) = lines.max_by_key(|(_, line)| line.trim().len())?;
        let wanted: HashSet<&str> = names(longest).collect();
        let near = self.rows.iter().enumerate();
        let near = near.filter(|(_, row)| row.number.abs_diff(place.line) <= SIMILAR_WITHIN_LINES);
        let scored = near.map(|(index, row)| {
            let own: HashSet<&str> = names(&row.text).collect();
            let distance = row.number.abs_diff(place.line.saturating_add(offset as u32));
            let shared = own.intersection(&wanted).count();
            let rank = (row.text.contains(longest.trim()), distance <= NEAR_LINES);
            (rank, shared, std::cmp::Reverse(distance), index)
        });
        let (.., index) =
            scored.filter(|(_, shared, ..)| 2 * shared >= wanted.len().max(1)).max()?;
        let start = index.saturating_sub(offset);
        let end = self.rows.len().min(start + place.quote.lines().count());
        self.match_at(path, start..end, "", place.line)
    }

    /// `place` as it was, with what now stands around its line.
    pub fn around(&self, path: &str, place: &FindingLocation) -> Option<Match> {
        let distance = |index: &usize| self.rows[*index].number.abs_diff(place.line);
        let index =
            (0..self.rows.len()).min_by_key(distance).filter(|_| self.side != Side::Before)?;
        let excerpt = self.excerpt(path, &(index..index + 1));
        Some(Match { part: self.part, excerpt, ..Match::at(place, path) })
    }

    fn distance(&self, range: &Range<usize>, line: u32) -> (u32, bool) {
        let rows = &self.rows[range.clone()];
        let nearest = rows.iter().map(|row| row.number.abs_diff(line)).min().filter(|_| line > 0);
        (nearest.unwrap_or(0), rows.iter().all(|row| row.mark == ' '))
    }

    fn match_at(&self, path: &str, range: Range<usize>, words: &str, line: u32) -> Option<Match> {
        let removed = self.side == Side::Before;
        // Only removed lines have numbers in the old file.
        let rows = self.rows[range.clone()].iter().filter(|row| !removed || row.mark == '-');
        let rows: Vec<&Row> = rows.collect();
        let text = rows.iter().map(|row| row.text.as_str()).collect::<Vec<_>>().join("\n");
        let is_too_long = !words.is_empty() && text.len() > QUOTE_BYTES.max(2 * words.len());
        let place = FindingLocation {
            file: path.to_owned(),
            line: rows.first()?.number,
            end_line: rows.last()?.number,
            removed,
            new_line: removed.then_some(rows.first()?.new_number),
            quote: if is_too_long { words.to_owned() } else { text },
            ..FindingLocation::default()
        };
        let excerpt = self.excerpt(path, &range);
        let distance = self.distance(&range, line);
        Some(Match { place, part: self.part, excerpt, side: self.side, distance })
    }

    fn excerpt(&self, path: &str, range: &Range<usize>) -> String {
        if !self.is_whole() {
            return String::new();
        }
        let end = self.rows.len().min(range.end + EXCERPT_LINES);
        let rows = self.rows[range.start.saturating_sub(EXCERPT_LINES)..end].iter();
        let lines =
            rows.map(|row| DiffLine { number: row.number, mark: row.mark, text: &row.text });
        format!("{path}:\n{}", abridge(&numbered(lines), EXCERPT_BYTES))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changed_lines_are_followed_to_their_correction_and_not_to_a_fault_like_them() {
        let fault = r#"run(f"select * from orders where note like '{text}'")"#;
        let correction = r#"run("select * from orders where instr(note, ?)", words)"#;
        let second_fault = r#"run(f"select count(*) from orders where note like '{text}'")"#;
        let place = FindingLocation {
            line: 1,
            end_line: 1,
            quote: fault.to_owned(),
            ..FindingLocation::default()
        };
        let followed = |last_line: &str| {
            let listing = Listing::whole(&format!("{correction}\n\n\n\n\n{last_line}\n"));
            listing.most_similar("orders.py", &place).unwrap().place.line
        };
        assert_eq!(followed(second_fault), 1);
        assert_eq!(followed(&format!("{fault}  # moved")), 6);
    }
}
