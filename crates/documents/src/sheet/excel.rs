//! Reads Excel workbooks in the xlsx and xls formats.

use std::io::Cursor;

use office_oxide::{
    Document, DocumentFormat, OfficeError,
    core::Error as CoreError,
    options::ParseOptions,
    xls::{self, XlsDocument, XlsError},
    xlsx::{self, CellRef, CellValue, HyperlinkTarget, SheetState, XlsxDocument, XlsxError},
};

use super::{
    CellPosition, Sheet, SheetCell, Workbook,
    formats::{CellFormats, SheetFormats, unescaped},
    xls_formats, xlsx_formats,
};
use crate::{
    content::{RefusalReason, RemainingTextBytes, Result, SkippedContent},
    drawing::PackagePartReader,
    markup::{self, InlineTextStyle},
    package::{MAX_UNPACKED_BYTES, OfficePackage},
};

pub(crate) fn read(bytes: &[u8], format: DocumentFormat, max_bytes: usize) -> Result<Workbook> {
    let mut options = ParseOptions::default();
    options.limits.package_bytes = MAX_UNPACKED_BYTES;
    options.limits.part_bytes = MAX_UNPACKED_BYTES;
    options.limits.memory_bytes = 4 * MAX_UNPACKED_BYTES;
    options.limits.text_chars = max_bytes.saturating_mul(2);
    let document = Document::from_reader_with(Cursor::new(bytes.to_vec()), format, &options);
    let document = document.map_err(|error| match error {
        OfficeError::Xls(XlsError::Encrypted | XlsError::EncryptionNotSupported(_)) => {
            RefusalReason::Encrypted
        }
        OfficeError::Core(error) | OfficeError::Xlsx(XlsxError::Core(error)) => match error {
            CoreError::PackageLimit { .. } | CoreError::DecompressionLimit { .. } => {
                RefusalReason::TooLarge
            }
            _ => RefusalReason::Damaged,
        },
        _ => RefusalReason::Damaged,
    })?;
    let budget = &mut RemainingTextBytes(max_bytes);
    match (document.as_xlsx(), document.as_xls()) {
        (Some(document), _) => from_xlsx(document, OfficePackage::open(bytes)?, budget),
        (_, Some(document)) => {
            from_xls(document, xls_formats::read(bytes).ok_or(RefusalReason::Damaged)?, budget)
        }
        _ => Err(RefusalReason::Damaged),
    }
}

fn new_sheet(name: &str, is_hidden: bool, formats: &SheetFormats) -> Sheet {
    Sheet {
        hidden_rows: formats.hidden_rows.clone(),
        hidden_columns: formats.hidden_columns.clone(),
        drawings: formats.drawings.clone(),
        ..Sheet::new(name, is_hidden)
    }
}

fn annotation(annotation: String) -> SheetCell {
    SheetCell { annotation, ..SheetCell::default() }
}

fn link(sheet: &Sheet, position: CellPosition, address: &str) -> SheetCell {
    let bare = address.trim_start_matches("mailto:").trim_end_matches('/');
    let is_shown =
        sheet.cells.get(&position).is_some_and(|cell| cell.text.trim_end_matches('/') == bare);
    annotation(if is_shown { String::new() } else { format!(" ({address})") })
}

fn skipped_drawing_notes(pictures: usize, has_charts: bool) -> Vec<String> {
    let mut content =
        SkippedContent { pictures, ..SkippedContent::default() }.with_text(String::new());
    if has_charts {
        content.unread.push("Its charts were not read, only the cells.".to_owned());
    }
    content.unread
}

