//! Parses unified diffs from `git diff`, `git format-patch` and plain `diff -u`.

use diffy::{
    Line, Patch,
    patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet},
};
use protocol::{
    ChangedFile, ConfiguredLimits, Hunk, InvalidInput, LocalChangeUpload, UnreviewedFile,
    text::headline,
};

use super::{change_too_large, invalid_diff, unread};

/// A hunk usually ends with this many unchanged lines.
const CONTEXT_LINES: usize = 3;

/// Parses the patch in `text` and adds its files to `checkout`, the change under review. `name`
/// identifies the patch in error messages. A blank text adds nothing.
pub fn add_patch(
    checkout: &mut LocalChangeUpload,
    name: &str,
    text: &str,
    limits: &ConfiguredLimits,
) -> Result<(), InvalidInput> {
    if text.len() > limits.change_bytes {
        return Err(change_too_large(limits));
    }
    if text.trim().is_empty() {
        return Ok(());
    }
    let text = with_trimmed_lines_restored(clean_patch_text(text));
    let starts = |start: &'static str| text.split('\n').filter(move |line| line.starts_with(start));
    if starts("@@@ ").next().is_some() {
        return Err(invalid_diff(format!(
            "{name} is the combined diff of a merge. Give the diff against one parent."
        )));
    }
    if starts("***************").next().is_some() && starts("@@ -").next().is_none() {
        return Err(invalid_diff(format!(
            "{name} is a context diff. Make it again with `git diff` or `diff -u`."
        )));
    }

    let is_git = starts("diff --git ").next().is_some();
    let unread =
        if is_git { Vec::new() } else { text.lines().filter_map(parse_uncompared_file).collect() };
    let options = if is_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
    let damaged = |reason: String| {
        invalid_diff(format!(
            "{name} is not a unified diff that can be read: {reason}. Make it again with `git diff` or `diff -u`."
        ))
    };
    let patches: Vec<FilePatch<[u8]>> =
        if is_git || unread.is_empty() || starts("--- ").next().is_some() {
            PatchSet::parse_bytes(text.as_bytes(), options)
                .collect::<Result<_, _>>()
                .map_err(|error| damaged(headline(&error.to_string(), 200)))?
        } else {
            Vec::new()
        };
    // The diff parser stops at a line beyond the count in a hunk's header, and silently skips the
    // rest of the patch.
    let hunks: usize = patches
        .iter()
        .filter_map(|patch| patch.patch().as_text())
        .map(|patch| patch.hunks().len())
        .sum();
    if hunks != starts("@@ -").count() || has_uncounted_lines(&text) {
        return Err(damaged("a hunk has other lines than its header counts".to_owned()));
    }

    let mut parsed = LocalChangeUpload::default();
    for patch in &patches {
        add_file(&mut parsed, patch, is_git);
    }
    let is_empty = |file: &&ChangedFile| file.hunks.is_empty() && file.note().is_empty();
    let last_line = text.trim_end().rsplit('\n').next().unwrap_or_default();
    let ends_with_header = is_git
        && last_line.starts_with("index ")
        && !last_line.contains("e69de29")
        && parsed
            .files
            .last()
            .is_some_and(|file| file.hunks.is_empty() && file.has_note(ChangedFile::NEW));
    let with_hunks = parsed.files.iter().filter(|file| !file.hunks.is_empty()).count();
    let has_bare_header = last_line.starts_with("+++ ")
        && with_hunks < parsed.files.len()
        && parsed.files.last().is_some_and(|file| file.hunks.is_empty());
    if parsed.files.iter().any(|file| is_empty(&file)) || ends_with_header || has_bare_header {
        return Err(damaged("it breaks off before the lines of a file that it names".to_owned()));
    }

    checkout.unread.extend(unread.into_iter().chain(parsed.unread));
    checkout.files.extend(parsed.files);
    Ok(())
}

