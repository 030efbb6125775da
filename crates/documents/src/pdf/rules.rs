//! The straight lines that are drawn on a page, and the grids that they form.

use pdf_oxide::elements::{PathContent, PathOperation};

use super::words::Extent;

/// In points. Lines that are nearer than this are one line, or touch.
const TOLERANCE: f32 = 2.5;
/// A page with more lines than this in one direction is a drawing.
const MAX_RULES: usize = 2_000;

#[derive(Clone, Copy)]
pub(super) struct Rule {
    /// The y of a horizontal line, or the x of a vertical one.
    pub at: f32,
    pub along: Extent,
}

#[derive(Default)]
pub(super) struct Rules {
    pub horizontal: Vec<Rule>,
    pub vertical: Vec<Rule>,
}

impl Rules {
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
        Self { horizontal: joined(rules.horizontal), vertical: joined(rules.vertical) }
    }

    fn add_outline(&mut self, operations: &[PathOperation]) {
        let mut start = (0.0, 0.0);
        let mut pen = (0.0, 0.0);
        for operation in operations {
            match *operation {
                PathOperation::MoveTo(x, y) => (start, pen) = ((x, y), (x, y)),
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
        let x = Extent::between(from.0, to.0);
        let y = Extent::between(from.1, to.1);
        match (x.length() < TOLERANCE, y.length() < TOLERANCE) {
            (false, true) => self.horizontal.push(Rule { at: y.middle(), along: x }),
            (true, false) => self.vertical.push(Rule { at: x.middle(), along: y }),
            _ => {}
        }
    }

    /// The sets of lines that cross each other, from the top of the page down.
    pub fn grids(&self) -> Vec<Self> {
        let mut across = self.horizontal.clone();
        let mut down = self.vertical.clone();
        let cross = |a: &Rule, b: &Rule| {
            a.along.reaches(b.at, TOLERANCE) && b.along.reaches(a.at, TOLERANCE)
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
            grids.extend(Some(grid).filter(|grid| !grid.vertical.is_empty()));
        }
        grids
    }
}

fn joined(mut rules: Vec<Rule>) -> Vec<Rule> {
    rules.sort_by(|a, b| a.at.total_cmp(&b.at));
    let mut at = f32::MIN;
    for rule in &mut rules {
        at = if rule.at - at < TOLERANCE { at } else { rule.at };
        rule.at = at;
    }
    rules.sort_by(|a, b| a.at.total_cmp(&b.at).then(a.along.low.total_cmp(&b.along.low)));
    rules.dedup_by(|next, rule| {
        let touches = next.at == rule.at && rule.along.reaches(next.along.low, TOLERANCE);
        if touches {
            rule.along = rule.along.with(next.along);
        }
        touches
    });
    if rules.len() > MAX_RULES { Vec::new() } else { rules }
}

/// The edges of cells along one axis, in rising order. A table may have no outer border.
pub(super) fn edges(rules: &[Rule], crossing: &[Rule]) -> Vec<f32> {
    let span = crossing.iter().map(|rule| rule.along).reduce(Extent::with);
    let ends = span.into_iter().flat_map(|span| [span.low, span.high]);
    let mut edges: Vec<_> = rules.iter().map(|rule| rule.at).chain(ends).collect();
    edges.sort_by(f32::total_cmp);
    edges.dedup_by(|next, edge| *next - *edge < TOLERANCE);
    edges
}

/// Whether a line at `at` passes the middle of a cell's side.
pub(super) fn divides(rules: &[Rule], at: f32, side: Extent) -> bool {
    rules
        .iter()
        .any(|rule| (rule.at - at).abs() < TOLERANCE && rule.along.reaches(side.middle(), 0.0))
}
