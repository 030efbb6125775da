//! Reads a folder as context: every file that git would track, except those that hold secrets.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use ignore::{
    WalkBuilder,
    gitignore::{Gitignore, GitignoreBuilder},
};
use protocol::{ConfiguredLimits, Document, text::abridge};

use crate::{
    ReadOptions, UnreadableFileError,
    content::{RefusalReason, RemainingTextBytes, Result},
    extract,
    format::FileFormat,
    image, read_with_limit, secrets,
};

/// The size limit for a list of file names in one note.
const MAX_NAMES_BYTES: usize = 1_000;
const SKIPPED_NAMES: [&str; 5] = [".git", ".hg", ".svn", ".jj", ".DS_Store"];

#[derive(Default)]
struct FolderContents {
    files: Vec<Document>,
    unread: Vec<String>,
}

/// Returns a document for each file, in order, named by its path relative to the folder. If any
/// files were left out, a final document with no text lists them with the reasons.
pub fn read_folder(
    path: &Path,
    limits: &ConfiguredLimits,
    options: ReadOptions,
) -> Result<Vec<Document>, UnreadableFileError> {
    let read = || {
        let root = path.canonicalize().and_then(|root| root.read_dir().map(|_| root));
        let root =
            root.map_err(|error| RefusalReason::Other(format!("could not be read: {error}.")))?;
        let mut folder = FolderContents::default();
        let files = list_files(&root, limits, &mut folder.unread)?;
        read_files(files, limits, options, &mut folder)?;
        leave_out_images(&mut folder, limits);
        if folder.files.is_empty() {
            let reasons = folder.unread.iter().take(5).map(|reason| format!(" {reason}"));
            let reasons: String = reasons.collect();
            return Err(RefusalReason::Other(format!("has no file that can be read.{reasons}")));
        }
        let FolderContents { mut files, unread } = folder;
        let unread = if options.keeps_keys { unread } else { abridged_notes(unread) };
        let name = Some(format!("{}/", root.file_name().unwrap_or_default().to_string_lossy()));
        if !unread.is_empty() {
            files.push(Document { name, unread, ..Document::default() });
        }
        Ok(files)
    };
    read().map_err(|problem| UnreadableFileError::new(&path.display().to_string(), problem, limits))
}

/// Shortens a list of left-out files that is too long to read, and says by how much.
fn abridged_notes(mut notes: Vec<String>) -> Vec<String> {
    const MAX_NOTES: usize = 100;

    if notes.len() > MAX_NOTES {
        let more = notes.split_off(MAX_NOTES).len();
        notes.push(format!("{more} more files were left out."));
    }
    notes
}

/// Returns the members of `paths` that [`read_folder`] would consider, for a folder that is on
/// another machine. `ignore_files` holds the folder's `.gitignore` files, each named by its path.
pub fn unignored_paths(paths: Vec<String>, ignore_files: &[Document]) -> Vec<String> {
    let matcher = |file: &Document| {
        let mut builder = GitignoreBuilder::new("");
        for line in file.text.trim_start_matches('\u{feff}').lines() {
            // Git skips a line that is not a valid pattern too.
            let _ = builder.add_line(None, line);
        }
        Some((file.title().strip_suffix(".gitignore")?.to_owned(), builder.build().ok()?))
    };
    let matchers: BTreeMap<String, Gitignore> = ignore_files.iter().filter_map(matcher).collect();
    // The nearest `.gitignore` decides about an entry, and nothing inside an ignored folder counts.
    let is_ignored = |entry: &str, is_folder: bool| {
        let folders = entry.rmatch_indices('/').map(|(index, _)| &entry[..=index]).chain([""]);
        let mut verdicts = folders.filter_map(|folder| {
            Some(matchers.get(folder)?.matched(&entry[folder.len()..], is_folder))
        });
        SKIPPED_NAMES.contains(&entry.rsplit('/').next().unwrap_or_default())
            || verdicts
                .find(|verdict| !verdict.is_none())
                .is_some_and(|verdict| verdict.is_ignore())
    };
    let is_kept = |path: &String| {
        !is_ignored(path, false)
            && !path.match_indices('/').any(|(index, _)| is_ignored(&path[..index], true))
    };
    paths.into_iter().filter(is_kept).collect()
}

/// Reads one file of an uploaded folder as [`read_folder`] would. The error says why the file is
/// left out.
pub fn read_from_folder(
    name: &str,
    bytes: &[u8],
    limits: &ConfiguredLimits,
) -> Result<Document, String> {
    let read = if secrets::has_secret_name(name) {
        Err("files of that name hold secrets.".to_owned())
    } else {
        read_contents(name, bytes, limits, ReadOptions::default())
    };
    read.map_err(|reason| format!("{name} was left out: {reason}"))
}

