//! Reads a change from the local files of the user who runs the command.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use protocol::{
    Change, ConfiguredLimits, Document, Finding, InvalidInput, LocalChangeUpload, Request,
    text::clip,
};

use super::{
    FileSelection, GitChangeSelection, GitRepository, SnapshotScope, TemporaryGitRepository,
    add_document, add_patch, invalid_diff, mask_secrets_and_validate, unread,
};

const MAX_BRANCH_BYTES: usize = 150;

/// Where a local change is read from.
pub enum ChangeSource {
    Git(GitChangeSelection),
    /// Patches, each as its name and its bytes.
    Patches(Vec<(String, Vec<u8>)>),
    /// Whole files, each named by its path relative to the folder where the command is run.
    Files(Vec<Document>),
}

/// The options of a review that decide what is read from the user's files.
pub struct ReviewScope {
    /// The branch name that the user has given, if any.
    pub branch: Option<String>,
    pub files: FileSelection,
    pub snapshot: SnapshotScope,
}

impl ReviewScope {
    pub fn of(request: &Request) -> Result<Self, InvalidInput> {
        let snapshot = if request.tools {
            SnapshotScope::Everything
        } else if request.diff_only {
            SnapshotScope::Neighbours
        } else {
            SnapshotScope::Text
        };
        Ok(Self {
            branch: request.branch.clone(),
            files: FileSelection::new(&request.include, &request.exclude)?,
            snapshot,
        })
    }
}

/// A change that has been read from local files, cleared of secrets and found to be within the
/// limits.
pub struct LocalChange {
    pub checkout: LocalChangeUpload,
    pub images: Vec<Document>,
    /// The root of the repository or, outside a repository, the folder where the command is run.
    pub root: PathBuf,
    /// The key under which the change's findings are stored, made of the branch name and the
    /// repository's id.
    pub branch: String,
    /// The key under which the same branch's findings are stored in database schema version 11 and
    /// earlier, if the repository has a remote.
    pub former_branch: Option<String>,
    /// Whether the review covers a branch, so that earlier findings count even in files that the
    /// change does not touch.
    pub is_of_branch: bool,
    snapshot: Option<TemporaryGitRepository>,
    scope: SnapshotScope,
    file_selection: FileSelection,
    /// Whether the change was read from git. Otherwise the git snapshot exists only to let seats
    /// read the repository.
    is_from_git: bool,
    /// Whether the working tree may be newer than the version of the repository that is being
    /// reviewed.
    may_be_superseded: bool,
}

