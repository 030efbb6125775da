//! Searches one version of one file for quoted lines.

use std::{collections::HashSet, ops::Range};

use protocol::{ChangedFile, DiffLine, FindingLocation, text::abridge};

use super::NEAR_LINES;

/// When the matched lines are longer than this, as a document's paragraphs can be, a finding keeps
/// only the words that were quoted.
const MAX_QUOTE_BYTES: usize = 2_000;
const EXCERPT_LINES: usize = 15;
const MAX_EXCERPT_BYTES: usize = 4_000;
/// The maximum number of matches taken from one version of a file. Those nearest to the expected
/// line are kept.
const MAX_MATCHES: usize = 20;
/// The maximum distance from a finding's old position at which replacement lines are searched for.
const SIMILAR_WITHIN_LINES: u32 = 200;

/// The version of a file that a listing holds: the diff's new side, its old side, or the whole
/// file. A match in an earlier variant is preferred.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum DiffSideOrWholeFile {
    After,
    Before,
    Whole,
}

struct NumberedLine {
    number: u32,
    /// The line number in the new file. For a removed line, this is the line that took its
    /// position.
    new_number: u32,
    mark: char,
    text: String,
    /// The byte offset at which this line starts in [`SearchableFileLines::text`].
    start: usize,
}

/// The numbered lines of one version of a file, indexed for searching.
pub(super) struct SearchableFileLines {
    side: DiffSideOrWholeFile,
    part: Option<u32>,
    rows: Vec<NumberedLine>,
    /// The text of all the lines, joined after passing through [`normalise_whitespace`].
    text: String,
    /// Every identifier and number in `text`, so that most false quotations are rejected without a
    /// search.
    identifiers: HashSet<String>,
}

/// A location at which quoted lines were found.
pub(crate) struct QuotedCodeLocation {
    pub place: FindingLocation,
    /// The number of the change's part (the portion that one model call reads) that contains the
    /// matched lines, if any part does.
    pub part: Option<u32>,
    /// The numbered lines around the match. This is empty if the change itself shows them.
    pub excerpt: String,
    pub side: DiffSideOrWholeFile,
    /// The distance in lines from the expected line, and whether all the matched lines are
    /// unchanged. The flag breaks a tie in favour of changed lines.
    pub distance: (u32, bool),
}

impl QuotedCodeLocation {
    /// Returns a match with the lines of `place` in the file `path`, leaving its `part` and
    /// `excerpt` fields empty.
    pub(super) fn at(place: &FindingLocation, path: &str) -> Self {
        let place = FindingLocation { file: path.to_owned(), ..place.clone() };
        Self {
            place,
            part: None,
            excerpt: String::new(),
            side: DiffSideOrWholeFile::Whole,
            distance: (0, false),
        }
    }
}

/// Returns `text` with single spaces between its words. A literal `\n`, `\t` or `\r` also counts as
/// a space, because JSON decoding turns it into whitespace when a model quotes it from a string in
/// the code.
pub(crate) fn normalise_whitespace(text: &str) -> String {
    let text = text.replace("\\n", " ").replace("\\t", " ").replace("\\r", " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub(crate) fn with_line_numbers<'a>(lines: impl Iterator<Item = DiffLine<'a>>) -> String {
    lines.map(|DiffLine { number, mark, text }| format!("{number} {mark}{text}\n")).collect()
}

fn is_identifier_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_identifier_char(character)).filter(|name| !name.is_empty())
}

impl SearchableFileLines {
    pub fn after(file: &ChangedFile) -> Self {
        Self::from_hunks(file, DiffSideOrWholeFile::After, '-')
    }

    pub fn before(file: &ChangedFile) -> Self {
        Self::from_hunks(file, DiffSideOrWholeFile::Before, '+')
    }

    pub fn whole(text: &str) -> Self {
        let mut listing = Self::empty(DiffSideOrWholeFile::Whole, None);
        for (text, number) in text.lines().zip(1..) {
            listing.push(DiffLine { number, mark: ' ', text }, number);
        }
        listing.with_identifiers()
    }

