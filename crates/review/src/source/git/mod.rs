//! Reads a git repository without writing to it or running any program that it configures.
//!
//! Hooks, filters, diff drivers and the file system monitor all run programs that a repository
//! names. The repository itself is therefore asked only for names, ids and settings. Every command
//! that reads its files runs in a [`TemporaryGitRepository`]: an empty repository that borrows its objects and
//! has a copy of its index.

mod base;
mod command;
mod diff;
mod files;
mod snapshot;
mod staging;

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Component, Path, PathBuf},
    process::Command,
};

use protocol::{InvalidInput, text::headline};
use sha2::{Digest, Sha256};

use self::command::{git, output, text};
pub use self::{
    files::{MAX_PATH_BYTES, SnapshotScope},
    snapshot::TemporaryGitRepository,
};
use crate::source::invalid_diff;

/// Which changes in a git repository are to be reviewed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum GitChangeSelection {
    /// All uncommitted changes, including untracked files.
    Uncommitted,
    Staged,
    /// All changes since the merge base of this ref and `HEAD`, whether committed or not.
    Since(String),
    /// The changes that one commit makes to its first parent.
    Commit(String),
    /// The range `A..B`: all changes in `B` since its merge base with `A`.
    Range(String),
}

/// The commit ids that a [`GitChangeSelection`] resolves to. Both are `None` in a repository with no
/// commits.
struct CommitRange {
    base: Option<String>,
    head: Option<String>,
}

#[derive(Debug, Clone)]
pub struct GitRepository {
    pub root: PathBuf,
    /// The folder in which the command was run. Inside a git hook, git's environment variables are
    /// relative to it.
    folder: PathBuf,
}

