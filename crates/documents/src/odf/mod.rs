//! Reads OpenDocument text documents, presentations and spreadsheets.

mod cells;
mod styles;
mod text;

use roxmltree::Node;

use self::{styles::OdfStyles, text::OdfReader};
use crate::{
    content::{ExtractedContent, RefusalReason, RemainingTextBytes, Result},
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
    let with_skipped_notes = |reader: &OdfReader, text| {
        let mut content = ExtractedContent::new(text);
        content.note_skipped(reader.pictures, "picture");
        content.note_skipped(reader.objects, "embedded object");
        content
    };
    let text = match body.name() {
        "spreadsheet" => {
            let mut workbook = cells::workbook(&mut reader, body)?;
            workbook.unread = with_skipped_notes(&reader, String::new()).unread;
            return Ok(OdfDocument::Spreadsheet(workbook));
        }
        "presentation" | "drawing" => slides(&mut reader, body)?,
        _ => pages(&mut reader, body, shared.root())?,
    };
    Ok(OdfDocument::Text(with_skipped_notes(&reader, text)))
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
        text += reader.blocks(page)?.trim_matches('\n');
        text += "\n";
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
