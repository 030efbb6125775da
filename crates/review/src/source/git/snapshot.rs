//! The state to be reviewed, as the index of a scratch repository.

use std::{ffi::OsStr, fs, io, os::unix::ffi::OsStrExt, path::Path, process::Command};

use protocol::{Checkout, InvalidInput, Limits, UnreadFile};
use tempfile::TempDir;

use super::{
    Repository, Revisions, Selection,
    command::{git, items, output, text},
    staging::largest_folders,
};
use crate::source::{add_patch, refusal, too_long, unread};

/// They decide which files count as changed, and none of them names a program.
const SETTINGS: &str =
    r"^core\.(autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode|excludesfile)$";

pub struct Snapshot {
    scratch: TempDir,
    pub(super) repository: Repository,
    settings: Vec<String>,
    revisions: Revisions,
    pub(super) unread: Vec<UnreadFile>,
}

impl Snapshot {
    pub fn take(
        repository: &Repository,
        selection: &Selection,
        limits: &Limits,
    ) -> Result<Self, InvalidInput> {
        let mut settings = repository.git(&["config", "-z", "--get-regexp", SETTINGS]);
        let settings = output(&mut settings, &[], usize::MAX).unwrap_or_default();
        let mut snapshot = Self {
            revisions: repository.revisions(selection)?,
            scratch: TempDir::new().map_err(no_scratch)?,
            repository: repository.clone(),
            settings: items(&settings).map(|item| lossy(item).replacen('\n', "=", 1)).collect(),
            unread: Vec::new(),
        };
        let format = text(&mut repository.git(&["rev-parse", "--show-object-format"]))?;
        let mut init =
            snapshot.git(&["init", "-q", "--template=", &format!("--object-format={format}")]);
        text(init.env_remove("GIT_WORK_TREE"))?;
        let [objects, index, exclude] =
            ["objects", "index", "info/exclude"].map(|name| repository.git_path(name));
        snapshot.borrow_objects(&objects?, &exclude?).map_err(no_scratch)?;
        match (selection.head(), &snapshot.revisions.head) {
            (Some(_), Some(commit)) => drop(snapshot.list(&["read-tree", commit])?),
            _ => snapshot.copy_index(&index?).map_err(no_scratch)?,
        }
        if selection.is_of_working_tree() {
            snapshot.stage_working_tree(limits)?;
        }
        let conflicts = snapshot.list(&["ls-files", "-z", "--unmerged"])?;
        let paths =
            items(&conflicts).filter_map(|item| item.splitn(2, |byte| *byte == b'\t').nth(1));
        snapshot
            .unread
            .extend(paths.map(|path| unread::text(lossy(path), "It has merge conflicts.")));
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
        let own = |name: &str| self.scratch.path().join(name);
        fs::create_dir_all(own("info"))?;
        fs::write(own("objects/info/alternates"), objects.as_os_str().as_bytes())?;
        fs::write(own("info/exclude"), fs::read(exclude).unwrap_or_default())?;
        // Otherwise a change could hide its own lines, by calling them binary in .gitattributes.
        fs::write(own("info/attributes"), "* !diff\n")
    }

    fn copy_index(&self, index: &Path) -> io::Result<()> {
        let Ok(about) = fs::metadata(index) else { return Ok(()) };
        let own = self.scratch.path().join("index");
        fs::copy(index, &own)?;
        // Git looks again at each file that is as new as the index.
        fs::File::options().write(true).open(own)?.set_modified(about.modified()?)?;
        for entry in fs::read_dir(index.parent().unwrap_or(index))?.flatten() {
            if entry.file_name().as_bytes().starts_with(b"sharedindex.") {
                fs::copy(entry.path(), self.scratch.path().join(entry.file_name()))?;
            }
        }
        Ok(())
    }

    /// `git diff` between the base and this state, without the files in `left_out`.
    fn diff(
        &self,
        flags: &[&str],
        left_out: &[&[u8]],
        most: usize,
    ) -> Result<Vec<u8>, InvalidInput> {
        let mut diff = self.git(&["diff", "--cached", "--diff-filter=u", "--no-ext-diff"]);
        diff.args(["--no-textconv", "--ignore-submodules=dirty"]).args(flags);
        diff.args(&self.revisions.base).arg("--");
        for path in left_out {
            diff.arg(OsStr::from_bytes(&[b":(exclude,literal)", *path].concat()));
        }
        output(&mut diff, &[], most).map_err(|error| self.explain_missing_objects(error))
    }

    /// Fetching would run the programs that the repository names, so it is left to the user.
    fn explain_missing_objects(&self, error: InvalidInput) -> InvalidInput {
        let promisors =
            ["config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"];
        let Revisions { base: Some(base), head: Some(head) } = &self.revisions else {
            return error;
        };
        if text(&mut self.repository.git(&promisors)).is_err() {
            return error;
        }
        refusal(format!(
            "This is a partial clone, and it lacks some of the files to compare. Fetch them with \
             `git diff --stat {base} {head}`, and review again."
        ))
    }

    /// Adds what differs from the base.
    pub fn add_to(&self, checkout: &mut Checkout, limits: &Limits) -> Result<(), InvalidInput> {
        let names = self.diff(&["--name-only", "--no-renames", "-z"], &[], usize::MAX)?;
        let filtered = Vec::from_iter(self.repository.filtered(items(&names))?);
        let patch =
            self.diff(&["--find-renames", "--unified=10"], &filtered, limits.change_bytes)?;
        if patch.len() > limits.change_bytes {
            let size = |path: &[u8]| {
                let about =
                    fs::symlink_metadata(self.repository.root.join(OsStr::from_bytes(path)));
                about.map_or(0, |about| about.len())
            };
            let largest = largest_folders(items(&names).map(|path| (path, size(path))));
            return Err(refusal(format!("{} {largest}", too_long(limits).message)));
        }
        checkout.unread.extend(self.unread.iter().cloned());
        checkout.unread.extend(filtered.into_iter().map(|path| unread::filtered(lossy(path))));
        checkout.commit.clone_from(&self.revisions.head);
        if let Some(head) = &self.revisions.head {
            let uncommitted = self.list(&["diff-index", "--cached", "--name-only", head, "--"])?;
            checkout.uncommitted = !uncommitted.is_empty();
        }
        add_patch(checkout, "git's diff", &documents::patch_text(&patch), limits)
    }
}

pub(super) fn lossy(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into_owned()
}

pub(super) fn no_scratch(error: io::Error) -> InvalidInput {
    refusal(format!("A temporary copy of the repository cannot be made: {error}."))
}
