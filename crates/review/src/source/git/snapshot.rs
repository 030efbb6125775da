//! Captures the state to be reviewed in the index of a temporary git repository.

use std::{
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Command,
};

use protocol::{ConfiguredLimits, InvalidInput, UnreviewedFile};
use tempfile::TempDir;

use super::{
    CommitRange, GitChangeSelection, GitRepository,
    command::{git, output, split_nul, text},
};
use crate::source::{invalid_diff, unread};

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
    pub(super) revisions: CommitRange,
    pub(super) unread: Vec<UnreviewedFile>,
}

impl TemporaryGitRepository {
    /// Captures the state that `selection` ends at. Untracked files are part of a working tree
    /// only if `with_untracked` is set.
    pub fn take(
        repository: &GitRepository,
        selection: &GitChangeSelection,
        with_untracked: bool,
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
            snapshot.stage_working_tree(with_untracked, limits)?;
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

    pub(super) fn scratch_path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn borrow_objects(&self, objects: &Path, exclude: &Path) -> io::Result<()> {
        fs::create_dir_all(self.scratch_path("info"))?;
        fs::write(self.scratch_path("objects/info/alternates"), objects.as_os_str().as_bytes())?;
        fs::write(self.scratch_path("info/exclude"), fs::read(exclude).unwrap_or_default())?;
        fs::write(self.scratch_path("info/attributes"), super::diff::attributes())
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
}

pub(super) fn lossy_string(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into_owned()
}

pub(super) fn scratch_error(error: io::Error) -> InvalidInput {
    invalid_diff(format!("A temporary copy of the repository cannot be made: {error}."))
}
