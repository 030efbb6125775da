//! Reads the formatting of an xls workbook from its binary records.

use std::io::Cursor;

use encoding_rs::{UTF_16LE, WINDOWS_1252};
use office_oxide::cfb::CfbReader;

use super::formats::{CellFormats, FontRuns, SheetFormats};
use crate::{
    markup::{InlineTextStyle, TextBaselineShift},
    symbols::SymbolFont,
};

const BOF: u16 = 0x0809;
const BOUND_SHEET: u16 = 0x0085;
const COLUMN_INFO: u16 = 0x007D;
const CONTINUE: u16 = 0x003C;
const DATE_1904: u16 = 0x0022;
const EOF: u16 = 0x000A;
const FONT: u16 = 0x0031;
const FORMAT: u16 = 0x041E;
const ROW: u16 = 0x0208;
const SHARED_STRINGS: u16 = 0x00FC;
const SHARED_STRING_CELL: u16 = 0x00FD;
const XF: u16 = 0x00E0;

pub(super) fn read(bytes: &[u8]) -> Option<CellFormats> {
    let mut file = CfbReader::new(Cursor::new(bytes)).ok()?;
    let stream = file.open_stream("Workbook").or_else(|_| file.open_stream("Book")).ok()?;
    let records: Vec<_> = records(&stream).collect();
    let mut formats = CellFormats::default();
    let mut is_excel_97 = true;
    let mut fonts = Vec::new();
    for (index, &(kind, data)) in records.iter().enumerate() {
        match kind {
            BOF => is_excel_97 = read_u16(data, 0)? >= 0x0600,
            DATE_1904 => formats.formatter.uses_1904_dates = read_u16(data, 0)? == 1,
            FONT => {
                // The xls format skips font number 4.
                if fonts.len() == 4 {
                    fonts.push(InlineTextStyle::default());
                }
                fonts.push(font(data, is_excel_97).unwrap_or_default());
            }
            XF => {
                let font = fonts.get(usize::from(read_u16(data, 0)?)).copied();
                formats.styles.push((read_u16(data, 2)?.into(), font.unwrap_or_default()));
            }
            FORMAT => {
                let code = string(data.get(if is_excel_97 { 4 } else { 3 }..)?, is_excel_97)?;
                formats.codes.insert(read_u16(data, 0)?.into(), code);
            }
            BOUND_SHEET => {
                let offset = u32::from_le_bytes(*data.first_chunk()?) as usize;
                let sheet = sheet(stream.get(offset..).unwrap_or_default());
                formats.sheets.insert(string(data.get(7..)?, is_excel_97)?, sheet);
            }
            SHARED_STRINGS => {
                let continued =
                    records[index + 1..].iter().take_while(|(kind, _)| *kind == CONTINUE);
                let mut table =
                    StringTable { record: data.get(8..)?, later: continued.map(|(_, data)| *data) };
                formats.shared_runs = std::iter::from_fn(|| table.next_runs(&fonts)).collect();
            }
            _ => {}
        }
    }
    Some(formats)
}

/// Returns the kind and data of each record, up to the end of the workbook's header or of a sheet.
fn records(mut stream: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    // A chart within a sheet has a start and an end of its own.
    let mut depth = 0;
    std::iter::from_fn(move || {
        let kind = read_u16(stream, 0)?;
        let length = usize::from(read_u16(stream, 2)?);
        let data = &stream.split_off(..4 + length)?[4..];
        depth += i32::from(kind == BOF) - i32::from(kind == EOF);
        (depth > 0).then_some((kind, data))
    })
}

fn read_u16(data: &[u8], offset: usize) -> Option<u16> {
    Some(u16::from_le_bytes(*data.get(offset..)?.first_chunk()?))
}

/// Decodes the string that ends a record. Since Excel 97 a byte of flags comes before it.
fn string(mut data: &[u8], has_flags: bool) -> Option<String> {
    let is_wide = has_flags && data.split_off_first()? & 1 == 1;
    let encoding = if is_wide { UTF_16LE } else { WINDOWS_1252 };
    Some(encoding.decode_without_bom_handling(data).0.into_owned())
}

fn font(data: &[u8], is_excel_97: bool) -> Option<InlineTextStyle> {
    Some(InlineTextStyle {
        is_struck: read_u16(data, 2)? & 8 != 0,
        is_hidden: false,
        position: match read_u16(data, 8)? {
            1 => TextBaselineShift::Superscript,
            2 => TextBaselineShift::Subscript,
            _ => TextBaselineShift::Baseline,
        },
        font: SymbolFont::named(&string(data.get(15..)?, is_excel_97)?),
    })
}

fn sheet(stream: &[u8]) -> SheetFormats {
    let mut sheet = SheetFormats::default();
    for (kind, data) in records(stream) {
        let field = |offset| read_u16(data, offset).map_or(0, u32::from);
        match kind {
            ROW if field(12) & 0x20 != 0 => sheet.hidden_rows.push(field(0)..field(0) + 1),
            COLUMN_INFO if field(8) & 1 != 0 || field(4) == 0 => {
                sheet.hidden_columns.push(field(0)..field(2) + 1);
            }
            SHARED_STRING_CELL => {
                sheet.runs.insert((field(0), field(2)), (field(6) | field(8) << 16) as usize);
            }
            _ => {}
        }
    }
    sheet
}

/// The table of shared strings, which continues over as many records as it needs.
struct StringTable<'a, Records> {
    record: &'a [u8],
    later: Records,
}

impl<'a, Records: Iterator<Item = &'a [u8]>> StringTable<'a, Records> {
    /// Reads a little-endian number of `length` bytes.
    fn number(&mut self, length: usize) -> Option<usize> {
        let mut number = 0;
        for index in 0..length {
            while self.record.is_empty() {
                self.record = self.later.next()?;
            }
            number |= usize::from(*self.record.split_off_first()?) << (8 * index);
        }
        Some(number)
    }

    /// Passes over the characters of the next string, and returns its fonts.
    fn next_runs(&mut self, fonts: &[InlineTextStyle]) -> Option<FontRuns> {
        let mut characters = self.number(2)?;
        let mut flags = self.number(1)?;
        let run_count = if flags & 8 != 0 { self.number(2)? } else { 0 };
        let phonetic_bytes = if flags & 4 != 0 { self.number(4)? } else { 0 };
        loop {
            let width = 1 + (flags & 1);
            let in_record = characters.min(self.record.len() / width);
            self.record = &self.record[in_record * width..];
            characters -= in_record;
            if characters == 0 {
                break;
            }
            // A string that continues in the next record states its width again.
            flags = self.number(1)?;
        }
        let run = |_| Some((self.number(2)?, fonts.get(self.number(2)?).copied()));
        let runs = (0..run_count).map(run).collect();
        for _ in 0..phonetic_bytes {
            self.number(1)?;
        }
        runs
    }
}
