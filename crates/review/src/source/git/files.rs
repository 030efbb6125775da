//! Lists and reads the whole files that are stored with a review, and compares the reviewed state
//! with the working tree.

use std::collections::BTreeSet;

use base64::{Engine as _, prelude::BASE64_STANDARD};
use protocol::{ConfiguredLimits, InvalidInput, SnapshotFile, text::size};

use super::{
    TemporaryGitRepository,
    command::{output, split_nul},
};
use crate::source::{invalid_diff, with_masked_keys};

/// The size limit for a file that the change does not touch, unless the seats have a shell.
const MAX_OTHER_FILE_BYTES: u64 = 2_000_000;
/// The longest path that a snapshot holds.
pub const MAX_PATH_BYTES: usize = 1_000;

/// How much of the repository is stored with a review.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SnapshotScope {
    /// The changed files and their neighbours, in which only code looks for quoted lines.
    Neighbours,
    /// The text files, which seats read and search.
    Text,
    /// Every file, since seats with a shell get a copy to work in.
    Everything,
}

/// A file in git's index, with the id of its blob.
pub(super) struct GitIndexEntry<'a> {
    pub id: &'a str,
    pub path: &'a str,
    mode: &'a str,
}

/// Parses the output of `git ls-files --stage` into entries, each with whether it is free of merge
/// conflicts. Each line holds `MODE ID STAGE`, a tab and the path.
pub(super) fn parse_index_entries(
    listed: &[u8],
) -> impl Iterator<Item = (GitIndexEntry<'_>, bool)> {
    split_nul(listed).filter_map(|item| {
        let (metadata, path) = str::from_utf8(item).ok()?.split_once('\t')?;
        let mut fields = metadata.split(' ');
        let entry = GitIndexEntry { mode: fields.next()?, id: fields.next()?, path };
        Some((entry, fields.next()? == "0"))
    })
}

impl TemporaryGitRepository {
    /// Returns the members of `paths` that do not exist in the version of the repository that is
    /// being reviewed.
    pub fn missing(&self, paths: &BTreeSet<String>) -> Result<Vec<String>, InvalidInput> {
        let listed = self.list(&["ls-files", "-z", "--stage"])?;
        let mut present: BTreeSet<&str> =
            parse_index_entries(&listed).map(|(entry, _)| entry.path).collect();
        present.extend(self.unread.iter().map(|unread| unread.file.as_str()));
        Ok(paths.iter().filter(|path| !present.contains(path.as_str())).cloned().collect())
    }

    /// Returns the members of `paths` that differ between the working tree and the version of the
    /// repository that is being reviewed.
    pub fn differing(&self, paths: &BTreeSet<String>) -> Result<Vec<String>, InvalidInput> {
        let listed = self.list(&["ls-files", "-z", "--modified", "--deleted"])?;
        let modified: BTreeSet<&[u8]> = split_nul(&listed).collect();
        let mut differing = self.missing(paths)?;
        differing.retain(|path| self.repository.root.join(path).exists());
        differing.extend(paths.iter().filter(|path| modified.contains(path.as_bytes())).cloned());
        Ok(differing)
    }

    /// Lists the files to store, without their contents: those in `needed`, and then the others,
    /// nearest first, as far as the limits allow. Links, submodules, files with a git filter, secret
    /// files and withheld ones are left out. Also returns a note for the report if a limit was
    /// reached.
    pub fn list_files(
        &self,
        needed: &BTreeSet<String>,
        is_withheld: impl Fn(&str) -> bool,
        scope: SnapshotScope,
        limits: &ConfiguredLimits,
    ) -> Result<(Vec<SnapshotFile>, Option<String>), InvalidInput> {
        let listed = self.list(&["ls-files", "-z", "--stage"])?;
        let merged = parse_index_entries(&listed)
            .filter_map(|(entry, is_merged)| is_merged.then_some(entry));
        let mut entries: Vec<GitIndexEntry> = merged.collect();
        entries.retain(|it| {
            it.mode.starts_with("100")
                && it.path.len() <= MAX_PATH_BYTES
                && !documents::has_secret_name(it.path)
                && !is_withheld(it.path)
        });
        sort_nearest_first(&mut entries, needed);

        let (max_files, mut bytes_left) = match scope {
            SnapshotScope::Neighbours => (
                (limits.change_files + needed.len()).min(limits.repository_files),
                limits.repository_bytes.min(limits.change_bytes as u64),
            ),
            SnapshotScope::Text | SnapshotScope::Everything => {
                (limits.repository_files, limits.repository_bytes)
            }
        };
        let total = entries.len();
        let mut limit_reached =
            (total > max_files).then(|| format!("{max_files} files (limits.repository_files)"));
        entries.truncate(max_files);
        let filtered = self.repository.filtered(entries.iter().map(|it| it.path.as_bytes()))?;
        entries.retain(|entry| !filtered.contains(entry.path.as_bytes()));

        let ids: Vec<&str> = entries.iter().map(|entry| entry.id).collect();
        let sizes = self.cat_files("--batch-check=%(objectsize)", &ids, usize::MAX)?;
        let mut files = Vec::new();
        for (GitIndexEntry { id, path, mode }, size_line) in
            entries.into_iter().zip(sizes.split(|byte| *byte == b'\n'))
        {
            // In a partial clone, git may not have downloaded this file's contents.
            let Some(bytes) = parse_size(size_line).map(|bytes| bytes as u64) else { continue };
            let is_needed = needed.contains(path);
            let max_bytes = if is_needed { limits.file_bytes as u64 } else { MAX_OTHER_FILE_BYTES };
            if scope != SnapshotScope::Everything && bytes > max_bytes {
                continue;
            }
            if bytes > bytes_left && !(is_needed && scope == SnapshotScope::Neighbours) {
                limit_reached =
                    Some(format!("{} (limits.repository_bytes)", size(limits.repository_bytes)));
                continue;
            }
            bytes_left = bytes_left.saturating_sub(bytes);
            files.push(SnapshotFile {
                path: path.to_owned(),
                digest: id.to_owned(),
                executable: mode == "100755",
                ..SnapshotFile::default()
            });
        }
        files.sort_by(|first, second| first.path.cmp(&second.path));

        let note = match (limit_reached, scope) {
            (Some(limit), SnapshotScope::Everything) => {
                return Err(invalid_diff(format!(
                    "The copy of the repository is over the limit of {limit}. Raise that, or review without --tools."
                )));
            }
            (Some(limit), SnapshotScope::Text) => Some(format!(
                "The repository is over the limit of {limit}, so seats can read only the {} of its {total} files that are nearest to the change.",
                files.len()
            )),
            _ => None,
        };
        Ok((files, note))
    }

