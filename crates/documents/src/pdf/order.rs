//! Keeps the order in which a page draws its text, which is nearly always the reading order. The
//! exceptions here only put text on the line where it is shown. None of them sorts lines, because
//! that would interleave columns.

use super::{
    columns::ROW_DROP,
    geometry::AxisInterval,
    phrases::{self, NARROW_GAP, Phrase},
};

/// The widest space between two words, in multiples of the font size.
const WORD_GAP: f64 = 0.6;
/// The largest distance between the baselines of one block of text, in multiples of the font size.
const BLOCK_LINE_DROP: f64 = 2.5;

/// Moves words that are drawn after the rest of their paragraph into the gap that was left for
/// them. Browsers draw positioned or translucent links and superscripts in that way.
pub(super) fn fill_gaps(phrases: Vec<Phrase>) -> Vec<Phrase> {
    // This holds each phrase that stays in place, with the horizontal extent of its block.
    let mut placed: Vec<(Phrase, AxisInterval)> = Vec::new();
    for block in phrases.chunk_by(|a, b| a.shares_line_with(b) || a.is_above(b, BLOCK_LINE_DROP)) {
        let hosts = block.iter().map(|phrase| {
            placed.iter().rposition(|(host, extent)| fits_into(phrase, host, *extent))
        });
        // A block moves only as a whole, so that a paragraph is never torn apart.
        if let Some(hosts) = hosts.collect::<Option<Vec<_>>>() {
            for (phrase, host) in block.iter().zip(hosts) {
                placed[host].0.absorb(phrase.clone());
            }
        } else {
            let extent = block.iter().fold(block[0].x, |extent, phrase| extent.union(phrase.x));
            placed.extend(block.iter().map(|phrase| (phrase.clone(), extent)));
        }
    }
    placed.into_iter().map(|(phrase, _)| phrase).collect()
}

/// Returns whether `phrase` continues the line of `host` without covering any of it. A phrase
/// outside the host's block may be a neighbouring column, unless the two touch.
fn fits_into(phrase: &Phrase, host: &Phrase, block: AxisInterval) -> bool {
    let max_gap = if block.overlaps(phrase.x) { WORD_GAP } else { 0.1 };
    phrase.direction == host.direction
        && (phrase.baseline - host.baseline).abs() < 0.55 * host.size
        && phrase.x.gap(host.x) < max_gap * host.size
        && !covers(phrase, host)
}

fn covers(phrase: &Phrase, other: &Phrase) -> bool {
    other.glyphs.iter().any(|glyph| phrase.x.reaches(glyph.x.middle(), 0.0))
}

/// Inserts the text that one annotation shows, such as a form field's value, after the nearest text
/// on its line or else above it. Annotations are drawn last, far from their labels.
pub(super) fn insert_annotation(phrases: &mut Vec<Phrase>, annotation: Vec<Phrase>) {
    let Some(first) = annotation.first() else { return };
    let distance = |host: &Phrase| {
        let sideways = host.x.gap(first.x).max(0.0);
        let drop = host.drop_to(first);
        // Labels are usually to the left of a field, so distance along the line counts for less.
        let is_label = drop.abs() < 0.7 && host.x.low < first.x.low;
        let weight = if is_label { 0.1 } else { 1.0 };
        (drop > -0.7 && drop.is_finite()).then(|| weight * sideways + drop.abs() * first.size)
    };
    let hosts =
        phrases.iter().enumerate().filter_map(|(index, host)| Some((index, distance(host)?)));
    let index = hosts.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(index, _)| index + 1);
    phrases.splice(index..index, annotation);
}

/// Sorts the phrases that are drawn one after another on the same line, and joins those that meet.
pub(super) fn sort_within_lines(phrases: &[Phrase]) -> Vec<Phrase> {
    let mut sorted = Vec::new();
    for drawn in phrases.chunk_by(Phrase::shares_line_with) {
        let mut line = drawn.to_vec();
        line.sort_by(|a, b| a.x.low.total_cmp(&b.x.low));
        // Texts that are drawn over one another would be interleaved by sorting.
        if line.windows(2).any(|pair| covers(&pair[0], &pair[1]) && covers(&pair[1], &pair[0])) {
            sorted.extend_from_slice(drawn);
            continue;
        }
        line.dedup_by(|next, phrase| {
            let meets = phrase.x.gap(next.x) < NARROW_GAP * phrase.size && !covers(next, phrase);
            if meets {
                phrase.absorb(next.clone());
            }
            meets
        });
        if phrases::is_mostly_right_to_left(&line) {
            line.reverse();
        }
        sorted.extend(line);
    }
    sorted
}

/// Puts a table of numbers that is drawn column by column into rows. Each row's cells move to its
/// first cell, which stays where it is drawn.
pub(super) fn gather_rows(phrases: Vec<Phrase>) -> Vec<Phrase> {
    let mut indices: Vec<usize> = (0..phrases.len()).collect();
    indices.sort_by(|&a, &b| {
        let (a, b) = (&phrases[a], &phrases[b]);
        a.direction.cmp(&b.direction).then(b.baseline.total_cmp(&a.baseline))
    });
    let mut lines = Vec::new();
    for line in indices.chunk_by_mut(|&a, &b| phrases[a].drop_to(&phrases[b]) < 0.2) {
        line.sort_by(|&a, &b| phrases[a].x.low.total_cmp(&phrases[b].x.low));
        if line.len() > 1 && !line[1..].iter().any(|&index| phrases[index].is_prose()) {
            lines.push(&*line);
        }
    }

    let are_drawn_together = |above: &&[usize], below: &&[usize]| {
        phrases[above[0]].drop_to(&phrases[below[0]]) < ROW_DROP
            && below.iter().min() < above.iter().max()
            && above.iter().min() < below.iter().max()
    };
    let is_lone_number = |&index: &usize| {
        let mut neighbours =
            [index.wrapping_sub(1), index + 1].into_iter().filter_map(|at| phrases.get(at));
        phrases[index].is_number()
            && !neighbours.any(|other| other.shares_line_with(&phrases[index]))
    };
    // Each phrase is sorted by the index of the phrase that it follows, and then by its column.
    let mut keys: Vec<_> = (0..phrases.len()).map(|index| (index, 0)).collect();
    for rows in lines.chunk_by(are_drawn_together) {
        let with_numbers = rows.iter().filter(|row| row[1..].iter().any(is_lone_number)).count();
        let with_prose = rows.iter().filter(|row| phrases[row[0]].is_prose()).count();
        if rows.len() > 2 && with_numbers * 2 > rows.len() && with_prose * 2 <= rows.len() {
            for row in rows {
                for (column, &index) in row.iter().enumerate() {
                    keys[index] = (row[0], column);
                }
            }
        }
    }
    let mut keyed: Vec<_> = keys.into_iter().zip(phrases).collect();
    keyed.sort_by_key(|(key, _)| *key);
    keyed.into_iter().map(|(_, phrase)| phrase).collect()
}
