//! Represents a spreadsheet of any format as the text of its cells.

pub(crate) mod excel;
mod formats;
mod xls_formats;
mod xlsx_formats;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
};

use protocol::text::count;

use crate::{
    content::{ExtractedContent, RemainingTextBytes, Result},
    markup::{self, HIDDEN_COLUMN, HIDDEN_ROW, MERGED_LEFT, MERGED_UP},
};

/// The maximum number of cells, including empty ones, in a sheet that is converted to a grid.
const MAX_GRID_CELLS: usize = 5_000_000;

/// A row and a column, counted from 0.
pub(crate) type CellPosition = (u32, u32);

#[derive(Default)]
pub(crate) struct Workbook {
    pub sheets: Vec<Sheet>,
    /// The number of formulas that were saved without a result.
    pub uncomputed_formulas: usize,
    pub unread: Vec<String>,
}

#[derive(Default)]
pub(crate) struct Sheet {
    name: String,
    is_hidden: bool,
    cells: BTreeMap<CellPosition, SheetCell>,
    merges: Vec<(CellPosition, CellPosition)>,
    pub hidden_rows: Vec<Range<u32>>,
    pub hidden_columns: Vec<Range<u32>>,
    /// The text of boxes and charts that float over the cells.
    pub drawings: String,
}

#[derive(Default, Clone)]
pub(crate) struct SheetCell {
    pub text: String,
    /// The cell's comments and the URL of its link, which are written after its text.
    pub annotation: String,
}

impl SheetCell {
    pub fn is_empty(&self) -> bool {
        self.text.trim().is_empty() && self.annotation.is_empty()
    }
}

impl Sheet {
    pub fn new(name: &str, is_hidden: bool) -> Self {
        Self { name: name.to_owned(), is_hidden, ..Self::default() }
    }

    /// Appends a cell's text and annotation to any that are already at that position.
    pub fn insert(
        &mut self,
        position: CellPosition,
        cell: SheetCell,
        budget: &mut RemainingTextBytes,
    ) -> Result<()> {
        if !cell.is_empty() {
            budget.spend(cell.text.len() + cell.annotation.len() + 3)?;
            let present = self.cells.entry(position).or_default();
            present.text += &cell.text;
            present.annotation += &cell.annotation;
        }
        Ok(())
    }

    pub fn merge(&mut self, first: CellPosition, last: CellPosition) {
        if first != last && first.0 <= last.0 && first.1 <= last.1 {
            self.merges.push((first, last));
        }
    }

    fn columns(&self) -> BTreeSet<u32> {
        self.cells.keys().map(|position| position.1).collect()
    }

    /// Appends the sheet to `text`. Empty columns are left out, and a run of empty rows becomes one
    /// empty line. A hidden row is marked in its first cell, and a hidden column in its top cell.
    fn write(&self, text: &mut String, budget: &mut RemainingTextBytes) -> Result<()> {
        let rows: BTreeSet<_> = self.cells.keys().map(|position| position.0).collect();
        let columns = self.columns();
        let mut marks = BTreeMap::new();
        let mut mark_budget = RemainingTextBytes(budget.0);
        for (first, last) in self.merges.iter().filter(|merge| self.cells.contains_key(&merge.0)) {
            for &y in rows.range(first.0..=last.0) {
                for &x in columns.range(first.1..=last.1) {
                    mark_budget.spend(MERGED_UP.len())?;
                    marks.insert((y, x), if y == first.0 { MERGED_LEFT } else { MERGED_UP });
                }
            }
        }
        let hidden = if self.is_hidden { ", hidden" } else { "" };
        *text += &budget.charge(format!("[Sheet \"{}\"{hidden}]\n", self.name))?;
        let within = |lines: &BTreeSet<u32>, ranges: &[Range<u32>]| -> BTreeSet<u32> {
            let ranges = ranges.iter().filter(|range| !range.is_empty());
            ranges.flat_map(|range| lines.range(range.clone())).copied().collect()
        };
        let hidden_rows = within(&rows, &self.hidden_rows);
        let hidden_columns = within(&columns, &self.hidden_columns);
        for &y in &rows {
            let cells = columns.iter().map(|&x| {
                let mut cell = match self.cells.get(&(y, x)) {
                    Some(cell) => format!("{}{}", cell.text, cell.annotation),
                    None => marks.get(&(y, x)).copied().unwrap_or_default().to_owned(),
                };
                if rows.first() == Some(&y) && hidden_columns.contains(&x) {
                    cell = format!("{HIDDEN_COLUMN} {cell}");
                }
                if columns.first() == Some(&x) && hidden_rows.contains(&y) {
                    cell = format!("{HIDDEN_ROW} {cell}");
                }
                cell
            });
            if rows.first() != Some(&y) && !rows.contains(&(y - 1)) {
                text.push('\n');
            }
            *text += &budget.charge(markup::row(cells))?;
        }
        *text += &budget.charge(format!("{}\n", self.drawings))?;
        Ok(())
    }
}

impl Workbook {
    pub fn content(self, max_bytes: usize) -> Result<ExtractedContent> {
        let mut content = ExtractedContent { unread: self.unread, ..ExtractedContent::default() };
        let mut budget = RemainingTextBytes(max_bytes);
        for sheet in &self.sheets {
            if !sheet.cells.is_empty() || !sheet.drawings.trim().is_empty() {
                sheet.write(&mut content.text, &mut budget)?;
            }
        }
        if self.uncomputed_formulas > 0 {
            content.unread.push(format!(
                "The file holds no result for {}, so the formula is shown. \
                 Save it from a spreadsheet program to get the values.",
                count(self.uncomputed_formulas as u64, "cell")
            ));
        }
        Ok(content)
    }

    /// Returns the cells of the first sheet that has any, preferring a visible sheet to a hidden
    /// one.
    pub fn first_grid(self) -> Result<Vec<Vec<String>>> {
        let filled = self.sheets.into_iter().filter(|sheet| !sheet.cells.is_empty());
        let sheet = filled.min_by_key(|sheet| sheet.is_hidden).ok_or("has no cells.")?;
        let columns = Vec::from_iter(sheet.columns());
        let rows = sheet.cells.last_key_value().map_or(0, |(position, _)| position.0 as usize + 1);
        if rows.saturating_mul(columns.len()) > MAX_GRID_CELLS {
            return Err("has a sheet that spans more than 5 million cells.".into());
        }
        let mut grid = vec![vec![String::new(); columns.len()]; rows];
        for ((y, x), cell) in sheet.cells {
            grid[y as usize][columns.partition_point(|&column| column < x)] = cell.text;
        }
        Ok(grid)
    }
}
