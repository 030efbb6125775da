//! The change, file by file, with a link to each finding under its last line.

use leptos::prelude::*;
use protocol::{
    Change, ChangedFile, DiffLine, Finding, FindingLocation, FindingStatus, Hunk, LocationState,
};

use super::finding::classes;
use crate::Erase;

/// A change with more files starts with only those open that have findings.
const MAX_UNFOLDED: usize = 5;

/// As much of the change as a page is sent: the files with findings first, up to a size.
#[cfg(feature = "ssr")]
pub fn abridged(change: &Change, findings: &[Finding]) -> Change {
    let mut shown = Change { guidance: None, ..change.clone() };
    let mut files: Vec<&mut ChangedFile> = shown.files.iter_mut().collect();
    files.sort_by_key(|file| {
        !findings.iter().flat_map(|it| &it.places).any(|place| place.file == file.path)
    });
    let mut room: usize = 400_000;
    for file in files {
        match room.checked_sub(file.bytes()) {
            Some(left) => room = left,
            None => {
                file.hunks.clear();
                file.notes.push("too long to show here".to_owned());
            }
        }
    }
    shown
}

pub(super) fn files(change: &Change, findings: Memo<Vec<Finding>>) -> AnyView {
    let is_small = change.files.len() <= MAX_UNFOLDED;
    change.files.iter().cloned().map(|one| file(one, findings, is_small)).collect_view().erased()
}

fn file(file: ChangedFile, findings: Memo<Vec<Finding>>, is_small: bool) -> AnyView {
    let path = file.path.clone();
    // Each finding with only its places in this file.
    let own = Memo::new(move |_| {
        let mut own = findings.get();
        for finding in &mut own {
            finding
                .places
                .retain(|place| place.file == path && place.state != LocationState::Unknown);
        }
        own.retain(|finding| !finding.places.is_empty() && finding.status != FindingStatus::Fixed);
        own
    });
    let is_open = Memo::new(move |_| is_small || !own.read().is_empty());
    let path = file.path.clone();
    let note = file.note();
    let hunks = file.hunks;
    view! {
        <details class="changed-file" open=is_open>
            <summary><code>{path.clone()}</code> " " <span class="faint">{note}</span></summary>
            <div class="lines" role="group" tabindex="0" aria-label=path>
                {move || hunks.iter().map(|one| hunk(one, &own.read())).collect_view()}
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
        let is_on = |finding: &&Finding| finding.places.iter().any(ends_here);
        let marker = |it: &Finding| {
            let text = format!("{}. {} ({}, {})", it.id, it.title, it.severity, it.status);
            let is_first =
                it.places.first().is_some_and(|place| place.file == it.file && ends_here(place));
            view! { <a class=format!("marker {}", classes(it)) id=is_first.then(|| format!("lines-{}", it.id)) href=format!("#finding-{}", it.id)>{text}</a> }
        };
        let class = match line.mark {
            '+' => "line added",
            '-' => "line removed",
            _ => "line",
        };
        let markers = findings.iter().filter(is_on).map(marker).collect_view();
        view! { <div class=class data-number=line.number>{format!("{} {}", line.mark, line.text)}{markers}</div> }
    };
    view! { <div class="hunk">{hunk.lines().map(row).collect_view()}</div> }.erased()
}
