//! Sorting a brief's lines into its sections, and a section's lines into points.

use std::collections::BTreeMap;

use protocol::{Verdict, prose::Fence};

use super::winner;
use crate::verdict::headings::{self, Heading, SECTIONS};

/// Any more under one heading are kept together as the last.
const MAX_POINTS: usize = 50;

#[derive(Default)]
pub(super) struct Layout<'a> {
    pub sections: [Vec<&'a str>; SECTIONS],
    /// The headings that are in another language, by field.
    pub titles: BTreeMap<String, String>,
    pub has_headings: bool,
    /// The winner of a contest.
    pub side: Option<&'static str>,
}

impl<'a> Layout<'a> {
    pub fn of(text: &'a str, is_contest: bool) -> Self {
        let lines = unwrapped(text);
        let mut layout = Self::default();
        let mut section = 0;
        let headings = headings::find(&lines);
        let mut rest = lines.iter().copied().zip(headings.iter().copied());
        while let Some((line, heading)) = rest.next() {
            if let Some(Heading { section: Some(index), title, rest, .. }) = heading {
                section = index;
                layout.has_headings = true;
                layout.sections[section].extend(rest);
                let field = Verdict::SECTIONS[index].0;
                layout.titles.extend(title.map(|title| (field.into(), title.into())));
                continue;
            }
            let is_said = |(line, _): &(&str, _)| !line.trim().is_empty();
            let is_candidate = is_contest && is_said(&(line, heading));
            let next = || rest.clone().find(is_said).map_or("", |(line, _)| line);
            if let Some(ruling) = is_candidate.then(|| winner::on(line, next())).flatten() {
                layout.side = ruling.side;
                layout.sections[section]
                    .extend(Some(ruling.before).filter(|text| !text.is_empty()));
                if ruling.takes_next {
                    rest.find(is_said);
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

    /// The answer's Markdown, without a rule that only parts it from the sections after it.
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

/// The lines of `text`, without a fence or a `<verdict>` tag that is around the whole brief.
fn unwrapped(text: &str) -> Vec<&str> {
    let text = text.trim_start_matches('\u{feff}').trim_end();
    let inside = text.trim_start().strip_prefix("<verdict>");
    let text = inside.map_or(text, |text| text.strip_suffix("</verdict>").unwrap_or(text));
    let mut lines: Vec<&str> = text.lines().skip_while(|line| line.trim().is_empty()).collect();
    let fences: Vec<(usize, Fence)> =
        lines.iter().enumerate().filter_map(|(at, line)| Some((at, Fence::on(line)?))).collect();
    let first_heading = lines.iter().position(|line| headings::opens_answer(line));
    // With no heading, only a fence from the first line to the last is sure to be around it all.
    let is_all_fenced = || {
        matches!(fences[..], [(0, _)])
            || matches!(fences[..], [(0, _), (at, _)] if at + 2 >= lines.len())
    };
    let Some(start) = first_heading.or_else(|| is_all_fenced().then_some(1)) else { return lines };
    let (before, after) = fences.split_at(fences.partition_point(|(at, _)| *at < start));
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

/// Each bullet or paragraph, with the lines that continue it.
pub(super) fn items(lines: &[&str]) -> Vec<String> {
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
    // As in `1、2、3` and `１．５`.
    let is_number = text.starts_with(char::is_numeric) && unnumbered.starts_with(['、', '．']);
    (!is_number).then_some(text)
}
