//! The input of a review: a diff, or whole files.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Finding, PullRequest, SessionId};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Change {
    pub files: Vec<ChangedFile>,
    pub unread: Vec<UnreviewedFile>,
    /// The branch under review. Reviews of the same branch share their findings. Any text after an
    /// `@` names the repository.
    pub branch: Option<String>,
    /// The repository's rules for reviewers, such as its `REVIEW.md`, as they were before the change.
    pub guidance: Option<String>,
    /// The messages of the commits under review.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub commit_messages: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequest>,
    /// The id of the stored files of the repository, as they are after the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
    /// The digest of a zip that holds those files instead, in a review of database schema 17 or
    /// earlier.
    pub archive: Option<String>,
    /// Whether seats are given tools with which to read and search `snapshot`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_searchable: bool,
    /// Sentences about how the change was read, such as which files `snapshot` lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// A digest of the seats, the focus and everything else that steers the review. A later review
    /// skips the files that this one read only if it has the same digest.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub settings_digest: String,
    /// The finished review that has already read the files whose `part` is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_before: Option<SessionId>,
    /// The findings of earlier reviews, in the state that they had when this review started.
    pub earlier: Vec<Finding>,
    /// An obsolete field that is always empty. Data from database schema version 11 or earlier has
    /// copies of other reviews' findings here, including private ones, so the stored value is
    /// ignored.
    #[serde(skip_deserializing)]
    pub dormant: Vec<Finding>,
    /// The findings that are known before any seat reads the change: leaked keys, and findings that
    /// are dismissed for the whole repository. They get their ids when they are first merged with
    /// the findings that the seats report.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub found_at_start: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Whether the change also includes uncommitted edits on top of `commit`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uncommitted: bool,
    /// A digest of the change, which is the same for two reviews of the same code.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub digest: String,
    /// The files of which the branch has a newer version than the one reviewed. If this review
    /// closes an earlier finding in one of them, later reviews still treat that finding as open.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub superseded: Vec<String>,
}

/// One file of a change. A large change is split into parts that each fit one model call. A file
/// that spans several parts, or that several commits of a series change, is listed once for each
/// part or commit.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ChangedFile {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    /// Facts that the diff's lines do not show, such as `new file` or `made executable`.
    pub notes: Vec<String>,
    pub hunks: Vec<Hunk>,
    /// The part of the change that the file belongs to, counting from 1. One model call reads one
    /// part. It is 0 for a file that is not read again, because it is the same as in an earlier review.
    pub part: u32,
    /// A hash of the whole file as it is after the change, if the review has it.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub digest: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Hunk {
    pub old_start: u32,
    pub new_start: u32,
    /// The hunk's lines, each of which starts with `+`, `-` or a space.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DiffLine<'a> {
    /// The line number in the old file for a removed line, and in the new file for any other line.
    pub number: u32,
    /// The line's prefix in the diff: `+`, `-` or a space.
    pub mark: char,
    pub text: &'a str,
}

/// A file of the change that was left out of the review, with the reason.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnreviewedFile {
    pub file: String,
    pub reason: String,
    /// Whether the file may be source code that should have been read, which prevents the review
    /// from passing the `--fail-on` check.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blocks: bool,
}

impl Change {
    /// The suffix that is added to the branch name in a review of whole files, so that its findings
    /// are kept apart from those of the branch's code.
    pub const DOCUMENTS_SUFFIX: &str = " files";

    /// The names of the files that hold a repository's rules for reviewers.
    pub const RULE_FILES: [&str; 3] = ["REVIEW.md", "AGENTS.md", "CLAUDE.md"];

    pub fn parts(&self) -> u32 {
        self.files.iter().map(|file| file.part).max().unwrap_or(1).max(1)
    }

    /// Returns the repository that follows the `@` in the branch name, if there is one.
    pub fn repository(&self) -> Option<&str> {
        let (_, repository) = self.branch.as_deref()?.rsplit_once('@')?;
        Some(repository.trim_end_matches(Self::DOCUMENTS_SUFFIX))
    }

    /// Whether the change consists of whole files rather than a diff.
    pub fn is_whole_files(&self) -> bool {
        !self.files.is_empty() && self.files.iter().all(ChangedFile::is_document)
    }

    /// Returns the distinct paths of the files that an earlier review has read as they are now.
    pub fn paths_read_before(&self) -> std::collections::BTreeSet<&str> {
        let files = self.files.iter().filter(|file| self.read_before.is_some() && file.part == 0);
        files.map(|file| &*file.path).collect()
    }

    /// Returns the distinct paths of the changed files.
    pub fn paths(&self) -> std::collections::BTreeSet<&str> {
        self.files.iter().map(|file| &*file.path).collect()
    }
}

impl ChangedFile {
    pub const NEW: &str = "new file";
    pub const DELETED: &str = "deleted";

    pub fn has_note(&self, note: &str) -> bool {
        self.notes.iter().any(|own| own == note)
    }

    /// Whether the file is reviewed whole rather than as a diff.
    pub fn is_document(&self) -> bool {
        let mut lines = self.hunks.iter().flat_map(Hunk::lines);
        !self.hunks.is_empty() && lines.all(|line| line.mark == ' ')
    }

    /// Joins the file's `notes` (such as `new file`), and any rename, into one phrase.
    pub fn note(&self) -> String {
        let renamed = self.renamed_from.iter().map(|from| format!("renamed from {from}"));
        renamed.chain(self.notes.iter().cloned()).collect::<Vec<_>>().join(", ")
    }

    /// Returns the approximate size of the file in a prompt, where each line is numbered.
    pub fn bytes(&self) -> usize {
        let lines = self.hunks.iter().flat_map(Hunk::lines).map(|line| line.bytes());
        self.path.len() + self.note().len() + lines.sum::<usize>()
    }
}

impl Hunk {
    pub fn lines(&self) -> impl Iterator<Item = DiffLine<'_>> {
        let mut old = self.old_start;
        let mut new = self.new_start;
        self.text.split_terminator('\n').map(move |line| {
            let mut chars = line.chars();
            let mark = chars.next().unwrap_or(' ');
            let number = if mark == '-' { old } else { new };
            if mark != '+' {
                old = old.saturating_add(1);
            }
            if mark != '-' {
                new = new.saturating_add(1);
            }
            DiffLine { number, mark, text: chars.as_str() }
        })
    }
}

impl DiffLine<'_> {
    pub fn is_removed(&self) -> bool {
        self.mark == '-'
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + 8
    }
}

impl UnreviewedFile {
    pub fn new(file: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { file: file.into(), reason: reason.into(), blocks: false }
    }
}
