//! Reads the sheets of an OpenDocument spreadsheet, which stores each cell's text as it is
//! displayed.

use roxmltree::Node;

use super::text::OdfReader;
use crate::{
    content::{RefusalReason, RemainingTextBytes, Result},
    markup::{self, InlineTextStyle},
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
        let mut top = 0u32;
        for row in table.find_outermost("table-row") {
            let repeats = row.number("number-rows-repeated").unwrap_or(1u32).max(1);
            let bottom = top.checked_add(repeats).ok_or(RefusalReason::Damaged)?;
            let mut left = 0u32;
            for element in row.elements() {
                let right =
                    left.saturating_add(element.number("number-columns-repeated").unwrap_or(1));
                // Empty cells are skipped, because a file can repeat one a billion times to fill
                // the sheet.
                if let Some(cell) = cell(reader, element, &mut sheet, &mut workbook)? {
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

fn cell(
    reader: &mut OdfReader,
    element: Node,
    sheet: &mut Sheet,
    workbook: &mut Workbook,
) -> Result<Option<SheetCell>> {
    if element.name() != "table-cell" {
        return Ok(None);
    }
    let mut cell = SheetCell::default();
    for child in element.elements() {
        match child.name() {
            "p" => cell.text += &reader.block(child)?,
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
        cell.text = value.or_else(formula).unwrap_or_default();
    }
    cell.text.truncate(cell.text.trim_end().len());
    if reader.styles.apply(element, InlineTextStyle::default()).is_struck {
        cell.text = markup::struck(&cell.text);
    }
    Ok(Some(cell).filter(|cell| !cell.is_empty()))
}
