//! Stages the working tree in the temporary repository's index. `git add` is not used, because it
//! runs git in each submodule with that submodule's own configuration.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs,
    io::{self, Read},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use protocol::{
    ConfiguredLimits, InvalidInput, UnreviewedFile,
    text::{count, size},
};
use sha2::{Digest, Sha256};

use super::{
    TemporaryGitRepository,
    command::{output, split_nul},
    snapshot::lossy_string,
};
use crate::source::{change_too_large, invalid_diff, unread, validate_file_count};

/// Git treats a file as binary if it has a NUL byte within this many bytes of its start.
const BINARY_TEST_BYTES: u64 = 8_000;
const LFS_POINTER_BYTES: usize = 1_024;
const MAX_FOLDERS_NAMED: usize = 3;

/// Whether a changed path is added to the index, removed from it, or reported as unread.
enum ChangedPathStagingAction {
    Present,
    Gone,
    Unread(UnreviewedFile),
}

impl TemporaryGitRepository {
    pub(super) fn stage_working_tree(
        &mut self,
        with_untracked: bool,
        limits: &ConfiguredLimits,
    ) -> Result<(), InvalidInput> {
        let mut untracked = Vec::new();
        if with_untracked {
            untracked = self.list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        }
        let tracked = self.list(&["ls-files", "-z", "--modified", "--deleted"])?;
        let paths: BTreeSet<&[u8]> = split_nul(&untracked).chain(split_nul(&tracked)).collect();
        let filtered = self.repository.filtered(paths.iter().copied())?;
        let plain =
            |list| split_nul(list).filter(|path| !filtered.contains(path)).collect::<Vec<_>>();
        self.validate_size(&plain(&untracked), &plain(&tracked), limits)?;

        let mut gone = Vec::new();
        let mut present = Vec::new();
        for path in paths {
            match self.staging_action(path, filtered.contains(path), limits) {
                Some(ChangedPathStagingAction::Present) => present.extend([path, b"\0"]),
                Some(ChangedPathStagingAction::Gone) => gone.extend([path, b"\0"]),
                Some(ChangedPathStagingAction::Unread(unread)) => self.unread.push(unread),
                None => {}
            }
        }
        for (flag, paths) in [("--force-remove", gone), ("--add", present)] {
            let mut update = self.git(&["update-index", flag, "--replace", "-z", "--stdin"]);
            output(&mut update, &paths.concat(), usize::MAX)?;
        }
        Ok(())
    }

    fn absolute_path(&self, path: &[u8]) -> PathBuf {
        self.repository.root.join(OsStr::from_bytes(path))
    }

    /// Rejects a working tree that is far over the limits, before git spends time on it.
    fn validate_size(
        &self,
        untracked: &[&[u8]],
        tracked: &[&[u8]],
        limits: &ConfiguredLimits,
    ) -> Result<(), InvalidInput> {
        let bytes =
            |path: &[u8]| fs::symlink_metadata(self.absolute_path(path)).map_or(0, |it| it.len());
        let sizes: Vec<(&[u8], u64)> = untracked.iter().map(|path| (*path, bytes(path))).collect();
        let refuse = |reason: String| {
            let all = sizes.iter().copied().chain(tracked.iter().map(|path| (*path, bytes(path))));
            let advice =
                "Add what is not yours to .gitignore, or stage the change and pass --staged.";
            invalid_diff(format!("{reason} {} {advice}", largest_folders(all)))
        };
        let files = untracked.len() + BTreeSet::from_iter(tracked).len();
        validate_file_count(files, limits).map_err(|error| refuse(error.message))?;
        if sizes.iter().map(|(_, bytes)| bytes).sum::<u64>() > limits.repository_bytes {
            let limit = size(limits.repository_bytes);
            return Err(refuse(format!(
                "The untracked files are over the limit of {limit} (limits.repository_bytes)."
            )));
        }
        let is_sent = |(path, bytes): &&(&[u8], u64)| {
            *bytes <= limits.file_bytes as u64 && !is_binary(&self.absolute_path(path))
        };
        let text_bytes: u64 = sizes.iter().filter(is_sent).map(|(_, bytes)| bytes).sum();
        if text_bytes > limits.change_bytes as u64 {
            return Err(refuse(change_too_large(limits).message));
        }
        Ok(())
    }