impl LocalChange {
    /// Reads the change, masks its secrets and validates it against the limits.
    pub fn read(
        folder: &Path,
        source: ChangeSource,
        ReviewScope { branch, files: file_selection, snapshot: scope }: ReviewScope,
        limits: &ConfiguredLimits,
    ) -> Result<Self, InvalidInput> {
        let repository = match (GitRepository::find(folder), &source) {
            (Err(error), ChangeSource::Git(_)) => return Err(error),
            (found, _) => found.ok(),
        };
        let is_from_git = matches!(source, ChangeSource::Git(_));
        let is_of_branch = !matches!(source, ChangeSource::Files(_));
        let selection = match &source {
            ChangeSource::Git(selection) => selection.clone(),
            ChangeSource::Patches(_) | ChangeSource::Files(_) => GitChangeSelection::Uncommitted,
        };
        let root = repository.as_ref().map_or(folder, |repository| &repository.root).to_owned();
        let name =
            branch.or_else(|| Some(repository.as_ref()?.branch(&selection))).unwrap_or_default();
        let snapshot = match &repository {
            Some(repository) => take_snapshot(repository, &source, &selection, scope, limits)?,
            None => None,
        };
        let is_diff_only = scope == SnapshotScope::Neighbours;

        let mut checkout = LocalChangeUpload::default();
        let mut images = Vec::new();
        match source {
            ChangeSource::Git(_) => {
                checkout.title = selection.describe(&name);
                if let Some(snapshot) = &snapshot {
                    snapshot.add_to(&mut checkout, &file_selection, !is_diff_only, limits)?;
                    if !is_diff_only {
                        checkout.commit_messages = snapshot.commit_messages();
                    }
                }
            }
            ChangeSource::Patches(patches) => {
                for (name, bytes) in &patches {
                    let (text, notes) = documents::patch_text_and_notes(bytes);
                    checkout.notes.extend(notes);
                    add_patch(&mut checkout, name, &text, limits)?;
                }
            }
            ChangeSource::Files(documents) => {
                for document in documents {
                    let document = named_from_root(document, folder, &root);
                    if let Some(with_images) = add_document(&mut checkout, document, limits)? {
                        images.push(with_images);
                    }
                }
            }
        }
        file_selection.apply(&mut checkout);
        let rule_files = if is_diff_only { &Change::RULE_FILES[..1] } else { &Change::RULE_FILES };
        let changed: BTreeSet<&str> =
            checkout.files.iter().map(|file| file.path.as_str()).collect();
        checkout.guidance = match (&repository, snapshot.as_ref().filter(|_| is_from_git)) {
            (Some(repository), Some(snapshot)) => snapshot
                .base_commit()
                .and_then(|base| repository.rules(base, rule_files, &changed, &BTreeSet::new())),
            // A patch may already be committed, so the rules that it touches are not trusted.
            (Some(repository), None) => repository
                .commit("HEAD")
                .and_then(|head| repository.rules(&head, rule_files, &changed, &changed)),
            (None, _) => rules_in_folder(folder, limits)?,
        };
        if let Some(repository) = &repository {
            leave_out_filtered(&mut checkout, &mut images, repository)?;
        }
        mask_secrets_and_validate(&mut checkout, limits)?;

        let suffix = if is_of_branch { "" } else { Change::DOCUMENTS_SUFFIX };
        let key = |id: String| format!("{}@{id}{suffix}", clip(&name, MAX_BRANCH_BYTES));
        let id = repository.as_ref().map(GitRepository::id);
        let is_newest = selection.is_of_working_tree()
            || repository
                .iter()
                .any(|it| it.is_tip_of_other_branch(&name, checkout.commit.as_deref()));
        Ok(Self {
            branch: key(id.unwrap_or_else(|| GitRepository::id_of(&folder.to_string_lossy()))),
            former_branch: repository.and_then(|repository| repository.former_id()).map(key),
            checkout,
            images,
            root,
            is_of_branch,
            snapshot,
            scope,
            file_selection,
            is_from_git,
            may_be_superseded: !is_newest,
        })
    }

    /// Lists the repository's files in `self.checkout`, without their contents. It also records
    /// which files of the `earlier` findings have been deleted, and which differ in a working tree
    /// that may be newer than the reviewed state.
    pub fn list_files(
        &mut self,
        earlier: &[Finding],
        limits: &ConfiguredLimits,
    ) -> Result<(), InvalidInput> {
        let Some(snapshot) = &self.snapshot else { return Ok(()) };
        let places =
            earlier.iter().flat_map(|it| it.places.iter().cloned().chain([it.first_place()]));
        let mut requested: BTreeSet<String> = places.map(|place| place.file).collect();
        if self.is_from_git {
            self.checkout.gone = snapshot.missing(&requested)?;
        }
        if self.may_be_superseded {
            self.checkout.superseded = snapshot.differing(&requested)?;
        }
        requested.extend(self.checkout.files.iter().map(|file| file.path.clone()));
        let secrets = self.checkout.unread.iter().filter(|it| unread::is_renamed_secret(it));
        let secrets: BTreeSet<&str> = secrets.map(|it| it.file.as_str()).collect();
        let is_withheld =
            |path: &str| secrets.contains(path) || self.file_selection.is_excluded(path);
        let (files, note) = snapshot.list_files(&requested, is_withheld, self.scope, limits)?;
        self.checkout.snapshot = files;
        self.checkout.notes.extend(note);
        Ok(())
    }

