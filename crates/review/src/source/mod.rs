//! Reads the change that is to be reviewed. Every source (git, a patch or whole files) is converted
//! to a [`LocalChangeUpload`], which has its secrets masked, and is validated against the limits and split into
//! parts. A server reads only patches and documents, and never a user's files.

mod git;
mod local;
mod parts;
mod patch;
mod selection;
mod unchanged;
mod unread;

use protocol::{
    ChangedFile, ConfiguredLimits, Document, Hunk, InvalidInput, LocalChangeUpload, text::size,
};

pub use self::{
    git::{
        GitChangeSelection, GitRepository, MAX_PATH_BYTES, SnapshotScope, TemporaryGitRepository,
    },
    local::{ChangeSource, LocalChange, ReviewScope, files_of_working_tree},
    parts::split,
    patch::add_patch,
    selection::FileSelection,
    unchanged::{FinishedReview, files_read, skip_unchanged},
};

fn invalid_diff(message: impl Into<String>) -> InvalidInput {
    InvalidInput::new("diff", message)
}

fn change_too_large(limits: &ConfiguredLimits) -> InvalidInput {
    let limit = size(limits.change_bytes as u64);
    invalid_diff(format!(
        "The change is over the limit of {limit} (limits.change_bytes). Review it in smaller steps."
    ))
}

fn validate_file_count(files: usize, limits: &ConfiguredLimits) -> Result<(), InvalidInput> {
    if files <= limits.change_files {
        return Ok(());
    }
    Err(invalid_diff(format!(
        "The change has {files} files, over the limit of {} (limits.change_files). Review it in smaller steps.",
        limits.change_files
    )))
}

/// Adds a patch, or a document that is to be reviewed whole, to `checkout`, the change under
/// review. Returns the document's images, which are sent to the seats as context.
pub fn add_document(
    checkout: &mut LocalChangeUpload,
    document: Document,
    limits: &ConfiguredLimits,
) -> Result<Option<Document>, InvalidInput> {
    let path = document.title().to_owned();
    if documents::is_patch(&path, document.text.as_bytes()) {
        checkout.notes.extend(document.unread);
        return add_patch(checkout, &path, &document.text, limits).map(|()| None);
    }
    let Document { name, text, unread, images, .. } = document;
    checkout
        .unread
        .extend(unread.into_iter().map(|reason| unread::skipped_in_document(&path, reason)));
    if !text.trim().is_empty() || !images.is_empty() {
        let text = text.lines().map(|line| format!(" {line}\n")).collect();
        let hunks = vec![Hunk { old_start: 1, new_start: 1, text }];
        checkout.files.push(ChangedFile { path, hunks, ..ChangedFile::default() });
    }
    Ok((!images.is_empty()).then(|| Document { name, images, ..Document::default() }))
}

/// Masks keys, leaves out files whose names mark them as secret, and rejects a change that exceeds
/// a limit.
pub fn mask_secrets_and_validate(
    checkout: &mut LocalChangeUpload,
    limits: &ConfiguredLimits,
) -> Result<(), InvalidInput> {
    let LocalChangeUpload { files, unread, guidance, commit_messages, pull_request, title, .. } =
        checkout;
    let paths = files.iter().map(|file| &file.path).chain(unread.iter().map(|it| &it.file));
    validate_file_count(paths.collect::<std::collections::BTreeSet<_>>().len(), limits)?;
    let bytes = |file: &ChangedFile| {
        file.path.len()
            + file.note().len()
            + file.hunks.iter().map(|hunk| hunk.text.len()).sum::<usize>()
    };
    let listed = unread.iter().map(|it| it.file.len() + it.reason.len());
    if files.iter().map(bytes).chain(listed).sum::<usize>() > limits.change_bytes {
        return Err(change_too_large(limits));
    }

    let has_secret_name = |file: &mut ChangedFile| {
        file.renamed_from.iter().chain([&file.path]).any(|path| documents::has_secret_name(path))
    };
    for file in files.extract_if(.., has_secret_name) {
        unread.push(unread::secret(file.path));
    }
    for hunk in files.iter_mut().flat_map(|file| &mut file.hunks) {
        let lines: Vec<&str> = hunk.lines().map(|line| line.text).collect();
        let masked = hunk.lines().zip(documents::mask_keys(&lines));
        hunk.text = masked.map(|(line, text)| format!("{}{text}\n", line.mark)).collect();
    }
    *guidance = guidance.as_deref().map(with_masked_keys);
    let mut texts = vec![commit_messages, title];
    if let Some(upload) = pull_request {
        texts.extend([&mut upload.pull_request.title, &mut upload.pull_request.description]);
        for answer in &mut upload.replies {
            texts.push(&mut answer.reply.text);
            texts.extend(&mut answer.dismissal);
        }
    }
    for text in texts {
        *text = with_masked_keys(text);
    }

    for path in
        files.iter_mut().map(|file| &mut file.path).chain(unread.iter_mut().map(|it| &mut it.file))
    {
        *path = path.replace(char::is_control, " ");
    }
    let mut seen = std::collections::BTreeSet::new();
    unread.retain(|it| seen.insert((it.file.clone(), it.reason.clone())));
    Ok(())
}

fn with_masked_keys(text: &str) -> String {
    documents::mask_keys(&text.split('\n').collect::<Vec<_>>()).join("\n")
}
