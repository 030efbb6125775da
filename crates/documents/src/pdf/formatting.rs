//! Marks struck-out text and superscript digits, which a PDF shows only by where things are drawn.
//! Without marks, a price of 750 that replaces 900 would read as 900750, and ten cubed as 103.

use std::{collections::BTreeMap, ops::Range};

use pdf_oxide::layout::TextChar;

use super::{rules::RulingLine, words::AxisInterval};
use crate::markup;

/// The number of characters before struck-out or superscript text that are used to find it in the
/// page's text.
const CONTEXT_CHARS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PdfStrikeOrSuperscript {
    Struck,
    Raised,
}

fn is_layout(c: char) -> bool {
    c.is_whitespace() || c == '|'
}

pub(super) fn mark(text: &str, mut letters: Vec<TextChar>, strokes: &[RulingLine]) -> String {
    letters.retain(|letter| !is_layout(letter.char) && letter.rotation_degrees == 0.0);
    // This counts how often each struck-out or superscript run of characters appears on the page
    // after the same preceding characters.
    let mut runs = BTreeMap::<_, usize>::new();
    for line in lines(&mut letters) {
        let struck = strokes
            .iter()
            .filter_map(|stroke| Some((struck(line, stroke)?, PdfStrikeOrSuperscript::Struck)));
        for (run, kind) in
            struck.chain(raised(line).map(|run| (run, PdfStrikeOrSuperscript::Raised)))
        {
            let is_near = |index: &usize| {
                line[index + 1].origin_x - line[*index].origin_x < 2.0 * line[*index].font_size
            };
            let start = (0..run.start)
                .rev()
                .take(CONTEXT_CHARS)
                .take_while(is_near)
                .last()
                .unwrap_or(run.start);
            let text_of = |range: Range<usize>| {
                line[range].iter().map(|letter| letter.char).collect::<String>()
            };
            *runs.entry((text_of(start..run.start), text_of(run), kind)).or_default() += 1;
        }
    }

    let bare = text.replace(is_layout, "");
    let kept = text.char_indices().filter(|(_, c)| !is_layout(*c));
    let offsets: Vec<_> = kept.flat_map(|(offset, c)| offset..offset + c.len_utf8()).collect();
    let mut edits = BTreeMap::new();
    let mut notes = String::new();
    for ((context, run, kind), times) in runs {
        let found: Vec<_> = bare
            .match_indices(&format!("{context}{run}"))
            .map(|(position, _)| position + context.len())
            .collect();
        if found.len() == times {
            edits.extend(found.iter().map(|&position| {
                (offsets[position], (offsets[position + run.len() - 1] + 1, kind))
            }));
        } else if kind == PdfStrikeOrSuperscript::Struck {
            notes += &format!(
                "\n[On this page, \"{run}\" is struck out in {times} of the places where it stands.]"
            );
        }
    }

    let mut marked = String::new();
    let mut done = 0;
    for (start, (end, kind)) in edits {
        if let Some(before) = text.get(done..start) {
            marked += &match kind {
                PdfStrikeOrSuperscript::Struck => {
                    format!("{before}{}", markup::struck(&text[start..end]))
                }
                PdfStrikeOrSuperscript::Raised => {
                    format!("{}^{}", before.trim_end_matches(' '), &text[start..end])
                }
            };
            done = end;
        }
    }
    marked + text[done..].trim_end() + &notes
}

/// Groups characters into lines. A superscript belongs to the line that it follows.
fn lines(letters: &mut [TextChar]) -> impl Iterator<Item = &[TextChar]> {
    letters.sort_by(|a, b| b.origin_y.total_cmp(&a.origin_y));
    let lines =
        letters.chunk_by_mut(|a, b| a.origin_y - b.origin_y < 0.6 * a.font_size.max(b.font_size));
    lines.map(|line| {
        line.sort_by(|a, b| a.origin_x.total_cmp(&b.origin_x));
        &*line
    })
}

/// Returns the range of characters that a stroke strikes out. The stroke must end where the
/// characters do, which rules out the lines of a table or chart.
fn struck(line: &[TextChar], stroke: &RulingLine) -> Option<Range<usize>> {
    let across =
        |letter: &TextChar| AxisInterval::between(letter.bbox.x, letter.bbox.x + letter.bbox.width);
    let start = line.partition_point(|letter| across(letter).middle() < stroke.along.low);
    let end = line.partition_point(|letter| across(letter).middle() < stroke.along.high);
    let run = line.get(start..end)?;
    let first = run.first()?;
    let last = run.last()?;
    let is_crossed = |letter: &TextChar| {
        (0.15..0.55).contains(&((stroke.position - letter.origin_y) / letter.font_size))
    };
    let overhang = stroke.along.length() - across(first).union(across(last)).length();
    let is_words = run.iter().any(|letter| letter.char.is_alphanumeric());
    (is_words && overhang < first.font_size && run.iter().all(is_crossed)).then_some(start..end)
}

fn raised(line: &[TextChar]) -> impl Iterator<Item = Range<usize>> {
    (1..line.len()).filter_map(|start| {
        let base = &line[start - 1];
        let is_raised = |letter: &&TextChar| {
            letter.font_size < 0.85 * base.font_size
                && (0.2..0.7).contains(&((letter.origin_y - base.origin_y) / base.font_size))
                && (letter.char.is_ascii_digit() || "-−".contains(letter.char))
        };
        let length = line[start..].iter().take_while(is_raised).count();
        let touches = line[start].bbox.x - (base.bbox.x + base.bbox.width) < 0.2 * base.font_size;
        (length > 0 && touches).then_some(start..start + length)
    })
}
