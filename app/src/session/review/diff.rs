//! The reviewed diff, file by file, with a link to each finding below the last line that it
//! concerns.

use leptos::prelude::*;
use protocol::{
    Change, ChangedFile, DiffLine, Finding, FindingLocation, FindingStatus, Hunk, LocationState,
};

use super::finding::classes;
use crate::IntoErasedView;

/// If a change has more files than this, only the files with findings start expanded.
const MAX_EXPANDED: usize = 5;

pub(super) fn files(change: &Change, findings: Memo<Vec<Finding>>) -> AnyView {
    let is_small = change.files.len() <= MAX_EXPANDED;
    change.files.iter().cloned().map(|item| file(item, findings, is_small)).collect_view().erased()
}

/// Whether the page's diff marks the finding's first location, so that a link can lead there.
pub(super) fn has_marker(change: &Change, finding: &Finding) -> bool {
    let place = finding
        .places
        .iter()
        .find(|place| place.file == finding.file && place.state != LocationState::Unknown);
    let Some(place) = place.filter(|_| finding.status != FindingStatus::Fixed) else {
        return false;
    };
    let hunks =
        change.files.iter().filter(|file| file.path == place.file).flat_map(|file| &file.hunks);
    hunks
        .flat_map(Hunk::lines)
        .any(|line| place.removed == line.is_removed() && place.end_line == line.number)
}

fn file(file: ChangedFile, findings: Memo<Vec<Finding>>, is_small: bool) -> AnyView {
    let path = file.path.clone();
    // These are the unfixed findings in this file, each with only its locations in this file.
    let file_findings = Memo::new(move |_| {
        let mut file_findings = findings.get();
        for finding in &mut file_findings {
            finding
                .places
                .retain(|place| place.file == path && place.state != LocationState::Unknown);
        }
        file_findings
            .retain(|finding| !finding.places.is_empty() && finding.status != FindingStatus::Fixed);
        file_findings
    });
    let is_open = Memo::new(move |_| is_small || !file_findings.read().is_empty());
    let path = file.path.clone();
    let note = file.note();
    let hunks = file.hunks;
    view! {
        <details class="changed-file" open=is_open>
            <summary><code>{path.clone()}</code> " " <span class="faint">{note}</span></summary>
            <div class="lines" role="group" tabindex="0" aria-label=path>
                {move || hunks.iter().map(|item| hunk(item, &file_findings.read())).collect_view()}
            </div>
        </details>
    }
    .erased()
}

fn hunk(hunk: &Hunk, findings: &[Finding]) -> AnyView {
    let row = |line: DiffLine| {
        let ends_here = |place: &FindingLocation| {
            place.removed == line.is_removed() && place.end_line == line.number
        };
        let ends_on_line = |finding: &&Finding| finding.places.iter().any(ends_here);
        let marker = |finding: &Finding| {
            let text = format!(
                "{}. {} ({}, {})",
                finding.id, finding.title, finding.severity, finding.status
            );
            let is_first = finding
                .places
                .first()
                .is_some_and(|place| place.file == finding.file && ends_here(place));
            view! { <a class=format!("marker {}", classes(finding)) id=is_first.then(|| format!("lines-{}", finding.id)) href=format!("#finding-{}", finding.id)>{text}</a> }
        };
        let class = match line.mark {
            '+' => "line added",
            '-' => "line removed",
            _ => "line",
        };
        let markers = findings.iter().filter(ends_on_line).map(marker).collect_view();
        view! { <div class=class data-number=line.number>{format!("{} {}", line.mark, line.text)}{markers}</div> }
    };
    view! { <div class="hunk">{hunk.lines().map(row).collect_view()}</div> }.erased()
}
