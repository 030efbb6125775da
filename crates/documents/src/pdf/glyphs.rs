//! Converts the glyphs that a page draws into text with a position.

use hayro_interpret::{
    font::{Glyph as FontGlyph, GlyphId, GlyphRun},
    hayro_cmap::{BfString, WritingMode},
    kurbo::{Affine, Point, Vec2},
};
use unicode_normalization::UnicodeNormalization;

use super::geometry::{AxisInterval, TextDirection};
use crate::symbols;

/// The PDF library measures glyphs in thousandths of the font size.
const UNITS_PER_EM: f64 = 1000.0;
/// The part of a Chinese, Japanese or Korean character that lies above the baseline.
const IDEOGRAPH_ASCENT: f64 = 0.88;
/// The text of a glyph whose font does not say which letter it is.
const UNNAMED: &str = "\u{fffd}";

/// One drawn character or ligature. Its position is in the coordinates of its `direction`.
#[derive(Clone, Default)]
pub(super) struct Glyph {
    pub text: String,
    /// The number that selects the glyph in its font.
    pub code: u32,
    pub direction: TextDirection,
    pub x: AxisInterval,
    pub baseline: f64,
    pub size: f64,
    pub follows_space: bool,
    pub is_struck: bool,
}

impl Glyph {
    pub fn first_char(&self) -> char {
        self.text.chars().next().unwrap_or(' ')
    }

    pub fn centre_on_page(&self) -> Point {
        let centre = Point::new(self.x.middle(), self.baseline + 0.3 * self.size);
        self.direction.upright().inverse() * centre
    }

    fn touches(&self, other: &Self) -> bool {
        self.direction == other.direction
            && (self.baseline - other.baseline).abs() < 0.5 * self.size
            && self.x.gap(other.x) < 0.5 * self.size
    }

    /// Makes an upright character part of a line that runs from top to bottom.
    fn set_vertical(&mut self) {
        let top = self.baseline + IDEOGRAPH_ASCENT * self.size;
        self.direction = self.direction.turned_clockwise();
        self.baseline = self.x.middle() + (0.5 - IDEOGRAPH_ASCENT) * self.size;
        self.x = AxisInterval::between(-top, self.size - top);
    }
}

/// Returns the glyphs of one text operator. `to_page` is the transform in force for it.
pub(super) fn from_run(run: &GlyphRun, to_page: Affine) -> Vec<Glyph> {
    let em = em_of(run);
    let glyphs = run.glyphs().iter().map(|drawn| {
        let transform = to_page * drawn.transform();
        let [x_scale, y_skew, ..] = transform.as_coeffs();
        let forwards = Vec2::new(x_scale, y_skew);
        let direction = TextDirection::of(forwards);
        let origin = direction.upright() * transform.translation().to_point();
        let is_vertical = run.writing_mode() == WritingMode::Vertical;
        let mut glyph = Glyph {
            text: text_of(drawn),
            code: drawn.char_code(),
            direction,
            x: AxisInterval::between(origin.x, origin.x + advance(drawn) * forwards.length()),
            baseline: origin.y,
            size: (em * transform.determinant().abs() / forwards.length()).max(0.01),
            follows_space: false,
            is_struck: false,
        };
        if is_vertical {
            glyph.set_vertical();
        }
        glyph
    });
    glyphs.filter(|glyph| !glyph.text.is_empty()).collect()
}

fn advance(glyph: &FontGlyph) -> f64 {
    let width = match glyph {
        FontGlyph::Outline(outline) => outline.advance_width(),
        FontGlyph::Type3(drawing) => drawing.advance_width(),
    };
    width.unwrap_or_default().into()
}

/// Returns the height of a run's font in glyph units. A Type 3 font may use any scale, so its
/// height is estimated from its widths if they are implausible.
fn em_of(run: &GlyphRun) -> f64 {
    let glyphs = run.glyphs();
    let mean = glyphs.iter().map(|glyph| advance(glyph).abs()).sum::<f64>() / glyphs.len() as f64;
    let is_type_3 = glyphs.iter().all(|glyph| matches!(**glyph, FontGlyph::Type3(_)));
    if is_type_3 && mean > 0.0 && !(0.15..1.5).contains(&(mean / UNITS_PER_EM)) {
        2.0 * mean
    } else {
        UNITS_PER_EM
    }
}

fn text_of(glyph: &FontGlyph) -> String {
    match glyph.as_unicode() {
        Some(BfString::Char(code @ '\u{f020}'..='\u{f0ff}')) => {
            symbol(glyph, code as u8).to_string()
        }
        Some(BfString::Char(letter)) => plain_text(letter.encode_utf8(&mut [0; 4])),
        Some(BfString::String(letters)) => plain_text(&letters),
        None if is_blank(glyph) => " ".to_owned(),
        None => UNNAMED.to_owned(),
    }
}

/// Returns whether a glyph is as wide as a space and shows nothing.
fn is_blank(glyph: &FontGlyph) -> bool {
    let FontGlyph::Outline(shape) = glyph else { return false };
    (0.2..0.35).contains(&(advance(glyph) / UNITS_PER_EM))
        && shape.glyph_id() != GlyphId::NOTDEF
        && shape.outline().is_empty()
}

