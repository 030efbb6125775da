//! Chooses the line of a pull request's diff that a finding's comment goes on.

use protocol::{
    Change, ChangedFile, DiffLine, Finding, FindingLocation, Hunk, LineEdit, LocationState,
};

/// The number of unchanged lines that a host shows around a change. A review's own hunks have more,
/// but GitHub refuses a comment on any of the others.
const HOST_CONTEXT_LINES: usize = 3;
const MAX_SUGGESTION_BYTES: usize = 8_000;

/// A line of a diff. An added line has no old number, and a removed line has no new one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Anchor {
    pub path: String,
    pub old_path: String,
    pub old_line: Option<u32>,
    pub new_line: Option<u32>,
    /// The edit that the comment suggests, which ends at `new_line`.
    pub suggestion: Option<LineEdit>,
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

/// Returns the anchor for suggesting the finding's patch, if that is one edit at the finding's own
/// lines, and the host shows all the lines that it replaces.
pub(crate) fn suggestion_anchor(finding: &Finding, change: &Change) -> Option<Anchor> {
    let proof = finding.proof.as_ref().filter(|proof| proof.has_working_patch())?;
    let [edit] = &proof.edits[..] else { return None };
    let edit = edit.trimmed();
    let touches = |place: &FindingLocation| {
        place.file == edit.file
            && !place.removed
            && place.line <= edit.end_line().saturating_add(1)
            && edit.line <= place.end_line.saturating_add(1)
    };
    if !finding.places.iter().any(touches) || !can_be_suggested(&edit) {
        return None;
    }
    let anchor_at = |line| {
        let place = FindingLocation {
            file: edit.file.clone(),
            line,
            end_line: line,
            ..FindingLocation::default()
        };
        anchor_of(&Finding { places: vec![place], ..Finding::default() }, change)
    };
    let anchors: Option<Vec<Anchor>> = (edit.line..=edit.end_line()).map(anchor_at).collect();
    Some(Anchor { suggestion: Some(edit.clone()), ..anchors?.pop()? })
}

/// Whether a host would commit the edit exactly, and act on nothing in it. A suggestion cannot be
/// escaped or quoted, and has no way to give a line ending.
fn can_be_suggested(edit: &LineEdit) -> bool {
    let is_command = |line: &str| {
        line.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphabetic))
    };
    edit.new.len() <= MAX_SUGGESTION_BYTES
        && edit.old.ends_with('\n')
        && (edit.new.is_empty() || edit.new.ends_with('\n') && !edit.new.trim().is_empty())
        && !["```", "<!--", "\r"].iter().any(|mark| edit.new.contains(mark))
        && !edit.new.lines().any(is_command)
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
        suggestion: None,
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

    #[test]
    fn a_patch_is_suggested_only_if_it_fits_the_commented_lines_and_is_inert() {
        let hunk = Hunk { old_start: 1, new_start: 1, text: " a\n+b\n c\n d\n e\n f\n".to_owned() };
        let file =
            ChangedFile { path: "a.py".to_owned(), hunks: vec![hunk], ..ChangedFile::default() };
        let change = Change { files: vec![file], ..Change::default() };
        let place = FindingLocation {
            file: "a.py".to_owned(),
            line: 2,
            end_line: 2,
            ..FindingLocation::default()
        };
        for (line, old, new, expected) in [
            (1, "a\nb\nc\nd\n", "a\nB\nd\n", Some((2, Some(3)))),
            (1, "a\nb\nc\n", "a\nc\n", Some((2, Some(2)))),
            (2, "b\nc\nd\ne\nf\n", "B\n", None),
            (5, "e\n", "E\n", None),
            (2, "b\n", "/merge\n", None),
            (2, "b\n", "```\n@all\n", None),
            (2, "b\r\n", "B\r\n", None),
        ] {
            let edit = LineEdit {
                file: "a.py".to_owned(),
                line,
                old: old.to_owned(),
                new: new.to_owned(),
            };
            let proof =
                Some(Box::new(protocol::Proof { edits: vec![edit], ..protocol::Proof::default() }));
            let finding = Finding { places: vec![place.clone()], proof, ..Finding::default() };
            let anchor = suggestion_anchor(&finding, &change);
            assert_eq!(
                anchor.map(|it| (it.suggestion.unwrap().line, it.new_line)),
                expected,
                "{new}"
            );
        }
    }
}
