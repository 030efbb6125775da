//! Finds the horizontal and vertical lines that are drawn on a page, and the grids that they form.

use hayro_interpret::kurbo::{BezPath, Line, PathEl, Rect, Shape};

use super::geometry::{AxisInterval, TextDirection};

/// The distance, in points, within which two lines count as the same line or as touching.
const TOLERANCE: f64 = 2.5;
/// If a PDF page has more drawn lines than this in one direction, they are taken to be a drawing
/// and not a table's borders.
const MAX_RULES: usize = 2_000;

#[derive(Clone, Copy)]
pub(super) struct RulingLine {
    /// The y coordinate of a horizontal line, or the x coordinate of a vertical line.
    pub position: f64,
    pub along: AxisInterval,
}

#[derive(Default)]
pub(super) struct PageRulingLines {
    pub horizontal: Vec<RulingLine>,
    pub vertical: Vec<RulingLine>,
}

/// Returns the straight lines that a path shows.
pub(super) fn straight_lines(path: &BezPath, is_stroked: bool) -> Vec<Line> {
    if is_stroked {
        return path.segments().filter_map(|segment| segment.as_line()).collect();
    }
    // Many programs draw a line as a thin filled shape.
    let shapes = path.elements().chunk_by(|_, next| !matches!(next, PathEl::MoveTo(_)));
    let areas = shapes.filter_map(|shape| {
        let corners = shape.iter().filter_map(PathEl::end_point);
        corners.map(|corner| Rect::from_points(corner, corner)).reduce(|a, b| a.union(b))
    });
    areas
        .filter(|area| area.width().min(area.height()) < TOLERANCE)
        .map(|area| Line::new((area.x0, area.y0), (area.x1, area.y1)))
        .collect()
}

impl PageRulingLines {
    /// Returns the lines that are horizontal or vertical for text that runs in `direction`.
    pub fn new(lines: &[Line], direction: TextDirection) -> Self {
        let upright = direction.upright();
        let mut rules = Self::default();
        for line in lines.iter().map(|line| upright * *line) {
            let x = AxisInterval::between(line.p0.x, line.p1.x);
            let y = AxisInterval::between(line.p0.y, line.p1.y);
            let is_narrow = x.length() < TOLERANCE;
            let is_flat = y.length() < TOLERANCE;
            if is_flat && !is_narrow {
                rules.horizontal.push(RulingLine { position: y.middle(), along: x });
            } else if is_narrow && !is_flat {
                rules.vertical.push(RulingLine { position: x.middle(), along: y });
            }
        }
        rules
    }

    /// Returns the sets of lines that cross each other, from the top of the page down.
    pub fn into_grids(self) -> Vec<Self> {
        let mut across = merge_collinear(self.horizontal);
        let mut down = merge_collinear(self.vertical);
        let cross = |a: &RulingLine, b: &RulingLine| {
            a.along.reaches(b.position, TOLERANCE) && b.along.reaches(a.position, TOLERANCE)
        };
        let mut grids = Vec::new();
        while let Some(first) = across.pop() {
            let mut grid = Self::default();
            let mut pending = vec![first];
            while let Some(rule) = pending.pop() {
                for vertical in down.extract_if(.., |vertical| cross(&rule, vertical)) {
                    pending.extend(across.extract_if(.., |other| cross(other, &vertical)));
                    grid.vertical.push(vertical);
                }
                grid.horizontal.push(rule);
            }
            if !grid.vertical.is_empty() {
                grids.push(grid);
            }
        }
        grids
    }
}

fn merge_collinear(mut rules: Vec<RulingLine>) -> Vec<RulingLine> {
    rules.sort_by(|a, b| a.position.total_cmp(&b.position));
    let mut position = f64::MIN;
    for rule in &mut rules {
        position = if rule.position - position < TOLERANCE { position } else { rule.position };
        rule.position = position;
    }
    rules.sort_by(|a, b| {
        a.position.total_cmp(&b.position).then(a.along.low.total_cmp(&b.along.low))
    });
    rules.dedup_by(|next, rule| {
        let touches =
            next.position == rule.position && rule.along.reaches(next.along.low, TOLERANCE);
        if touches {
            rule.along = rule.along.union(next.along);
        }
        touches
    });
    if rules.len() > MAX_RULES { Vec::new() } else { rules }
}

/// Returns the edges of the cells along one axis, in ascending order. The ends of the crossing
/// lines count as edges, because a table may have no outer border.
pub(super) fn edges(rules: &[RulingLine], crossing: &[RulingLine]) -> Vec<f64> {
    let span = crossing.iter().map(|rule| rule.along).reduce(AxisInterval::union);
    let ends = span.into_iter().flat_map(|span| [span.low, span.high]);
    let mut edges: Vec<_> = rules.iter().map(|rule| rule.position).chain(ends).collect();
    edges.sort_by(f64::total_cmp);
    edges.dedup_by(|next, edge| *next - *edge < TOLERANCE);
    edges
}

/// Returns whether one of `rules` lies at `position` and spans the point `along`, and so
/// separates what is on its two sides there.
pub(super) fn divides(rules: &[RulingLine], position: f64, along: f64) -> bool {
    rules
        .iter()
        .any(|rule| (rule.position - position).abs() < TOLERANCE && rule.along.reaches(along, 0.0))
}
