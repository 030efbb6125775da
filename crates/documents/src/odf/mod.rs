//! Reads OpenDocument text documents, presentations and spreadsheets.

mod cells;
mod chart;
mod styles;
mod text;

use roxmltree::Node;

use self::{styles::OdfStyles, text::OdfReader};
use crate::{
    content::{ExtractedContent, RefusalReason, RemainingTextBytes, Result},
    layout::{self, Bounds, Placement, Span},
    markup,
    package::OfficePackage,
    sheet::Workbook,
    xml::{self, XmlNodeExt},
};

pub(crate) enum OdfDocument {
    Text(ExtractedContent),
    Spreadsheet(Workbook),
}

pub(crate) fn read(mut package: OfficePackage, max_bytes: usize) -> Result<OdfDocument> {
    if package.has("encrypted-package")
        || package.part("META-INF/manifest.xml")?.contains(":encryption-data")
    {
        return Err(RefusalReason::Encrypted);
    }
    let content = package.part("content.xml")?;
    let shared = package.part("styles.xml")?;
    let content = xml::parse(&content)?;
    let shared = xml::parse(&shared)?;
    let mut styles = OdfStyles::default();
    styles.add(shared.root());
    styles.add(content.root());
    let body =
        content.root().child_at("document-content/body").and_then(|body| body.elements().next());
    let body = body.ok_or(RefusalReason::Damaged)?;
    let mut reader = OdfReader::new(package, styles, RemainingTextBytes(max_bytes));
    let text = match body.name() {
        "spreadsheet" => {
            let mut workbook = cells::workbook(&mut reader, body)?;
            workbook.unread = reader.skipped.with_text(String::new()).unread;
            return Ok(OdfDocument::Spreadsheet(workbook));
        }
        "presentation" | "drawing" => slides(&mut reader, body)?,
        _ => pages(&mut reader, body, shared.root())?,
    };
    Ok(OdfDocument::Text(reader.skipped.with_text(text)))
}

fn pages(reader: &mut OdfReader, body: Node, shared: Node) -> Result<String> {
    let headers_or_footers = |reader: &mut OdfReader, kind: &str| {
        let margins = shared.find_outermost("master-page").flat_map(Node::elements);
        let shown = margins
            .filter(|part| part.name().starts_with(kind) && !part.attribute_is("display", "false"));
        shown.map(|part| reader.blocks(part)).collect::<Result<String>>()
    };
    let text = headers_or_footers(reader, "header")? + &reader.blocks(body)?;
    let footers = headers_or_footers(reader, "footer")?;
    Ok(text + &reader.footnotes + &footers)
}

fn slides(reader: &mut OdfReader, body: Node) -> Result<String> {
    let mut text = String::new();
    for (page, number) in body.children_named("page").zip(1..) {
        text += &reader.budget.charge(markup::slide(number, reader.styles.is_hidden(page)))?;
        let mut placed = Vec::new();
        place_shapes(reader, page, &mut placed)?;
        text += &layout::in_reading_order(&placed);
        let frames = page.children_named("notes").flat_map(Node::elements);
        let notes =
            frames.filter(|frame| frame.attribute("class").is_none_or(|class| class == "notes"));
        text += &markup::speaker_notes(
            &notes.map(|frame| reader.block(frame)).collect::<Result<String>>()?,
        );
        text += "\n";
    }
    Ok(text)
}

/// Collects the text and position of each shape under `parent`, including those in groups.
fn place_shapes(
    reader: &mut OdfReader,
    parent: Node,
    placed: &mut Vec<(Placement, String)>,
) -> Result<()> {
    for shape in parent.elements() {
        if matches!(shape.name(), "g" | "a") {
            place_shapes(reader, shape, placed)?;
            continue;
        }
        let text = format!("{}\n", reader.block(shape)?.trim_matches('\n'));
        let is_hidden = shape.ancestors().any(|owner| owner.attribute_is("display", "none"));
        let placement = match shape.attribute("class") {
            Some("title") => Placement::Title,
            Some("footer" | "date-time" | "page-number") => Placement::Last,
            _ => Placement::from_bounds(bounds(shape)),
        };
        placed.push((placement, if is_hidden { markup::hidden(&text) } else { text }));
    }
    Ok(())
}

fn bounds(shape: Node) -> Option<Bounds> {
    let units = [("cm", 10.0), ("mm", 1.0), ("in", 25.4), ("pt", 25.4 / 72.0), ("px", 25.4 / 96.0)];
    let millimetres = |name: &str| {
        let length = shape.attribute(name)?;
        units
            .iter()
            .find_map(|(unit, size)| Some(length.strip_suffix(unit)?.parse::<f64>().ok()? * size))
    };
    Some(Bounds {
        x: Span { start: millimetres("x")?, length: millimetres("width")? },
        y: Span { start: millimetres("y")?, length: millimetres("height")? },
    })
}
