//! Excel's number formats, which turn `0.25` into `25%` and `46031` into a date.

use std::{collections::HashMap, io::Cursor};

use encoding_rs::{UTF_16LE, WINDOWS_1252};
use office_oxide::cfb::CfbReader;
use ssfmt::{DateSystem, FormatOptions, NumberFormat};

/// The maximum length of a format code, which is Excel's own limit.
const MAX_CODE_CHARS: usize = 255;

#[derive(Default)]
pub(super) struct CellFormats {
    /// The format codes that the workbook declares, by id.
    pub codes: HashMap<u32, String>,
    /// The format id of each cell style.
    pub styles: Vec<u32>,
    /// Whether each cell style strikes its text out.
    pub struck: Vec<bool>,
    pub uses_1904_dates: bool,
    parsed: HashMap<u32, Option<NumberFormat>>,
}

impl CellFormats {
    /// Reads the cell formats of an xls file from its binary records, since `office_oxide` keeps
    /// them private.
    pub fn from_xls(bytes: &[u8]) -> Option<Self> {
        const BOF: u16 = 0x0809;
        const EOF: u16 = 0x000A;
        const DATE_1904: u16 = 0x0022;
        const FONT: u16 = 0x0031;
        const FORMAT: u16 = 0x041E;
        const XF: u16 = 0x00E0;
        let mut file = CfbReader::new(Cursor::new(bytes)).ok()?;
        let stream = file.open_stream("Workbook").or_else(|_| file.open_stream("Book")).ok()?;
        let read_u16 = |data: &[u8], offset: usize| {
            Some(u16::from_le_bytes(*data.get(offset..)?.first_chunk()?))
        };
        let mut formats = Self::default();
        let mut rest = &stream[..];
        let mut is_excel_97 = true;
        let mut struck_fonts = Vec::new();
        loop {
            let kind = read_u16(rest, 0)?;
            let length = read_u16(rest, 2)?;
            let (data, after) = rest[4..].split_at_checked(length.into())?;
            rest = after;
            match kind {
                BOF => is_excel_97 = read_u16(data, 0)? >= 0x0600,
                DATE_1904 => formats.uses_1904_dates = read_u16(data, 0)? == 1,
                FONT => struck_fonts.push(read_u16(data, 2)? & 8 != 0),
                XF => {
                    // The xls format skips font number 4.
                    let font = usize::from(read_u16(data, 0)?);
                    formats
                        .struck
                        .push(struck_fonts.get(font - usize::from(font > 4)) == Some(&true));
                    formats.styles.push(read_u16(data, 2)?.into());
                }
                FORMAT => {
                    let is_wide = is_excel_97 && data.get(4)? & 1 == 1;
                    let encoding = if is_wide { UTF_16LE } else { WINDOWS_1252 };
                    let code = encoding.decode(data.get(if is_excel_97 { 5 } else { 3 }..)?).0;
                    formats.codes.insert(read_u16(data, 0)?.into(), code.into_owned());
                }
                EOF => return Some(formats),
                _ => {}
            }
        }
    }

    pub fn strike(&self, text: String, style: usize) -> String {
        if self.struck.get(style) == Some(&true) { crate::markup::struck(&text) } else { text }
    }

    pub fn display(&mut self, number: f64, style: usize) -> String {
        let id = self.styles.get(style).copied().unwrap_or(0);
        let format = self.parsed.entry(id).or_insert_with(|| {
            let code = self.codes.get(&id).map(String::as_str).or(built_in(id))?;
            let is_general = ["general", "@", ""].contains(&code.to_lowercase().as_str());
            if is_general || code.chars().count() > MAX_CODE_CHARS {
                return None;
            }
            NumberFormat::parse(code).ok()
        });
        let date_system =
            if self.uses_1904_dates { DateSystem::Date1904 } else { DateSystem::Date1900 };
        let options = FormatOptions { date_system, ..FormatOptions::default() };
        // `ssfmt` overflows on extreme values, so those are shown in the General format.
        let formatted = format.as_ref().filter(|_| number.abs() < 1e15).and_then(|format| {
            std::panic::catch_unwind(|| format.try_format(number, &options).ok()).ok()?
        });
        let has_colour = format.as_ref().is_some_and(NumberFormat::has_color);
        match formatted.as_deref().map(str::trim) {
            None | Some("") => general(number),
            // A minus sign is added where only the colour would show that the number is negative.
            Some(text) if number < 0.0 && has_colour && !text.contains(['-', '−', '(']) => {
                format!("-{text}")
            }
            Some(text) => text.to_owned(),
        }
    }
}

/// Returns the code of a built-in format. Excel displays some of these according to the user's
/// region. Here such dates are written year first, and such amounts without a currency sign.
fn built_in(id: u32) -> Option<&'static str> {
    match id {
        14 | 27..=31 | 34..=36 | 50..=58 => Some("yyyy-mm-dd"),
        22 => Some("yyyy-mm-dd hh:mm"),
        32 | 33 => Some("h:mm:ss"),
        47 => Some("mm:ss.0"),
        5 | 6 | 41 | 42 => Some("#,##0"),
        7 | 8 | 43 | 44 => Some("#,##0.00"),
        _ => ssfmt::format_code_from_id(id),
    }
}

/// Formats a number in Excel's General format, with all 15 significant digits however narrow the
/// column is.
fn general(number: f64) -> String {
    let rounded = format!("{number:.14e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-9..1e21).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:E}")
    }
}