fn from_xlsx(
    document: &XlsxDocument,
    package: OfficePackage,
    budget: &mut RemainingTextBytes,
) -> Result<Workbook> {
    let is_truncated = document.worksheets.iter().any(|sheet| sheet.damage.is_some());
    if is_truncated || !document.unreadable_sheets.is_empty() {
        return Err(RefusalReason::Damaged);
    }

    let mut formats = CellFormats::default();
    formats.formatter.uses_1904_dates = document.workbook.date1904;
    if let Some(styles) = &document.styles {
        formats.codes = styles.number_formats.clone();
        for (style, index) in styles.cell_formats.iter().zip(0..) {
            let is_struck = styles.font_for(index).is_some_and(|font| font.strike);
            let font = InlineTextStyle { is_struck, ..InlineTextStyle::default() };
            formats.styles.push((style.number_format_id, font));
        }
    }
    // The values are still worth reading without their formatting, which an xlsb file does not keep
    // as XML, and which a very large sheet has too much of.
    let has_formatting = package.has(xlsx_formats::MAIN_PART)
        && xlsx_formats::read(&mut PackagePartReader::new(package, budget.0), &mut formats).is_ok();
    let position = |reference: &str| CellRef::parse(reference).map(|cell| (cell.row, cell.col));
    // A formula's result may really be empty, so results count as missing only if no formula in the
    // workbook has one.
    let cells = document.worksheets.iter().flat_map(|sheet| &sheet.rows).flat_map(|row| &row.cells);
    let is_computed = cells.filter(|cell| cell.formula().is_some()).any(|cell| match &cell.value {
        CellValue::String(text) => !text.is_empty(),
        value => !matches!(value, CellValue::Empty),
    });

    let mut workbook = Workbook::default();
    let mut pictures = 0;
    for source in &document.worksheets {
        let sheet_formats = formats.sheets.remove(&source.name).unwrap_or_default();
        let mut sheet =
            new_sheet(&source.name, source.state != SheetState::Visible, &sheet_formats);
        for cell in source.rows.iter().flat_map(|row| &row.cells) {
            let position = (cell.reference.row, cell.reference.col);
            // Libraries that cannot calculate store zero, and ask for a calculation on opening.
            let is_placeholder = formats.needs_calculation
                && matches!(cell.value, CellValue::Empty | CellValue::Number(0.0));
            let text = match cell.formula() {
                Some(formula) if !is_computed || is_placeholder => {
                    workbook.uncomputed_formulas += 1;
                    format!("={formula}")
                }
                _ => xlsx_text(document, cell, sheet_formats.runs.get(&position), &mut formats)?,
            };
            sheet.insert(position, SheetCell { text, ..SheetCell::default() }, budget)?;
        }
        for range in &source.merged_cells {
            if let Some((Some(first), Some(last))) =
                range.split_once(':').map(|(first, last)| (position(first), position(last)))
            {
                sheet.merge(first, last);
            }
        }
        for hyperlink in &source.hyperlinks {
            let first = hyperlink.cell_ref.split(':').next().and_then(position);
            if let (Some(position), HyperlinkTarget::External(address)) = (first, &hyperlink.target)
            {
                sheet.insert(position, link(&sheet, position, address), budget)?;
            }
        }
        for comment in source.comments.iter() {
            let text = markup::comment(comment.author.as_deref(), &unescaped(&comment.text));
            sheet.insert(
                position(&comment.cell_ref).unwrap_or_default(),
                annotation(text),
                budget,
            )?;
        }
        if sheet.drawings.is_empty() {
            for shape in source.text_shapes.iter() {
                sheet.drawings += &budget.charge(format!("{}\n", shape.text))?;
            }
        }
        pictures += source.images.len() + source.cell_images.len();
        workbook.sheets.push(sheet);
    }

    workbook.unread = skipped_drawing_notes(pictures, !document.chart_text.is_empty());
    if !has_formatting {
        let note = "Hidden rows and columns, and formatting within cells, may not be marked.";
        workbook.unread.push(note.to_owned());
    }
    if formats.has_conditional_strike {
        let note = "Cells that conditional formatting strikes out are not marked.";
        workbook.unread.push(note.to_owned());
    }
    let parts = document.unreadable_parts.iter();
    workbook
        .unread
        .extend(parts.map(|(part, _)| format!("Its part {part} is damaged and was not read.")));
    Ok(workbook)
}

fn xlsx_text(
    document: &XlsxDocument,
    cell: &xlsx::Cell,
    own_runs: Option<&usize>,
    formats: &mut CellFormats,
) -> Result<String> {
    let style = cell.style_index.unwrap_or(0) as usize;
    Ok(match &cell.value {
        CellValue::Number(number) => formats.number(*number, style),
        CellValue::SharedString(index) => {
            let text = document.shared_strings.get(*index).ok_or(RefusalReason::Damaged)?;
            formats.text(text, style, Some(&(*index as usize)))
        }
        _ => formats.text(&document.format_cell_value(cell), style, own_runs),
    })
}

fn from_xls(
    document: &XlsDocument,
    mut formats: CellFormats,
    budget: &mut RemainingTextBytes,
) -> Result<Workbook> {
    let unread = skipped_drawing_notes(document.images().len(), !document.chart_text().is_empty());
    let mut workbook = Workbook { unread, ..Workbook::default() };
    for source in &document.sheets {
        let sheet_formats = formats.sheets.remove(&source.name).unwrap_or_default();
        let mut sheet = new_sheet(&source.name, source.hidden, &sheet_formats);
        for ((values, styles), y) in source.rows.iter().zip(&source.xf).zip(0..) {
            for ((value, style), x) in values.iter().zip(styles).zip(0..) {
                let style = usize::from(*style);
                let text = match value {
                    xls::CellValue::Empty => continue,
                    xls::CellValue::Number(number) => formats.number(*number, style),
                    _ => formats.text(&value.as_text(), style, sheet_formats.runs.get(&(y, x))),
                };
                sheet.insert((y, x), SheetCell { text, ..SheetCell::default() }, budget)?;
            }
        }
        for &(top, bottom, left, right) in &source.merged_cells {
            sheet.merge((top.into(), left.into()), (bottom.into(), right.into()));
        }
        for hyperlink in &source.hyperlinks {
            let position = (hyperlink.row_first.into(), hyperlink.col_first.into());
            sheet.insert(position, link(&sheet, position, &hyperlink.target), budget)?;
        }
        for comment in &source.comments {
            let text = markup::comment(comment.author.as_deref(), &comment.text);
            sheet.insert((comment.row.into(), comment.col.into()), annotation(text), budget)?;
        }
        workbook.sheets.push(sheet);
    }
    if document.truncated() {
        return Err(RefusalReason::Damaged);
    }
    Ok(workbook)
}
