//! Moves the documents that are too large for a prompt into a snapshot, of which the seats are sent
//! an outline.

use std::{cmp::Reverse, collections::BTreeSet};

use protocol::{Document, SnapshotFile, text::count};
use sha2::{Digest, Sha256};

/// The size of the tag around each document in a prompt.
const TAG_BYTES: usize = 100;
/// The largest number of documents of which some stay in the prompt. More than that are taken to be
/// a folder, whose smallest files are not its most useful ones.
const MAX_SEPARATE_DOCUMENTS: usize = 20;
const MAX_OUTLINE_BYTES: usize = 12_000;

fn prompt_bytes(document: &Document) -> usize {
    let tag = TAG_BYTES + document.title().len();
    let files = document.files.iter().map(|file| file.sent_bytes() + TAG_BYTES + file.path.len());
    document.text.len().max(tag) + files.sum::<usize>()
}

fn total_bytes(context: &[Document]) -> usize {
    context.iter().map(prompt_bytes).sum()
}

/// Whether the document is a file, and not pasted text, an earlier session or an outline.
fn is_movable(document: &Document) -> bool {
    let is_file =
        document.name.as_ref().is_some_and(|name| !name.starts_with(Document::SESSION_PREFIX));
    is_file && !document.text.is_empty() && document.snapshot.is_none()
}

/// Takes the text out of as many documents as is needed for `context` to fit in `max_bytes`. A
/// document's images, and its notes on what could not be read, stay in the context.
fn move_texts(context: &mut Vec<Document>, max_bytes: usize) -> Vec<SnapshotFile> {
    let mut remaining = total_bytes(context);
    let mut movable: Vec<&mut Document> = context.iter_mut().filter(|it| is_movable(it)).collect();
    let moves_all = remaining > max_bytes && movable.len() > MAX_SEPARATE_DOCUMENTS;
    movable.sort_by_key(|document| Reverse(document.text.len()));
    let mut files = Vec::new();
    for document in movable {
        if remaining <= max_bytes && !moves_all {
            break;
        }
        remaining -= prompt_bytes(document);
        let text = std::mem::take(&mut document.text);
        let digest = format!("{:x}", Sha256::digest(&text));
        let path = document.title().to_owned();
        files.push(SnapshotFile { path, digest, text: Some(text), ..SnapshotFile::default() });
    }
    if !files.is_empty() {
        context.retain(|document| !document.is_blank());
    }
    files
}

/// Packs the documents that cannot be in a prompt of `max_bytes` into one folder, whose files can
/// be uploaded ahead of the request.
pub fn bundle_large_context(context: &mut Vec<Document>, max_bytes: usize) {
    let files = move_texts(context, max_bytes);
    if !files.is_empty() {
        context.push(Document { name: Some("files/".to_owned()), files, ..Document::default() });
    }
}

/// Makes `context` fit in `max_bytes`, and returns the files that were taken out of it for that.
/// The files of folders become documents if everything fits.
pub fn fit_context(context: &mut Vec<Document>, max_bytes: usize) -> Vec<SnapshotFile> {
    let has_all_texts = context.iter().flat_map(|it| &it.files).all(|file| file.text.is_some());
    if has_all_texts && total_bytes(context) <= max_bytes {
        *context = std::mem::take(context).into_iter().flat_map(with_files_as_documents).collect();
        return Vec::new();
    }
    let mut files: Vec<SnapshotFile> =
        context.iter_mut().flat_map(|it| std::mem::take(&mut it.files)).collect();
    context.retain(|document| !document.is_blank());
    files.extend(move_texts(
        context,
        max_bytes.saturating_sub(MAX_OUTLINE_BYTES.min(max_bytes / 4)),
    ));
    rename_duplicates(&mut files);
    files
}

fn with_files_as_documents(mut folder: Document) -> Vec<Document> {
    let document = |file: SnapshotFile| Document {
        name: Some(file.path),
        ..Document::pasted(file.text.unwrap_or_default())
    };
    let mut documents: Vec<Document> =
        std::mem::take(&mut folder.files).into_iter().map(document).collect();
    documents.push(folder);
    documents
}

/// Numbers the files that have the same path as an earlier one, as two folders' READMEs do.
fn rename_duplicates(files: &mut [SnapshotFile]) {
    let mut used = BTreeSet::new();
    for file in files {
        let path = file.path.clone();
        let mut copies = 1;
        while !used.insert(file.path.clone()) {
            copies += 1;
            file.path = format!("{path} ({copies})");
        }
    }
}

/// Returns the document that stands for `files` in a prompt of `max_bytes`.
pub fn outline(files: &[SnapshotFile], max_bytes: usize) -> Document {
    let paths: Vec<&str> = files.iter().map(|file| file.path.as_str()).collect();
    let listing = crate::listing::tree(&paths, "", MAX_OUTLINE_BYTES.min(max_bytes / 5));
    Document {
        name: Some(format!("outline of {}", count(files.len() as u64, "file"))),
        text: format!(
            "These files are too large to send together. Search and read them with your tools.\n\n{listing}"
        ),
        ..Document::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(name: &str, bytes: usize) -> Document {
        Document { name: Some(name.to_owned()), ..Document::pasted("x".repeat(bytes)) }
    }

    fn titles(context: &[Document]) -> Vec<&str> {
        context.iter().filter(|it| !it.is_blank()).map(Document::title).collect()
    }

    #[test]
    fn only_the_largest_of_a_few_documents_leave_the_prompt() {
        let mut context =
            vec![file("brief.md", 500), file("manual.pdf", 9_000), Document::pasted("Note")];
        let files = fit_context(&mut context, 5_000);
        assert_eq!(titles(&context), ["brief.md", "pasted text"]);
        assert_eq!(files[0].path, "manual.pdf");
    }

    #[test]
    fn a_folder_that_fits_becomes_documents() {
        let mut context = vec![file("a.md", 500), file("b.md", 400)];
        bundle_large_context(&mut context, 0);
        assert!(fit_context(&mut context, 5_000).is_empty());
        assert_eq!(titles(&context), ["a.md", "b.md"]);
    }

    #[test]
    fn two_files_of_one_name_are_both_kept() {
        let mut context = vec![file("README.md", 9_000), file("README.md", 8_000)];
        let paths: Vec<String> =
            fit_context(&mut context, 5_000).into_iter().map(|it| it.path).collect();
        assert_eq!(paths, ["README.md", "README.md (2)"]);
    }

    #[test]
    fn what_could_not_be_read_stays_in_the_prompt() {
        let mut context =
            vec![Document { unread: vec!["A picture.".to_owned()], ..file("a.pdf", 9_000) }];
        fit_context(&mut context, 5_000);
        assert_eq!(context[0].unread, ["A picture."]);
    }
}