    /// Gives the files at `indexes` their contents, with any keys masked. A binary file among them
    /// is removed from `files` instead, unless `scope` includes it and it holds no key.
    pub fn add_contents(
        &self,
        files: &mut Vec<SnapshotFile>,
        indexes: &[usize],
        scope: SnapshotScope,
    ) -> Result<(), InvalidInput> {
        let ids: Vec<String> = indexes.iter().map(|index| files[*index].digest.clone()).collect();
        let mut left_out = BTreeSet::new();
        self.read_blobs(
            &Vec::from_iter(ids.iter().map(String::as_str)),
            usize::MAX,
            |position, contents| {
                let file = &mut files[indexes[position]];
                let has_key = documents::contains_secret(contents);
                if contents.contains(&0) && (has_key || scope != SnapshotScope::Everything) {
                    left_out.insert(file.path.clone());
                } else if has_key {
                    file.text = Some(with_masked_keys(&documents::patch_text(contents)));
                } else if let Some(text) =
                    str::from_utf8(contents).ok().filter(|text| !text.contains('\0'))
                {
                    file.text = Some(text.to_owned());
                } else {
                    file.base64 = Some(BASE64_STANDARD.encode(contents));
                }
            },
        )?;
        files.retain(|file| !left_out.contains(&file.path));
        Ok(())
    }

    /// Calls `visit` with the index and the contents of each blob in `ids` that git has, until
    /// `max_bytes` have been read.
    pub(super) fn read_blobs(
        &self,
        ids: &[&str],
        max_bytes: usize,
        mut visit: impl FnMut(usize, &[u8]),
    ) -> Result<(), InvalidInput> {
        let blobs = self.cat_files("--batch=%(objectsize)", ids, max_bytes)?;
        let mut rest = &blobs[..];
        for index in 0..ids.len() {
            let header = rest.split(|byte| *byte == b'\n').next().unwrap_or_default();
            rest = rest.get(header.len() + 1..).unwrap_or_default();
            let Some(bytes) = parse_size(header) else { continue };
            visit(index, rest.get(..bytes).unwrap_or(rest));
            rest = rest.get(bytes + 1..).unwrap_or_default();
        }
        Ok(())
    }

    fn cat_files(
        &self,
        flag: &str,
        ids: &[&str],
        max_bytes: usize,
    ) -> Result<Vec<u8>, InvalidInput> {
        let ids: String = ids.iter().flat_map(|id| [*id, "\n"]).collect();
        output(&mut self.git(&["cat-file", "--buffer", flag]), ids.as_bytes(), max_bytes)
    }
}

/// Puts the `needed` entries first, and then those that share the most folders with one of them.
fn sort_nearest_first(entries: &mut [GitIndexEntry], needed: &BTreeSet<String>) {
    fn folders_of(path: &str) -> impl Iterator<Item = &str> {
        path.match_indices('/').map(|(index, _)| &path[..index])
    }
    let folders: BTreeSet<&str> = needed.iter().flat_map(|path| folders_of(path)).collect();
    entries.sort_by_cached_key(|entry| {
        let shared = folders_of(entry.path).filter(|folder| folders.contains(folder)).count();
        (!needed.contains(entry.path), std::cmp::Reverse(shared), entry.path.matches('/').count())
    });
}

fn parse_size(line: &[u8]) -> Option<usize> {
    str::from_utf8(line).ok()?.parse().ok()
}
