//! Putting the working tree into a snapshot's index. `git add` is not used, because it runs git in each
//! submodule, with that one's configuration.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs,
    io::{self, Read},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use protocol::{
    InvalidInput, Limits, UnreadFile,
    text::{count, size},
};
use sha2::{Digest, Sha256};

use super::{
    Snapshot,
    command::{items, output},
    snapshot::lossy,
};
use crate::source::{check_file_count, refusal, too_long, unread};

/// Git calls a file binary if it has a zero among this many bytes.
const BINARY_TEST_BYTES: u64 = 8_000;
const LFS_POINTER_BYTES: usize = 1_024;
const FOLDERS_NAMED: usize = 3;

enum Entry {
    Present,
    Gone,
    Unread(UnreadFile),
}

impl Snapshot {
    pub(super) fn stage_working_tree(&mut self, limits: &Limits) -> Result<(), InvalidInput> {
        let untracked = self.list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let tracked = self.list(&["ls-files", "-z", "--modified", "--deleted"])?;
        let paths: BTreeSet<&[u8]> = items(&untracked).chain(items(&tracked)).collect();
        let filtered = self.repository.filtered(paths.iter().copied())?;
        let plain = |list| items(list).filter(|path| !filtered.contains(path)).collect::<Vec<_>>();
        self.check_size(&plain(&untracked), &plain(&tracked), limits)?;

        let mut gone = Vec::new();
        let mut present = Vec::new();
        for path in paths {
            match self.entry(path, filtered.contains(path), limits) {
                Some(Entry::Present) => present.extend([path, b"\0"]),
                Some(Entry::Gone) => gone.extend([path, b"\0"]),
                Some(Entry::Unread(unread)) => self.unread.push(unread),
                None => {}
            }
        }
        for (flag, paths) in [("--force-remove", gone), ("--add", present)] {
            let mut update = self.git(&["update-index", flag, "--replace", "-z", "--stdin"]);
            output(&mut update, &paths.concat(), usize::MAX)?;
        }
        Ok(())
    }

    fn place_of(&self, path: &[u8]) -> PathBuf {
        self.repository.root.join(OsStr::from_bytes(path))
    }

    /// Refuses what is far too much before git has spent time on it.
    fn check_size(
        &self,
        untracked: &[&[u8]],
        tracked: &[&[u8]],
        limits: &Limits,
    ) -> Result<(), InvalidInput> {
        let bytes =
            |path: &[u8]| fs::symlink_metadata(self.place_of(path)).map_or(0, |it| it.len());
        let sizes: Vec<(&[u8], u64)> = untracked.iter().map(|path| (*path, bytes(path))).collect();
        let refuse = |why: String| {
            let all = sizes.iter().copied().chain(tracked.iter().map(|path| (*path, bytes(path))));
            let advice =
                "Add what is not yours to .gitignore, or stage the change and pass --staged.";
            refusal(format!("{why} {} {advice}", largest_folders(all)))
        };
        let files = untracked.len() + BTreeSet::from_iter(tracked).len();
        check_file_count(files, limits).map_err(|error| refuse(error.message))?;
        if sizes.iter().map(|(_, bytes)| bytes).sum::<u64>() > limits.repository_bytes {
            let limit = size(limits.repository_bytes);
            return Err(refuse(format!(
                "The untracked files are over the limit of {limit} (limits.repository_bytes)."
            )));
        }
        let is_sent = |(path, bytes): &&(&[u8], u64)| {
            *bytes <= limits.file_bytes as u64 && !is_binary(&self.place_of(path))
        };
        let text_bytes: u64 = sizes.iter().filter(is_sent).map(|(_, bytes)| bytes).sum();
        if text_bytes > limits.change_bytes as u64 {
            return Err(refuse(too_long(limits).message));
        }
        Ok(())
    }

    /// `None` for a file that only seems to have changed.
    fn entry(&self, path: &[u8], is_filtered: bool, limits: &Limits) -> Option<Entry> {
        if path.ends_with(b"/") {
            return Some(Entry::Unread(UnreadFile::new(
                lossy(path),
                "It is another git repository.",
            )));
        }
        let place = self.place_of(path);
        let mut folders = place.ancestors().skip(1).take_while(|it| *it != self.repository.root);
        let is_behind_link = folders.any(Path::is_symlink);
        let Some(about) = fs::symlink_metadata(&place).ok().filter(|_| !is_behind_link) else {
            return Some(Entry::Gone);
        };
        if about.is_dir() {
            return Some(if place.join(".git").exists() { Entry::Present } else { Entry::Gone });
        }
        if is_filtered {
            let is_same = about.is_file() && self.matches_lfs_pointer(path, about.len());
            return (!is_same).then(|| Entry::Unread(unread::filtered(lossy(path))));
        }
        Some(if about.is_symlink() {
            Entry::Present
        } else if !about.is_file() || fs::File::open(&place).is_err() {
            Entry::Unread(unread::text(lossy(path), "It cannot be opened."))
        } else if about.len() <= limits.file_bytes as u64 {
            Entry::Present
        } else if is_binary(&place) {
            Entry::Unread(unread::binary(lossy(path)))
        } else {
            let limit = size(limits.file_bytes as u64);
            let reason =
                format!("It is over the limit of {limit} for one file (limits.file_bytes).");
            Entry::Unread(unread::text(lossy(path), reason))
        })
    }

    /// Whether the index has a Git LFS pointer to exactly what the working tree has.
    fn matches_lfs_pointer(&self, path: &[u8], bytes: u64) -> bool {
        let mut show = self.git(&["cat-file", "blob"]);
        show.arg(OsStr::from_bytes(&[b":0:", path].concat()));
        let pointer = lossy(&output(&mut show, &[], LFS_POINTER_BYTES).unwrap_or_default());
        let field = |name: &str| pointer.lines().find_map(|line| line.strip_prefix(name));
        let digest = || {
            let mut hasher = Sha256::new();
            io::copy(&mut fs::File::open(self.place_of(path)).ok()?, &mut hasher).ok()?;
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

/// A sentence that names the folders, or the files at the root, that have the most of these bytes.
pub(super) fn largest_folders<'a>(sizes: impl Iterator<Item = (&'a [u8], u64)>) -> String {
    let mut folders: BTreeMap<&[u8], (u64, u64)> = BTreeMap::new();
    for (path, bytes) in sizes {
        let folder = path.split_inclusive(|byte| *byte == b'/').next().unwrap_or(path);
        let (total, files) = folders.entry(folder).or_default();
        *total += bytes;
        *files += 1;
    }
    let mut folders = Vec::from_iter(folders);
    // A file costs something however small it is.
    folders.sort_by_key(|(_, (bytes, files))| std::cmp::Reverse(bytes + 1_000 * files));
    let named = folders.iter().take(FOLDERS_NAMED).map(|(folder, (bytes, files))| {
        format!("{} ({}, {})", lossy(folder), count(*files, "file"), size(*bytes))
    });
    format!("The most is in {}.", named.collect::<Vec<_>>().join(", "))
}
