//! Which of the files that were not read keep a review from passing a gate.

use protocol::{Checkout, Hunk, UnreadFile};

const FILTERED: &str = "It has a git filter, such as git-crypt or LFS.";

const SOURCE_ENDINGS: &str = "bash bat c cc cjs clj cmd cpp cs css cxx dart erl ex exs go gradle h hpp hs html \
    java js jsx kt kts lua m mjs php pl ps1 psm1 py r rb rs scala sh sql svelte swift tf toml tsx vue yaml yml zig zsh";
/// Text that programs write. An `ipynb` is left out, because it holds code.
const DATA_ENDINGS: [&str; 13] = [
    ".csv", ".geojson", ".json", ".jsonl", ".lock", ".log", ".map", ".min.css", ".min.js", ".snap",
    ".svg", ".tsv", ".xml",
];

fn has_source_name(path: &str) -> bool {
    let ending = path.rsplit_once('.').map(|(_, ending)| ending.to_lowercase()).unwrap_or_default();
    // A `ts` is TypeScript far more often than it is video.
    ending == "ts" || SOURCE_ENDINGS.split(' ').any(|known| known == ending)
}

/// A file that is not text. One stray byte, or UTF-16, makes git take source code for that.
pub(super) fn binary(path: impl Into<String>) -> UnreadFile {
    let unread = UnreadFile::new(path, "It is a binary file.");
    UnreadFile { blocks: has_source_name(&unread.file), ..unread }
}

/// A file that may be text, and that could not be read for `reason`.
pub(super) fn text(path: impl Into<String>, reason: impl Into<String>) -> UnreadFile {
    let unread = UnreadFile::new(path, reason);
    let is_data = DATA_ENDINGS.iter().any(|ending| unread.file.ends_with(ending));
    UnreadFile { blocks: !is_data && !documents::has_secret_name(&unread.file), ..unread }
}

pub(super) fn filtered(path: impl Into<String>) -> UnreadFile {
    UnreadFile::new(path, FILTERED)
}

/// A change could otherwise hide its own code, by giving it a filter. Settings are what filters are for.
pub(super) fn distrust_new_filters(checkout: &mut Checkout) {
    let attributes = checkout.files.iter().filter(|file| file.path.ends_with(".gitattributes"));
    let mut lines = attributes.flat_map(|file| &file.hunks).flat_map(Hunk::lines);
    let adds_filter = lines.any(|line| line.mark == '+' && line.text.contains("filter="));
    let hides_attributes = checkout.unread.iter().any(|it| it.file.ends_with(".gitattributes"));
    if !adds_filter && !hides_attributes {
        return;
    }
    for unread in checkout.unread.iter_mut().filter(|unread| unread.reason == FILTERED) {
        let is_settings =
            [".tf", ".toml", ".yaml", ".yml"].iter().any(|it| unread.file.ends_with(it));
        unread.blocks = has_source_name(&unread.file) && !is_settings;
    }
}

/// Something that a document's reader, or a folder's, says that it left out.
pub(super) fn of_document(path: &str, reason: String) -> UnreadFile {
    let left_out = reason.split_once(" was left out: ");
    let blocks = left_out.is_some_and(|(name, why)| {
        has_source_name(name) && !documents::has_secret_name(name) && !why.contains("is a link")
    });
    UnreadFile { blocks, ..UnreadFile::new(path, reason) }
}