    /// Decides how to stage `path`. Returns `None` for a Git LFS file that only appears to have
    /// changed.
    fn staging_action(
        &self,
        path: &[u8],
        is_filtered: bool,
        limits: &ConfiguredLimits,
    ) -> Option<ChangedPathStagingAction> {
        if path.ends_with(b"/") {
            return Some(ChangedPathStagingAction::Unread(UnreviewedFile::new(
                lossy_string(path),
                "It is another git repository.",
            )));
        }
        let full_path = self.absolute_path(path);
        let mut folders =
            full_path.ancestors().skip(1).take_while(|it| *it != self.repository.root);
        let is_behind_link = folders.any(Path::is_symlink);
        let Some(metadata) = fs::symlink_metadata(&full_path).ok().filter(|_| !is_behind_link)
        else {
            return Some(ChangedPathStagingAction::Gone);
        };
        if metadata.is_dir() {
            return Some(if full_path.join(".git").exists() {
                ChangedPathStagingAction::Present
            } else {
                ChangedPathStagingAction::Gone
            });
        }
        if is_filtered {
            let is_same = metadata.is_file() && self.matches_lfs_pointer(path, metadata.len());
            return (!is_same)
                .then(|| ChangedPathStagingAction::Unread(unread::filtered(lossy_string(path))));
        }
        Some(if metadata.is_symlink() {
            ChangedPathStagingAction::Present
        } else if !metadata.is_file() || fs::File::open(&full_path).is_err() {
            ChangedPathStagingAction::Unread(unread::text(
                lossy_string(path),
                "It cannot be opened.",
            ))
        } else if metadata.len() <= limits.file_bytes as u64 {
            ChangedPathStagingAction::Present
        } else if is_binary(&full_path) {
            ChangedPathStagingAction::Unread(unread::binary(lossy_string(path)))
        } else {
            let limit = size(limits.file_bytes as u64);
            let reason =
                format!("It is over the limit of {limit} for one file (limits.file_bytes).");
            ChangedPathStagingAction::Unread(unread::text(lossy_string(path), reason))
        })
    }

    /// Whether the index has a Git LFS pointer to exactly the contents that the working tree has.
    fn matches_lfs_pointer(&self, path: &[u8], bytes: u64) -> bool {
        let mut show = self.git(&["cat-file", "blob"]);
        show.arg(OsStr::from_bytes(&[b":0:", path].concat()));
        let pointer = lossy_string(&output(&mut show, &[], LFS_POINTER_BYTES).unwrap_or_default());
        let field = |name: &str| pointer.lines().find_map(|line| line.strip_prefix(name));
        let digest = || {
            let mut hasher = Sha256::new();
            io::copy(&mut fs::File::open(self.absolute_path(path)).ok()?, &mut hasher).ok()?;
            Some(format!("{:x}", hasher.finalize()))
        };
        field("size ") == Some(&bytes.to_string())
            && field("oid sha256:").is_some_and(|id| digest().is_some_and(|own| own == id))
    }
}

fn is_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    let file = path.symlink_metadata().is_ok_and(|it| it.is_file()).then(|| fs::File::open(path));
    let read =
        file.and_then(|file| file.ok()?.take(BINARY_TEST_BYTES).read_to_end(&mut start).ok());
    read.is_some() && start.contains(&0)
}

/// Returns a sentence that names the largest top-level folders or files among `sizes`.
pub(super) fn largest_folders<'a>(sizes: impl Iterator<Item = (&'a [u8], u64)>) -> String {
    let mut folders: BTreeMap<&[u8], (u64, u64)> = BTreeMap::new();
    for (path, bytes) in sizes {
        let folder = path.split_inclusive(|byte| *byte == b'/').next().unwrap_or(path);
        let (total, files) = folders.entry(folder).or_default();
        *total += bytes;
        *files += 1;
    }
    let mut folders = Vec::from_iter(folders);
    // Each file counts as an extra 1,000 bytes, so that a folder of many small files ranks high.
    folders.sort_by_key(|(_, (bytes, files))| std::cmp::Reverse(bytes + 1_000 * files));
    let named = folders.iter().take(MAX_FOLDERS_NAMED).map(|(folder, (bytes, files))| {
        format!("{} ({}, {})", lossy_string(folder), count(*files, "file"), size(*bytes))
    });
    format!("The most is in {}.", named.collect::<Vec<_>>().join(", "))
}
