//! Reads the formatting of an xlsx workbook from its XML.

use office_oxide::xlsx::CellRef;
use roxmltree::Node;

use super::formats::{CellFormats, FontRuns, SheetFormats};
use crate::{
    content::Result,
    drawing::PackagePartReader,
    markup::{InlineTextStyle, TextBaselineShift},
    package::target_of_kind,
    pptx,
    symbols::SymbolFont,
    xml::{self, XmlNodeExt},
};

pub(super) const MAIN_PART: &str = "xl/workbook.xml";

/// Adds to `formats`, which already has the number format of each cell style.
pub(super) fn read(part: &mut PackagePartReader, formats: &mut CellFormats) -> Result<()> {
    let source = part.open(MAIN_PART)?;
    let workbook = xml::parse(&source)?;
    let calculation = workbook.root().child_at("workbook/calcPr");
    formats.needs_calculation = calculation.is_some_and(|it| it.has_flag("fullCalcOnLoad"));
    let relationships = std::mem::take(&mut part.relationships);
    let name_of = |kind| target_of_kind(&relationships, kind).unwrap_or(format!("xl/{kind}.xml"));

    let source = part.package.part(&name_of("styles"))?;
    let styles = xml::parse(&source)?;
    let list = |path| styles.root().child_at(path).into_iter().flat_map(Node::elements);
    let fonts: Vec<_> = list("styleSheet/fonts").map(font).collect();
    for ((_, font), element) in formats.styles.iter_mut().zip(list("styleSheet/cellXfs")) {
        *font = fonts.get(element.number("fontId").unwrap_or(0usize)).copied().unwrap_or_default();
    }
    let conditional_styles: Vec<_> = list("styleSheet/dxfs").collect();

    let source = part.package.part(&name_of("sharedStrings"))?;
    formats.shared_runs = xml::parse(&source)?.root().find_outermost("si").map(runs).collect();

    for entry in workbook.root().find_outermost("sheet") {
        let Some(related) = entry.relationship_id().and_then(|id| relationships.get(id)) else {
            continue;
        };
        let source = part.open(&related.target)?;
        let tree = xml::parse(&source)?;
        formats.has_conditional_strike |= tree.root().find_outermost("cfRule").any(|rule| {
            let style = rule.number("dxfId").and_then(|id: usize| conditional_styles.get(id));
            style.and_then(|style| style.switch_at("font/strike")) == Some(true)
        });
        let mut sheet = sheet(tree.root(), &mut formats.shared_runs);
        if let Some(name) = target_of_kind(&part.relationships, "drawing") {
            sheet.drawings = text_boxes(part, &name)?;
        }
        formats.sheets.insert(entry.attribute("name").unwrap_or_default().to_owned(), sheet);
    }
    Ok(())
}

/// Reads a `font` element or the properties of a run.
fn font(element: Node) -> InlineTextStyle {
    InlineTextStyle {
        is_struck: element.switch_at("strike").unwrap_or(false),
        is_hidden: false,
        position: TextBaselineShift::parse(element.value_at("vertAlign").unwrap_or_default()),
        font: element.value_at("name").or(element.value_at("rFont")).and_then(SymbolFont::named),
    }
}

fn runs(string: Node) -> FontRuns {
    let mut runs = FontRuns::new();
    let mut offset = 0;
    for child in string.elements() {
        let text = if child.name() == "r" {
            runs.push((offset, child.child_at("rPr").map(font)));
            child.child_at("t")
        } else {
            Some(child).filter(|child| child.name() == "t")
        };
        offset += text.map_or(0, |text| text.all_text().encode_utf16().count());
    }
    runs
}

/// Reads one sheet. The fonts of a string that a cell holds itself are added to `shared_runs`.
fn sheet(tree: Node, shared_runs: &mut Vec<FontRuns>) -> SheetFormats {
    let is_hidden = |line: Node, size| line.has_flag("hidden") || line.number(size) == Some(0.0);
    let mut sheet = SheetFormats::default();
    for column in tree.child_at("worksheet/cols").into_iter().flat_map(Node::elements) {
        if is_hidden(column, "width") {
            let first = column.number("min").unwrap_or(1u32);
            sheet
                .hidden_columns
                .push(first.saturating_sub(1)..column.number("max").unwrap_or(first));
        }
    }
    // A row or a cell that does not give its position follows the one before it.
    let mut next_row = 0u32;
    for row in tree.child_at("worksheet/sheetData").into_iter().flat_map(Node::elements) {
        let y = row.number::<u32>("r").map_or(next_row, |number| number.saturating_sub(1));
        next_row = y.saturating_add(1);
        if is_hidden(row, "ht") {
            sheet.hidden_rows.push(y..next_row);
        }
        let mut next_column = 0;
        for cell in row.elements() {
            let x = cell.attribute("r").and_then(CellRef::parse).map_or(next_column, |it| it.col);
            next_column = x.saturating_add(1);
            if let Some(string) = cell.child_at("is") {
                sheet.runs.insert((y, x), shared_runs.len());
                shared_runs.push(runs(string));
            }
        }
    }
    sheet
}

fn text_boxes(part: &mut PackagePartReader, name: &str) -> Result<String> {
    let source = part.open(name)?;
    let tree = xml::parse(&source)?;
    let bodies = tree.root().find_outermost("txBody");
    // A `Fallback` element repeats a shape for older programs.
    let shown = bodies.filter(|body| !body.ancestors().any(|owner| owner.name() == "Fallback"));
    shown.map(|body| pptx::paragraphs(part, body)).collect()
}