/// Returns the name and path of each regular file. No file is opened, so a folder with too many
/// files is refused quickly.
fn list_files(
    root: &Path,
    limits: &ConfiguredLimits,
    unread: &mut Vec<String>,
) -> Result<Vec<(String, PathBuf)>> {
    // Outside a repository, the folder's own `.gitignore` files still apply, but those of its
    // parents do not.
    let is_in_repository = root.ancestors().any(|folder| folder.join(".git").exists());
    let walk = WalkBuilder::new(root)
        .hidden(false)
        .ignore(false)
        .git_global(false)
        .parents(is_in_repository)
        .require_git(is_in_repository)
        .filter_entry(|entry| !SKIPPED_NAMES.iter().any(|name| entry.file_name() == *name))
        .sort_by_file_name(Ord::cmp)
        .build();

    let mut files = Vec::new();
    for entry in walk {
        match entry {
            Ok(entry) => {
                let relative = entry.path().strip_prefix(root).unwrap_or(entry.path());
                let name = relative.to_string_lossy().replace(char::is_control, " ");
                let reason = match entry.file_type() {
                    Some(kind) if kind.is_dir() => continue,
                    Some(kind) if kind.is_symlink() => "it is a link",
                    _ if secrets::has_secret_name(&name) => "files of that name hold secrets",
                    Some(kind) if kind.is_file() => "",
                    _ => "it is not a regular file",
                };
                match reason {
                    "" => files.push((name, entry.into_path())),
                    _ => unread.push(format!("{name} was left out: {reason}.")),
                }
            }
            Err(error) => {
                let error = error.to_string().replace(&format!("{}/", root.display()), "");
                unread.push(format!("Part of the folder was not read: {error}."));
            }
        }
        if files.len() + unread.len() > limits.folder_files {
            return Err(RefusalReason::Other(format!(
                "is over the limit of {} files (limits.folder_files). Pass a smaller folder.",
                limits.folder_files
            )));
        }
    }
    Ok(files)
}

fn read_files(
    files: Vec<(String, PathBuf)>,
    limits: &ConfiguredLimits,
    options: ReadOptions,
    folder: &mut FolderContents,
) -> Result<()> {
    let mut budget = RemainingTextBytes(limits.repository_bytes as usize);
    let mut images = 0;
    let mut empty = Vec::new();
    for (name, path) in files {
        if path.metadata().is_ok_and(|file| file.len() == 0) {
            empty.push(name);
            continue;
        }
        match read_file(&name, &path, limits, options) {
            Ok(mut file) => {
                budget.spend(file.text.len()).map_err(|_| {
                    crate::over_limit(
                        limits.repository_bytes as usize,
                        "of text",
                        "repository_bytes",
                    )
                })?;
                let kept_images = file.images.len().min(limits.images - images);
                let mut notes = file
                    .images
                    .split_off(kept_images)
                    .into_iter()
                    .map(|picture| image::over_limit_note(&picture.label, limits));
                images += kept_images;
                if file.text.is_empty() && file.images.is_empty() {
                    folder.unread.extend(notes.next());
                } else {
                    file.unread.extend(notes);
                    folder.files.push(file);
                }
            }
            Err(reason) => folder.unread.push(format!("{name} was left out: {reason}")),
        }
    }
    if !empty.is_empty() {
        folder
            .unread
            .insert(0, format!("Empty files: {}", abridge(&empty.join(", "), MAX_NAMES_BYTES)));
    }
    Ok(())
}

/// Removes the image files of a folder that is too large for a prompt. Such a folder is usually a
/// repository, whose logos and screenshots would otherwise be paid for in every turn.
fn leave_out_images(folder: &mut FolderContents, limits: &ConfiguredLimits) {
    if folder.files.iter().map(|file| file.text.len()).sum::<usize>() <= limits.context_bytes {
        return;
    }
    let images: Vec<Document> = folder.files.extract_if(.., |file| file.text.is_empty()).collect();
    if !images.is_empty() {
        let names: Vec<&str> = images.iter().map(Document::title).collect();
        let names = abridge(&names.join(", "), MAX_NAMES_BYTES);
        folder.unread.insert(
            0,
            format!("A large folder's images are sent only if they are added separately: {names}"),
        );
    }
}

fn read_file(
    name: &str,
    path: &Path,
    limits: &ConfiguredLimits,
    options: ReadOptions,
) -> Result<Document, String> {
    let bytes = read_with_limit(path, limits.file_bytes, "file_bytes")
        .map_err(|error| format!("{error}."))?;
    read_contents(name, &bytes, limits, options)
}

fn read_contents(
    name: &str,
    bytes: &[u8],
    limits: &ConfiguredLimits,
    options: ReadOptions,
) -> Result<Document, String> {
    let format = match FileFormat::detect(name, bytes) {
        FileFormat::WebPage => FileFormat::Text,
        format => format,
    };
    let file = extract(name, bytes, format, limits).map_err(|problem| {
        format!("it {}", UnreadableFileError::new(name, problem, limits).problem)
    })?;
    if !options.keeps_keys && secrets::contains_secret(&file.text) {
        return Err("it holds a private key or an access token.".to_owned());
    }
    Ok(file)
}
