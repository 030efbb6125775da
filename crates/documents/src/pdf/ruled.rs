//! Reads tables that have lines between their cells.

use super::{
    rules::{PageRulingLines, divides},
    tables::CellGrid,
    words::{self, AxisInterval, PositionedWord},
};
use crate::markup::{MERGED_LEFT, MERGED_UP};

const MAX_CELLS: usize = 20_000;

/// Returns the cells of a table, or `None` if the lines are only a frame or a chart. The edges in
/// `xs` and `ys` must be in ascending order.
pub(super) fn grid(
    rules: &PageRulingLines,
    xs: &[f32],
    ys: &[f32],
    words: Vec<PositionedWord>,
) -> Option<CellGrid> {
    let height = ys.len().checked_sub(1)?;
    let width = xs.len().checked_sub(1)?;
    if width < 2 || height < 2 || width * height > MAX_CELLS {
        return None;
    }
    // This holds, for each cell in reading order, the index of the first cell of the merged area
    // that covers it.
    let mut owners: Vec<usize> = Vec::new();
    for cell_index in 0..width * height {
        let x = cell_index % width;
        let y = height - 1 - cell_index / width;
        let across = AxisInterval::between(xs[x], xs[x + 1]);
        let down = AxisInterval::between(ys[y], ys[y + 1]);
        let owner = if x > 0 && !divides(&rules.vertical, xs[x], down) {
            owners[cell_index - 1]
        } else if cell_index >= width && !divides(&rules.horizontal, ys[y + 1], across) {
            owners[cell_index - width]
        } else {
            cell_index
        };
        owners.push(owner);
    }

    let mut cells = vec![Vec::new(); owners.len()];
    let index = |edges: &[f32], position| {
        edges[1..edges.len() - 1].partition_point(|&edge| edge < position)
    };
    for word in words {
        let row = height - 1 - index(ys, word.baseline + 0.3 * word.size);
        cells[owners[row * width + index(xs, word.x.middle())]].push(word);
    }

    let columns: Vec<_> = (0..width)
        .filter(|&x| cells[x..].iter().step_by(width).any(|cell| !cell.is_empty()))
        .collect();
    let mut grid = CellGrid::new();
    for start in (0..cells.len()).step_by(width) {
        let row: Vec<_> = columns.iter().map(|x| &cells[start + x][..]).collect();
        for line in split_rows(&row) {
            let marked = line.into_iter().zip(&columns).map(|(text, x)| match owners[start + x] {
                owner if owner == start + x || cells[owner].is_empty() => text,
                owner if owner < start => MERGED_UP.to_owned(),
                _ => MERGED_LEFT.to_owned(),
            });
            grid.push(marked.collect());
        }
    }

    let filled = grid.iter().flatten().filter(|cell| !cell.is_empty()).count();
    (grid.len() > 1 && columns.len() > 1 && filled * 4 > grid.len() * columns.len()).then_some(grid)
}

/// Returns the rows between two horizontal lines. Normally this is one row whose cells may wrap,
/// but if a cell holds a stack of numbers, each line of text becomes a row.
fn split_rows(row: &[&[PositionedWord]]) -> CellGrid {
    let is_stack_of_numbers = |cell: &&[PositionedWord]| {
        let is_number = |word: &PositionedWord| !word.text.contains(char::is_alphabetic);
        let lines = words::lines(cell.to_vec());
        lines.iter().filter(|line| line.iter().all(is_number)).count() > 1.max(lines.len() / 2)
    };
    if row.iter().all(|cell| cell.is_empty()) {
        return CellGrid::new();
    }
    if !row.iter().any(is_stack_of_numbers) {
        return vec![row.iter().map(|cell| words::text(cell.to_vec())).collect()];
    }
    let lines = words::lines(row.concat());
    let rows = lines.iter().filter_map(|line| {
        let band = line
            .iter()
            .map(|word| AxisInterval::between(word.baseline, word.baseline))
            .reduce(AxisInterval::union)?;
        let on_line = |cell: &&[PositionedWord]| {
            words::text(
                cell.iter().filter(|word| band.reaches(word.baseline, 0.0)).cloned().collect(),
            )
        };
        Some(row.iter().map(on_line).collect())
    });
    rows.collect()
}
