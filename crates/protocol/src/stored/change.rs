//! What a review is of: a diff, or whole files.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Finding;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Change {
    pub files: Vec<ChangedFile>,
    pub unread: Vec<UnreadFile>,
    /// Reviews with the same branch know each other's findings. What follows an `@` names the repository.
    pub branch: Option<String>,
    /// The text of `REVIEW.md`.
    pub guidance: Option<String>,
    /// The digest of a zip of files as they are after the change.
    pub archive: Option<String>,
    /// The findings of earlier reviews, as they stand at the start of this one.
    pub earlier: Vec<Finding>,
    /// Always empty. Up to schema 11 it held copies of other reviews' findings, private ones too.
    #[serde(skip_deserializing)]
    pub dormant: Vec<Finding>,
    /// What is known before any seat reads: keys, and what is dismissed for the whole repository.
    /// These get their ids when they are pooled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub found_at_start: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The change also has what is not committed, on top of `commit`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uncommitted: bool,
    /// It is the same for two reviews of the same code.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub digest: String,
    /// The branch has newer versions of these files, so this review closes no earlier finding in
    /// them for the reviews that follow.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub superseded: Vec<String>,
}

/// A file that is split among parts, or that several commits of a series change, is listed once for each.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ChangedFile {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub renamed_from: Option<String>,
    /// What its lines do not show, such as `new file` or `made executable`.
    pub notes: Vec<String>,
    pub hunks: Vec<Hunk>,
    /// Which call reads it, from 1.
    pub part: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Hunk {
    pub old_start: u32,
    pub new_start: u32,
    /// Each line starts with `+`, `-` or a space.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct DiffLine<'a> {
    /// In the old file if the line is removed, and otherwise in the new.
    pub number: u32,
    /// `+`, `-` or a space.
    pub mark: char,
    pub text: &'a str,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct UnreadFile {
    pub file: String,
    pub reason: String,
    /// It may be source code that should have been read, so the review cannot pass a gate.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub blocks: bool,
}

impl Change {
    /// It ends the branch of a review of whole files, whose findings are not held against the code.
    pub const DOCUMENTS_SUFFIX: &str = " files";
    pub fn parts(&self) -> u32 {
        self.files.iter().map(|file| file.part).max().unwrap_or(1).max(1)
    }

    /// The repository that its branch names, if it names one.
    pub fn repository(&self) -> Option<&str> {
        let (_, repository) = self.branch.as_deref()?.rsplit_once('@')?;
        Some(repository.trim_end_matches(Self::DOCUMENTS_SUFFIX))
    }

    /// Whether it is whole files, and no diff.
    pub fn is_of_documents(&self) -> bool {
        !self.files.is_empty() && self.files.iter().all(ChangedFile::is_document)
    }

    /// Each file's path, once.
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

    /// Whether it is reviewed whole.
    pub fn is_document(&self) -> bool {
        let mut lines = self.hunks.iter().flat_map(Hunk::lines);
        !self.hunks.is_empty() && lines.all(|line| line.mark == ' ')
    }
    /// Its notes as one phrase.
    pub fn note(&self) -> String {
        let renamed = self.renamed_from.iter().map(|from| format!("renamed from {from}"));
        renamed.chain(self.notes.iter().cloned()).collect::<Vec<_>>().join(", ")
    }

    /// About what it takes in a prompt, where each line has its number.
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
            old = old.saturating_add((mark != '+').into());
            new = new.saturating_add((mark != '-').into());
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

impl UnreadFile {
    pub fn new(file: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { file: file.into(), reason: reason.into(), blocks: false }
    }
}
