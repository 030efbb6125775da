//! Builds the archive of whole files that is stored with a review, and compares the reviewed state
//! with the working tree.

use std::collections::BTreeSet;

use protocol::{ConfiguredLimits, InvalidInput};

use super::{
    TemporaryGitRepository,
    command::{output, split_nul},
    snapshot::scratch_error,
};
use crate::source::{RepositoryZip, archive::validate_size, invalid_diff, with_masked_keys};

/// The size limit for a file that is archived only because it is near a requested file.
const MAX_NEIGHBOUR_BYTES: usize = 200_000;

/// A file in git's index, with the id of its blob.
struct GitIndexEntry<'a> {
    id: &'a str,
    path: &'a str,
    mode: &'a str,
}

/// Parses the output of `git ls-files --stage` into entries, each with whether it is free of merge
/// conflicts. Each line holds `MODE ID STAGE`, a tab and the path.
fn parse_index_entries(listed: &[u8]) -> impl Iterator<Item = (GitIndexEntry<'_>, bool)> {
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

    /// Returns a zip of every file or, if `requested` is given, of those files and as many nearby
    /// files as the limits on a change allow. Links, submodules, files with a git filter and secret
    /// files are left out, and keys are masked.
    pub fn archive(
        &self,
        requested: Option<&BTreeSet<String>>,
        limits: &ConfiguredLimits,
    ) -> Result<Vec<u8>, InvalidInput> {
        let listed = self.list(&["ls-files", "-z", "--stage"])?;
        let merged = parse_index_entries(&listed)
            .filter_map(|(entry, is_merged)| is_merged.then_some(entry));
        let mut entries: Vec<GitIndexEntry> = merged.collect();
        entries.retain(|it| it.mode.starts_with("100") && !documents::has_secret_name(it.path));
        if let Some(requested) = requested {
            entries = self.with_neighbours(entries, requested, limits)?;
        }
        validate_size(entries.len(), 0, limits).map_err(invalid_diff)?;
        let filtered = self.repository.filtered(entries.iter().map(|it| it.path.as_bytes()))?;
        entries.retain(|entry| !filtered.contains(entry.path.as_bytes()));
        let max_bytes = usize::try_from(limits.repository_bytes).unwrap_or(usize::MAX);
        let blobs = self.cat_files("--batch=%(objectsize)", &entries, max_bytes)?;
        validate_size(0, blobs.len() as u64, limits).map_err(invalid_diff)?;

        let mut files = Vec::new();
        let mut rest = &blobs[..];
        for GitIndexEntry { path, mode, .. } in entries {
            let header = rest.split(|byte| *byte == b'\n').next().unwrap_or_default();
            rest = rest.get(header.len() + 1..).unwrap_or_default();
            // In a partial clone, git may not have downloaded this file's contents.
            let Some(bytes) = parse_size(header) else { continue };
            let contents = rest.get(..bytes).unwrap_or_default();
            rest = rest.get(bytes + 1..).unwrap_or_default();
            let is_needed = requested.is_none_or(|requested| requested.contains(path));
            let has_key = documents::contains_secret(contents);
            let is_binary = contents.contains(&0);
            if is_binary && (has_key || !is_needed) {
                continue;
            }
            let contents = if has_key {
                with_masked_keys(&documents::patch_text(contents)).into_bytes()
            } else {
                contents.to_vec()
            };
            files.push(sandbox::WorkspaceFile {
                path: path.to_owned(),
                contents,
                executable: mode == "100755",
            });
        }
        RepositoryZip::pack(&files).map_err(scratch_error)
    }

    /// Returns the `requested` entries, and the entries nearest to them that fit within the limits.
    /// A seat may quote a file that the change does not touch, and that is most likely a nearby
    /// one.
    fn with_neighbours<'a>(
        &self,
        entries: Vec<GitIndexEntry<'a>>,
        requested: &BTreeSet<String>,
        limits: &ConfiguredLimits,
    ) -> Result<Vec<GitIndexEntry<'a>>, InvalidInput> {
        let folders_of = |path| str::match_indices(path, '/').map(move |(index, _)| &path[..index]);
        let folders: BTreeSet<&str> =
            requested.iter().flat_map(|path| folders_of(path.as_str())).collect();
        let (mut kept, mut others): (Vec<GitIndexEntry>, Vec<GitIndexEntry>) =
            entries.into_iter().partition(|entry| requested.contains(entry.path));
        others.sort_by_cached_key(|entry| {
            let own = entry.path.match_indices('/').map(|(index, _)| &entry.path[..index]);
            let shared = own.filter(|folder| folders.contains(folder)).count();
            (std::cmp::Reverse(shared), entry.path.matches('/').count())
        });
        others
            .truncate(limits.change_files.min(limits.repository_files.saturating_sub(kept.len())));

        let sizes = self.cat_files("--batch-check=%(objectsize)", &others, usize::MAX)?;
        let mut bytes_left = limits.change_bytes.min((limits.repository_bytes / 2) as usize);
        for (entry, size) in others.into_iter().zip(sizes.split(|byte| *byte == b'\n')) {
            if let Some(bytes) =
                parse_size(size).filter(|bytes| *bytes <= MAX_NEIGHBOUR_BYTES.min(bytes_left))
            {
                bytes_left -= bytes;
                kept.push(entry);
            }
        }
        Ok(kept)
    }

    fn cat_files(
        &self,
        flag: &str,
        entries: &[GitIndexEntry],
        max_bytes: usize,
    ) -> Result<Vec<u8>, InvalidInput> {
        let ids: String = entries.iter().flat_map(|entry| [entry.id, "\n"]).collect();
        output(&mut self.git(&["cat-file", flag]), ids.as_bytes(), max_bytes)
    }
}

fn parse_size(line: &[u8]) -> Option<usize> {
    str::from_utf8(line).ok()?.parse().ok()
}
