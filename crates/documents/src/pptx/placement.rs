//! Finds where each shape is on a PowerPoint slide. A placeholder may leave its position to the
//! slide's layout, and a shape in a group is positioned in the group's own coordinates.

use roxmltree::Node;

use crate::{
    content::Result,
    layout::{Bounds, Placement, Span},
    package::{OfficePackage, target_of_kind},
    xml::{self, XmlNodeExt},
};

/// The placeholders that have a position in one layout, followed by those of its master.
#[derive(Default)]
pub(super) struct SlideLayout(Vec<Placeholder>);

struct Placeholder {
    /// The index by which a slide refers to a placeholder of its layout.
    index: Option<u32>,
    kind: String,
    bounds: Bounds,
}

impl SlideLayout {
    pub fn read(package: &mut OfficePackage, name: &str) -> Result<Self> {
        let master = target_of_kind(&package.relationships(name)?, "slideMaster");
        let mut placeholders = Vec::new();
        for part in [name].into_iter().chain(master.as_deref()) {
            let source = package.part(part)?;
            for shape in xml::parse(&source)?.root().find_outermost("sp") {
                if let (Some(placeholder), Some(bounds)) = (placeholder(shape), own_bounds(shape)) {
                    let index = placeholder.number("idx").filter(|_| part == name);
                    let kind = kind(placeholder).to_owned();
                    placeholders.push(Placeholder { index, kind, bounds });
                }
            }
        }
        Ok(Self(placeholders))
    }

    pub fn placement(&self, shape: Node) -> Placement {
        let placeholder = placeholder(shape);
        match placeholder.map(kind) {
            Some("title" | "ctrTitle") => Placement::Title,
            Some("ftr" | "dt") => Placement::Last,
            _ => Placement::from_bounds(own_bounds(shape).or_else(|| self.inherited(placeholder?))),
        }
    }

    fn inherited(&self, placeholder: Node) -> Option<Bounds> {
        let index = placeholder.number("idx");
        let by_index = self.0.iter().find(|it| index.is_some() && it.index == index);
        let by_kind = self.0.iter().rfind(|it| it.kind == kind(placeholder));
        by_index.or(by_kind).map(|it| it.bounds)
    }
}

fn placeholder<'a>(shape: Node<'a, 'a>) -> Option<Node<'a, 'a>> {
    shape.elements().next()?.child_at("nvPr/ph")
}

fn kind<'a>(placeholder: Node<'a, 'a>) -> &'a str {
    placeholder.attribute("type").unwrap_or("body")
}

/// Returns the position that a shape sets for itself, in the coordinates of the slide.
fn own_bounds(shape: Node) -> Option<Bounds> {
    let transform = shape.child_at("spPr/xfrm").or(shape.child_at("xfrm"))?;
    let mut bounds = rectangle(transform, "off", "ext")?;
    // Rotations are in 60,000ths of a degree, about the shape's centre.
    let degrees = transform.number::<i64>("rot").unwrap_or(0) / 60_000;
    if (45..135).contains(&degrees.rem_euclid(180)) {
        let resized = |span: Span, length: f64| Span {
            start: span.start + (span.length - length) / 2.0,
            length,
        };
        bounds =
            Bounds { x: resized(bounds.x, bounds.y.length), y: resized(bounds.y, bounds.x.length) };
    }
    let groups = shape.ancestors().filter(|ancestor| ancestor.name() == "grpSp");
    for group in groups.filter_map(|group| group.child_at("grpSpPr/xfrm")) {
        let outer = rectangle(group, "off", "ext");
        if let (Some(outer), Some(inner)) = (outer, rectangle(group, "chOff", "chExt")) {
            bounds.x = scaled(bounds.x, inner.x, outer.x);
            bounds.y = scaled(bounds.y, inner.y, outer.y);
        }
    }
    Some(bounds)
}

fn rectangle(transform: Node, offset: &str, extent: &str) -> Option<Bounds> {
    let offset = transform.child_at(offset)?;
    let extent = transform.child_at(extent)?;
    Some(Bounds {
        x: Span { start: offset.number("x")?, length: extent.number("cx")? },
        y: Span { start: offset.number("y")?, length: extent.number("cy")? },
    })
}

/// Converts a span from a group's coordinates, in which the group covers `inner`, to those around
/// the group, in which it covers `outer`.
fn scaled(span: Span, inner: Span, outer: Span) -> Span {
    let scale = if inner.length > 0.0 { outer.length / inner.length } else { 1.0 };
    Span { start: outer.start + (span.start - inner.start) * scale, length: span.length * scale }
}
