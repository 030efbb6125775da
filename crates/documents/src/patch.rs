//! Detects and decodes unified diffs. Their text is never trimmed, because hunk headers count every
//! line, including blank ones.

use std::sync::LazyLock;

use regex::Regex;

use crate::plain::DecodedText;

static PATCH_START: LazyLock<Regex> = LazyLock::new(|| {
    let starts = [
        r"diff -",
        r"--- .*\n(\x1b\[\d*m)?\+\+\+ ",
        r"(From|commit) [0-9a-f]{40}",
        r"Index: .*\n={10}",
        r"Only in .*: ",
        r"\*\*\* .*\n--- .*\n\*{15}",
    ];
    Regex::new(&format!(r"^\s*(\x1b\[\d*m)?({})", starts.join("|"))).expect("the pattern is valid")
});

/// Returns whether a file is a patch, judging by its extension or its first lines. A document that
/// merely contains a diff, such as a plan, is not a patch.
pub fn is_patch(name: &str, bytes: &[u8]) -> bool {
    let name = name.to_lowercase();
    name.ends_with(".diff")
        || name.ends_with(".patch")
        || PATCH_START.is_match(&patch_text(&bytes[..bytes.len().min(2_000)]))
}

/// Decodes a patch.
pub fn patch_text(bytes: &[u8]) -> String {
    patch_text_and_notes(bytes).0
}

/// Decodes a patch, and returns it with a sentence for each encoding in it that is not UTF-8. Git
/// copies the bytes of each changed file as they are, so each version of each file is decoded by
/// itself.
pub fn patch_text_and_notes(bytes: &[u8]) -> (String, Vec<String>) {
    let file_ends = (1..bytes.len())
        .filter(|&offset| bytes[offset - 1] == b'\n' && bytes[offset..].starts_with(b"diff -"));
    let mut text = String::new();
    let mut notes = Vec::new();
    let mut start = 0;
    for end in file_ends.chain([bytes.len()]) {
        let (file, file_notes) = decode_versions(&bytes[start..end]);
        text += &file;
        for note in file_notes.into_iter().flatten() {
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        start = end;
    }
    (text, notes)
}

/// Decodes one file's part of a patch. Its removed lines are decoded apart from the others, since
/// the change may be the file's conversion to another encoding.
fn decode_versions(bytes: &[u8]) -> (String, [Option<String>; 2]) {
    // Only UTF-16 has NUL bytes, and it has no lines that can be told apart before it is decoded.
    if bytes.contains(&0) {
        let whole = DecodedText::new(bytes, None);
        return (whole.text.into_owned(), [whole.note, None]);
    }
    let lines = || bytes.split_inclusive(|byte| *byte == b'\n');
    let (removed, others): (Vec<&[u8]>, Vec<&[u8]>) =
        lines().partition(|line| line.starts_with(b"-"));
    let [removed, others] = [removed.concat(), others.concat()];
    let removed = DecodedText::new(&removed, None);
    let others = DecodedText::new(&others, None);
    let mut removed_lines = removed.text.split_inclusive('\n');
    let mut other_lines = others.text.split_inclusive('\n');
    let next_line = |line: &[u8]| {
        if line.starts_with(b"-") { removed_lines.next() } else { other_lines.next() }
    };
    (lines().filter_map(next_line).collect(), [others.note, removed.note])
}
