//! Excel's number formats, which turn `0.25` into `25%` and `46031` into a date in cells and charts.

use std::{collections::HashMap, sync::LazyLock};

use regex::Regex;
use ssfmt::{DateSystem, FormatOptions, NumberFormat, ast::FormatPart};

use crate::markup;

/// The maximum length of a format code, which is Excel's own limit.
const MAX_CODE_CHARS: usize = 255;
pub(crate) const PLAIN_DATE: &str = "yyyy-mm-dd";

/// Matches the parts of a format code that are neither digits nor parts of a date.
static LITERALS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""[^"]*"|[\\_*].|\[[^\]]*\]|general"#).expect("the pattern is valid")
});

/// Displays the numbers of one workbook or chart, and parses each format code only once.
#[derive(Default)]
pub(crate) struct NumberFormatter {
    pub uses_1904_dates: bool,
    parsed: HashMap<String, Option<NumberFormat>>,
}

impl NumberFormatter {
    pub fn display(&mut self, number: f64, code: &str) -> String {
        let format = self.parsed.entry(code.to_owned()).or_insert_with(|| parse(code));
        // `ssfmt` overflows on extreme values, so those are shown in the General format.
        let Some(format) = format.as_ref().filter(|_| number.abs() < 1e15) else {
            return general(number);
        };
        let date_system =
            if self.uses_1904_dates { DateSystem::Date1904 } else { DateSystem::Date1900 };
        let options = FormatOptions { date_system, ..FormatOptions::default() };
        let value = prepared_for_rounding(number, format);
        let formatted = std::panic::catch_unwind(|| format.try_format(value, &options).ok());
        match formatted.ok().flatten().as_deref().map(str::trim) {
            // A format with no digits, such as `;;;`, is a common way to hide a value.
            _ if code.chars().all(|c| c == ';') => markup::hidden(&general(number)),
            None | Some("") => general(number),
            // A minus sign is added where only the colour would show that the number is negative.
            Some(text) if number < 0.0 && format.has_color() && !text.contains(['-', '−', '(']) =>
            {
                format!("-{text}")
            }
            Some(text) => text.to_owned(),
        }
    }

    /// Displays a point of a chart in the format of its axis. An axis is labelled with round
    /// numbers, so the exact value follows in brackets where its format would hide digits.
    pub fn display_unrounded(&mut self, number: f64, code: &str) -> String {
        let shown = self.display(number, code);
        let exact = general(number);
        let digits = |text: &str| {
            text.replace(|c: char| !c.is_ascii_digit(), "").trim_matches('0').to_owned()
        };
        let is_date = self.parsed[code].as_ref().is_some_and(NumberFormat::is_date_format);
        if is_date || digits(&shown) == digits(&exact) {
            shown
        } else {
            format!("{shown} ({exact})")
        }
    }
}

pub(crate) fn is_general(code: &str) -> bool {
    ["general", "g/標準", "g/通用格式", "@", ""].contains(&code.trim().to_lowercase().as_str())
}

fn parse(code: &str) -> Option<NumberFormat> {
    if is_general(code) || code.chars().count() > MAX_CODE_CHARS {
        return None;
    }
    // `ssfmt` does not know the eras (`g`), era years (`e`) and weekdays (`aaa`) of East Asian
    // calendars, so such a date is written plainly.
    let lowercase = code.to_lowercase();
    let fields = LITERALS.replace_all(&lowercase, "");
    let is_east_asian_date = !fields.contains(['0', '#', '?'])
        && (fields.contains(['g', 'e']) || fields.contains("aaa"));
    let plain = if fields.contains('h') { "yyyy-mm-dd hh:mm" } else { PLAIN_DATE };
    NumberFormat::parse(if is_east_asian_date { plain } else { code }).ok()
}

/// Moves a number away from zero by less than Excel's 15 digits, so that `ssfmt` rounds as Excel
/// does. `ssfmt` truncates a whole number that a trailing comma scales to thousands, and rounds
/// 1.005 down because its binary value is slightly less.
fn prepared_for_rounding(number: f64, format: &NumberFormat) -> f64 {
    let is_scaled = format.sections().iter().any(|section| {
        let mut after_digits =
            section.parts.iter().rev().take_while(|part| !matches!(part, FormatPart::Digit(_)));
        after_digits.any(|part| matches!(part, FormatPart::ThousandsSeparator))
    });
    // The move would show in a number with many digits, and could change a fraction or a time.
    let digits = number.to_string();
    let is_half = digits.len() <= 12 && digits.contains('.') && digits.ends_with('5');
    let mut parts = format.sections().iter().flat_map(|section| &section.parts);
    let is_decimal =
        !format.is_date_format() && !parts.any(|part| matches!(part, FormatPart::Fraction { .. }));
    if is_decimal && (is_half || (is_scaled && number.abs() > 1.0)) {
        number * (1.0 + 2.0 * f64::EPSILON)
    } else {
        number
    }
}

/// Returns the code of a built-in format. Excel displays some of these according to the user's
/// region. Here such dates are written year first, and such amounts without a currency sign.
pub(crate) fn built_in(id: u32) -> Option<&'static str> {
    match id {
        14 | 27..=31 | 34..=36 | 50..=58 => Some(PLAIN_DATE),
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
