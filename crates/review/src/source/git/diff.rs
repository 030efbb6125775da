//! Computes the differences between the base commit and the reviewed state.

use std::{collections::BTreeSet, ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use protocol::{ChangedFile, ConfiguredLimits, InvalidInput, LocalChangeUpload, UnreviewedFile};

use super::{
    CommitRange, TemporaryGitRepository,
    command::{output, split_nul, text},
    snapshot::lossy_string,
    staging::largest_folders,
};
use crate::source::{
    FileSelection, add_patch, change_too_large, invalid_diff, selection::summarised, unread,
    validate_file_count,
};

const CONTEXT_LINES: &str = "--unified=10";
/// How much a hunk may grow to show its enclosing function. Where git finds no function, as in a
/// data file, it would otherwise add the whole file.
const MAX_FUNCTION_BYTES: usize = 8_000;

/// The extensions for which each of git's built-in drivers knows where a function starts.
const FUNCTION_DRIVERS: [(&str, &str); 14] = [
    ("bash", "sh bash"),
    ("cpp", "c cc cpp cxx h hpp"),
    ("csharp", "cs"),
    ("elixir", "ex exs"),
    ("golang", "go"),
    ("java", "java"),
    ("javascript", "js jsx mjs cjs ts tsx"),
    ("kotlin", "kt kts"),
    ("markdown", "md"),
    ("perl", "pl pm"),
    ("php", "php"),
    ("python", "py"),
    ("ruby", "rb"),
    ("rust", "rs"),
];
/// The driver for JavaScript, which git lacks. It takes a declaration at the top level, or a method.
const JAVASCRIPT_DRIVER: &str = "diff.javascript.xfuncname=!^[ \t]*(if|for|while|switch|catch)[ (]\n\
    ^[A-Za-z_$].*$\n\
    ^[ \t]{1,4}((async|static|get|set|public|private|protected) )*[A-Za-z_$#][A-Za-z0-9_$]*\\([^()]*\\)[^;=]*\\{[ \t]*$";

/// Returns the attributes that override the repository's own. They also stop a change from hiding
/// its lines by marking them as binary in `.gitattributes`.
pub(super) fn attributes() -> String {
    let mut attributes = "* !diff\n".to_owned();
    for (driver, extensions) in FUNCTION_DRIVERS {
        for extension in extensions.split(' ') {
            attributes += &format!("*.{extension} diff={driver}\n");
        }
    }
    attributes
}

impl TemporaryGitRepository {
    /// Runs `git diff` between the base commit and the reviewed state, for `paths` or else for all.
    fn diff(
        &self,
        flags: &[&str],
        paths: &[&[u8]],
        max_bytes: usize,
    ) -> Result<Vec<u8>, InvalidInput> {
        let mut diff =
            self.git(&["--literal-pathspecs", "-c", JAVASCRIPT_DRIVER, "diff", "--cached"]);
        diff.args([
            "--diff-filter=u",
            "--no-ext-diff",
            "--no-textconv",
            "--ignore-submodules=dirty",
        ])
        .args(flags);
        diff.args(&self.revisions.base)
            .arg("--")
            .args(paths.iter().map(|path| OsStr::from_bytes(path)));
        output(&mut diff, &[], max_bytes).map_err(|error| self.explain_missing_objects(error))
    }

    /// Replaces `error` with advice to fetch the missing objects if the repository is a partial
    /// clone. Fetching would run programs that the repository names, so it is left to the user.
    fn explain_missing_objects(&self, error: InvalidInput) -> InvalidInput {
        let promisors =
            ["config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"];
        let CommitRange { base: Some(base), head: Some(head) } = &self.revisions else {
            return error;
        };
        if text(&mut self.repository.git(&promisors)).is_err() {
            return error;
        }
        invalid_diff(format!(
            "This is a partial clone, and it lacks some of the files to compare. Fetch them with \
             `git diff --stat {base} {head}`, and review again."
        ))
    }

    /// Adds the differences between the base commit and the reviewed state to `upload`. With
    /// `shows_functions`, each hunk is widened to the function around it.
    pub fn add_to(
        &self,
        upload: &mut LocalChangeUpload,
        selection: &FileSelection,
        shows_functions: bool,
        limits: &ConfiguredLimits,
    ) -> Result<(), InvalidInput> {
        upload.unread.extend(self.unread.iter().cloned());
        upload.commit.clone_from(&self.revisions.head);
        if let Some(head) = &self.revisions.head {
            let uncommitted = self.list(&["diff-index", "--cached", "--name-only", head, "--"])?;
            upload.uncommitted = !uncommitted.is_empty();
        }
        let names = self.diff(&["--name-only", "--no-renames", "-z"], &[], usize::MAX)?;
        let changed: Vec<&[u8]> = split_nul(&names).collect();
        let paths = self.select(&changed, upload, selection, limits)?;
        if paths.is_empty() {
            return Ok(());
        }

        // Files that are only moved count twice here, but need no path on the command line unless
        // something is left out.
        let pathspec = if paths.len() == changed.len() { &[] } else { &paths[..] };
        validate_file_count(pathspec.len() / 2, limits)?;
        let patch = self.diff(&["--find-renames", CONTEXT_LINES], pathspec, limits.change_bytes)?;
        if patch.len() > limits.change_bytes {
            let size = |path: &[u8]| {
                let metadata =
                    fs::symlink_metadata(self.repository.root.join(OsStr::from_bytes(path)));
                metadata.map_or(0, |metadata| metadata.len())
            };
            let largest = largest_folders(paths.iter().map(|path| (*path, size(path))));
            return Err(invalid_diff(format!("{} {largest}", change_too_large(limits).message)));
        }
        let (patch, notes) = documents::patch_text_and_notes(&patch);
        upload.notes.extend(notes);
        add_patch(upload, "git's diff", &patch, limits)?;

        if shows_functions {
            let flags = ["--find-renames", CONTEXT_LINES, "--function-context"];
            let wide_patch = self.diff(&flags, pathspec, limits.change_bytes)?;
            if wide_patch.len() <= limits.change_bytes {
                let mut wide = LocalChangeUpload::default();
                add_patch(&mut wide, "git's diff", &documents::patch_text(&wide_patch), limits)?;
                widen(&mut upload.files, wide.files);
            }
        }
        Ok(())
    }

    /// Returns the members of `changed` that are to be sent, and lists the others as unread.
    fn select<'a>(
        &self,
        changed: &[&'a [u8]],
        upload: &mut LocalChangeUpload,
        selection: &FileSelection,
        limits: &ConfiguredLimits,
    ) -> Result<Vec<&'a [u8]>, InvalidInput> {
        let filtered = self.repository.filtered(changed.iter().copied())?;
        let named: BTreeSet<&str> =
            changed.iter().filter_map(|path| str::from_utf8(path).ok()).collect();
        let base = self
            .base_files(&named, limits.repository_bytes as usize)
            .map_err(|error| self.explain_missing_objects(error))?;
        let mut sent = Vec::new();
        let mut left_out = Vec::new();
        for path in changed {
            let name = lossy_string(path);
            if filtered.contains(path) {
                upload.unread.push(unread::filtered(name));
            } else if let Some(reason) = selection.reason(
                &name,
                base.marked.get(&name).copied(),
                !base.existing.contains(&name),
            ) {
                left_out.push(UnreviewedFile::new(name, reason));
            } else {
                sent.push(*path);
            }
        }
        upload.unread.extend(summarised(left_out));
        Ok(sent)
    }

    /// Whether the reviewed state already has the changes of `patch`.
    pub fn contains_patch(&self, patch: &[u8]) -> bool {
        output(&mut self.git(&["apply", "--check", "--reverse", "--cached"]), patch, usize::MAX)
            .is_ok()
    }
}

/// Replaces each of `files` with its version in `wide`, unless that is much larger.
fn widen(files: &mut [ChangedFile], wide: Vec<ChangedFile>) {
    for (file, wide) in files.iter_mut().zip(wide) {
        let max_bytes = file.bytes() + MAX_FUNCTION_BYTES * file.hunks.len();
        if wide.path == file.path && wide.bytes() <= max_bytes {
            *file = wide;
        }
    }
}