/// Prepares `text` for the parser by removing colour codes and adding a blank first line. If the
/// text started like an email, the parser would skip to the first `---` line, which may come after
/// the first patch.
fn clean_patch_text(text: &str) -> String {
    let mut text = text.trim_start_matches('\u{feff}').to_owned();
    if text.starts_with('\u{1b}') {
        let mut pieces = text.split("\u{1b}[");
        let first = pieces.next().unwrap_or_default().to_owned();
        text = pieces.fold(first, |plain, piece| {
            plain + piece.split_once('m').map_or(piece, |(_, rest)| rest)
        });
    }
    // Git ends its header lines with LF even for a CRLF file, so a CR here means that the whole
    // patch was converted.
    if text.split('\n').next().is_some_and(|first| first.ends_with('\r')) {
        text = text.replace("\r\n", "\n");
    }
    format!("\n{text}{}", if text.ends_with('\n') { "" } else { "\n" })
}

/// Restores the blank context lines at the end of the last hunk, which are often lost when a patch
/// is pasted.
fn with_trimmed_lines_restored(text: String) -> String {
    let Some((_, hunk)) = text.rsplit_once("\n@@ -") else { return text };
    let mut lines = hunk.lines();
    let mut ranges = lines.next().unwrap_or_default().split(' ');
    let mut missing = [line_count(ranges.next()), line_count(ranges.next())];
    let mut has_changes = false;
    for line in lines.filter(|line| !line.starts_with('\\')) {
        has_changes |= line.starts_with(['+', '-']);
        for (count, other_sides_mark) in missing.iter_mut().zip(['+', '-']) {
            if !line.starts_with(other_sides_mark) {
                *count = count.saturating_sub(1);
            }
        }
    }
    match missing {
        [old, new] if has_changes && old == new && old <= CONTEXT_LINES => {
            text + &" \n".repeat(old)
        }
        _ => text,
    }
}

/// Returns the line count in a hunk header's range, such as the 3 in `12,3`.
fn line_count(range: Option<&str>) -> usize {
    let count =
        |range: &str| range.split_once(',').map_or(Some(1), |(_, count)| count.parse().ok());
    range.and_then(count).unwrap_or(0)
}

/// Whether an added or removed line follows the last line that a hunk's header counts.
fn has_uncounted_lines(text: &str) -> bool {
    let mut lines_left = 0;
    let mut is_in_hunk = false;
    for line in text.split('\n').filter(|line| !line.starts_with('\\')) {
        if lines_left > 0 {
            lines_left -= lines_left.min(if line.starts_with(['+', '-']) { 1 } else { 2 });
        } else if let Some(header) = line.strip_prefix("@@ -") {
            let mut ranges = header.split(' ');
            lines_left = line_count(ranges.next()).saturating_add(line_count(ranges.next()));
            is_in_hunk = true;
        } else if std::mem::take(&mut is_in_hunk)
            && line.starts_with(['+', '-'])
            && !line.starts_with("--")
        {
            return true;
        }
    }
    false
}

/// Parses a line in which `diff -r` names a file without showing its contents.
fn parse_uncompared_file(line: &str) -> Option<UnreviewedFile> {
    if let Some((folder, name)) =
        line.strip_prefix("Only in ").and_then(|rest| rest.split_once(": "))
    {
        return Some(unread::text(
            format!("{folder}/{name}"),
            "It is on one side only. Make the diff with -N.",
        ));
    }
    let (_, path) =
        line.strip_prefix("Binary files ")?.strip_suffix(" differ")?.rsplit_once(" and ")?;
    Some(unread::binary(path))
}

fn add_file(checkout: &mut LocalChangeUpload, patch: &FilePatch<[u8]>, is_git: bool) {
    let mut file = changed_file_for(patch.operation(), is_git);
    match (patch.old_mode(), patch.new_mode()) {
        (Some(FileMode::Executable), Some(FileMode::Regular)) => {
            file.notes.push("no longer executable".into())
        }
        (Some(_), Some(FileMode::Executable)) => file.notes.push("made executable".into()),
        (None, Some(FileMode::Executable)) => file.notes.push("executable".into()),
        (_, Some(FileMode::Symlink)) => file.notes.push("a symbolic link".into()),
        _ => {}
    }
    let Some(text) = patch.patch().as_text() else {
        checkout.unread.push(unread::binary(file.path));
        return;
    };
    file.hunks = text.hunks().iter().map(hunk).collect();
    file.notes.extend(line_end_notes(text));
    let lines = || file.hunks.iter().flat_map(Hunk::lines);
    if !file.hunks.is_empty() && lines().all(|line| line.text.starts_with("Subproject commit ")) {
        let reason = "It is a submodule, and the change has only its commit's id.";
        checkout.unread.push(UnreviewedFile::new(file.path, reason));
        return;
    }
    checkout.files.push(file);
}

