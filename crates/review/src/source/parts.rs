//! Splitting a change among calls.

use protocol::{Change, ChangedFile, Hunk, text::size};

/// Numbers the parts of `change`, each of about `most` bytes at most. A file is split only if it
/// is larger than a part by itself.
pub fn split(change: &mut Change, most: usize) {
    let mut part = 1;
    let mut used = 0;
    for file in std::mem::take(&mut change.files) {
        if file.hunks.iter().flat_map(Hunk::lines).any(|line| line.bytes() > most) {
            let reason = format!(
                "It has a line that is longer than the {} that one call reads (limits.change_part_bytes).",
                size(most as u64)
            );
            change.unread.push(super::unread::text(file.path, reason));
            continue;
        }
        for piece in pieces(file, most) {
            let bytes = piece.bytes();
            if used > 0 && used + bytes > most {
                part = part + 1;
                used = 0;
            }
            used += bytes;
            change.files.push(ChangedFile { part, ..piece });
        }
    }
}

fn pieces(mut file: ChangedFile, most: usize) -> Vec<ChangedFile> {
    if file.bytes() <= most {
        return vec![file];
    }
    let hunks = std::mem::take(&mut file.hunks);
    let mut pieces = Vec::new();
    let mut piece = file.clone();
    let mut used = 0;
    for hunk in &hunks {
        let mut old_start = hunk.old_start;
        let mut new_start = hunk.new_start;
        let mut is_begun = false;
        for line in hunk.lines() {
            if used + line.bytes() > most {
                pieces.push(std::mem::replace(&mut piece, file.clone()));
                used = 0;
                is_begun = false;
            }
            if !std::mem::replace(&mut is_begun, true) {
                piece.hunks.push(Hunk { old_start, new_start, text: String::new() });
            }
            if let Some(last) = piece.hunks.last_mut() {
                last.text.push(line.mark);
                last.text.extend([line.text, "\n"]);
            }
            used += line.bytes();
            old_start = old_start.saturating_add((line.mark != '+').into());
            new_start = new_start.saturating_add((line.mark != '-').into());
        }
    }
    pieces.push(piece);
    pieces
}