impl GitRepository {
    pub fn find(folder: &Path) -> Result<Self, InvalidInput> {
        match text(git(folder).args(["rev-parse", "--show-toplevel"])) {
            Ok(root) => Ok(Self { root: root.into(), folder: folder.to_owned() }),
            Err(error) if error.message.contains("not a git repository") => {
                Err(invalid_diff(format!(
                    "{} is not in a git repository. Name the files to review, or pass --diff FILE.",
                    folder.display()
                )))
            }
            Err(error) => Err(error),
        }
    }

    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = git(&self.folder);
        command.args(arguments);
        command
    }

    /// Returns the path at which this working tree keeps one of git's own files, such as `index`.
    fn git_path(&self, name: &str) -> Result<PathBuf, InvalidInput> {
        Ok(self.folder.join(text(&mut self.git(&["rev-parse", "--git-path", name]))?))
    }

    pub(super) fn commit(&self, name: &str) -> Option<String> {
        let name = format!("{name}^{{commit}}");
        text(&mut self.git(&["rev-parse", "-q", "--verify", "--end-of-options", &name])).ok()
    }

    fn current_branch(&self) -> Option<String> {
        text(&mut self.git(&["symbolic-ref", "--short", "-q", "HEAD"])).ok()
    }

    /// Returns the name of the branch that `selection` belongs to or, if there is none, the id of
    /// its commit.
    pub fn branch(&self, selection: &GitChangeSelection) -> String {
        let head = selection.head().map_or("HEAD", |(_, name)| name);
        let name = head.strip_prefix("refs/heads/").unwrap_or(head);
        if self.commit(&format!("refs/heads/{name}")).is_some() && !name.contains(['~', '^', '@']) {
            return name.to_owned();
        }
        let commit = self.commit(head);
        let current = self.current_branch().filter(|_| commit == self.commit("HEAD"));
        current.or(commit).unwrap_or_default()
    }

    /// Whether `commit` is the tip of `branch`, and that branch is not checked out. A checked-out
    /// branch may have newer changes in the working tree.
    pub fn is_tip_of_other_branch(&self, branch: &str, commit: Option<&str>) -> bool {
        self.current_branch().as_deref() != Some(branch)
            && commit.is_some()
            && self.commit(&format!("refs/heads/{branch}")).as_deref() == commit
    }

    /// Returns the address of the remote `origin`.
    pub fn remote(&self) -> Option<String> {
        text(&mut self.git(&["config", "--get", "remote.origin.url"])).ok()
    }

    /// Returns an id that distinguishes this repository from others with the same branch names.
    /// Clones of one remote share the id, whether they use SSH or HTTPS.
    pub fn id(&self) -> String {
        let Some(url) = self.remote() else { return Self::id_of(&self.root.to_string_lossy()) };
        if let Ok(folder) = self.root.join(&url).canonicalize() {
            return Self::id_of(&folder.to_string_lossy());
        }
        // Credentials are dropped, because the URL in a CI job may contain that job's own token.
        let address = url.rsplit("://").next().and_then(|it| it.rsplit('@').next()).unwrap_or(&url);
        let (host, path) = address.split_once([':', '/']).unwrap_or((address, ""));
        let has_port = url.contains("://") && address[host.len()..].starts_with(':');
        let path = if has_port { path.split_once('/').map_or("", |(_, path)| path) } else { path };
        let path = path.trim_matches('/').trim_end_matches(".git");
        Self::id_of(&format!("{host}/{path}").to_lowercase())
    }

    /// Returns the id under which this repository's reviews are stored in database schema version
    /// 11 and earlier.
    pub fn former_id(&self) -> Option<String> {
        Some(Self::id_of(self.remote()?.rsplit('@').next()?))
    }

    /// Returns the members of `paths`, which are relative to the root, that have a git filter. The
    /// working tree's copy of such a file differs from the committed one, and may be decrypted.
    pub fn filtered<'a>(
        &self,
        paths: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<BTreeSet<&'a [u8]>, InvalidInput> {
        let as_path = |path| Path::new(OsStr::from_bytes(path));
        let is_inside = |path: &&'a [u8]| {
            !path.is_empty()
                && as_path(*path).components().all(|it| matches!(it, Component::Normal(_)))
        };
        let paths: Vec<&[u8]> = paths.into_iter().filter(is_inside).collect();
        let mut input = Vec::new();
        for path in &paths {
            input.extend(self.root.join(as_path(path)).as_os_str().as_bytes());
            input.push(0);
        }
        let mut filtered = BTreeSet::new();
        // The index is consulted too, so that an unstaged edit to `.gitattributes` cannot remove a
        // filter.
        for source in [None, Some("--cached")] {
            let mut check =
                self.git(&["-c", "core.fsmonitor=false", "check-attr", "-z", "--stdin"]);
            let printed = output(check.args(source).arg("filter"), &input, usize::MAX)?;
            // For each path, `git check-attr` prints three NUL-terminated fields: the path, the
            // attribute's name and its value.
            let values = printed.split(|byte| *byte == 0).skip(2).step_by(3);
            let has_filter = |value: &[u8]| !matches!(value, b"unspecified" | b"unset" | b"");
            filtered
                .extend(paths.iter().zip(values).filter(|(_, it)| has_filter(it)).map(|it| it.0));
        }
        Ok(filtered)
    }

    pub fn id_of(place: &str) -> String {
        format!("{:x}", Sha256::digest(place))[..12].to_owned()
    }

    fn revisions(&self, selection: &GitChangeSelection) -> Result<CommitRange, InvalidInput> {
        let (field, head_name) = selection.head().unwrap_or(("base", "HEAD"));
        let refuse = |name: &str, reason: &str| {
            InvalidInput::new(field, format!("{:?} {reason}", headline(name, 100)))
        };
        let commit = |name: &str| {
            let missing = "is not a branch, a tag or a commit here. Fetch it first.";
            self.commit(name).ok_or_else(|| refuse(name, missing))
        };
        let since = |name: &str| {
            let merge_base =
                text(&mut self.git(&["merge-base", &commit(name)?, &commit(head_name)?]));
            let unrelated = format!(
                "has no commit in common with {head_name}. In a shallow clone, fetch more history."
            );
            merge_base.map(Some).map_err(|_| refuse(name, &unrelated))
        };

        let base = match selection {
            GitChangeSelection::Uncommitted | GitChangeSelection::Staged => self.commit("HEAD"),
            GitChangeSelection::Since(name) => since(name)?,
            GitChangeSelection::Range(range) => {
                let ends =
                    range_ends(range).ok_or_else(|| refuse(range, "is no range. Write A..B."))?;
                since(ends.0)?
            }
            GitChangeSelection::Commit(name) => {
                // In a shallow clone, only the raw commit object shows whether the commit has a
                // parent.
                let stored = text(&mut self.git(&["cat-file", "commit", &commit(name)?]))?;
                let mut headers = stored.lines().take_while(|line| !line.is_empty());
                let parent = headers.find_map(|line| line.strip_prefix("parent "));
                let shallow =
                    || refuse(name, "has no parent in this shallow clone. Fetch more history.");
                parent.map(|parent| self.commit(parent).ok_or_else(shallow)).transpose()?
            }
        };
        Ok(CommitRange { base, head: self.commit(head_name) })
    }
}

/// Splits `A..B` or `A...B` into its two ends. An omitted end means `HEAD`, as it does in git.
fn range_ends(range: &str) -> Option<(&str, &str)> {
    let (start, end) = range.split_once("...").or_else(|| range.split_once(".."))?;
    let [start, end] = [start, end].map(|name| if name.is_empty() { "HEAD" } else { name });
    Some((start, end))
}

impl GitChangeSelection {
    /// Returns the name of the option that made this selection and the name of its last commit, or
    /// `None` if the selection does not end at a commit.
    fn head(&self) -> Option<(&'static str, &str)> {
        match self {
            Self::Commit(name) => Some(("commit", name)),
            Self::Range(range) => Some(("range", range_ends(range).map_or(range, |(_, end)| end))),
            Self::Uncommitted | Self::Staged | Self::Since(_) => None,
        }
    }

    pub fn is_of_working_tree(&self) -> bool {
        matches!(self, Self::Uncommitted | Self::Since(_))
    }

    pub fn describe(&self, branch: &str) -> String {
        match self {
            Self::Uncommitted => format!("the uncommitted changes on {branch}"),
            Self::Staged => format!("the staged changes on {branch}"),
            Self::Since(base) => format!("the changes on {branch} since {}", headline(base, 60)),
            Self::Commit(name) => format!("commit {}", headline(name, 60)),
            Self::Range(range) => format!("the commits {}", headline(range, 100)),
        }
    }
}
