//! Takes tables out of a page's text, and puts them back as rows with every column in place.
//!
//! Each span of text goes either to one table or to the running text, so a table that was detected
//! wrongly cannot lose or repeat any.

use pdf_oxide::{
    geometry::Rect,
    layout::{LayoutObjectSpatial, RectFilterMode, TextSpan},
    text::bidi::looks_rtl,
};

use super::{
    columns, ruled,
    rules::{self, PageRulingLines},
    words::{self, AxisInterval},
};
use crate::markup;

/// A span of text counts as inside a table if at least half of it overlaps the table's area.
pub(super) const INSIDE: RectFilterMode = RectFilterMode::MinOverlap(0.5);

pub(super) type CellGrid = Vec<Vec<String>>;

pub(super) struct PdfTable {
    pub area: Rect,
    grid: CellGrid,
    /// The letters and digits of the text lines just above and just below the table, which are used
    /// to find its place in the page's text.
    neighbours: [Option<String>; 2],
}

/// Returns the tables on a page, from top to bottom.
pub(super) fn find(mut spans: Vec<TextSpan>, rules: &PageRulingLines) -> Vec<PdfTable> {
    spans.retain(|span| !span.text.trim().is_empty());
    let mut tables = Vec::new();
    for lines in rules.grids() {
        let xs = rules::edges(&lines.vertical, &lines.horizontal);
        let ys = rules::edges(&lines.horizontal, &lines.vertical);
        let [x, y] =
            [&xs, &ys].map(|edges| AxisInterval::between(edges[0], edges[edges.len() - 1]));
        tables.extend(extract_table(&mut spans, x, y, &xs, |words| {
            ruled::grid(&lines, &xs, &ys, words)
        }));
    }
    for block in columns::tables(words::words(spans.iter(), &[])) {
        let Some((x, y)) = block.extents() else { continue };
        tables.extend(extract_table(&mut spans, x, y, &[], |words| Some(block.grid(words))));
    }
    for table in &mut tables {
        table.neighbours = neighbours(&spans, table.area);
    }
    tables.sort_by(|a, b| b.area.y.total_cmp(&a.area.y));
    tables
}

fn extract_table(
    spans: &mut Vec<TextSpan>,
    x: AxisInterval,
    y: AxisInterval,
    edges: &[f32],
    grid: impl FnOnce(Vec<words::PositionedWord>) -> Option<CellGrid>,
) -> Option<PdfTable> {
    let area = Rect::new(x.low, y.low, x.length(), y.length());
    let inside = || spans.iter().filter(|span| span.matches_filter(&area, INSIDE));
    // The reading order of `pdf_oxide` is better for text that does not run from left to right, so
    // such text is not made into a table.
    let rotated = inside().filter(|span| span.rotation_degrees != 0.0 || span.wmode != 0).count();
    if rotated * 4 > inside().count() || inside().any(|span| looks_rtl(&span.text)) {
        return None;
    }
    let grid = grid(words::words(inside(), edges))?;
    spans.retain(|span| !span.matches_filter(&area, INSIDE));
    Some(PdfTable { area, grid, neighbours: [None, None] })
}

fn neighbours(spans: &[TextSpan], area: Rect) -> [Option<String>; 2] {
    let across = |area: Rect| AxisInterval::between(area.x, area.x + area.width);
    let (above, below): (Vec<_>, Vec<_>) = spans
        .iter()
        .filter(|span| across(span.bbox).overlaps(across(area)))
        .partition(|span| span.bbox.y > area.y + area.height / 2.0);
    let [above, below] =
        [above, below].map(|spans| words::lines(words::words(spans.into_iter(), &[])));
    [above.last(), below.first()]
        .map(|line| line.map(|line| alphanumerics(&words::text(line.clone()))))
}

fn alphanumerics(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

/// Puts each table between its neighbours, or at the end if they cannot be found in the text.
pub(super) fn insert(text: &str, tables: &[PdfTable]) -> String {
    let lines: Vec<_> = text.lines().collect();
    let keys: Vec<_> = lines.iter().map(|line| alphanumerics(line)).collect();
    let mut before = vec![String::new(); lines.len() + 1];
    let mut latest = 0;
    for table in tables {
        let position = |neighbour: &Option<String>| {
            let target = neighbour.as_deref().filter(|target| !target.is_empty())?;
            let order = || (latest..keys.len()).chain((0..latest).rev());
            let is_part = |key: &str| {
                key.len() > 8 && target.len() > 8 && (key.contains(target) || target.contains(key))
            };
            order()
                .find(|&line| keys[line] == target)
                .or_else(|| order().find(|&line| is_part(&keys[line])))
        };
        latest = match &table.neighbours {
            [None, _] => 0,
            [above, below] => position(above)
                .map(|line| line + 1)
                .or_else(|| position(below))
                .unwrap_or(lines.len()),
        };
        before[latest] += &format!("{}\n", table.grid.iter().map(markup::row).collect::<String>());
    }
    before
        .iter()
        .zip(lines.iter().chain(&[""]))
        .map(|(tables, line)| format!("{tables}{}\n", line.trim_end()))
        .collect()
}