fn changed_file_for(operation: &FileOperation<[u8]>, is_git: bool) -> ChangedFile {
    let text = |path: &[u8]| String::from_utf8_lossy(path).into_owned();
    // Git's prefixes are `a/` and `b/`, or other letters with diff.mnemonicPrefix.
    let unprefixed = |path: &[u8]| match path {
        [b'a' | b'b' | b'c' | b'i' | b'w', b'/', rest @ ..] => text(rest),
        _ => text(path),
    };
    let (path, renamed_from, note) = match operation {
        FileOperation::Create(path) => (unprefixed(path), None, Some(ChangedFile::NEW.to_owned())),
        FileOperation::Delete(path) => {
            (unprefixed(path), None, Some(ChangedFile::DELETED.to_owned()))
        }
        FileOperation::Rename { from, to } => (text(to), Some(text(from)), None),
        FileOperation::Copy { from, to } => {
            (text(to), None, Some(format!("copied from {}", text(from))))
        }
        FileOperation::Modify { original, modified } => {
            let original = text(original);
            let modified = text(modified);
            // The first folder of the file's path is dropped if it differs between the old and new
            // paths, as with `diff -ru old new` or git's `a/` and `b/` prefixes.
            let shared = match (original.split_once('/'), modified.split_once('/')) {
                (Some((old, was)), Some((new, is))) if old != new && (was == is || is_git) => {
                    Some(is)
                }
                _ => None,
            };
            (shared.unwrap_or(&modified).trim_start_matches("./").to_owned(), None, None)
        }
    };
    ChangedFile { path, renamed_from, notes: Vec::from_iter(note), ..ChangedFile::default() }
}

fn mark_and_text<'a>(line: &Line<'a, [u8]>) -> (char, &'a [u8]) {
    match *line {
        Line::Context(text) => (' ', text),
        Line::Delete(text) => ('-', text),
        Line::Insert(text) => ('+', text),
    }
}

fn hunk(hunk: &diffy::Hunk<[u8]>) -> Hunk {
    let line = |(mark, text): (char, &[u8])| {
        format!("{mark}{}\n", String::from_utf8_lossy(text).trim_end_matches(['\r', '\n']))
    };
    let start = |range: diffy::HunkRange| u32::try_from(range.start()).unwrap_or(u32::MAX).max(1);
    Hunk {
        old_start: start(hunk.old_range()),
        new_start: start(hunk.new_range()),
        text: hunk.lines().iter().map(mark_and_text).map(line).collect(),
    }
}

/// Returns notes about changed line endings. Without them, a line would seem to be replaced by an
/// identical one.
fn line_end_notes(patch: &Patch<[u8]>) -> impl Iterator<Item = String> {
    let has = |expected_mark: char, test: fn(&[u8]) -> bool| {
        patch
            .hunks()
            .iter()
            .flat_map(diffy::Hunk::lines)
            .map(mark_and_text)
            .any(|(mark, text)| mark == expected_mark && test(text))
    };
    let crlf: fn(&[u8]) -> bool = |text| text.ends_with(b"\r\n");
    let unended: fn(&[u8]) -> bool = |text| !text.ends_with(b"\n");
    let is_replaced = has('-', |_| true) && has('+', |_| true);
    let notes = [
        (is_replaced && has('+', crlf) && !has('-', crlf), "lines now end in CRLF"),
        (is_replaced && has('-', crlf) && !has('+', crlf), "lines no longer end in CRLF"),
        (has('+', unended), "no newline at its end"),
        (is_replaced && has('-', unended) && !has('+', unended), "now ends with a newline"),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note.to_owned())
}
