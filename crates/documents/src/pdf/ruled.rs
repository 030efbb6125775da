//! Reads tables that have lines between their cells. The lines show which cell each phrase is in,
//! so the cells can be put in order however they are drawn. The text inside a cell keeps its order.

use std::collections::BTreeSet;

use hayro_interpret::kurbo::Point;

use super::{
    formatting,
    geometry::{AxisInterval, TextDirection},
    glyphs::Glyph,
    phrases::{self, Phrase},
    rules::{self, PageRulingLines, divides},
};
use crate::markup::{self, MERGED_LEFT, MERGED_UP};

const MAX_CELLS: usize = 20_000;
/// A box with more lines of prose than this is a part of the page's layout, and not a table's cell.
const MAX_PROSE_LINES: usize = 25;

/// If `rules` form a table, removes its phrases from `places`, and returns the index of the first
/// one with the table's text. Lines that are only a frame, a form or a chart leave `places` alone.
pub(super) fn take_table(
    places: &mut [Option<Phrase>],
    rules: &PageRulingLines,
    direction: TextDirection,
) -> Option<(usize, String)> {
    let mut grid = Grid {
        rules,
        direction,
        xs: rules::edges(&rules.vertical, &rules.horizontal),
        ys: rules::edges(&rules.horizontal, &rules.vertical),
    };
    if grid.width() < 2 || grid.height() < 2 || grid.width() * grid.height() > MAX_CELLS {
        return None;
    }
    let (indices, inside): (Vec<usize>, Vec<&Phrase>) = places
        .iter()
        .enumerate()
        .filter_map(|(index, place)| Some((index, place.as_ref()?)))
        .filter(|(_, phrase)| grid.contains(phrase))
        .unzip();
    if inside.iter().filter(|phrase| phrase.direction == direction).count() * 2 <= inside.len() {
        return None;
    }
    grid.ys.reverse();
    if phrases::is_mostly_right_to_left(inside.iter().copied()) {
        grid.xs.reverse();
    }
    let rows = grid.rows(&inside)?;
    for &index in &indices {
        places[index] = None;
    }
    Some((indices[0], rows.iter().map(markup::row).collect()))
}

/// Lines that cross, and the edges of the columns and rows between them. The edges are put in
/// reading order before the rows are read.
struct Grid<'a> {
    rules: &'a PageRulingLines,
    direction: TextDirection,
    xs: Vec<f64>,
    ys: Vec<f64>,
}

impl Grid<'_> {
    fn width(&self) -> usize {
        self.xs.len() - 1
    }

    fn height(&self) -> usize {
        self.ys.len() - 1
    }

    fn centre(&self, glyph: &Glyph) -> Point {
        self.direction.upright() * glyph.centre_on_page()
    }

    /// Returns whether a phrase is in the table. A slanted one is a watermark or a stamp.
    fn contains(&self, phrase: &Phrase) -> bool {
        let centre = self.centre(&phrase.glyphs[phrase.glyphs.len() / 2]);
        phrase.direction.is_along_an_axis()
            && AxisInterval::between(self.xs[0], self.xs[self.width()]).reaches(centre.x, 0.0)
            && AxisInterval::between(self.ys[0], self.ys[self.height()]).reaches(centre.y, 0.0)
    }

    /// Returns the index of the cell in which a phrase starts, counting row by row.
    fn cell_of(&self, phrase: &Phrase) -> usize {
        let index = |edges: &[f64], position: f64| {
            let inner = &edges[1..edges.len() - 1];
            inner.partition_point(|&edge| (edge < position) == (edges[0] < edge))
        };
        let start = self.centre(&phrase.glyphs[0]);
        index(&self.ys, start.y) * self.width() + index(&self.xs, start.x)
    }

    /// Returns whether a line runs through the gap between two glyphs of a phrase.
    fn separates(&self, left: &Glyph, right: &Glyph) -> bool {
        let gap = AxisInterval::between(left.x.high, right.x.low);
        let is_in_gap = |&edge: &f64| {
            gap.reaches(edge, 0.5) && divides(&self.rules.vertical, edge, self.centre(left).y)
        };
        left.direction == self.direction
            && gap.length() > 0.1 * left.size
            && self.xs.iter().any(is_in_gap)
    }

    /// Returns, for each cell, the index of the first cell of the merged area that covers it.
    fn owners(&self) -> Vec<usize> {
        let mut owners = Vec::new();
        for (row, ys) in self.ys.windows(2).enumerate() {
            for (column, xs) in self.xs.windows(2).enumerate() {
                let index = owners.len();
                let owner = if column > 0
                    && !divides(&self.rules.vertical, xs[0], ys[0].midpoint(ys[1]))
                {
                    owners[index - 1]
                } else if row > 0 && !divides(&self.rules.horizontal, ys[0], xs[0].midpoint(xs[1]))
                {
                    owners[index - self.width()]
                } else {
                    index
                };
                owners.push(owner);
            }
        }
        owners
    }

    fn rows(&self, phrases: &[&Phrase]) -> Option<Vec<Vec<String>>> {
        let width = self.width();
        let owners = self.owners();
        let mut cells = vec![Vec::new(); owners.len()];
        let mut visited = Vec::new();
        for phrase in phrases {
            for part in phrase.glyphs.chunk_by(|left, right| !self.separates(left, right)) {
                let part = Phrase::new(part.to_vec());
                let cell = owners[self.cell_of(&part)];
                visited.push(cell);
                cells[cell].push(part);
            }
        }
        // If the drawing keeps returning to the same few cells, they hold rows that have no lines
        // between them.
        visited.dedup();
        let used_cells = cells.iter().filter(|cell| !cell.is_empty()).count();
        let has_unruled_rows = self.height() <= 3 && visited.len() * 2 > used_cells * 3;
        if phrases_in_irregular_areas(&owners, &cells, width) * 10 > phrases.len() {
            return None;
        }

        let columns: Vec<_> = (0..width)
            .filter(|&x| cells[x..].iter().step_by(width).any(|cell| !cell.is_empty()))
            .collect();
        let mut rows: Vec<Vec<String>> = Vec::new();
        let mut filled = 0;
        for start in (0..cells.len()).step_by(width) {
            let row: Vec<_> = columns.iter().map(|x| &cells[start + x][..]).collect();
            for line in split_row(&row, has_unruled_rows)? {
                filled += line.iter().filter(|text| !text.is_empty()).count();
                let marked =
                    line.into_iter().zip(&columns).map(|(text, x)| match owners[start + x] {
                        owner if owner == start + x || cells[owner].is_empty() => text,
                        owner if owner < start => MERGED_UP.to_owned(),
                        _ => MERGED_LEFT.to_owned(),
                    });
                rows.push(marked.collect());
            }
        }
        let is_table =
            rows.len() > 1 && columns.len() > 1 && filled * 4 > rows.len() * columns.len();
        is_table.then_some(rows)
    }
}

