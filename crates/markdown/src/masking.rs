//! Hides from the parser any punctuation that a model does not intend as Markdown.
//!
//! Each such character is swapped for a private-use character, and swapped back in the parsed tree.
//! That restores code and URLs exactly, so this module does not need to know where they are.

use crate::formulas;

/// An ASCII punctuation mark is hidden from the Markdown parser by adding this offset to its code
/// point, which gives a private-use character.
const MASK_OFFSET: u32 = 0x10_ff00;
pub(crate) const FORMULA_START: char = '\u{10ff80}';
pub(crate) const FORMULA_END: char = '\u{10ff81}';
/// A placeholder that the Markdown parser treats as a letter, and that is removed after parsing.
const FILLER: char = '\u{10ff82}';

fn is_reserved(character: char) -> bool {
    (MASK_OFFSET..=FILLER as u32).contains(&(character as u32))
}

fn mask_character(character: char) -> char {
    let masked = char::from_u32(MASK_OFFSET + character as u32);
    masked.filter(|_| character.is_ascii_punctuation()).unwrap_or(character)
}

pub(crate) fn unmask(text: &str) -> String {
    let original = |character: char| {
        if is_reserved(character) {
            char::from_u32(character as u32 - MASK_OFFSET).filter(char::is_ascii_punctuation)
        } else {
            Some(character)
        }
    };
    text.chars().filter_map(original).collect()
}

pub(crate) fn mask(text: &str) -> String {
    let text = text.replace(is_reserved, "\u{fffd}");
    let mut masked = String::with_capacity(text.len());
    let mut offset = 0;
    let mut line_start = 0;
    let mut emphasis = OpenEmphasis::default();
    while let Some(character) = text[offset..].chars().next() {
        let line = &text[line_start..offset];
        let rest = &text[offset..];
        if let Some(length) = formulas::formula_length_at(&text, offset, line) {
            mask_formula(&rest[..length], line, &mut masked);
            line_start = rest[..length].rfind('\n').map_or(line_start, |end| offset + end + 1);
            offset += length;
            continue;
        }
        let run = || rest.len() - rest.trim_start_matches(character).len();
        let (length, is_literal) = match character {
            '\\' if rest[1..].starts_with(|c: char| c.is_ascii_punctuation()) => (2, false),
            '$' => (run(), false),
            '~' => (run(), run() == 1),
            '_' => dunder_length(rest).map_or_else(|| (run(), false), |length| (length, true)),
            '*' => {
                // `FILLER` counts as a letter, which lets the parser close the bold text in
                // `**Cost:**5`.
                if run() == 2 && emphasis.bold && line.ends_with([':', '.', '!', '?']) {
                    masked.push(FILLER);
                }
                (run(), emphasis.is_literal(line, run(), &rest[run()..]))
            }
            '\n' => {
                if line.trim().is_empty() {
                    emphasis = OpenEmphasis::default();
                }
                line_start = offset + 1;
                (1, false)
            }
            other => (other.len_utf8(), false),
        };
        masked
            .extend(rest[..length].chars().map(|c| if is_literal { mask_character(c) } else { c }));
        offset += length;
    }
    masked
}

/// Appends `formula` to `masked` with all its punctuation masked, so that none of its lines starts
/// a list or a heading, and no `|` starts a table cell.
fn mask_formula(formula: &str, line: &str, masked: &mut String) {
    let is_quoted = formula.contains('\n') && line.trim_start().starts_with('>');
    masked.push(FORMULA_START);
    for line in formula.split_inclusive('\n') {
        let tex = if is_quoted { line.trim_start_matches([' ', '>']) } else { line };
        masked.push_str(&line[..line.len() - tex.len()]);
        masked.extend(tex.chars().map(mask_character));
    }
    masked.push(FORMULA_END);
}

/// Returns the length of a name such as `__init__` or `__FILE__` at the start of `text`.
fn dunder_length(text: &str) -> Option<usize> {
    const MAX_NAME_BYTES: usize = 60;
    let rest = text.strip_prefix("__")?;
    let length =
        rest.bytes().take(MAX_NAME_BYTES).take_while(|b| b.is_ascii_alphanumeric() || *b == b'_');
    let name = &rest[..rest[..length.count()].find("__")?];
    let has = |case: fn(&u8) -> bool| name.as_bytes().iter().any(case);
    (has(u8::is_ascii_lowercase) != has(u8::is_ascii_uppercase) && !name.starts_with('_'))
        .then_some(name.len() + 4)
}

/// The emphasis that has been opened in this paragraph, and not yet closed.
#[derive(Default)]
struct OpenEmphasis {
    italic: bool,
    bold: bool,
}

impl OpenEmphasis {
    /// Whether a run of asterisks is an operator, as in `3*4` and `x**2`, or a wildcard, as in
    /// `src/**/*.rs` and `COUNT(*)`. Any other run opens or closes emphasis.
    fn is_literal(&mut self, before: &str, run: usize, after: &str) -> bool {
        let left = before.chars().next_back();
        let right = after.chars().next();
        let left = left.unwrap_or(' ');
        let right = right.unwrap_or(' ');
        let is_operator = (left.is_ascii_alphanumeric() || ")]%".contains(left))
            && (right.is_ascii_alphanumeric() || "([$-".contains(right));
        let is_wildcard = matches!((left, right), ('/', '/' | '.') | ('(', ')'));
        let is_open = if run == 1 { self.italic } else { self.bold };
        let is_numeric = right.is_ascii_digit() && (run == 1 || left.is_ascii_digit());
        if run <= 2 && (is_operator || is_wildcard) && (!is_open || is_numeric) {
            return true;
        }

        let next = |is_open: bool| match (left.is_whitespace(), right.is_whitespace()) {
            (true, true) => is_open,
            (true, false) => true,
            (false, true) => false,
            (false, false) => !is_open,
        };
        if run % 2 == 1 {
            self.italic = next(self.italic);
        }
        if run >= 2 {
            self.bold = next(self.bold);
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn masking_loses_nothing(text in r"([$*_~`>:=a1é \n\r()\[\]\\]|__|\\\(|\\\)){0,40}") {
            prop_assert_eq!(super::unmask(&super::mask(&text)), text);
        }
    }
}
