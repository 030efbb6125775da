//! Detects and decodes unified diffs. Their text is never trimmed, because hunk headers count every
//! line, including blank ones.

use std::sync::LazyLock;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use regex::Regex;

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

/// Decodes a patch. One patch may cover files in several encodings, so each line is decoded
/// separately. Lines that are not UTF-8 are decoded with the encoding that best fits them all.
pub fn patch_text(bytes: &[u8]) -> String {
    let (text, encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    if !has_errors || encoding != encoding_rs::UTF_8 {
        return text.into_owned();
    }
    let lines = || bytes.split_inclusive(|byte| *byte == b'\n');
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    for line in lines().filter(|line| str::from_utf8(line).is_err()) {
        detector.feed(line, false);
    }
    let legacy = detector.guess(None, Utf8Detection::Deny);
    let decode = |line| match str::from_utf8(line) {
        Ok(text) => text.into(),
        Err(_) => legacy.decode_without_bom_handling(line).0,
    };
    lines().map(decode).collect()
}
