//! Proofs of findings: a test that modelrunner saw fail, and a patch that it saw make the test pass.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::string_enum;

string_enum! {
    /// What running a proof on the code of one review has shown.
    #[derive(Default)]
    ProofState, "a proof's state" {
        /// The test fails, and passes with the patch.
        #[default]
        Proved = "proved",
        /// The test still fails in the same way, but the patch no longer applies or makes it pass.
        StillFails = "still_fails",
        /// The proof is from an earlier review, and has not been run to its end on this code.
        NotRun = "not_run",
        /// The test now fails in another way or is skipped, so it shows nothing about the finding.
        Broken = "broken",
        /// The test now passes without the patch.
        Passes = "passes",
    }
}

string_enum! {
    #[derive(Default)]
    ProjectTestResult, "a result of the project's tests" {
        Passed = "passed",
        /// They pass without the patch, and fail with it.
        BrokenByPatch = "broken_by_patch",
        /// They fail or time out without the patch too.
        #[default]
        FailAnyway = "fail_anyway",
    }
}

string_enum! {
    /// How far the command that prepares a project for its tests has got.
    SetupStage, "a stage of the setup" {
        Started = "started",
        Passed = "passed",
        Failed = "failed",
    }
}

/// A test that shows a finding's fault, with a patch that fixes it. A checker wrote both, and
/// modelrunner ran them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Proof {
    /// The shell command that runs the test, from the root of the repository.
    pub command: String,
    /// The text of each new test file, by its path.
    pub files: BTreeMap<String, String>,
    /// What the command printed without the patch.
    pub output: String,
    /// The command's exit status without the patch.
    pub exit_status: i32,
    /// The fix as a unified diff, without the test files.
    pub patch: String,
    /// The same fix, as replacements of whole lines.
    pub edits: Vec<LineEdit>,
    pub output_with_patch: String,
    /// The result of the project's own tests with the patch. Absent if no command is configured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project_tests: Option<ProjectTests>,
    pub state: ProofState,
    /// The digest of the change on which the proof was last run.
    pub checked_against: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ProjectTests {
    pub command: String,
    pub result: ProjectTestResult,
}

/// A replacement of whole lines. Both texts include at least one unchanged line on each side, if there is one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct LineEdit {
    pub file: String,
    /// The number of the first line of `old`.
    pub line: u32,
    pub old: String,
    pub new: String,
}

impl Proof {
    /// Whether the patch is known to fix the reviewed code, and to break none of its tests that ran.
    pub fn has_working_patch(&self) -> bool {
        self.state == ProofState::Proved
            && self.project_tests.iter().all(|it| it.result != ProjectTestResult::BrokenByPatch)
    }
}

impl LineEdit {
    /// Returns the edit without the lines that it leaves as they are. One is kept if the edit only
    /// inserts, so that it always replaces a line.
    #[must_use]
    pub fn trimmed(&self) -> Self {
        let mut old: &[&str] = &self.old.split_inclusive('\n').collect::<Vec<_>>();
        let mut new: &[&str] = &self.new.split_inclusive('\n').collect::<Vec<_>>();
        let mut line = self.line;
        while old.len() > 1 && old.last() == new.last() {
            old = &old[..old.len() - 1];
            new = &new[..new.len() - 1];
        }
        while old.len() > 1 && old.first() == new.first() {
            old = &old[1..];
            new = &new[1..];
            line = line.saturating_add(1);
        }
        Self { file: self.file.clone(), line, old: old.concat(), new: new.concat() }
    }

    pub fn end_line(&self) -> u32 {
        self.line.saturating_add(self.old.lines().count().saturating_sub(1) as u32)
    }
}
