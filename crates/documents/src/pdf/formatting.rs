//! Writes phrases as text, with the spaces, struck-out text and superscript digits that a PDF shows
//! only by where things are drawn. Without marks, a price of 750 that replaces 900 would read as
//! 900750, and ten cubed as 103.

use unicode_bidi::{Level, ParagraphBidiInfo};

use super::{
    geometry::{AxisInterval, TextDirection},
    glyphs::Glyph,
    phrases::{self, Phrase},
    rules::RulingLine,
};
use crate::markup;

/// The smallest gap between words. This and `PARAGRAPH_DROP` are in multiples of the font size.
const SPACE_GAP: f64 = 0.13;
/// A larger distance than this between two baselines starts a new paragraph.
const PARAGRAPH_DROP: f64 = 1.7;

/// Marks the glyphs that a stroke strikes out. The stroke must end where the glyphs do, which rules
/// out the lines of a table or chart, and the crossbar of an outlined letter.
pub(super) fn mark_struck(glyphs: &mut [Glyph], direction: TextDirection, stroke: &RulingLine) {
    let is_crossed = |glyph: &&mut Glyph| {
        glyph.direction == direction
            && stroke.along.reaches(glyph.x.middle(), 0.0)
            && (0.15..0.55).contains(&((stroke.position - glyph.baseline) / glyph.size))
    };
    let crossed: Vec<_> = glyphs.iter_mut().filter(is_crossed).collect();
    let Some(extent) = crossed.iter().map(|glyph| glyph.x).reduce(AxisInterval::union) else {
        return;
    };
    let is_words = crossed.iter().any(|glyph| glyph.first_char().is_alphanumeric());
    let overhang = stroke.along.length() - extent.length();
    if is_words && (-0.15 * extent.length()..crossed[0].size).contains(&overhang) {
        for glyph in crossed {
            glyph.is_struck = true;
        }
    }
}

/// Returns running text, with a line break after each line and a blank line between paragraphs.
pub(super) fn paragraphs(phrases: &[Phrase]) -> String {
    let mut text = String::new();
    for (index, phrase) in phrases.iter().enumerate() {
        text += &phrase_text(phrase);
        text += match phrases.get(index + 1) {
            Some(next) if phrase.shares_line_with(next) => " ",
            Some(next) if phrase.drop_to(next).abs() > PARAGRAPH_DROP => "\n\n",
            _ => "\n",
        };
    }
    text
}

/// Returns the text of a table's cell on one line.
pub(super) fn cell_text<'a>(phrases: impl IntoIterator<Item = &'a Phrase>) -> String {
    let mut text = String::new();
    for phrase in phrases {
        let ends_mid_word =
            text.strip_suffix('-').is_some_and(|start| start.ends_with(char::is_alphanumeric));
        if !text.is_empty() && !ends_mid_word {
            text.push(' ');
        }
        text += &phrase_text(phrase);
    }
    text
}

/// A glyph's text or an inserted space or mark, and whether it is struck out.
type TextPiece<'a> = (&'a str, bool);

fn phrase_text(phrase: &Phrase) -> String {
    let mut glyphs: Vec<_> = phrase.glyphs.iter().collect();
    let is_bidirectional = glyphs.iter().any(|glyph| phrases::is_right_to_left(glyph.first_char()));
    if is_bidirectional {
        // Programs draw such text from either end, so only the positions can be relied on.
        glyphs.sort_by(|a, b| a.x.middle().total_cmp(&b.x.middle()));
    }
    let letter_spacing = letter_spacing(&glyphs);
    let mut pieces: Vec<TextPiece> = vec![(&glyphs[0].text, glyphs[0].is_struck)];
    let mut right_edge = glyphs[0].x.high;
    for pair in glyphs.windows(2) {
        let (previous, glyph) = (pair[0], pair[1]);
        let gap = glyph.x.low - right_edge - letter_spacing;
        if (glyph.follows_space && !is_bidirectional)
            || gap > SPACE_GAP * previous.size.max(glyph.size)
        {
            pieces.push((" ", previous.is_struck && glyph.is_struck));
        } else if is_superscript_digit(glyph, previous) {
            pieces.push(("^", glyph.is_struck));
        }
        pieces.push((&glyph.text, glyph.is_struck));
        right_edge = right_edge.max(glyph.x.high);
    }
    if is_bidirectional {
        pieces = in_logical_order(&pieces, phrases::is_mostly_right_to_left([phrase]));
    }
    let runs = pieces.chunk_by(|a, b| a.1 == b.1).map(|run| {
        let text: String = run.iter().map(|piece| piece.0).collect();
        if run[0].1 { markup::struck(&text) } else { text }
    });
    runs.collect()
}

/// Returns the usual gap between the letters of a word, which is wide in a spaced-out heading.
fn letter_spacing(glyphs: &[&Glyph]) -> f64 {
    let is_in_word = |pair: &&[&Glyph]| {
        !pair[1].follows_space && pair.iter().all(|glyph| glyph.first_char().is_alphabetic())
    };
    let pairs = glyphs.windows(2).filter(is_in_word);
    let mut gaps: Vec<_> = pairs.map(|pair| pair[1].x.low - pair[0].x.high).collect();
    gaps.sort_by(f64::total_cmp);
    if gaps.len() < 4 { 0.0 } else { gaps[gaps.len() / 4].max(0.0) }
}

fn is_superscript_digit(glyph: &Glyph, base: &Glyph) -> bool {
    glyph.size < 0.85 * base.size
        && (0.2..0.7).contains(&((glyph.baseline - base.baseline) / base.size))
        && matches!(glyph.first_char(), '0'..='9' | '-' | '−')
}

/// Converts pieces from their left-to-right order on the page to the order in which they are read.
fn in_logical_order<'a>(pieces: &[TextPiece<'a>], is_right_to_left: bool) -> Vec<TextPiece<'a>> {
    let letters: String =
        pieces.iter().map(|piece| piece.0.chars().next().unwrap_or(' ')).collect();
    let base_level = if is_right_to_left { Level::rtl() } else { Level::ltr() };
    let levels = ParagraphBidiInfo::new(&letters, Some(base_level))
        .reordered_levels_per_char(0..letters.len());
    ParagraphBidiInfo::reorder_visual(&levels).into_iter().map(|index| pieces[index]).collect()
}
