//! Reading the judge's Markdown. It has been paid for, so whatever shape it has, none of it is
//! thrown away: text under no known heading is part of the answer.

use protocol::{SeatId, Transcript, Turn, Verdict};

use super::quotes::Sources;

#[derive(Debug, Default)]
pub(super) struct Reading {
    pub verdict: Verdict,
    pub winner: Option<SeatId>,
}

const HEADINGS: [&[&str]; 5] = [
    &["answer", "the answer", "verdict"],
    &["agreed", "what was agreed", "agreements"],
    &["still disputed", "disputed", "what is still disputed", "still in dispute", "disagreements"],
    &["changed minds", "who changed their mind"],
    &["what would change the answer"],
];

pub(super) fn read(brief: &Turn, transcript: &Transcript, is_contest: bool) -> Reading {
    let mut sections: [Vec<&str>; 5] = Default::default();
    let (mut section, mut section_depth, mut winner) = (0, 0, None);
    for line in brief.text.lines() {
        let depth = line.len() - line.trim_start_matches('#').len();
        if let Some((index, rest)) = heading(line) {
            (section, section_depth) = (index, depth.max(2));
            sections[section].extend(rest);
        } else if let Some(name) = side_named(&bare(line)).filter(|_| is_contest) {
            let named = |id: &&SeatId| id.as_str().eq_ignore_ascii_case(name);
            winner = transcript.spec.speakers().map(|seat| &seat.id).find(named).cloned();
        } else {
            // A subheading stays in its section, and one `#` may be a comment in code.
            if (2..=section_depth).contains(&depth) {
                section = 0;
            }
            sections[section].push(line);
        }
    }

    let sources = Sources::new(transcript);
    let points = |lines: &[&str]| items(lines).iter().map(|item| sources.check(item)).collect();
    let verdict = Verdict {
        answer: sources.check(&sections[0].join("\n")),
        agreed: points(&sections[1]),
        disputed: points(&sections[2]),
        changed_minds: points(&sections[3]),
        would_change: points(&sections[4]),
        cut: brief.cut,
        ..Verdict::default()
    };
    Reading { verdict, winner }
}

fn bare(line: &str) -> String {
    line.replace(['#', '*', '_'], "").trim().to_lowercase()
}

/// The section that `line` opens, and any text after its title, as in `**Agreed:** both want it`.
fn heading(line: &str) -> Option<(usize, Option<&str>)> {
    let (title, rest) = line.split_once(':').unwrap_or((line, ""));
    let rest = Some(rest.trim_start_matches(['*', '_']).trim()).filter(|rest| !rest.is_empty());
    let title = bare(title);
    let title = title.trim_start_matches(|c: char| c.is_ascii_digit() || ".) ".contains(c));
    let index = HEADINGS.iter().position(|names| names.contains(&title))?;
    (rest.is_none() || line.starts_with('#') || line.starts_with("**")).then_some((index, rest))
}

/// The side in `winner: b (against)`. A line such as `winner: a monorepo` names none.
fn side_named(line: &str) -> Option<&str> {
    let rest =
        line.strip_prefix("winner:")?.trim_start_matches([' ', '"']).trim_start_matches("seat ");
    let (name, after) =
        rest.split_at(rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()));
    let stands_alone = !after.trim_start().starts_with(char::is_alphanumeric);
    (stands_alone && ["a", "b", "none"].contains(&name)).then_some(name)
}

/// Each bullet or paragraph, with the lines that continue it.
fn items(lines: &[&str]) -> Vec<String> {
    let mut items: Vec<String> = Vec::new();
    let mut after_gap = true;
    for line in lines {
        let unnumbered = line.trim_start_matches(|c: char| c.is_ascii_digit());
        let markers: &[&str] =
            if unnumbered == *line { &["- ", "* ", "• "] } else { &[". ", ") "] };
        let bullet = markers.iter().find_map(|marker| unnumbered.strip_prefix(marker));
        match (bullet, items.last_mut()) {
            _ if line.trim().is_empty() || line.trim() == "---" => {}
            (Some(text), _) => items.push(text.to_owned()),
            (None, Some(item)) if !after_gap || line.starts_with(' ') => item.extend(["\n", line]),
            (None, _) => items.push((*line).to_owned()),
        }
        after_gap = line.trim().is_empty();
    }
    items.retain(|item| !item.trim_matches([' ', '.', '*', '_']).eq_ignore_ascii_case("none"));
    items
}
