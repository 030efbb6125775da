//! Reads a folder as context: every file that git would track, except those that hold secrets.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use protocol::{ConfiguredLimits, Document};

use crate::{
    ReadOptions, UnreadableFileError,
    content::{RefusalReason, RemainingTextBytes, Result},
    extract,
    format::FileFormat,
    image, read_with_limit, secrets,
};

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
        if folder.files.is_empty() {
            let reasons = folder.unread.iter().take(5).map(|reason| format!(" {reason}"));
            let reasons: String = reasons.collect();
            return Err(RefusalReason::Other(format!("has no file that can be read.{reasons}")));
        }
        let FolderContents { mut files, unread } = folder;
        let name = Some(format!("{}/", root.file_name().unwrap_or_default().to_string_lossy()));
        if !unread.is_empty() {
            files.push(Document { name, unread, ..Document::default() });
        }
        Ok(files)
    };
    read().map_err(|problem| UnreadableFileError::new(&path.display().to_string(), problem, limits))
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
        .filter_entry(|entry| {
            ![".git", ".hg", ".svn", ".jj", ".DS_Store"]
                .iter()
                .any(|name| entry.file_name() == *name)
        })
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
    let mut budget = RemainingTextBytes(limits.context_bytes);
    let mut images = 0;
    for (name, path) in files {
        match read_file(&name, &path, limits, options) {
            Ok(mut file) => {
                budget.spend(file.text.len())?;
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
    Ok(())
}

fn read_file(
    name: &str,
    path: &Path,
    limits: &ConfiguredLimits,
    options: ReadOptions,
) -> Result<Document, String> {
    let bytes = read_with_limit(path, limits.file_bytes, "file_bytes")
        .map_err(|error| format!("{error}."))?;
    let format = match FileFormat::detect(name, &bytes) {
        FileFormat::WebPage => FileFormat::Text,
        format => format,
    };
    let file = extract(name, &bytes, format, limits).map_err(|problem| {
        format!("it {}", UnreadableFileError::new(name, problem, limits).problem)
    })?;
    if !options.keeps_keys && secrets::contains_secret(&file.text) {
        return Err("it holds a private key or an access token.".to_owned());
    }
    Ok(file)
}