    /// Reads the contents of the listed files at `indexes`, which are those not yet uploaded.
    pub fn read_files(&mut self, indexes: &[usize]) -> Result<(), InvalidInput> {
        let Some(snapshot) = &self.snapshot else { return Ok(()) };
        snapshot.add_contents(&mut self.checkout.snapshot, indexes, self.scope)
    }
}

/// Returns the files that seats with a shell would get of the working tree at `root`, with their contents.
pub fn files_of_working_tree(
    root: &Path,
    limits: &ConfiguredLimits,
) -> Result<Vec<protocol::SnapshotFile>, InvalidInput> {
    let scope = SnapshotScope::Everything;
    let snapshot = TemporaryGitRepository::take(
        &GitRepository::find(root)?,
        &GitChangeSelection::Uncommitted,
        true,
        limits,
    )?;
    let (mut files, _) = snapshot.list_files(&BTreeSet::new(), |_| false, scope, limits)?;
    let all = Vec::from_iter(0..files.len());
    snapshot.add_contents(&mut files, &all, scope)?;
    Ok(files)
}

/// Captures the state of the repository that goes with `source`, if the review needs one.
fn take_snapshot(
    repository: &GitRepository,
    source: &ChangeSource,
    selection: &GitChangeSelection,
    scope: SnapshotScope,
    limits: &ConfiguredLimits,
) -> Result<Option<TemporaryGitRepository>, InvalidInput> {
    let take = |with_untracked| {
        TemporaryGitRepository::take(repository, selection, with_untracked, limits)
    };
    Ok(match (source, scope) {
        (ChangeSource::Git(_), _) | (_, SnapshotScope::Everything) => Some(take(true)?),
        (_, SnapshotScope::Neighbours) => None,
        // The user named only these files, so untracked ones stay on the machine. The review can
        // do without the repository if that cannot be read.
        (ChangeSource::Files(_), SnapshotScope::Text) => take(false).ok(),
        // A patch that is not applied here may be about quite different code.
        (ChangeSource::Patches(patches), SnapshotScope::Text) => take(false)
            .ok()
            .filter(|snapshot| patches.iter().all(|(_, patch)| snapshot.contains_patch(patch))),
    })
}

/// Returns the `REVIEW.md` of a folder that is not in a repository. A symbolic link is not followed,
/// since it could lead anywhere.
fn rules_in_folder(
    folder: &Path,
    limits: &ConfiguredLimits,
) -> Result<Option<String>, InvalidInput> {
    let name = Change::RULE_FILES[0];
    let path = folder.join(name);
    if !path.symlink_metadata().is_ok_and(|metadata| metadata.is_file()) {
        return Ok(None);
    }
    let bytes = documents::read_with_limit(&path, limits.text_bytes, "text_bytes");
    let bytes = bytes.map_err(|reason| invalid_diff(format!("{name}: {reason}.")))?;
    Ok(documents::decode(&bytes).filter(|text| !text.trim().is_empty()))
}

fn named_from_root(mut document: Document, folder: &Path, root: &Path) -> Document {
    let path = folder.join(document.title()).canonicalize().ok();
    let in_root = path.as_ref().and_then(|path| path.strip_prefix(root).ok());
    let name = in_root.map(|path| path.display().to_string()).filter(|path| !path.is_empty());
    document.name = name.or(document.name);
    document
}

/// Removes the files that have a git filter. A patch made with `textconv`, or a file that the user
/// names directly, may contain their decrypted text.
fn leave_out_filtered(
    checkout: &mut LocalChangeUpload,
    images: &mut Vec<Document>,
    repository: &GitRepository,
) -> Result<(), InvalidInput> {
    let paths: Vec<String> = checkout.files.iter().map(|file| file.path.clone()).collect();
    let filtered = repository.filtered(paths.iter().map(String::as_bytes))?;
    for file in checkout.files.extract_if(.., |file| filtered.contains(file.path.as_bytes())) {
        checkout.unread.push(unread::filtered(file.path));
    }
    unread::distrust_new_filters(checkout);
    images.retain(|image| !filtered.contains(image.title().as_bytes()));
    Ok(())
}
