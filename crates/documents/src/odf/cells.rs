//! Reads the sheets of an OpenDocument spreadsheet, which stores each cell's text as it is
//! displayed.

use roxmltree::Node;

use super::text::OdfReader;
use crate::{
    content::{RefusalReason, RemainingTextBytes, Result},
    markup::{self, InlineTextStyle, ParagraphBuilder},
    sheet::{Sheet, SheetCell, Workbook},
    xml::XmlNodeExt,
};

pub(super) fn workbook(reader: &mut OdfReader, spreadsheet: Node) -> Result<Workbook> {
    let mut workbook = Workbook::default();
    // The reader's limit on bytes of text counts each cell once. This second limit counts every
    // repetition of the cell.
    let mut budget = RemainingTextBytes(reader.budget.0);
    for table in spreadsheet.children_named("table") {
        let name = table.attribute("name").unwrap_or_default();
        let mut sheet = Sheet::new(name, reader.styles.is_hidden(table));
        // Each entry has the end of a range of columns, and the style of the cells in that range.
        let mut column_styles = Vec::new();
        let mut left = 0u32;
        for column in table.find_outermost("table-column") {
            let right = left.saturating_add(column.number("number-columns-repeated").unwrap_or(1));
            if is_hidden(column) {
                sheet.hidden_columns.push(left..right);
            }
            column_styles.push((right, column.attribute("default-cell-style-name")));
            left = right;
        }
        let mut top = 0u32;
        for row in table.find_outermost("table-row") {
            let repeats = row.number("number-rows-repeated").unwrap_or(1u32).max(1);
            let bottom = top.checked_add(repeats).ok_or(RefusalReason::Damaged)?;
            if is_hidden(row) {
                sheet.hidden_rows.push(top..bottom);
            }
            let mut left = 0u32;
            for element in row.elements() {
                let right =
                    left.saturating_add(element.number("number-columns-repeated").unwrap_or(1));
                let column =
                    column_styles.get(column_styles.partition_point(|(end, _)| *end <= left));
                let style = element
                    .attribute("style-name")
                    .or(row.attribute("default-cell-style-name"))
                    .or(column.and_then(|(_, style)| *style));
                let style = reader.styles.apply(style, InlineTextStyle::default());
                // Empty cells are skipped, because a file can repeat one a billion times to fill
                // the sheet.
                if let Some(cell) = cell(reader, element, style, &mut sheet, &mut workbook)? {
                    for position in (left..right).flat_map(|x| (top..bottom).map(move |y| (y, x))) {
                        sheet.insert(position, cell.clone(), &mut budget)?;
                    }
                    let more = |name| element.number(name).unwrap_or(1u32).saturating_sub(1);
                    let corner = (
                        top.saturating_add(more("number-rows-spanned")),
                        left.saturating_add(more("number-columns-spanned")),
                    );
                    sheet.merge((top, left), corner);
                }
                left = right;
            }
            top = bottom;
        }
        for shapes in table.children_named("shapes") {
            sheet.drawings += &reader.blocks(shapes)?;
        }
        workbook.sheets.push(sheet);
    }
    Ok(workbook)
}

fn is_hidden(row_or_column: Node) -> bool {
    matches!(row_or_column.attribute("visibility"), Some("collapse" | "filter"))
}

fn cell(
    reader: &mut OdfReader,
    element: Node,
    style: InlineTextStyle,
    sheet: &mut Sheet,
    workbook: &mut Workbook,
) -> Result<Option<SheetCell>> {
    if element.name() != "table-cell" {
        return Ok(None);
    }
    let mut cell = SheetCell::default();
    for child in element.elements() {
        match child.name() {
            "p" => cell.text += &reader.styled_paragraph(child, style)?,
            "annotation" => cell.annotation += &reader.comment(child)?,
            _ => sheet.drawings += &reader.block(child)?,
        }
    }
    if element.child_at("p").is_none() {
        // Programs that write spreadsheets without displaying them store only the value.
        let values = ["string-value", "date-value", "time-value", "boolean-value", "value"];
        let value = values.into_iter().find_map(|name| element.attribute(name)).map(str::to_owned);
        let formula = || {
            let formula = element.attribute("formula")?;
            workbook.uncomputed_formulas += 1;
            Some(formula.trim_start_matches("of:").to_owned())
        };
        let mut paragraph = ParagraphBuilder::default();
        paragraph.push(style, &value.or_else(formula).unwrap_or_default());
        cell.text = reader.skipped.finish_paragraph(paragraph);
    }
    cell.text.truncate(cell.text.trim_end().len());
    // A number format can hide a value. Hidden zeros are common, and say no more than an empty cell.
    let value = element.attribute("value").filter(|value| *value != "0");
    if let Some(value) = value.filter(|_| cell.text.is_empty()) {
        cell.text = markup::hidden(value);
    }
    Ok(Some(cell).filter(|cell| !cell.is_empty()))
}
