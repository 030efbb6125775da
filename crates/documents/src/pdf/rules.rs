//! Finds the horizontal and vertical lines that are drawn on a page, and the grids that they form.

use pdf_oxide::elements::{PathContent, PathOperation};

use super::words::AxisInterval;

/// The distance, in points, within which two lines count as the same line or as touching.
const TOLERANCE: f32 = 2.5;
/// If a PDF page has more drawn lines than this in one direction, they are taken to be a drawing
/// and not a table's borders.
const MAX_RULES: usize = 2_000;

#[derive(Clone, Copy)]
pub(super) struct RulingLine {
    /// The y coordinate of a horizontal line, or the x coordinate of a vertical line.
    pub position: f32,
    pub along: AxisInterval,
}

#[derive(Default)]
pub(super) struct PageRulingLines {
    pub horizontal: Vec<RulingLine>,
    pub vertical: Vec<RulingLine>,
}

impl PageRulingLines {
    pub fn new(paths: &[PathContent]) -> Self {
        let mut rules = Self::default();
        for path in paths {
            // Many programs draw a line as a thin filled shape.
            let area = path.bbox;
            if area.width.min(area.height) < TOLERANCE {
                rules.add((area.x, area.y), (area.x + area.width, area.y + area.height));
            } else if path.stroke_color.is_some() {
                rules.add_outline(&path.operations);
            } else {
                for operation in &path.operations {
                    if let &PathOperation::Rectangle(x, y, width, height) = operation {
                        rules.add((x, y), (x + width, y + height));
                    }
                }
            }
        }
        Self {
            horizontal: merge_collinear(rules.horizontal),
            vertical: merge_collinear(rules.vertical),
        }
    }

    fn add_outline(&mut self, operations: &[PathOperation]) {
        let mut start = (0.0, 0.0);
        let mut pen = (0.0, 0.0);
        for operation in operations {
            match *operation {
                PathOperation::MoveTo(x, y) => {
                    start = (x, y);
                    pen = (x, y);
                }
                PathOperation::LineTo(x, y) => {
                    self.add(std::mem::replace(&mut pen, (x, y)), (x, y))
                }
                PathOperation::CurveTo(.., x, y) => pen = (x, y),
                PathOperation::ClosePath => self.add(std::mem::replace(&mut pen, start), start),
                PathOperation::Rectangle(x, y, width, height) => {
                    let corners =
                        [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)];
                    for side in corners.windows(2) {
                        self.add(side[0], side[1]);
                    }
                }
            }
        }
    }

    fn add(&mut self, from: (f32, f32), to: (f32, f32)) {
        let x = AxisInterval::between(from.0, to.0);
        let y = AxisInterval::between(from.1, to.1);
        let is_narrow = x.length() < TOLERANCE;
        let is_flat = y.length() < TOLERANCE;
        if is_flat && !is_narrow {
            self.horizontal.push(RulingLine { position: y.middle(), along: x });
        } else if is_narrow && !is_flat {
            self.vertical.push(RulingLine { position: x.middle(), along: y });
        }
    }

    /// Returns the sets of lines that cross each other, from the top of the page down.
    pub fn grids(&self) -> Vec<Self> {
        let mut across = self.horizontal.clone();
        let mut down = self.vertical.clone();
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
    let mut position = f32::MIN;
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
pub(super) fn edges(rules: &[RulingLine], crossing: &[RulingLine]) -> Vec<f32> {
    let span = crossing.iter().map(|rule| rule.along).reduce(AxisInterval::union);
    let ends = span.into_iter().flat_map(|span| [span.low, span.high]);
    let mut edges: Vec<_> = rules.iter().map(|rule| rule.position).chain(ends).collect();
    edges.sort_by(f32::total_cmp);
    edges.dedup_by(|next, edge| *next - *edge < TOLERANCE);
    edges
}

/// Returns whether one of `rules` lies at `position` and spans the middle of a cell's `side`, and
/// so separates that cell from its neighbour.
pub(super) fn divides(rules: &[RulingLine], position: f32, side: AxisInterval) -> bool {
    rules.iter().any(|rule| {
        (rule.position - position).abs() < TOLERANCE && rule.along.reaches(side.middle(), 0.0)
    })
}
