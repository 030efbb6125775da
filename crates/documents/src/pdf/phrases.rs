//! Groups glyphs into phrases, keeping the order in which they are drawn.

use unicode_bidi::{BidiClass, bidi_class};

use super::{
    geometry::{AxisInterval, TextDirection},
    glyphs::{self, Glyph},
};

/// A gap of this many font sizes always ends a phrase.
pub(super) const WIDE_GAP: f64 = 0.9;
/// On a page that draws its spaces, a gap of this many font sizes with no space in it ends a
/// phrase.
pub(super) const NARROW_GAP: f64 = 0.22;
/// A phrase that is wider than this many font sizes looks like a line of a paragraph.
const PROSE_WIDTH: f64 = 12.0;

/// Text on one line with no wide gap in it, such as a line of a paragraph or of a table's cell. It
/// has at least one glyph, and the baseline and size are those of its typical glyph.
#[derive(Clone)]
pub(super) struct Phrase {
    pub glyphs: Vec<Glyph>,
    pub direction: TextDirection,
    pub x: AxisInterval,
    pub baseline: f64,
    pub size: f64,
}

impl Phrase {
    pub fn new(glyphs: Vec<Glyph>) -> Self {
        let mut by_size: Vec<_> = glyphs.iter().collect();
        by_size.sort_by(|a, b| a.size.total_cmp(&b.size));
        let &Glyph { direction, x, baseline, size, .. } = by_size[by_size.len() / 2];
        let x = glyphs.iter().fold(x, |extent, glyph| extent.union(glyph.x));
        Self { glyphs, direction, x, baseline, size }
    }

    /// Inserts the glyphs of another phrase on the same line, at their position.
    pub fn absorb(&mut self, other: Self) {
        let mut glyphs = std::mem::take(&mut self.glyphs);
        let index = glyphs.partition_point(|glyph| glyph.x.middle() < other.x.middle());
        if let Some(next) = glyphs.get_mut(index) {
            next.follows_space = false;
        }
        glyphs.splice(index..index, other.glyphs);
        *self = Self::new(glyphs);
    }

    /// Returns how far `other` is below this phrase in font sizes, or infinity if it runs in
    /// another direction.
    pub fn drop_to(&self, other: &Self) -> f64 {
        if self.direction == other.direction {
            (self.baseline - other.baseline) / self.size.min(other.size)
        } else {
            f64::INFINITY
        }
    }

    pub fn shares_line_with(&self, other: &Self) -> bool {
        self.drop_to(other).abs() < 0.45
    }

    /// Returns whether `other` is underneath this phrase, by less than `max_drop` font sizes.
    pub fn is_above(&self, other: &Self, max_drop: f64) -> bool {
        (0.45..max_drop).contains(&self.drop_to(other)) && self.x.overlaps(other.x)
    }

    pub fn is_prose(&self) -> bool {
        self.x.length() > PROSE_WIDTH * self.size
    }

    pub fn is_number(&self) -> bool {
        let has = |test: fn(char) -> bool| self.glyphs.iter().any(|glyph| test(glyph.first_char()));
        has(char::is_numeric) && !has(char::is_alphabetic)
    }
}

pub(super) fn from_glyphs(mut glyphs: Vec<Glyph>) -> Vec<Phrase> {
    glyphs::detect_vertical_writing(&mut glyphs);
    glyphs::combine_accents(&mut glyphs);
    remove_spaces(&mut glyphs);
    let gaps: Vec<_> = glyphs.windows(2).map(|pair| gap_on_line(&pair[0], &pair[1])).collect();

    // Some programs, such as TeX, draw no spaces and leave only gaps between words.
    let spaces = glyphs.iter().filter(|glyph| glyph.follows_space).count();
    let bare_word_gaps = gaps.iter().zip(glyphs.iter().skip(1)).filter(|(gap, next)| {
        !next.follows_space && gap.is_some_and(|gap| (NARROW_GAP..2.0 * NARROW_GAP).contains(&gap))
    });
    let draws_spaces = spaces >= bare_word_gaps.count();

    let continues = |index: usize| {
        let next = &glyphs[index + 1];
        let max_gap = if draws_spaces && !next.follows_space { NARROW_GAP } else { WIDE_GAP };
        // The letters of a spaced-out heading are all far apart, and its words twice as far.
        let beside =
            [index.wrapping_sub(1), index + 1].into_iter().filter_map(|at| *gaps.get(at)?);
        let letter_spacing = beside
            .reduce(f64::min)
            .filter(|gap| (0.0..WIDE_GAP).contains(gap) && next.first_char().is_alphabetic());
        gaps[index].is_some_and(|gap| gap < max_gap + 2.0 * letter_spacing.unwrap_or(0.0))
    };
    let mut phrases = Vec::new();
    let mut start = 0;
    for end in (0..glyphs.len()).filter(|&index| index == gaps.len() || !continues(index)) {
        phrases.push(Phrase::new(glyphs[start..=end].to_vec()));
        start = end + 1;
    }
    phrases
}

/// Returns the gap between two glyphs in font sizes, or `None` if `next` is not further along the
/// same line.
fn gap_on_line(previous: &Glyph, next: &Glyph) -> Option<f64> {
    let size = previous.size.max(next.size);
    let is_on_line = previous.direction == next.direction
        && (previous.baseline - next.baseline).abs() < 0.55 * size
        && previous.x.low - next.x.high < 0.4 * size;
    is_on_line.then(|| (next.x.low - previous.x.high) / size)
}

/// Removes the spaces, and marks the glyphs that follow them.
fn remove_spaces(glyphs: &mut Vec<Glyph>) {
    for index in 1..glyphs.len() {
        // Some programs draw a space inside a word, and then move back over it or hide it under a
        // ligature.
        let space = &glyphs[index - 1];
        let step = glyphs[index].x.low - space.x.low;
        let is_inside_glyph = index > 1 && glyphs[index - 2].x.reaches(space.x.middle(), 0.0);
        let is_undone = step.abs() < 0.1 * space.x.length()
            || (is_inside_glyph
                && glyphs[index - 2].x.gap(glyphs[index].x).abs() < 0.05 * space.size);
        glyphs[index].follows_space = space.text == " " && !is_undone;
    }
    glyphs.retain(|glyph| !glyph.text.trim().is_empty());
}

pub(super) fn is_right_to_left(letter: char) -> bool {
    !letter.is_ascii() && matches!(bidi_class(letter), BidiClass::R | BidiClass::AL)
}

/// Returns whether most letters are in a script such as Arabic or Hebrew.
pub(super) fn is_mostly_right_to_left<'a>(phrases: impl IntoIterator<Item = &'a Phrase>) -> bool {
    let letters = phrases.into_iter().flat_map(|phrase| &phrase.glyphs).map(Glyph::first_char);
    let votes = letters
        .filter(|letter| letter.is_alphabetic())
        .map(|letter| if is_right_to_left(letter) { 1 } else { -1 });
    votes.sum::<i64>() > 0
}
