//! Reads questions from CSV or from the rows of a spreadsheet.

use super::{
    fields::{QuestionFileColumnKind, fields, has_question_and_answer},
    item::{UnvalidatedEvalQuestion, item},
};

/// The number of rows that are searched for the headings, since titles may come before them.
const MAX_HEADING_SEARCH_ROWS: usize = 10;
const NO_HEADINGS: &str = "has no row of headings with `question` and `answer`.";

struct QuestionFileRow {
    place: String,
    cells: Vec<String>,
    /// Whether the row opens a quoted CSV field that is never closed, and so swallows every later
    /// row.
    is_unclosed: bool,
}

pub(super) fn csv_items(text: &str) -> Result<Vec<UnvalidatedEvalQuestion>, String> {
    let rows = |delimiter: &u8| {
        let row = |record: csv::StringRecord| {
            let (line, byte) =
                record.position().map_or((0, 0), |start| (start.line(), start.byte()));
            let is_rest = |last: &str| last.contains('\n') && text[byte as usize..].ends_with(last);
            QuestionFileRow {
                place: format!("Line {line}"),
                is_unclosed: record.iter().next_back().is_some_and(is_rest),
                cells: record.iter().map(str::to_owned).collect(),
            }
        };
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(*delimiter).has_headers(false).flexible(true);
        reader.from_reader(text.as_bytes()).into_records().flatten().map(row)
    };
    // The separator is detected from the headings, so Excel's `sep=;` line is skipped like any
    // other row above them.
    let tables = || b",;\t|".iter().map(rows);
    (tables().find_map(items_under_headings))
        .or_else(|| tables().find_map(items_without_headings))
        .unwrap_or_else(|| Err(format!("It does not start as JSON, and {NO_HEADINGS}")))
}

pub(super) fn sheet_items(rows: Vec<Vec<String>>) -> Result<Vec<UnvalidatedEvalQuestion>, String> {
    let row = |(cells, number): (&Vec<String>, usize)| QuestionFileRow {
        place: format!("Row {number}"),
        cells: cells.clone(),
        is_unclosed: false,
    };
    let rows = || rows.iter().zip(1..).map(row);
    items_under_headings(rows())
        .or_else(|| items_without_headings(rows()))
        .unwrap_or_else(|| Err(format!("Its first sheet {NO_HEADINGS}")))
}

impl QuestionFileRow {
    /// Returns the number of cells, not counting blank cells at the end.
    fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
    }

    fn item(
        self,
        fields: &[(QuestionFileColumnKind, usize)],
        width: usize,
    ) -> Result<UnvalidatedEvalQuestion, String> {
        let place = &self.place;
        if self.width() > width {
            return Err(format!(
                "{place} has more cells than there are headings. Put a cell that holds the separator in quotes."
            ));
        }
        if self.is_unclosed {
            return Err(format!("{place} opens a quote that is never closed."));
        }
        let cell = |index: &usize| self.cells.get(*index).map_or("", String::as_str).into();
        let record: Vec<_> = fields.iter().map(|(field, index)| (*field, cell(index))).collect();
        item(self.place, &record)
    }
}

fn items_under_headings(
    rows: impl Iterator<Item = QuestionFileRow>,
) -> Option<Result<Vec<UnvalidatedEvalQuestion>, String>> {
    let mut rows = rows.filter(|row| row.width() > 0);
    let (fields, width) = rows.by_ref().take(MAX_HEADING_SEARCH_ROWS).find_map(|row| {
        let fields = fields(row.cells.iter().map(String::as_str));
        has_question_and_answer(&fields).then_some((fields, row.cells.len()))
    })?;
    Some(rows.map(|row| row.item(&fields, width)).collect())
}

/// Reads a table with no headings in the layout of the MMLU data set: a question, its choices, and
/// the letter of the correct one.
fn items_without_headings(
    rows: impl Iterator<Item = QuestionFileRow>,
) -> Option<Result<Vec<UnvalidatedEvalQuestion>, String>> {
    let mut rows = rows.filter(|row| row.width() > 0).skip_while(|row| row.width() == 1).peekable();
    let first = rows.peek()?;
    let width = first.width();
    let letters = || ('a'..='z').take(width.saturating_sub(2));
    let key = first.cells[width - 1].trim().to_lowercase();
    if !(4..=28).contains(&width) || !letters().any(|letter| key == letter.to_string()) {
        return None;
    }
    let choices = letters().map(QuestionFileColumnKind::Lettered).zip(1..);
    let ends =
        [(QuestionFileColumnKind::Question(0), 0), (QuestionFileColumnKind::Answer(0), width - 1)];
    let fields: Vec<_> = ends.into_iter().chain(choices).collect();
    Some(rows.map(|row| row.item(&fields, width)).collect())
}
