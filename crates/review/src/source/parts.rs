//! Splits a change into parts that each fit in one model call.

use protocol::{Change, ChangedFile, Hunk, text::size};

/// Assigns each file of `change` to a numbered part of up to about `max_bytes`. A file is split
/// only if it is larger than a part by itself.
pub fn split(change: &mut Change, max_bytes: usize) {
    let mut part = 1;
    let mut used = 0;
    for file in std::mem::take(&mut change.files) {
        if file.hunks.iter().flat_map(Hunk::lines).any(|line| line.bytes() > max_bytes) {
            let reason = format!(
                "It has a line that is longer than the {} that one call reads (limits.change_part_bytes).",
                size(max_bytes as u64)
            );
            change.unread.push(super::unread::text(file.path, reason));
            continue;
        }
        for piece in split_file(file, max_bytes) {
            let bytes = piece.bytes();
            if used > 0 && used + bytes > max_bytes {
                part += 1;
                used = 0;
            }
            used += bytes;
            change.files.push(ChangedFile { part, ..piece });
        }
    }
}

fn split_file(mut file: ChangedFile, max_bytes: usize) -> Vec<ChangedFile> {
    if file.bytes() <= max_bytes {
        return vec![file];
    }
    let hunks = std::mem::take(&mut file.hunks);
    let mut pieces = Vec::new();
    let mut piece = file.clone();
    let mut used = 0;
    for hunk in &hunks {
        let mut old_start = hunk.old_start;
        let mut new_start = hunk.new_start;
        let mut has_open_hunk = false;
        for line in hunk.lines() {
            if used + line.bytes() > max_bytes {
                pieces.push(std::mem::replace(&mut piece, file.clone()));
                used = 0;
                has_open_hunk = false;
            }
            if !has_open_hunk {
                has_open_hunk = true;
                piece.hunks.push(Hunk { old_start, new_start, text: String::new() });
            }
            if let Some(last) = piece.hunks.last_mut() {
                last.text.push(line.mark);
                last.text.extend([line.text, "\n"]);
            }
            used += line.bytes();
            if line.mark != '+' {
                old_start = old_start.saturating_add(1);
            }
            if line.mark != '-' {
                new_start = new_start.saturating_add(1);
            }
        }
    }
    pieces.push(piece);
    pieces
}