/// Returns whether fonts fail to name more than a stray symbol, such as a bullet. If so, the caller
/// must warn the user. Where much of a page is unnamed, the letters are guessed from their codes,
/// which are often ASCII.
pub(super) fn guess_unnamed(glyphs: &mut [Glyph]) -> bool {
    let is_unnamed =
        |glyph: &Glyph| matches!(glyph.first_char(), '\u{fffd}' | '\u{e000}'..='\u{f8ff}');
    let unnamed = glyphs.iter().filter(|glyph| is_unnamed(glyph)).count();
    let has_unnamed_word =
        glyphs.windows(3).any(|word| word.iter().all(is_unnamed) && word[0].code != word[1].code);
    if unnamed * 10 <= glyphs.len() {
        return has_unnamed_word;
    }
    for glyph in glyphs.iter_mut().filter(|glyph| glyph.text == UNNAMED) {
        if let Some(letter @ (' '..='~' | '¡'..='ÿ')) = char::from_u32(glyph.code) {
            glyph.text = letter.to_string();
        }
    }
    true
}

/// Returns the character for a code that a symbol font keeps in Unicode's private use area.
fn symbol(glyph: &FontGlyph, code: u8) -> char {
    let font = match glyph {
        FontGlyph::Outline(outline) => outline.font_data().and_then(|font| font.postscript_name),
        FontGlyph::Type3(_) => None,
    };
    let font = font.unwrap_or_default();
    let family = font.split(['-', ',']).next().unwrap_or_default();
    symbols::from_code(family.trim_end_matches("MT"), code.into())
}

/// Replaces ligatures and other presentation forms with the letters that a person would type.
pub(super) fn plain_text(text: &str) -> String {
    let mut plain = String::new();
    for letter in text.chars() {
        match letter {
            '\u{feff}' | '\u{200b}' => {}
            // A soft hyphen in a PDF is one that is shown.
            '\u{ad}' => plain.push('-'),
            '\u{2f00}'..='\u{2fdf}' | '\u{fb00}'..='\u{fdff}' | '\u{fe10}'..='\u{fefc}' => {
                plain.extend(letter.nfkc());
            }
            _ if letter.is_whitespace() => plain.push(' '),
            _ if letter.is_control() => plain.push_str(UNNAMED),
            _ => plain.push(letter),
        }
    }
    plain
}

/// Finds vertical writing that is drawn in a horizontal font, one character below another, as
/// browsers and word processors draw it.
pub(super) fn detect_vertical_writing(glyphs: &mut [Glyph]) {
    let is_full_width = |glyph: &Glyph| glyph.first_char() >= '\u{2e80}';
    let is_stacked = |above: &Glyph, below: &Glyph| {
        is_full_width(above)
            && is_full_width(below)
            && above.direction == below.direction
            && (above.x.low - below.x.low).abs() < 0.1 * above.size
            && (0.5..1.3).contains(&((above.baseline - below.baseline) / above.size))
    };
    for column in glyphs.chunk_by_mut(is_stacked).filter(|column| column.len() > 1) {
        for glyph in column {
            glyph.set_vertical();
        }
    }

    // One upright character may also stand next to Latin letters that lie on their side.
    for index in 0..glyphs.len() {
        let glyph = &glyphs[index];
        let neighbours =
            || [index.wrapping_sub(1), index + 1].into_iter().filter_map(|at| glyphs.get(at));
        if !neighbours().any(|other| other.direction == glyph.direction.turned_clockwise()) {
            continue;
        }
        let mut turned = glyph.clone();
        turned.set_vertical();
        // Fonts differ in their ascent, and a margin keeps that from being read as a space.
        let margin = 0.15 * turned.size;
        turned.x = AxisInterval::between(turned.x.low - margin, turned.x.high + margin);
        if neighbours().any(|other| other.touches(&turned))
            && !neighbours().any(|other| other.touches(glyph))
        {
            glyphs[index] = turned;
        }
    }
}

/// Joins each accent that is drawn as a glyph of its own, as TeX draws them, to its letter.
pub(super) fn combine_accents(glyphs: &mut Vec<Glyph>) {
    let accented = |letter: &Glyph, accent: &Glyph| {
        let mark = match accent.first_char() {
            '`' => '\u{300}',
            'ˆ' => '\u{302}',
            'ˇ' => '\u{30c}',
            // Unicode decomposes the other accents into a space and the combining mark.
            spacing @ ('´' | '¨' | '¯' | '¸' | '˘'..='˝') => spacing.nfkd().last()?,
            _ => return None,
        };
        let is_on_letter = letter.first_char().is_alphabetic()
            && letter.x.reaches(accent.x.middle(), 0.0)
            && (letter.baseline - accent.baseline).abs() < 0.5 * letter.size;
        is_on_letter.then(|| Glyph {
            text: letter.text.replace('ı', "i").chars().chain([mark]).nfc().collect(),
            ..letter.clone()
        })
    };
    glyphs.dedup_by(|next, previous| {
        let combined = accented(next, previous).or_else(|| accented(previous, next));
        combined.map(|combined| *previous = combined).is_some()
    });
}
