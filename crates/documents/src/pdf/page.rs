//! Turns what a page draws into its text.

use std::{cmp::Reverse, collections::BTreeMap};

use hayro_interpret::hayro_syntax::page::Page;

use super::{
    annotations, columns, formatting, geometry::TextDirection, glyphs::Glyph, order, phrases,
    recording::Recording, ruled, rules::PageRulingLines,
};

/// Returns a page's text and tables, followed by its form fields and comments. `drawn` is the
/// recording of the page itself, and `annotated` that of its annotations.
pub(super) fn text(page: &Page, drawn: &Recording, annotated: &Recording) -> String {
    let directions = main_directions(&drawn.glyphs);
    let mut glyphs = drawn.glyphs.clone();
    let strokes = [&drawn.lines[..], &annotations::strike_outs(page)].concat();
    for &direction in &directions {
        for stroke in PageRulingLines::new(&strokes, direction).horizontal {
            formatting::mark_struck(&mut glyphs, direction, &stroke);
        }
    }

    let mut phrases = order::fill_gaps(phrases::from_glyphs(glyphs));
    let starts = &annotated.clip_starts;
    let ends = starts.iter().skip(1).copied().chain([annotated.glyphs.len()]);
    for (&start, end) in starts.iter().zip(ends) {
        let shown = annotated.glyphs.get(start..end).unwrap_or_default();
        order::insert_annotation(&mut phrases, phrases::from_glyphs(shown.to_vec()));
    }
    for value in annotations::values_without_appearance(page) {
        order::insert_annotation(&mut phrases, phrases::from_glyphs(vec![value]));
    }

    // A table takes the place of its first phrase, and leaves `None` in the places of all of them.
    let mut places: Vec<_> = order::sort_within_lines(&phrases).into_iter().map(Some).collect();
    let mut tables = BTreeMap::new();
    for direction in directions {
        for grid in PageRulingLines::new(&drawn.lines, direction).into_grids() {
            tables.extend(ruled::take_table(&mut places, &grid, direction));
        }
    }

    let mut text = String::new();
    let mut running_text = Vec::new();
    for (index, place) in places.into_iter().enumerate() {
        if let Some(table) = tables.get(&index) {
            text +=
                &columns::text_with_tables(&order::gather_rows(std::mem::take(&mut running_text)));
            text += &format!("{table}\n");
        }
        running_text.extend(place);
    }
    text += &columns::text_with_tables(&order::gather_rows(running_text));
    text.trim_end().to_owned() + &annotations::fields_and_comments(page)
}

/// Returns the directions along the page's edges in which text runs, the most common first.
fn main_directions(glyphs: &[Glyph]) -> Vec<TextDirection> {
    let mut counts = BTreeMap::<_, usize>::new();
    for glyph in glyphs.iter().filter(|glyph| glyph.direction.is_along_an_axis()) {
        *counts.entry(glyph.direction).or_default() += 1;
    }
    let mut directions: Vec<_> = counts.keys().copied().collect();
    directions.sort_by_key(|direction| Reverse(counts[direction]));
    directions
}
