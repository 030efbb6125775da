//! Tables that have lines between their cells.

use super::{
    rules::{Rules, divides},
    tables::Grid,
    words::{self, Extent, Word},
};
use crate::markup::{MERGED_LEFT, MERGED_UP};

const MAX_CELLS: usize = 20_000;

/// `None` if the lines are a frame or a chart, and no table. Both sets of edges are in rising order.
pub(super) fn grid(rules: &Rules, xs: &[f32], ys: &[f32], words: Vec<Word>) -> Option<Grid> {
    let height = ys.len().checked_sub(1)?;
    let width = xs.len().checked_sub(1)?;
    if width < 2 || height < 2 || width * height > MAX_CELLS {
        return None;
    }
    // For each place, from the top left, the first place of the merged cell that covers it.
    let mut owners: Vec<usize> = Vec::new();
    for place in 0..width * height {
        let x = place % width;
        let y = height - 1 - place / width;
        let across = Extent::between(xs[x], xs[x + 1]);
        let down = Extent::between(ys[y], ys[y + 1]);
        owners.push(match place {
            _ if x > 0 && !divides(&rules.vertical, xs[x], down) => owners[place - 1],
            _ if place >= width && !divides(&rules.horizontal, ys[y + 1], across) => {
                owners[place - width]
            }
            _ => place,
        });
    }
    let mut cells = vec![Vec::new(); owners.len()];
    let index = |edges: &[f32], at| edges[1..edges.len() - 1].partition_point(|&edge| edge < at);
    for word in words {
        let row = height - 1 - index(ys, word.baseline + 0.3 * word.size);
        cells[owners[row * width + index(xs, word.x.middle())]].push(word);
    }
    let columns: Vec<_> = (0..width)
        .filter(|&x| cells[x..].iter().step_by(width).any(|cell| !cell.is_empty()))
        .collect();
    let mut grid = Grid::new();
    for start in (0..cells.len()).step_by(width) {
        let row: Vec<_> = columns.iter().map(|x| &cells[start + x][..]).collect();
        for line in split(&row) {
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

/// The rows between two lines. That is one row whose cells may wrap, unless figures stand above one
/// another there.
fn split(row: &[&[Word]]) -> Grid {
    let is_stack_of_figures = |cell: &&[Word]| {
        let is_figure = |word: &Word| !word.text.contains(char::is_alphabetic);
        let lines = words::lines(cell.to_vec());
        lines.iter().filter(|line| line.iter().all(is_figure)).count() > 1.max(lines.len() / 2)
    };
    if row.iter().all(|cell| cell.is_empty()) {
        return Grid::new();
    }
    if !row.iter().any(is_stack_of_figures) {
        return vec![row.iter().map(|cell| words::text(cell.to_vec())).collect()];
    }
    let lines = words::lines(row.concat());
    let rows = lines.iter().filter_map(|line| {
        let band = line
            .iter()
            .map(|word| Extent::between(word.baseline, word.baseline))
            .reduce(Extent::with)?;
        let on_line = |cell: &&[Word]| {
            words::text(
                cell.iter().filter(|word| band.reaches(word.baseline, 0.0)).cloned().collect(),
            )
        };
        Some(row.iter().map(on_line).collect())
    });
    rows.collect()
}
