//! The whole files that a review keeps of a snapshot.

use std::collections::BTreeSet;

use protocol::{InvalidInput, Limits};

use super::{
    Snapshot,
    command::{items, output},
    snapshot::no_scratch,
};
use crate::source::{Archive, archive::check_size, refusal, with_masked_keys};

/// A larger file is kept only if the review has a reason to want it.
const NEIGHBOUR_BYTES: usize = 200_000;

struct Entry<'a> {
    id: &'a str,
    path: &'a str,
    mode: &'a str,
}

/// Each line of `git ls-files --stage` is `MODE ID STAGE`, a tab and the path.
fn entries(listed: &[u8]) -> impl Iterator<Item = (Entry<'_>, bool)> {
    items(listed).filter_map(|item| {
        let (about, path) = str::from_utf8(item).ok()?.split_once('\t')?;
        let mut fields = about.split(' ');
        let entry = Entry { mode: fields.next()?, id: fields.next()?, path };
        Some((entry, fields.next()? == "0"))
    })
}

impl Snapshot {
    /// Those of `paths` that this state does not have.
    pub fn missing(&self, paths: &BTreeSet<String>) -> Result<Vec<String>, InvalidInput> {
        let listed = self.list(&["ls-files", "-z", "--stage"])?;
        let mut present: BTreeSet<&str> = entries(&listed).map(|(entry, _)| entry.path).collect();
        present.extend(self.unread.iter().map(|unread| unread.file.as_str()));
        Ok(paths.iter().filter(|path| !present.contains(path.as_str())).cloned().collect())
    }

    /// Those of `paths` that the working tree has in another state.
    pub fn differing(&self, paths: &BTreeSet<String>) -> Result<Vec<String>, InvalidInput> {
        let listed = self.list(&["ls-files", "-z", "--modified", "--deleted"])?;
        let modified: BTreeSet<&[u8]> = items(&listed).collect();
        let mut differing = self.missing(paths)?;
        differing.retain(|path| self.repository.root.join(path).exists());
        differing.extend(paths.iter().filter(|path| modified.contains(path.as_bytes())).cloned());
        Ok(differing)
    }

    /// A zip of every file or, if some are `wanted`, of those and as many of their neighbours as a
    /// change may have. Links, submodules, filtered files and secrets are left out, and keys are masked.
    pub fn archive(
        &self,
        wanted: Option<&BTreeSet<String>>,
        limits: &Limits,
    ) -> Result<Vec<u8>, InvalidInput> {
        let listed = self.list(&["ls-files", "-z", "--stage"])?;
        let merged = entries(&listed).filter_map(|(entry, is_merged)| is_merged.then_some(entry));
        let mut entries: Vec<Entry> = merged.collect();
        entries.retain(|it| it.mode.starts_with("100") && !documents::has_secret_name(it.path));
        if let Some(wanted) = wanted {
            entries = self.with_neighbours(entries, wanted, limits)?;
        }
        check_size(entries.len(), 0, limits).map_err(refusal)?;
        let filtered = self.repository.filtered(entries.iter().map(|it| it.path.as_bytes()))?;
        entries.retain(|entry| !filtered.contains(entry.path.as_bytes()));
        let most = usize::try_from(limits.repository_bytes).unwrap_or(usize::MAX);
        let blobs = self.cat_files("--batch=%(objectsize)", &entries, most)?;
        check_size(0, blobs.len() as u64, limits).map_err(refusal)?;

        let mut files = Vec::new();
        let mut rest = &blobs[..];
        for Entry { path, mode, .. } in entries {
            let header = rest.split(|byte| *byte == b'\n').next().unwrap_or_default();
            rest = rest.get(header.len() + 1..).unwrap_or_default();
            // A partial clone lacks the files outside its checkout.
            let Some(bytes) = parse_size(header) else { continue };
            let contents = rest.get(..bytes).unwrap_or_default();
            rest = rest.get(bytes + 1..).unwrap_or_default();
            let is_needed = wanted.is_none_or(|wanted| wanted.contains(path));
            let contents = match (documents::holds_secret(contents), contents.contains(&0)) {
                (has_key, true) if has_key || !is_needed => continue,
                (true, _) => with_masked_keys(&documents::patch_text(contents)).into_bytes(),
                (false, _) => contents.to_vec(),
            };
            files.push(sandbox::File {
                path: path.to_owned(),
                contents,
                executable: mode == "100755",
            });
        }
        Archive::pack(&files).map_err(no_scratch)
    }

    /// A seat may quote a file that the change does not touch, and most likely one near it.
    fn with_neighbours<'a>(
        &self,
        entries: Vec<Entry<'a>>,
        wanted: &BTreeSet<String>,
        limits: &Limits,
    ) -> Result<Vec<Entry<'a>>, InvalidInput> {
        let folders_of = |path| str::match_indices(path, '/').map(move |(at, _)| &path[..at]);
        let folders: BTreeSet<&str> =
            wanted.iter().flat_map(|path| folders_of(path.as_str())).collect();
        let (mut kept, mut others): (Vec<Entry>, Vec<Entry>) =
            entries.into_iter().partition(|entry| wanted.contains(entry.path));
        others.sort_by_cached_key(|entry| {
            let own = entry.path.match_indices('/').map(|(at, _)| &entry.path[..at]);
            let shared = own.filter(|folder| folders.contains(folder)).count();
            (std::cmp::Reverse(shared), entry.path.matches('/').count())
        });
        others
            .truncate(limits.change_files.min(limits.repository_files.saturating_sub(kept.len())));
        let sizes = self.cat_files("--batch-check=%(objectsize)", &others, usize::MAX)?;
        let mut room = limits.change_bytes.min((limits.repository_bytes / 2) as usize);
        for (entry, size) in others.into_iter().zip(sizes.split(|byte| *byte == b'\n')) {
            if let Some(bytes) =
                parse_size(size).filter(|bytes| *bytes <= NEIGHBOUR_BYTES.min(room))
            {
                room -= bytes;
                kept.push(entry);
            }
        }
        Ok(kept)
    }

    fn cat_files(
        &self,
        flag: &str,
        entries: &[Entry],
        most: usize,
    ) -> Result<Vec<u8>, InvalidInput> {
        let ids: String = entries.iter().flat_map(|entry| [entry.id, "\n"]).collect();
        output(&mut self.git(&["cat-file", flag]), ids.as_bytes(), most)
    }
}

fn parse_size(line: &[u8]) -> Option<usize> {
    str::from_utf8(line).ok()?.parse().ok()
}
