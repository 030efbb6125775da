//! OpenDocument text, slides and spreadsheets.

mod cells;
mod styles;
mod text;

use roxmltree::Node;

use self::{styles::Styles, text::Reader};
use crate::{
    content::{Budget, Content, Problem, Result},
    markup,
    package::Package,
    sheet::Workbook,
    xml::{self, NodeExt},
};

pub(crate) enum Document {
    Text(Content),
    Spreadsheet(Workbook),
}

pub(crate) fn read(mut package: Package, most_bytes: usize) -> Result<Document> {
    if package.has("encrypted-package")
        || package.part("META-INF/manifest.xml")?.contains(":encryption-data")
    {
        return Err(Problem::Encrypted);
    }
    let content = package.part("content.xml")?;
    let shared = package.part("styles.xml")?;
    let content = xml::parse(&content)?;
    let shared = xml::parse(&shared)?;
    let mut styles = Styles::default();
    styles.add(shared.root());
    styles.add(content.root());
    let body =
        content.root().child_at("document-content/body").and_then(|body| body.elements().next());
    let body = body.ok_or(Problem::Damaged)?;
    let mut reader = Reader::new(package, styles, Budget(most_bytes));
    let skipped = |reader: &Reader, text| {
        let mut content = Content::new(text);
        content.skipped(reader.pictures, "picture");
        content.skipped(reader.objects, "embedded object");
        content
    };
    let text = match body.name() {
        "spreadsheet" => {
            let mut workbook = cells::workbook(&mut reader, body)?;
            workbook.unread = skipped(&reader, String::new()).unread;
            return Ok(Document::Spreadsheet(workbook));
        }
        "presentation" | "drawing" => slides(&mut reader, body)?,
        _ => pages(&mut reader, body, shared.root())?,
    };
    Ok(Document::Text(skipped(&reader, text)))
}

fn pages(reader: &mut Reader, body: Node, shared: Node) -> Result<String> {
    let margins = |reader: &mut Reader, kind: &str| {
        let margins = shared.find_outermost("master-page").flat_map(Node::elements);
        let shown = margins
            .filter(|part| part.name().starts_with(kind) && !part.attribute_is("display", "false"));
        shown.map(|part| reader.blocks(part)).collect::<Result<String>>()
    };
    let text = margins(reader, "header")? + &reader.blocks(body)?;
    let footers = margins(reader, "footer")?;
    Ok(text + &reader.footnotes + &footers)
}

fn slides(reader: &mut Reader, body: Node) -> Result<String> {
    let mut text = String::new();
    for (page, number) in body.children_named("page").zip(1..) {
        text += &reader.budget.take(markup::slide(number, reader.styles.is_hidden(page)))?;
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
