//! Puts the shapes of a slide in the order in which a reader sees them. Files store shapes in the
//! order in which they were drawn, which can put one plan's price after another plan's name.

use crate::markup;

/// The share of its size by which a shape is shrunk on each side before gaps are looked for. Text
/// boxes are usually larger than their text, and overlap their neighbours a little.
const OVERLAP_TOLERANCE: f64 = 0.15;
/// The most shapes whose layout is worked out. More than this, as in a map, are only sorted.
const MAX_ARRANGED_SHAPES: usize = 500;

/// The start and length of a shape along one axis.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Span {
    pub start: f64,
    pub length: f64,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Bounds {
    pub x: Span,
    pub y: Span,
}

#[derive(Clone, Copy)]
pub(crate) enum Placement {
    Title,
    At(Bounds),
    /// A footer, or a shape whose position is not known.
    Last,
}

impl Placement {
    pub fn from_bounds(bounds: Option<Bounds>) -> Self {
        bounds.map_or(Self::Last, Self::At)
    }
}

type PlacedText<'a> = (Bounds, &'a str);

/// Returns the text of a slide's shapes in reading order. Shapes that form a grid become a table,
/// since their positions do not tell whether the rows or the columns belong together.
pub(crate) fn in_reading_order(shapes: &[(Placement, String)]) -> String {
    let mut titles = String::new();
    let mut placed = Vec::new();
    let mut last = String::new();
    for (placement, text) in shapes.iter().filter(|(_, text)| !text.trim().is_empty()) {
        match placement {
            Placement::Title => titles += text,
            Placement::At(bounds) => placed.push((*bounds, text.as_str())),
            Placement::Last => last += text,
        }
    }
    titles + &arrange(&placed) + &last
}

fn arrange(shapes: &[PlacedText]) -> String {
    let bands = split(shapes, |bounds| bounds.y);
    if shapes.len() < 2 || shapes.len() > MAX_ARRANGED_SHAPES {
        return bands.concat().into_iter().map(|(_, text)| text).collect();
    }
    let mut text = String::new();
    let mut rest = &bands[..];
    while !rest.is_empty() {
        let (section, after) = rest.split_at(section_length(rest));
        let columns = columns(section);
        text += &match columns.len() {
            1 if bands.len() == 1 => overlapping(shapes),
            1 => arrange(&section[0]),
            _ => grid(section, &columns)
                .unwrap_or_else(|| columns.iter().map(|column| arrange(column)).collect()),
        };
        rest = after;
    }
    text
}

/// Splits shapes at every gap along one axis that no shape crosses.
fn split<'a>(shapes: &[PlacedText<'a>], axis: fn(&Bounds) -> Span) -> Vec<Vec<PlacedText<'a>>> {
    let edge =
        |(bounds, _): &PlacedText, share: f64| axis(bounds).start + axis(bounds).length * share;
    let mut sorted = shapes.to_vec();
    sorted.sort_by(|a, b| edge(a, OVERLAP_TOLERANCE).total_cmp(&edge(b, OVERLAP_TOLERANCE)));
    let mut groups: Vec<Vec<PlacedText>> = Vec::new();
    let mut end = f64::NEG_INFINITY;
    for shape in sorted {
        match groups.last_mut() {
            Some(group) if edge(&shape, OVERLAP_TOLERANCE) < end => group.push(shape),
            _ => groups.push(vec![shape]),
        }
        end = end.max(edge(&shape, 1.0 - OVERLAP_TOLERANCE));
    }
    groups
}

fn columns<'a>(bands: &[Vec<PlacedText<'a>>]) -> Vec<Vec<PlacedText<'a>>> {
    split(&bands.concat(), |bounds| bounds.x)
}

/// Returns how many bands, from the first, share the same columns. A band that joins two columns,
/// such as a heading across them, starts a new section.
fn section_length(bands: &[Vec<PlacedText>]) -> usize {
    let continues = |&next: &usize| {
        let above = columns(&bands[..next]).len();
        let own = columns(&bands[next..=next]).len();
        let together = columns(&bands[..=next]).len();
        together > 1 && together == above.max(own)
    };
    1 + (1..bands.len()).take_while(continues).count()
}

/// Returns a section as a table, or `None` if it reads better one column after another.
fn grid(bands: &[Vec<PlacedText>], columns: &[Vec<PlacedText>]) -> Option<String> {
    if bands.len() < 2 {
        return None;
    }
    let cell = |band: &[PlacedText], column: &[PlacedText]| {
        let is_in_column =
            |shape: &&PlacedText| column.iter().any(|it| std::ptr::eq(it.1, shape.1));
        arrange(&band.iter().filter(is_in_column).copied().collect::<Vec<_>>())
    };
    let rows: Vec<Vec<String>> = bands
        .iter()
        .map(|band| columns.iter().map(|column| cell(band, column)).collect())
        .collect();
    let has_table =
        rows.iter().flatten().flat_map(|cell| cell.lines()).any(|line| line.starts_with('|'));
    let is_list_under_heading = |column: usize| {
        rows[0][column].lines().count() == 1
            && rows.iter().any(|row| row[column].lines().count() > 2)
    };
    if has_table || (0..columns.len()).all(is_list_under_heading) {
        return None;
    }
    Some(rows.into_iter().map(markup::row).collect())
}

/// Orders shapes that no gap separates. The largest is usually a panel or a picture behind the
/// others, so it is read by itself.
fn overlapping(shapes: &[PlacedText]) -> String {
    let area = |(bounds, _): &PlacedText| bounds.x.length * bounds.y.length;
    let mut others = shapes.to_vec();
    others.sort_by(|a, b| area(b).total_cmp(&area(a)));
    let (bounds, text) = others.remove(0);
    if others.iter().all(|(other, _)| other.y.start < bounds.y.start) {
        arrange(&others) + text
    } else {
        text.to_owned() + &arrange(&others)
    }
}
