//! Reading a change from the files of the user who runs the command.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use protocol::{Change, Checkout, Document, Finding, InvalidInput, Limits, text::clip};

use super::{Repository, Selection, Snapshot, add_document, add_patch, screen, unread};

const BRANCH_BYTES: usize = 150;

pub enum Source {
    Git(Selection),
    /// Each with its name.
    Patches(Vec<(String, String)>),
    /// Each under its path from the folder where the command is run.
    Files(Vec<Document>),
}

/// A change that has been read and screened.
pub struct LocalChange {
    pub checkout: Checkout,
    pub images: Vec<Document>,
    /// The repository's root, or else the folder.
    pub root: PathBuf,
    /// The name under which its findings are remembered.
    pub branch: String,
    /// The name that the same branch had up to schema 11, if that was another.
    pub former_branch: Option<String>,
    /// Whether earlier findings count even if they are in no file of the change.
    pub is_of_branch: bool,
    snapshot: Option<Snapshot>,
    /// Whether the snapshot is of the change itself, and not only there for seats with tools.
    is_from_git: bool,
    /// Whether the working tree may be ahead of what is reviewed.
    may_be_superseded: bool,
}

impl LocalChange {
    /// `branch` is the name that the user has given, if any.
    pub fn read(
        folder: &Path,
        source: Source,
        branch: Option<String>,
        has_tools: bool,
        limits: &Limits,
    ) -> Result<Self, InvalidInput> {
        let repository = match (Repository::find(folder), &source) {
            (Err(error), Source::Git(_)) => return Err(error),
            (found, _) => found.ok(),
        };
        let is_from_git = matches!(source, Source::Git(_));
        let is_of_branch = !matches!(source, Source::Files(_));
        let selection = match &source {
            Source::Git(selection) => selection.clone(),
            Source::Patches(_) | Source::Files(_) => Selection::Uncommitted,
        };
        let root = repository.as_ref().map_or(folder, |repository| &repository.root).to_owned();
        let name =
            branch.or_else(|| Some(repository.as_ref()?.branch(&selection))).unwrap_or_default();
        let snapshot = repository.as_ref().filter(|_| is_from_git || has_tools);
        let snapshot = snapshot.map(|it| Snapshot::take(it, &selection, limits)).transpose()?;

        let mut checkout = Checkout::default();
        let mut images = Vec::new();
        match source {
            Source::Git(_) => {
                checkout.title = selection.describe(&name);
                snapshot.iter().try_for_each(|snapshot| snapshot.add_to(&mut checkout, limits))?;
            }
            Source::Patches(patches) => {
                for (name, text) in &patches {
                    add_patch(&mut checkout, name, text, limits)?;
                }
            }
            Source::Files(documents) => {
                for document in documents {
                    let document = named_from_root(document, folder, &root);
                    images.extend(add_document(&mut checkout, document, limits)?);
                }
            }
        }
        checkout.guidance = Repository::guidance_in(&root, limits)?;
        if let Some(repository) = &repository {
            leave_out_filtered(&mut checkout, &mut images, repository)?;
        }
        screen(&mut checkout, limits)?;

        let suffix = if is_of_branch { "" } else { Change::DOCUMENTS_SUFFIX };
        let key = |id: String| format!("{}@{id}{suffix}", clip(&name, BRANCH_BYTES));
        let id = repository.as_ref().map(Repository::id);
        let is_newest = selection.is_of_working_tree()
            || repository
                .iter()
                .any(|it| it.is_tip_of_other_branch(&name, checkout.commit.as_deref()));
        Ok(Self {
            branch: key(id.unwrap_or_else(|| Repository::id_of(&folder.to_string_lossy()))),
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

    /// A zip of the files in which findings' lines are looked for. It also notes in the checkout what
    /// has become of the files of the `earlier` findings.
    pub fn archive(
        &mut self,
        earlier: &[Finding],
        has_tools: bool,
        limits: &Limits,
    ) -> Result<Option<Vec<u8>>, InvalidInput> {
        let Some(snapshot) = &self.snapshot else { return Ok(None) };
        let places =
            earlier.iter().flat_map(|it| it.places.iter().cloned().chain([it.first_place()]));
        let mut wanted: BTreeSet<String> = places.map(|place| place.file).collect();
        if self.is_from_git {
            self.checkout.gone = snapshot.missing(&wanted)?;
        }
        if self.may_be_superseded {
            self.checkout.superseded = snapshot.differing(&wanted)?;
        }
        wanted.extend(self.checkout.files.iter().map(|file| file.path.clone()));
        snapshot.archive((!has_tools).then_some(&wanted), limits).map(Some)
    }
}

fn named_from_root(mut document: Document, folder: &Path, root: &Path) -> Document {
    let path = folder.join(document.title()).canonicalize().ok();
    let in_root = path.as_ref().and_then(|path| path.strip_prefix(root).ok());
    let name = in_root.map(|path| path.display().to_string()).filter(|path| !path.is_empty());
    document.name = name.or(document.name);
    document
}

/// A patch that git has made with `textconv`, or a file that is named, has the decrypted text.
fn leave_out_filtered(
    checkout: &mut Checkout,
    images: &mut Vec<Document>,
    repository: &Repository,
) -> Result<(), InvalidInput> {
    let mut paths: Vec<String> = checkout.files.iter().map(|file| file.path.clone()).collect();
    paths.push(Repository::GUIDANCE.to_owned());
    let filtered = repository.filtered(paths.iter().map(String::as_bytes))?;
    for file in checkout.files.extract_if(.., |file| filtered.contains(file.path.as_bytes())) {
        checkout.unread.push(unread::filtered(file.path));
    }
    unread::distrust_new_filters(checkout);
    images.retain(|image| !filtered.contains(image.title().as_bytes()));
    checkout.guidance.take_if(|_| filtered.contains(Repository::GUIDANCE.as_bytes()));
    Ok(())
}
