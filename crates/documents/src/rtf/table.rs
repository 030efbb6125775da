//! Collects the rows of an RTF table. A cell is identified by its right edge, and a merged cell is
//! simply a wider one.

use crate::{
    content::{RemainingTextBytes, Result},
    markup::{self, MERGED_LEFT},
};

#[derive(Default)]
pub(super) struct RtfTable {
    /// The right edge of each cell of the current row, with `MERGED_LEFT` or `MERGED_UP` if the
    /// cell is merged into a neighbour.
    pub layout: Vec<(i32, Option<&'static str>)>,
    pub next_mark: Option<&'static str>,
    pub cells: Vec<String>,
    rows: Vec<Vec<(i32, String)>>,
}

impl RtfTable {
    pub fn end_row(&mut self) {
        let cells =
            self.cells.drain(..).enumerate().map(|(index, text)| match self.layout.get(index) {
                Some(&(edge, Some(mark))) if text.trim().is_empty() => (edge, mark.to_owned()),
                Some(&(edge, _)) => (edge, text),
                None => (i32::MIN, text),
            });
        self.rows.push(cells.collect());
    }

    /// Returns the text of the completed rows, aligned to the columns of the row with the most
    /// cells.
    pub fn finish(&mut self, budget: &mut RemainingTextBytes) -> Result<String> {
        let rows = std::mem::take(&mut self.rows);
        let widest = rows.iter().max_by_key(|row| row.len()).map_or(&[][..], Vec::as_slice);
        let mut text = String::new();
        for row in &rows {
            let mut cells = Vec::new();
            for (edge, words) in row {
                cells.push(words.as_str());
                // Edges are in twentieths of a point, and differ a little from row to row.
                let column = widest.partition_point(|cell| cell.0 <= edge.saturating_add(20));
                if row.len() < widest.len() && *edge != i32::MIN && column > cells.len() {
                    budget.spend((column - cells.len()) * MERGED_LEFT.len())?;
                    cells.resize(column, MERGED_LEFT);
                }
            }
            text += &markup::row(cells);
        }
        Ok(text)
    }
}
