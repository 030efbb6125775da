//! Chooses the line of a pull request's diff that a finding's comment goes on.

use protocol::{Change, ChangedFile, DiffLine, Finding, FindingLocation, Hunk, LocationState};

/// The number of unchanged lines that a host shows around a change. A review's own hunks have more,
/// but GitHub refuses a comment on any of the others.
const HOST_CONTEXT_LINES: usize = 3;

/// A line of a diff. An added line has no old number, and a removed line has no new one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Anchor {
    pub path: String,
    pub old_path: String,
    pub old_line: Option<u32>,
    pub new_line: Option<u32>,
}

/// Returns the last changed line of the finding or, failing that, its last line that the host shows.
/// The last is chosen because a host quotes the lines above a comment.
pub(crate) fn anchor_of(finding: &Finding, change: &Change) -> Option<Anchor> {
    let mut places = finding.places.iter().filter(|place| place.state != LocationState::Unknown);
    places.find_map(|place| {
        let mut files = change.files.iter().filter(|file| file.path == place.file);
        files.find_map(|file| file.hunks.iter().find_map(|hunk| anchor_in(file, hunk, place)))
    })
}

fn anchor_in(file: &ChangedFile, hunk: &Hunk, place: &FindingLocation) -> Option<Anchor> {
    let lines: Vec<DiffLine> = hunk.lines().collect();
    let is_changed = |line: &DiffLine| line.mark != ' ';
    let is_in_place = |index: &usize| {
        let line = &lines[*index];
        line.is_removed() == place.removed
            && (place.line..=place.end_line.max(place.line)).contains(&line.number)
    };
    let is_shown = |index: &usize| {
        let end = (index + HOST_CONTEXT_LINES + 1).min(lines.len());
        lines[index.saturating_sub(HOST_CONTEXT_LINES)..end].iter().any(is_changed)
    };
    let index = (0..lines.len())
        .filter(is_in_place)
        .filter(is_shown)
        .max_by_key(|index| is_changed(&lines[*index]))?;
    let line = &lines[index];
    let old_lines_above = lines[..index].iter().filter(|line| line.mark != '+').count() as u32;
    Some(Anchor {
        path: file.path.clone(),
        old_path: file.renamed_from.clone().unwrap_or_else(|| file.path.clone()),
        old_line: (line.mark != '+').then_some(hunk.old_start.saturating_add(old_lines_above)),
        new_line: (!line.is_removed()).then_some(line.number),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_goes_only_on_a_line_that_the_host_shows() {
        let hunk = Hunk {
            old_start: 10,
            new_start: 10,
            text: " a\n-b\n+c\n+d\n e\n f\n g\n h\n".to_owned(),
        };
        let file =
            ChangedFile { path: "a.py".to_owned(), hunks: vec![hunk], ..ChangedFile::default() };
        let change = Change { files: vec![file], ..Change::default() };
        for (line, end_line, removed, expected) in [
            (10, 14, false, Some((None, Some(12)))),
            (11, 11, true, Some((Some(11), None))),
            (14, 16, false, Some((Some(14), Some(15)))),
            (16, 16, false, None),
        ] {
            let place = FindingLocation {
                file: "a.py".to_owned(),
                line,
                end_line,
                removed,
                ..FindingLocation::default()
            };
            let anchor = anchor_of(&Finding { places: vec![place], ..Finding::default() }, &change);
            assert_eq!(anchor.map(|it| (it.old_line, it.new_line)), expected, "{line}-{end_line}");
        }
    }
}
