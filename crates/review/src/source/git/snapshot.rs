//! Captures the state to be reviewed in the index of a temporary git repository.

use std::{ffi::OsStr, fs, io, os::unix::ffi::OsStrExt, path::Path, process::Command};

use protocol::{ConfiguredLimits, InvalidInput, LocalChangeUpload, UnreviewedFile};
use tempfile::TempDir;

use super::{
    CommitRange, GitChangeSelection, GitRepository,
    command::{git, output, split_nul, text},
    staging::largest_folders,
};
use crate::source::{add_patch, change_too_large, invalid_diff, unread};

/// Matches the git settings that are copied to the temporary repository. They decide which files
/// count as changed, and none of them names a program.
const COPIED_SETTINGS: &str =
    r"^core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile)$";

/// A temporary git repository whose index holds the state to be reviewed. It borrows the objects of
/// the real repository, but none of its hooks or filters.
pub struct TemporaryGitRepository {
    scratch: TempDir,
    pub(super) repository: GitRepository,
    settings: Vec<String>,
    revisions: CommitRange,
    pub(super) unread: Vec<UnreviewedFile>,
}

impl TemporaryGitRepository {
    pub fn take(
        repository: &GitRepository,
        selection: &GitChangeSelection,
        limits: &ConfiguredLimits,
    ) -> Result<Self, InvalidInput> {
        let mut settings = repository.git(&["config", "-z", "--get-regexp", COPIED_SETTINGS]);
        let settings = output(&mut settings, &[], usize::MAX).unwrap_or_default();
        let mut snapshot = Self {
            revisions: repository.revisions(selection)?,
            scratch: TempDir::new().map_err(scratch_error)?,
            repository: repository.clone(),
            settings: split_nul(&settings)
                .map(|item| lossy_string(item).replacen('\n', "=", 1))
                .collect(),
            unread: Vec::new(),
        };

        let format = text(&mut repository.git(&["rev-parse", "--show-object-format"]))?;
        let mut init =
            snapshot.git(&["init", "-q", "--template=", &format!("--object-format={format}")]);
        text(init.env_remove("GIT_WORK_TREE"))?;
        let [objects, index, exclude] =
            ["objects", "index", "info/exclude"].map(|name| repository.git_path(name));
        snapshot.borrow_objects(&objects?, &exclude?).map_err(scratch_error)?;
        match (selection.head(), &snapshot.revisions.head) {
            (Some(_), Some(commit)) => drop(snapshot.list(&["read-tree", commit])?),
            _ => snapshot.copy_index(&index?).map_err(scratch_error)?,
        }
        if selection.is_of_working_tree() {
            snapshot.stage_working_tree(limits)?;
        }

        let conflicts = snapshot.list(&["ls-files", "-z", "--unmerged"])?;
        let paths =
            split_nul(&conflicts).filter_map(|item| item.splitn(2, |byte| *byte == b'\t').nth(1));
        snapshot
            .unread
            .extend(paths.map(|path| unread::text(lossy_string(path), "It has merge conflicts.")));
        Ok(snapshot)
    }

    pub(super) fn git(&self, arguments: &[&str]) -> Command {
        let root = &self.repository.root;
        let mut command = git(root);
        for (name, _) in
            std::env::vars_os().filter(|(name, _)| name.as_bytes().starts_with(b"GIT_"))
        {
            command.env_remove(name);
        }
        command.env("GIT_DIR", self.scratch.path()).env("GIT_WORK_TREE", root);
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        command.args(self.settings.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command
    }

    pub(super) fn list(&self, arguments: &[&str]) -> Result<Vec<u8>, InvalidInput> {
        output(&mut self.git(arguments), &[], usize::MAX)
    }

    fn borrow_objects(&self, objects: &Path, exclude: &Path) -> io::Result<()> {
        let scratch_path = |name: &str| self.scratch.path().join(name);
        fs::create_dir_all(scratch_path("info"))?;
        fs::write(scratch_path("objects/info/alternates"), objects.as_os_str().as_bytes())?;
        fs::write(scratch_path("info/exclude"), fs::read(exclude).unwrap_or_default())?;
        // This stops a change from hiding its own lines by marking them as binary in
        // `.gitattributes`.
        fs::write(scratch_path("info/attributes"), "* !diff\n")
    }

    fn copy_index(&self, index: &Path) -> io::Result<()> {
        let Ok(metadata) = fs::metadata(index) else { return Ok(()) };
        let scratch_path = self.scratch.path().join("index");
        fs::copy(index, &scratch_path)?;
        // The copy keeps the modification time, because git re-reads every file that is at least as
        // new as the index.
        fs::File::options().write(true).open(scratch_path)?.set_modified(metadata.modified()?)?;
        for entry in fs::read_dir(index.parent().unwrap_or(index))?.flatten() {
            if entry.file_name().as_bytes().starts_with(b"sharedindex.") {
                fs::copy(entry.path(), self.scratch.path().join(entry.file_name()))?;
            }
        }
        Ok(())
    }

    /// Runs `git diff` between the base commit and the reviewed state, excluding the files in
    /// `left_out`.
    fn diff(
        &self,
        flags: &[&str],
        left_out: &[&[u8]],
        max_bytes: usize,
    ) -> Result<Vec<u8>, InvalidInput> {
        let mut diff = self.git(&["diff", "--cached", "--diff-filter=u", "--no-ext-diff"]);
        diff.args(["--no-textconv", "--ignore-submodules=dirty"]).args(flags);
        diff.args(&self.revisions.base).arg("--");
        for path in left_out {
            diff.arg(OsStr::from_bytes(&[b":(exclude,literal)", *path].concat()));
        }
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

    /// Adds the differences between the base commit and the reviewed state to `upload`.
    pub fn add_to(
        &self,
        upload: &mut LocalChangeUpload,
        limits: &ConfiguredLimits,
    ) -> Result<(), InvalidInput> {
        let names = self.diff(&["--name-only", "--no-renames", "-z"], &[], usize::MAX)?;
        let filtered = Vec::from_iter(self.repository.filtered(split_nul(&names))?);
        let patch =
            self.diff(&["--find-renames", "--unified=10"], &filtered, limits.change_bytes)?;
        if patch.len() > limits.change_bytes {
            let size = |path: &[u8]| {
                let metadata =
                    fs::symlink_metadata(self.repository.root.join(OsStr::from_bytes(path)));
                metadata.map_or(0, |metadata| metadata.len())
            };
            let largest = largest_folders(split_nul(&names).map(|path| (path, size(path))));
            return Err(invalid_diff(format!("{} {largest}", change_too_large(limits).message)));
        }
        upload.unread.extend(self.unread.iter().cloned());
        upload.unread.extend(filtered.into_iter().map(|path| unread::filtered(lossy_string(path))));
        upload.commit.clone_from(&self.revisions.head);
        if let Some(head) = &self.revisions.head {
            let uncommitted = self.list(&["diff-index", "--cached", "--name-only", head, "--"])?;
            upload.uncommitted = !uncommitted.is_empty();
        }
        add_patch(upload, "git's diff", &documents::patch_text(&patch), limits)
    }
}

pub(super) fn lossy_string(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into_owned()
}

pub(super) fn scratch_error(error: io::Error) -> InvalidInput {
    invalid_diff(format!("A temporary copy of the repository cannot be made: {error}."))
}
