//! Renders HTML tables, and tells those that hold data from those that only lay a page out.

use dom_query::NodeRef;

use super::{has_role, number, render::HtmlToTextConverter, styles};
use crate::{
    content::Result,
    markup::{self, HIDDEN_ROW, InlineTextStyle, MERGED_LEFT, MERGED_UP},
};

/// The length from which a cell is taken for a column of the page, in a table with no headings.
const MAX_DATA_CELL_BYTES: usize = 2_000;

impl HtmlToTextConverter {
    pub(super) fn table(&mut self, table: &NodeRef, style: InlineTextStyle) -> Result<String> {
        let mut text = String::new();
        let mut rows = Vec::new();
        let mut has_headings = false;
        // This holds, for each column, the number of further rows that a cell above covers.
        let mut covered = Vec::new();
        for section in table.element_children() {
            if section.has_name("caption") {
                text += &(self.inner_text(&section, style)? + "\n");
                continue;
            }
            let style = styles::text_style(&section, style);
            for row in section.element_children().iter().filter(|row| row.has_name("tr")) {
                has_headings |= row.element_children().iter().any(|cell| cell.has_name("th"));
                let mut cells = self.cells(row, styles::text_style(row, style), &mut covered)?;
                let is_hidden = styles::is_hidden(row) || styles::is_hidden(&section);
                if let Some(first) = cells.first_mut().filter(|_| is_hidden) {
                    *first = format!("{HIDDEN_ROW} {first}");
                }
                rows.push(cells);
            }
        }

        let is_layout = !has_headings && is_layout(&rows);
        let is_decorative = has_role(table, &["presentation", "none"]);
        for cells in rows {
            let filled: Vec<_> = cells.iter().filter(|cell| is_filled(cell)).collect();
            if is_layout || cells.len() == 1 || (is_decorative && filled.len() < 2) {
                text.extend(filled.into_iter().map(|cell| format!("{cell}\n")));
            } else if !cells.is_empty() {
                text += &markup::row(cells);
            }
        }
        Ok(text)
    }

    fn cells(
        &mut self,
        row: &NodeRef,
        style: InlineTextStyle,
        covered: &mut Vec<u32>,
    ) -> Result<Vec<String>> {
        let mut cells = Vec::new();
        let mut elements =
            row.children_it(false).filter(|cell| cell.has_name("td") || cell.has_name("th"));
        loop {
            if let Some(rows) = covered.get_mut(cells.len()).filter(|rows| **rows > 0) {
                *rows -= 1;
                cells.push(self.budget.charge(MERGED_UP.to_owned())?);
                continue;
            }
            let Some(cell) = elements.next() else { return Ok(cells) };
            let span = number(&cell, "colspan").unwrap_or(1).clamp(1, 1000) as usize;
            self.budget.spend(2 * span)?;
            covered.resize(covered.len().max(cells.len() + span), 0);
            covered[cells.len()..][..span]
                .fill(number(&cell, "rowspan").unwrap_or(1).saturating_sub(1));
            let text = self.outer_text(&cell, style)?;
            // A cell with only an icon says something, even if the page does not tell what.
            let has_only_icon = text.is_empty() && cell.is(":has(svg, i[class])");
            cells.push(if has_only_icon { "[unlabelled icon]".to_owned() } else { text });
            cells.extend((1..span).map(|_| MERGED_LEFT.to_owned()));
        }
    }
}

fn is_filled(cell: &str) -> bool {
    !matches!(cell.trim(), "" | MERGED_LEFT | MERGED_UP)
}

/// Returns whether a table with no headings arranges the parts of a page. Such a table has a very
/// long cell, or holds other tables without having two rows of several cells itself.
fn is_layout(rows: &[Vec<String>]) -> bool {
    let has_several_cells =
        |row: &&Vec<String>| row.iter().filter(|cell| is_filled(cell)).count() > 1;
    let has_rows_inside =
        rows.iter().flatten().any(|cell| cell.lines().any(|line| line.starts_with('|')));
    rows.iter().flatten().any(|cell| cell.len() > MAX_DATA_CELL_BYTES)
        || (has_rows_inside && rows.iter().filter(has_several_cells).count() < 2)
}
