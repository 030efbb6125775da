//! Detects tables that have no lines between their cells, by finding words that are aligned in
//! columns.

use super::{
    tables::CellGrid,
    words::{self, AxisInterval, PositionedWord},
};

/// The smallest gap between cells. This, `ROW_GAP` and `PROSE_WIDTH` are in multiples of the font
/// size.
const CELL_GAP: f32 = 0.9;
const ROW_GAP: f32 = 3.5;
const PROSE_WIDTH: f32 = 12.0;

/// Consecutive lines of text that may form a table, each split into cells.
#[derive(Default)]
pub(super) struct PdfTableCandidate {
    lines: Vec<Vec<PositionedWord>>,
    columns: Vec<AxisInterval>,
}

pub(super) fn tables(words: Vec<PositionedWord>) -> Vec<PdfTableCandidate> {
    let mut tables = Vec::new();
    let mut block = PdfTableCandidate::default();
    for line in words::lines(words) {
        let line = words::phrases(line, CELL_GAP);
        if !block.accepts(&line) {
            tables.extend(std::mem::take(&mut block).into_table());
        }
        if line.len() > 1 || !block.lines.is_empty() {
            block.add(line);
        }
    }
    tables.extend(block.into_table());
    tables
}

impl PdfTableCandidate {
    /// Returns whether `line` is close below this group's last line, and neither joins two of the
    /// group's columns nor splits one.
    fn accepts(&self, line: &[PositionedWord]) -> bool {
        let joins = |cell: &PositionedWord| {
            self.columns.iter().filter(|column| column.overlaps(cell.x)).count() > 1
        };
        let splits =
            |column: &AxisInterval| line.iter().filter(|cell| column.overlaps(cell.x)).count() > 1;
        self.lines
            .last()
            .is_none_or(|last| last[0].baseline - line[0].baseline < ROW_GAP * line[0].size)
            && !line.iter().any(joins)
            && !self.columns.iter().any(splits)
    }

    fn add(&mut self, line: Vec<PositionedWord>) {
        for cell in &line {
            match self.columns.iter_mut().find(|column| column.overlaps(cell.x)) {
                Some(column) => *column = column.union(cell.x),
                None => self.columns.push(cell.x),
            }
        }
        self.lines.push(line);
    }

    fn into_table(mut self) -> Option<Self> {
        self.lines.truncate(self.lines.iter().rposition(|line| line.len() > 1)? + 1);
        self.columns.retain(|&column| cells_in(&self.lines, column).next().is_some());
        self.columns.sort_by(|a, b| a.low.total_cmp(&b.low));
        // A left-aligned heading may not overlap the right-aligned numbers below it, so two such
        // columns are merged.
        self.columns.dedup_by(|next, column| {
            let (first, rest) = self.lines.split_at(1);
            let is_same_column =
                cells_in(rest, *column).next().is_none() && cells_in(first, *next).next().is_none();
            if is_same_column {
                *column = column.union(*next);
            }
            is_same_column
        });
        let is_prose = |column: &&AxisInterval| {
            let wide = cells_in(&self.lines, **column)
                .filter(|cell| cell.x.length() > PROSE_WIDTH * cell.size);
            wide.count() * 2 > cells_in(&self.lines, **column).count()
        };
        // These conditions rule out prose that is set in columns, and bulleted lists.
        let prose = self.columns.iter().filter(is_prose).count();
        let rows = self.lines.iter().filter(|line| line.len() > 1).count();
        let is_wide =
            self.lines.iter().any(|line| line.len() > 2 || (line.len() > 1 && prose == 0));
        (rows > 1 && is_wide && self.columns.len() > 2 && prose < 2).then_some(self)
    }

    /// Returns the table's horizontal and vertical extents.
    pub fn extents(&self) -> Option<(AxisInterval, AxisInterval)> {
        let cells = self.lines.iter().flatten();
        let heights =
            cells.map(|cell| AxisInterval::between(cell.baseline, cell.baseline + cell.size));
        Some((
            self.columns.iter().copied().reduce(AxisInterval::union)?,
            heights.reduce(AxisInterval::union)?,
        ))
    }

    pub fn grid(&self, words: Vec<PositionedWord>) -> CellGrid {
        let rows = words::lines(words).into_iter().map(|line| {
            let mut cells = vec![Vec::new(); self.columns.len()];
            for word in line {
                cells[self.columns[1..].partition_point(|column| column.low < word.x.middle())]
                    .push(word);
            }
            cells.into_iter().map(words::text).collect()
        });
        rows.collect()
    }
}

fn cells_in(
    lines: &[Vec<PositionedWord>],
    column: AxisInterval,
) -> impl Iterator<Item = &PositionedWord> {
    lines.iter().flatten().filter(move |cell| cell.x.overlaps(column))
}
