//! Items from CSV or a sheet.

use super::{
    fields::{Field, fields, suffice},
    item::{Item, item},
};

/// How many rows of titles may stand above the headings.
const MAX_PREAMBLE: usize = 10;
const NO_HEADINGS: &str = "has no row of headings with `question` and `answer`.";

struct Row {
    place: String,
    cells: Vec<String>,
    /// It opens a quote that swallows every row after it.
    is_unclosed: bool,
}

pub(super) fn csv_items(text: &str) -> Result<Vec<Item>, String> {
    let rows = |delimiter: &u8| {
        let row = |record: csv::StringRecord| {
            let (line, byte) = record.position().map_or((0, 0), |at| (at.line(), at.byte()));
            let is_rest = |last: &str| last.contains('\n') && text[byte as usize..].ends_with(last);
            Row {
                place: format!("Line {line}"),
                is_unclosed: record.iter().next_back().is_some_and(is_rest),
                cells: record.iter().map(str::to_owned).collect(),
            }
        };
        let mut reader = csv::ReaderBuilder::new();
        reader.delimiter(*delimiter).has_headers(false).flexible(true);
        reader.from_reader(text.as_bytes()).into_records().flatten().map(row)
    };
    // The headings tell the separator, so Excel's `sep=;` line is just one more row above them.
    let tables = || b",;\t|".iter().map(rows);
    (tables().find_map(under_headings))
        .or_else(|| tables().find_map(without_headings))
        .unwrap_or_else(|| Err(format!("It does not start as JSON, and {NO_HEADINGS}")))
}

pub(super) fn sheet_items(rows: Vec<Vec<String>>) -> Result<Vec<Item>, String> {
    let row = |(cells, number): (&Vec<String>, usize)| Row {
        place: format!("Row {number}"),
        cells: cells.clone(),
        is_unclosed: false,
    };
    let rows = || rows.iter().zip(1..).map(row);
    under_headings(rows())
        .or_else(|| without_headings(rows()))
        .unwrap_or_else(|| Err(format!("Its first sheet {NO_HEADINGS}")))
}

impl Row {
    /// Without the blank cells at its end.
    fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.trim().is_empty()).map_or(0, |last| last + 1)
    }

    fn item(self, fields: &[(Field, usize)], width: usize) -> Result<Item, String> {
        let place = &self.place;
        if self.width() > width {
            return Err(format!(
                "{place} has more cells than there are headings. Put a cell that holds the separator in quotes."
            ));
        }
        if self.is_unclosed {
            return Err(format!("{place} opens a quote that is never closed."));
        }
        let cell = |at: &usize| self.cells.get(*at).map_or("", String::as_str).into();
        let record: Vec<_> = fields.iter().map(|(field, at)| (*field, cell(at))).collect();
        item(self.place, &record)
    }
}

fn under_headings(rows: impl Iterator<Item = Row>) -> Option<Result<Vec<Item>, String>> {
    let mut rows = rows.filter(|row| row.width() > 0);
    let (fields, width) = rows.by_ref().take(MAX_PREAMBLE).find_map(|row| {
        let fields = fields(row.cells.iter().map(String::as_str));
        suffice(&fields).then_some((fields, row.cells.len()))
    })?;
    Some(rows.map(|row| row.item(&fields, width)).collect())
}

/// As MMLU is published: a question, its choices, and the letter of the right one.
fn without_headings(rows: impl Iterator<Item = Row>) -> Option<Result<Vec<Item>, String>> {
    let mut rows = rows.filter(|row| row.width() > 0).skip_while(|row| row.width() == 1).peekable();
    let first = rows.peek()?;
    let width = first.width();
    let letters = || ('a'..='z').take(width.saturating_sub(2));
    let key = first.cells[width - 1].trim().to_lowercase();
    if !(4..=28).contains(&width) || !letters().any(|letter| key == letter.to_string()) {
        return None;
    }
    let choices = letters().map(Field::Lettered).zip(1..);
    let ends = [(Field::Question(0), 0), (Field::Answer(0), width - 1)];
    let fields: Vec<_> = ends.into_iter().chain(choices).collect();
    Some(rows.map(|row| row.item(&fields, width)).collect())
}
