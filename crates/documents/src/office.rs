//! Detects the type of an office file from the contents of its container, and passes the file to
//! its reader.

use std::io::Cursor;

use office_oxide::{DocumentFormat, cfb::CfbReader};

use crate::{
    content::{ExtractedContent, RefusalReason, Result},
    docx,
    odf::{self, OdfDocument},
    package::OfficePackage,
    pptx,
    sheet::{Workbook, excel},
};

const ZIP: &[u8] = b"PK\x03\x04";
const COMPOUND_FILE: &[u8] = b"\xD0\xCF\x11\xE0";

pub(crate) fn is_office(bytes: &[u8]) -> bool {
    bytes.starts_with(ZIP) || bytes.starts_with(COMPOUND_FILE)
}

/// Reads a spreadsheet, or returns `None` if the bytes are not a spreadsheet.
pub(crate) fn workbook(bytes: &[u8], max_bytes: usize) -> Result<Option<Workbook>> {
    if !is_office(bytes) {
        return Ok(None);
    }
    if bytes.starts_with(COMPOUND_FILE) {
        let file = CfbReader::new(Cursor::new(bytes)).map_err(|_| RefusalReason::Damaged)?;
        if file.has_root_entry("EncryptedPackage") {
            return Err(RefusalReason::Encrypted);
        }
        let is_xls = file.has_root_entry("Workbook") || file.has_root_entry("Book");
        if !is_xls {
            return Ok(None);
        }
        return excel::read(bytes, DocumentFormat::Xls, max_bytes).map(Some);
    }
    let mut package = OfficePackage::open(bytes)?;
    if package.has("xl/workbook.xml") || package.has("xl/workbook.bin") {
        package.ensure_declared_size_within_limit()?;
        return excel::read(bytes, DocumentFormat::Xlsx, max_bytes).map(Some);
    }
    if !package.part("mimetype")?.contains("opendocument.spreadsheet") {
        return Ok(None);
    }
    Ok(match odf::read(package, max_bytes)? {
        OdfDocument::Spreadsheet(workbook) => Some(workbook),
        OdfDocument::Text(_) => None,
    })
}

pub(crate) fn read(bytes: &[u8], max_bytes: usize) -> Result<ExtractedContent> {
    if let Some(workbook) = workbook(bytes, max_bytes)? {
        return workbook.content(max_bytes);
    }
    if bytes.starts_with(COMPOUND_FILE) {
        return Err("is an old Office file or an Outlook message. \
                    Save it as docx, pptx, eml or PDF."
            .into());
    }
    let mut package = OfficePackage::open(bytes)?;
    // Word on the web adds a number to the name of the main part.
    let word =
        ["word/document.xml", "word/document2.xml"].into_iter().find(|name| package.has(name));
    if let Some(main) = word {
        docx::read(package, main, max_bytes)
    } else if package.has(pptx::MAIN_PART) {
        pptx::read(package, max_bytes)
    } else if package.part("mimetype")?.contains("opendocument") {
        match odf::read(package, max_bytes)? {
            OdfDocument::Text(content) => Ok(content),
            OdfDocument::Spreadsheet(workbook) => workbook.content(max_bytes),
        }
    } else {
        Err("is an archive but not a document. Unpack it and pass the folder, or export it as PDF."
            .into())
    }
}