    fn from_hunks(file: &ChangedFile, side: DiffSideOrWholeFile, other_sides_mark: char) -> Self {
        let mut listing = Self::empty(side, Some(file.part).filter(|part| *part > 0));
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
            // This separator stops a quotation from matching across two hunks.
            listing.text.push_str("\0 ");
        }
        listing.with_identifiers()
    }

    fn empty(side: DiffSideOrWholeFile, part: Option<u32>) -> Self {
        Self { side, part, rows: Vec::new(), text: String::new(), identifiers: HashSet::new() }
    }

    fn push(&mut self, DiffLine { number, mark, text }: DiffLine, new_number: u32) {
        let start = self.text.len();
        self.rows.push(NumberedLine { number, new_number, mark, text: text.to_owned(), start });
        let words = normalise_whitespace(text);
        if !words.is_empty() {
            self.text += &words;
            self.text.push(' ');
        }
    }

    fn with_identifiers(mut self) -> Self {
        self.identifiers = identifiers(&self.text).map(str::to_owned).collect();
        self
    }

    pub fn is_whole(&self) -> bool {
        self.side == DiffSideOrWholeFile::Whole
    }

    /// Returns the runs of lines that contain `words`, starting with those nearest to `line`. A
    /// match may not start or end in the middle of an identifier or a number.
    pub fn matches(&self, path: &str, words: &str, line: u32) -> Vec<QuotedCodeLocation> {
        if words.is_empty() || !identifiers(words).all(|name| self.identifiers.contains(name)) {
            return Vec::new();
        }
        let row_at = |offset: usize| self.rows.partition_point(|row| row.start <= offset) - 1;
        let mut ranges = Vec::new();
        for (start, _) in self.text.match_indices(words) {
            let end = start + words.len();
            let cuts_start = words.starts_with(is_identifier_char)
                && self.text[..start].ends_with(is_identifier_char);
            let cuts_end = words.ends_with(is_identifier_char)
                && self.text[end..].starts_with(is_identifier_char);
            if !cuts_start && !cuts_end && !self.rows.is_empty() {
                ranges.push(row_at(start)..row_at(end - 1) + 1);
            }
        }
        ranges.sort_by_cached_key(|range| self.distance(range, line));
        let found = ranges.into_iter().filter_map(|range| self.match_at(path, range, words, line));
        found.take(MAX_MATCHES).collect()
    }

    /// Returns the lines near `place` that most likely replaced it. A candidate must contain at
    /// least half of the identifiers in the longest quoted line. A line that still contains that
    /// whole line is preferred. Next come lines at about the same position, because a corrected
    /// line often resembles the fault less than a second instance of the fault does.
    pub fn best_replacement(
        &self,
        path: &str,
        place: &FindingLocation,
    ) -> Option<QuotedCodeLocation> {
        if self.side == DiffSideOrWholeFile::Before {
            return None;
        }
        let lines = place.quote.lines().enumerate();
        let (offset, longest) = lines.max_by_key(|(_, line)| line.trim().len())?;
        let quoted_identifiers: HashSet<&str> = identifiers(longest).collect();
        let near = self.rows.iter().enumerate();
        let near = near.filter(|(_, row)| row.number.abs_diff(place.line) <= SIMILAR_WITHIN_LINES);
        let scored = near.map(|(index, row)| {
            let row_identifiers: HashSet<&str> = identifiers(&row.text).collect();
            let distance = row.number.abs_diff(place.line.saturating_add(offset as u32));
            let shared = row_identifiers.intersection(&quoted_identifiers).count();
            let rank = (row.text.contains(longest.trim()), distance <= NEAR_LINES);
            (rank, shared, std::cmp::Reverse(distance), index)
        });
        let (.., index) =
            scored.filter(|(_, shared, ..)| 2 * shared >= quoted_identifiers.len().max(1)).max()?;
        let start = index.saturating_sub(offset);
        let end = self.rows.len().min(start + place.quote.lines().count());
        self.match_at(path, start..end, "", place.line)
    }

    /// Returns a match at a finding's existing location, `place`, with an excerpt of the current
    /// code around its line number.
    pub fn around(&self, path: &str, place: &FindingLocation) -> Option<QuotedCodeLocation> {
        let distance = |index: &usize| self.rows[*index].number.abs_diff(place.line);
        let index = (0..self.rows.len())
            .min_by_key(distance)
            .filter(|_| self.side != DiffSideOrWholeFile::Before)?;
        let excerpt = self.excerpt(path, &(index..index + 1));
        Some(QuotedCodeLocation { part: self.part, excerpt, ..QuotedCodeLocation::at(place, path) })
    }

    fn distance(&self, range: &Range<usize>, line: u32) -> (u32, bool) {
        let rows = &self.rows[range.clone()];
        let nearest = rows.iter().map(|row| row.number.abs_diff(line)).min().filter(|_| line > 0);
        (nearest.unwrap_or(0), rows.iter().all(|row| row.mark == ' '))
    }

    fn match_at(
        &self,
        path: &str,
        range: Range<usize>,
        words: &str,
        line: u32,
    ) -> Option<QuotedCodeLocation> {
        let removed = self.side == DiffSideOrWholeFile::Before;
        // Only removed lines have numbers in the old file.
        let rows = self.rows[range.clone()].iter().filter(|row| !removed || row.mark == '-');
        let rows: Vec<&NumberedLine> = rows.collect();
        let text = rows.iter().map(|row| row.text.as_str()).collect::<Vec<_>>().join("\n");
        let is_too_long = !words.is_empty() && text.len() > MAX_QUOTE_BYTES.max(2 * words.len());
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
        Some(QuotedCodeLocation { place, part: self.part, excerpt, side: self.side, distance })
    }

    fn excerpt(&self, path: &str, range: &Range<usize>) -> String {
        if !self.is_whole() {
            return String::new();
        }
        let end = self.rows.len().min(range.end + EXCERPT_LINES);
        let rows = self.rows[range.start.saturating_sub(EXCERPT_LINES)..end].iter();
        let lines =
            rows.map(|row| DiffLine { number: row.number, mark: row.mark, text: &row.text });
        format!("{path}:\n{}", abridge(&with_line_numbers(lines), MAX_EXCERPT_BYTES))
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
            let listing =
                SearchableFileLines::whole(&format!("{correction}\n\n\n\n\n{last_line}\n"));
            listing.best_replacement("orders.py", &place).unwrap().place.line
        };
        assert_eq!(followed(second_fault), 1);
        assert_eq!(followed(&format!("{fault}  # moved")), 6);
    }
}
