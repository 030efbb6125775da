//! Reads a change from the local files of the user who runs the command.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use protocol::{
    Change, ConfiguredLimits, Document, Finding, InvalidInput, LocalChangeUpload, text::clip,
};

use super::{
    GitChangeSelection, GitRepository, TemporaryGitRepository, add_document, add_patch,
    mask_secrets_and_validate, unread,
};

const MAX_BRANCH_BYTES: usize = 150;

/// Where a local change is read from.
pub enum ChangeSource {
    Git(GitChangeSelection),
    /// Patches, each as its name and its text.
    Patches(Vec<(String, String)>),
    /// Whole files, each named by its path relative to the folder where the command is run.
    Files(Vec<Document>),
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
    /// Whether the change was read from git. Otherwise the git snapshot exists only to give a copy
    /// of the repository to seats with tools.
    is_from_git: bool,
    /// Whether the working tree may be newer than the version of the repository that is being
    /// reviewed.
    may_be_superseded: bool,
}

impl LocalChange {
    /// Reads the change, masks its secrets and validates it against the limits.
    /// `branch` is the branch name that the user has given, if any.
    pub fn read(
        folder: &Path,
        source: ChangeSource,
        branch: Option<String>,
        has_tools: bool,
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
        let snapshot = repository.as_ref().filter(|_| is_from_git || has_tools);
        let snapshot =
            snapshot.map(|it| TemporaryGitRepository::take(it, &selection, limits)).transpose()?;

        let mut checkout = LocalChangeUpload::default();
        let mut images = Vec::new();
        match source {
            ChangeSource::Git(_) => {
                checkout.title = selection.describe(&name);
                if let Some(snapshot) = &snapshot {
                    snapshot.add_to(&mut checkout, limits)?;
                }
            }
            ChangeSource::Patches(patches) => {
                for (name, text) in &patches {
                    add_patch(&mut checkout, name, text, limits)?;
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
        checkout.guidance = GitRepository::guidance_in(&root, limits)?;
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
            is_from_git,
            may_be_superseded: !is_newest,
        })
    }

    /// Returns a zip of the files in which findings' lines are searched for. It also records in
    /// `self.checkout` which files of the `earlier` findings have been deleted, and which differ in
    /// a working tree that may be newer than the reviewed state.
    pub fn archive(
        &mut self,
        earlier: &[Finding],
        has_tools: bool,
        limits: &ConfiguredLimits,
    ) -> Result<Option<Vec<u8>>, InvalidInput> {
        let Some(snapshot) = &self.snapshot else { return Ok(None) };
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
        snapshot.archive((!has_tools).then_some(&requested), limits).map(Some)
    }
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
    let mut paths: Vec<String> = checkout.files.iter().map(|file| file.path.clone()).collect();
    paths.push(GitRepository::GUIDANCE.to_owned());
    let filtered = repository.filtered(paths.iter().map(String::as_bytes))?;
    for file in checkout.files.extract_if(.., |file| filtered.contains(file.path.as_bytes())) {
        checkout.unread.push(unread::filtered(file.path));
    }
    unread::distrust_new_filters(checkout);
    images.retain(|image| !filtered.contains(image.title().as_bytes()));
    checkout.guidance.take_if(|_| filtered.contains(GitRepository::GUIDANCE.as_bytes()));
    Ok(())
}