/// Returns the number of phrases in areas that have a corner cut out. A form or a diagram has much
/// of its text in such areas, and a table at most its title.
fn phrases_in_irregular_areas(owners: &[usize], cells: &[Vec<Phrase>], width: usize) -> usize {
    let mut irregular = BTreeSet::new();
    for index in (width..owners.len()).filter(|index| index % width > 0) {
        let around = [index, index - 1, index - width, index - width - 1].map(|at| owners[at]);
        let share = |owner: &usize| around.iter().filter(|&other| other == owner).count();
        irregular.extend(around.into_iter().filter(|owner| share(owner) == 3));
    }
    irregular.into_iter().map(|owner| cells[owner].len()).sum()
}

/// Returns the rows between two horizontal lines, or `None` if the lines do not show its cells.
/// Normally this is one row whose cells may wrap, but if a cell holds a stack of numbers, each line
/// of text becomes a row.
fn split_row(row: &[&[Phrase]], has_unruled_rows: bool) -> Option<Vec<Vec<String>>> {
    if row.iter().all(|cell| cell.is_empty()) {
        return Some(Vec::new());
    }
    let prose_lines = |cell: &&[Phrase]| cell.iter().filter(|phrase| phrase.is_prose()).count();
    let stacked_numbers = |cell: &&[Phrase]| {
        let lines: Vec<_> = cell.chunk_by(Phrase::shares_line_with).collect();
        let numbers = lines.iter().filter(|line| line.iter().all(Phrase::is_number)).count();
        if numbers * 2 > lines.len() { numbers } else { 0 }
    };
    // Splitting breaks up a wrapped sentence, so it takes a taller stack to split beside prose.
    let prose_cells = row.iter().filter(|cell| prose_lines(cell) > 1).count();
    let tallest_stack = row.iter().map(stacked_numbers).max().unwrap_or(0);
    if prose_cells > 1 || tallest_stack < 2 + prose_cells {
        let is_one_cell = |cell: &&[Phrase]| {
            prose_lines(cell) <= MAX_PROSE_LINES
                && !holds_a_table(cell)
                && (!has_unruled_rows || cell.len() < 3)
        };
        let cells = row.iter().map(|cell| formatting::cell_text(*cell));
        return row.iter().all(is_one_cell).then(|| vec![cells.collect()]);
    }

    let mut placed = Vec::new();
    for (column, cell) in row.iter().enumerate() {
        placed.extend(cell.iter().map(|phrase| (column, phrase)));
    }
    placed.sort_by(|a, b| b.1.baseline.total_cmp(&a.1.baseline));
    let lines = placed.chunk_by_mut(|a, b| a.1.shares_line_with(b.1)).map(|line| {
        line.sort_by(|a, b| a.1.x.low.total_cmp(&b.1.x.low));
        let cell = |column| line.iter().filter(move |part| part.0 == column).map(|part| part.1);
        (0..row.len()).map(|column| formatting::cell_text(cell(column))).collect()
    });
    Some(lines.collect())
}

/// Returns whether a box holds columns of numbers, which must not be joined into one cell.
fn holds_a_table(cell: &[Phrase]) -> bool {
    let after_labels = cell.chunk_by(Phrase::shares_line_with).flat_map(|line| &line[1..]);
    after_labels.filter(|phrase| phrase.is_number()).count() > 2
}
