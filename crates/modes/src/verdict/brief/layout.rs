//! Sorts the lines of a judge's reply into sections, and splits each section into points.

use std::collections::BTreeMap;

use protocol::{Verdict, prose::CodeFence};

use super::winner;
use crate::verdict::headings::{self, SECTION_COUNT, VerdictHeading};

/// The maximum number of points (bullets or paragraphs) in one section of a verdict. Any further
/// points are appended to the last one.
const MAX_POINTS: usize = 50;

/// The lines of a judge's reply, grouped by the section of the verdict that they belong to.
#[derive(Default)]
pub(super) struct JudgeReplySections<'a> {
    pub sections: [Vec<&'a str>; SECTION_COUNT],
    /// The headings that the judge wrote in a language other than English, keyed by the verdict's
    /// field name.
    pub titles: BTreeMap<String, String>,
    pub has_headings: bool,
    /// The side that the judge named as the winner of an adversarial debate.
    pub side: Option<&'static str>,
}

impl<'a> JudgeReplySections<'a> {
    pub fn of(text: &'a str, is_contest: bool) -> Self {
        let lines = unwrapped_lines(text);
        let mut layout = Self::default();
        let mut section = 0;
        let headings = headings::find(&lines);
        let mut rest = lines.iter().copied().zip(headings.iter().copied());
        while let Some((line, heading)) = rest.next() {
            if let Some(VerdictHeading { section: Some(index), title, rest, .. }) = heading {
                section = index;
                layout.has_headings = true;
                if let Some(rest) = rest {
                    layout.sections[section].push(rest);
                }
                let field = Verdict::SECTIONS[index].0;
                if let Some(title) = title {
                    layout.titles.insert(field.into(), title.into());
                }
                continue;
            }

            let has_text = |(line, _): &(&str, _)| !line.trim().is_empty();
            let is_candidate = is_contest && has_text(&(line, heading));
            let next = || rest.clone().find(has_text).map_or("", |(line, _)| line);
            if is_candidate && let Some(ruling) = winner::parse(line, next()) {
                layout.side = ruling.side;
                if !ruling.before.is_empty() {
                    layout.sections[section].push(ruling.before);
                }
                if ruling.uses_next_line {
                    rest.find(has_text);
                }
                continue;
            }

            let is_underline = line.len() >= 3 && line.trim_end().chars().all(|c| "=-".contains(c));
            if !(is_underline && layout.sections[section].is_empty()) {
                layout.sections[section].push(line);
            }
        }
        layout
    }

    /// Returns the answer's Markdown, without a final horizontal rule that only separates it from
    /// the next section.
    pub fn answer(&self) -> String {
        let mut lines = &self.sections[0][..];
        while let [earlier @ .., last] = lines
            && ["", "---", "***", "___"].contains(&last.trim())
        {
            lines = earlier;
        }
        lines.join("\n")
    }
}

/// Returns the lines of `text`, without any code fence or `<verdict>` tag that wraps the whole
/// reply.
fn unwrapped_lines(text: &str) -> Vec<&str> {
    let text = text.trim_start_matches('\u{feff}').trim_end();
    let inside = text.trim_start().strip_prefix("<verdict>");
    let text = inside.map_or(text, |text| text.strip_suffix("</verdict>").unwrap_or(text));
    let mut lines: Vec<&str> = text.lines().skip_while(|line| line.trim().is_empty()).collect();
    let fences: Vec<(usize, CodeFence)> = lines
        .iter()
        .enumerate()
        .filter_map(|(index, line)| Some((index, CodeFence::on(line)?)))
        .collect();
    let first_heading = lines.iter().position(|line| headings::opens_answer(line));
    // If there is no answer heading, a fence counts as wrapping the reply only if it runs from the
    // first line to the last.
    let is_all_fenced = || {
        matches!(fences[..], [(0, _)])
            || matches!(fences[..], [(0, _), (index, _)] if index + 2 >= lines.len())
    };
    let Some(start) = first_heading.or_else(|| is_all_fenced().then_some(1)) else { return lines };
    let (before, after) = fences.split_at(fences.partition_point(|(index, _)| *index < start));
    if let Some((opening, fence)) = before.last().filter(|_| before.len() % 2 == 1)
        && fence.is_prose
    {
        if let Some((closing, _)) = after.last().filter(|_| after.len() % 2 == 1) {
            lines.remove(*closing);
        }
        lines.remove(*opening);
    }
    lines
}

/// Splits `lines` into points. Each point is a bullet or a paragraph, with its continuation lines.
pub(super) fn split_points(lines: &[&str]) -> Vec<String> {
    let indent_of = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let margin =
        lines.iter().find(|line| !line.trim().is_empty()).map_or(0, |line| indent_of(line));
    let mut items: Vec<String> = Vec::new();
    let mut after_gap = true;
    for line in lines.iter().map(|line| &line[indent_of(line).min(margin)..]) {
        let is_full = items.len() >= MAX_POINTS;
        match (after_bullet(line), items.last_mut()) {
            _ if line.trim().is_empty() || line.trim() == "---" => {}
            (_, Some(item)) if is_full => item.extend(["\n", line]),
            (Some(text), _) => items.push(text.to_owned()),
            (None, Some(item)) if !after_gap || line.starts_with(' ') => item.extend(["\n", line]),
            (None, _) => items.push(line.to_owned()),
        }
        after_gap = line.trim().is_empty();
    }
    items.retain(|item| !headings::means_none(item));
    items
}

fn after_bullet(line: &str) -> Option<&str> {
    let number = line.strip_prefix('（').unwrap_or(line);
    let unnumbered = number.trim_start_matches(char::is_numeric);
    let markers: &[&str] = if unnumbered == number {
        &["- ", "* ", "+ ", "– ", "— ", "－ ", "-\u{3000}", "•", "・", "·", "●"]
    } else {
        &[". ", ") ", "、", "．", "）"]
    };
    let text = markers.iter().find_map(|marker| unnumbered.strip_prefix(marker))?;
    // In `1、2、3` and `１．５`, the punctuation joins the digits and is not a list marker.
    let is_number = text.starts_with(char::is_numeric) && unnumbered.starts_with(['、', '．']);
    (!is_number).then_some(text)
}
