//! The formatting of an Excel workbook that decides what its cells say. `office_oxide` reads the
//! values but reports little of this, so `xls_formats` and `xlsx_formats` read it from the file.

use std::{collections::HashMap, ops::Range, sync::LazyLock};

use regex::{Captures, Regex};

use super::CellPosition;
use crate::{
    markup::{InlineTextStyle, ParagraphBuilder},
    number_format::{self, NumberFormatter},
};

/// The font of each part of a text, with the offset in UTF-16 units at which the part starts. Text
/// before the first part, or in a part with no font, has the font of its cell.
pub(super) type FontRuns = Vec<(usize, Option<InlineTextStyle>)>;

#[derive(Default)]
pub(super) struct CellFormats {
    /// The format codes that the workbook declares, by id.
    pub codes: HashMap<u32, String>,
    /// The format id and the font of each cell style.
    pub styles: Vec<(u32, InlineTextStyle)>,
    /// The fonts within each string that cells share.
    pub shared_runs: Vec<FontRuns>,
    /// The formatting of each sheet, by its name.
    pub sheets: HashMap<String, SheetFormats>,
    pub formatter: NumberFormatter,
    /// Whether the workbook asks for its formulas to be calculated when it is opened.
    pub needs_calculation: bool,
    pub has_conditional_strike: bool,
}

#[derive(Default)]
pub(super) struct SheetFormats {
    pub hidden_rows: Vec<Range<u32>>,
    pub hidden_columns: Vec<Range<u32>>,
    /// The index in [`CellFormats::shared_runs`] for each cell whose text has several fonts.
    pub runs: HashMap<CellPosition, usize>,
    /// The text of the boxes that float over the cells.
    pub drawings: String,
}

impl CellFormats {
    /// Returns a number as a cell with this style shows it.
    pub fn number(&mut self, number: f64, style: usize) -> String {
        let (id, font) = self.styles.get(style).copied().unwrap_or_default();
        let code = self.codes.get(&id).map(String::as_str).or(number_format::built_in(id));
        let mut paragraph = ParagraphBuilder::default();
        paragraph.push(font, &self.formatter.display(number, code.unwrap_or_default()));
        paragraph.finish()
    }

    /// Returns text as a cell with this style shows it. `runs` is an index in `shared_runs`.
    pub fn text(&self, text: &str, style: usize, runs: Option<&usize>) -> String {
        let (_, cell_font) = self.styles.get(style).copied().unwrap_or_default();
        let units: Vec<u16> = text.encode_utf16().collect();
        let runs =
            runs.and_then(|index| self.shared_runs.get(*index)).map_or(&[][..], Vec::as_slice);
        let mut paragraph = ParagraphBuilder::default();
        let mut start = 0;
        let mut font = cell_font;
        for &(offset, next_font) in runs.iter().chain(&[(units.len(), None)]) {
            let end = offset.clamp(start, units.len());
            paragraph.push(font, &unescaped(&String::from_utf16_lossy(&units[start..end])));
            start = end;
            font = next_font.unwrap_or(cell_font);
        }
        paragraph.finish()
    }
}

/// Replaces escapes such as `_x000D_`, which Excel writes for characters that XML cannot hold, and
/// changes every line ending to `\n`.
pub(super) fn unescaped(text: &str) -> String {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("_x([0-9A-Fa-f]{4})_").expect("the pattern is valid"));
    let text = ESCAPE.replace_all(text, |escape: &Captures| {
        match u32::from_str_radix(&escape[1], 16).ok().and_then(char::from_u32) {
            Some(character) if character.is_control() && !character.is_whitespace() => {
                String::new()
            }
            Some(character) => character.to_string(),
            None => escape[0].to_owned(),
        }
    });
    text.replace("\r\n", "\n").replace('\r', "\n")
}
