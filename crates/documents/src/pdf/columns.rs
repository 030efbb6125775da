//! Detects tables that have no lines between their columns, by finding phrases that are drawn row
//! by row and aligned. This only adds the cells' borders to the text and never changes its order,
//! so a wrong guess cannot mix up sentences.

use super::{
    formatting,
    geometry::AxisInterval,
    phrases::{Phrase, WIDE_GAP},
};
use crate::markup;

/// The largest distance between the baselines of two rows. This and `WRAP_DROP` are in multiples of
/// the font size.
pub(super) const ROW_DROP: f64 = 3.5;
/// The largest distance between the baselines of a cell that wraps.
const WRAP_DROP: f64 = 1.7;
/// Text with more lines than this is a column of the page, and not a cell.
const MAX_CELL_LINES: usize = 12;

/// The lines of one cell, from top to bottom.
type Cell<'a> = &'a [Phrase];

/// Returns the text of `phrases`, in which the tables are written as rows.
pub(super) fn text_with_tables(phrases: &[Phrase]) -> String {
    let mut text = String::new();
    let mut written = 0;
    let mut next = 0;
    while next < phrases.len() {
        let candidate = TableCandidate::at_start_of(&phrases[next..]);
        let length: usize = candidate.rows.iter().flatten().map(|cell| cell.len()).sum();
        if let Some(table) = candidate.into_text() {
            text += &formatting::paragraphs(&phrases[written..next]);
            text += &format!("{table}\n");
            written = next + length;
        }
        next += length.max(1);
    }
    text + &formatting::paragraphs(&phrases[written..])
}

fn extent(cell: Cell) -> AxisInterval {
    cell.iter().fold(cell[0].x, |extent, line| extent.union(line.x))
}

fn baselines(cell: Cell) -> AxisInterval {
    AxisInterval::between(cell[0].baseline, cell[cell.len() - 1].baseline)
}

fn is_wide_gap(pair: &[Cell]) -> bool {
    extent(pair[0]).gap(extent(pair[1])) > WIDE_GAP * pair[0][0].size
}

/// Returns the cell that `phrases` start with. Its lines must all be to the right of `left_edge`.
fn first_cell(phrases: &[Phrase], left_edge: f64) -> Cell<'_> {
    let wraps = |index: usize| {
        let line = &phrases[index];
        let previous = &phrases[index - 1];
        // A line with more text after it at the same height starts the next row.
        let starts_row = phrases.get(index + 1).is_some_and(|next| line.shares_line_with(next));
        previous.is_above(line, WRAP_DROP)
            && !(previous.is_number() && line.is_number())
            && line.x.low > left_edge
            && !starts_row
    };
    let limit = phrases.len().min(MAX_CELL_LINES);
    &phrases[..(1..limit).find(|&index| !wraps(index)).unwrap_or(limit)]
}

/// Returns the cells that are drawn side by side at the start of `phrases`. They must be level at
/// their tops or at their middles.
fn first_row(phrases: &[Phrase]) -> Vec<Cell<'_>> {
    let mut row = vec![first_cell(phrases, f64::MIN)];
    let mut rest = &phrases[row[0].len()..];
    let height = baselines(row[0]);
    while let Some(next) = rest.first() {
        let left_edge = extent(row[row.len() - 1]).high;
        let cell = first_cell(rest, left_edge);
        let offset = f64::min(
            (baselines(cell).high - height.high).abs(),
            (baselines(cell).middle() - height.middle()).abs(),
        );
        if next.direction != phrases[0].direction
            || next.x.low < left_edge
            || offset > 0.45 * next.size
        {
            break;
        }
        row.push(cell);
        rest = &rest[cell.len()..];
    }
    if row.len() == 1 { vec![&phrases[..1]] } else { row }
}

/// Consecutive rows that may form a table.
#[derive(Default)]
struct TableCandidate<'a> {
    rows: Vec<Vec<Cell<'a>>>,
    columns: Vec<AxisInterval>,
}

impl<'a> TableCandidate<'a> {
    /// Returns as many rows as share their columns. The first and last have several cells.
    fn at_start_of(mut phrases: &'a [Phrase]) -> Self {
        let mut table = Self::default();
        while !phrases.is_empty() {
            let row = first_row(phrases);
            if !table.accepts(&row) {
                break;
            }
            for cell in &row {
                let x = extent(cell);
                match table.columns.iter_mut().find(|column| column.overlaps(x)) {
                    Some(column) => *column = column.union(x),
                    None => table.columns.push(x),
                }
                phrases = &phrases[cell.len()..];
            }
            table.rows.push(row);
        }
        while table.rows.pop_if(|row| row.len() == 1).is_some() {}
        table
    }

    /// Returns whether `row` is close below the last row, and neither joins two of the columns nor
    /// splits one.
    fn accepts(&self, row: &[Cell]) -> bool {
        let Some(last) = self.rows.last() else { return row.len() > 1 };
        let joins = |cell: &Cell| {
            self.columns.iter().filter(|column| column.overlaps(extent(cell))).count() > 1
        };
        let splits = |column: &AxisInterval| {
            let is_inside = |cell: &Cell| column.overlaps(extent(cell));
            row.windows(2).any(|pair| pair.iter().all(is_inside) && is_wide_gap(pair))
        };
        let is_close_below = |above: &Phrase| {
            row.iter().any(|cell| (0.45..ROW_DROP).contains(&above.drop_to(&cell[0])))
        };
        last.iter().copied().flatten().any(is_close_below)
            && !row.iter().any(joins)
            && !self.columns.iter().any(splits)
    }

    /// Returns the rows as text, or `None` if they are more likely a list or prose in columns.
    fn into_text(self) -> Option<String> {
        let Self { rows, mut columns } = self;
        let (heading, body) = rows.split_at_checked(1)?;
        // The spaces of justified prose can line up by chance, but they are all narrow.
        if !rows.iter().flat_map(|row| row.windows(2)).any(is_wide_gap) {
            return None;
        }
        columns.retain(|&column| cells_in(&rows, column).next().is_some());
        columns.sort_by(|a, b| a.low.total_cmp(&b.low));
        // A left-aligned heading may not overlap the right-aligned numbers below it, so two such
        // columns are merged.
        columns.dedup_by(|next, column| {
            let is_same_column = cells_in(body, *column).next().is_none()
                && cells_in(heading, *next).next().is_none();
            if is_same_column {
                *column = column.union(*next);
            }
            is_same_column
        });
        let is_prose = |column: &&AxisInterval| {
            let wide = cells_in(&rows, **column).filter(|cell| cell[0].is_prose());
            wide.count() * 2 > cells_in(&rows, **column).count()
        };
        let prose = columns.iter().filter(is_prose).count();
        let is_wide = prose == 0 || rows.iter().any(|row| row.len() > 2);
        if body.is_empty() || columns.len() < 3 || !is_wide || prose + 1 >= columns.len() {
            return None;
        }
        let lines = rows.iter().map(|row| {
            let mut cells = vec![String::new(); columns.len()];
            for cell in row {
                let index =
                    columns[1..].partition_point(|column| column.low <= extent(cell).middle());
                cells[index] += &format!(" {}", formatting::cell_text(*cell));
            }
            markup::row(cells)
        });
        Some(lines.collect())
    }
}

fn cells_in<'a>(rows: &'a [Vec<Cell>], column: AxisInterval) -> impl Iterator<Item = Cell<'a>> {
    rows.iter().flatten().copied().filter(move |cell| extent(cell).overlaps(column))
}
