//! Faults that seats report in a change, and what checking them showed.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{FindingReply, Proof, ProofState, SeatId, prose::code, string_enum};

string_enum! {
    #[derive(Default, PartialOrd, Ord)]
    Severity, "a severity" {
        Low = "low",
        #[default]
        Medium = "medium",
        High = "high",
    }
}

string_enum! {
    /// A finding's status. The values are in the order in which a report lists them.
    #[derive(Default, PartialOrd, Ord)]
    FindingStatus, "a finding's status" {
        Confirmed = "confirmed",
        #[default]
        Unverified = "unverified",
        Fixed = "fixed",
        Refuted = "refuted",
        Dismissed = "dismissed",
    }
}

string_enum! {
    /// Whether the lines of an earlier finding have changed since it was reported.
    #[derive(Default)]
    LocationState, "a place's state" {
        #[default]
        Unchanged = "unchanged",
        Changed = "changed",
        /// The finding's lines are not among those that this review can see, so they may or may not
        /// have changed.
        Unknown = "unknown",
    }
}

/// A range of lines in which a finding's fault occurs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct FindingLocation {
    pub file: String,
    pub line: u32,
    pub end_line: u32,
    /// Whether the change removes these lines, in which case the line numbers refer to the old
    /// file.
    pub removed: bool,
    /// For removed lines, the line of the new file at the position where they were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_line: Option<u32>,
    pub quote: String,
    pub state: LocationState,
    /// The text that these lines had in an earlier review, if they have changed since.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub earlier_quote: String,
}

/// A fault that a review reports in a change.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Finding {
    /// The finding's number, which counts from 1 and stays the same in later reviews of the branch.
    pub id: u32,
    pub file: String,
    pub line: u32,
    pub end_line: u32,
    /// Whether the change removes these lines, in which case the line numbers refer to the old
    /// file.
    pub removed: bool,
    /// The text of the faulty lines, exactly as it appears in the file.
    pub quote: String,
    /// Every location of the fault. The first location is repeated in the fields above.
    pub places: Vec<FindingLocation>,
    /// Whether the finding has no location, because its quoted lines were not found.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unplaced: bool,
    /// The severity that is compared with the `--fail-on` threshold. This is the checking seat's
    /// severity if that seat gave a reason for it, and otherwise the reporting seat's.
    pub severity: Severity,
    /// The severity that the reporting seat gave, if the checking seat changed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported_severity: Option<Severity>,
    /// The reason why `severity` differs from the severity that was reported.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub severity_reason: String,
    /// Whether the checking seat says that the fault existed before the change.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pre_existing: bool,
    pub title: String,
    pub why: String,
    pub fix: String,
    /// The descriptions of duplicate findings that were merged into this one.
    pub also: Vec<String>,
    pub found_by: Vec<SeatId>,
    /// Whether the finding is a leaked key that modelrunner's own scan detected, rather than a
    /// model.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub found_by_code: bool,
    pub status: FindingStatus,
    /// What the check of the finding showed, or why the finding was not checked.
    pub evidence: String,
    /// The seat that has checked the finding in this review, or is assigned to check it.
    pub checker: Option<SeatId>,
    /// The commands that were run in the turn that checked the finding.
    pub commands: Vec<String>,
    /// The test and the patch that prove the finding. Absent if it rests on a model's word alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proof: Option<Box<Proof>>,
    /// The digest of the change against which the finding was last confirmed or refuted.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub checked_against: String,
    /// What people have answered to the finding on a pull request, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replies: Vec<FindingReply>,
    /// The reason why the finding was dismissed.
    pub dismissal: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dismissed_for_repository: bool,
    /// The status that the finding returns to if its dismissal is undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_before_dismissal: Option<FindingStatus>,
    /// Whether no earlier review of the branch had this finding.
    pub new: bool,
    /// An identifier derived from the file and the text of the faulty lines. Line numbers and a
    /// model's wording do not affect it.
    pub fingerprint: String,
    /// The number of the change's part (the portion that one model call reads) that is shown to the
    /// seat that checks the finding.
    pub part: u32,
    /// The numbered lines around the finding, if it is outside the change.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub excerpt: String,
}

string_enum! {
    CheckResult, "a check's result" {
        Confirmed = "confirmed",
        Refuted = "refuted",
        Unverified = "unverified",
        Duplicate = "duplicate",
        Fixed = "fixed",
    }
}

/// One seat's attempt to confirm or refute a finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SeatCheckOfFinding {
    pub finding: u32,
    pub result: CheckResult,
    /// If the result is `duplicate`, the id of the finding that this one duplicates.
    pub of: Option<u32>,
    pub evidence: String,
    /// The checking seat's own severity, if it gave one with a reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub severity_reason: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pre_existing: bool,
}

/// The findings and checks that were parsed from one turn of a review.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ParsedReviewReply {
    /// The findings whose quoted lines were verified. Findings have no ids until they are pooled.
    pub findings: Vec<Finding>,
    /// The findings whose quoted lines are not in the file that they name.
    pub set_aside: Vec<Finding>,
    pub checks: Vec<SeatCheckOfFinding>,
    /// The reason why the turn does not count as a complete review of the portion of the change
    /// that the seat was shown. Absent if the turn does count.
    pub problem: Option<String>,
}

impl std::fmt::Display for FindingLocation {
    /// Writes the file and lines, such as `src/pay.py:12`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.end_line > self.line {
            write!(f, "-{}", self.end_line)?;
        }
        f.write_str(if self.removed { " (removed)" } else { "" })
    }
}

impl Finding {
    pub fn first_place(&self) -> FindingLocation {
        self.places.first().cloned().unwrap_or_else(|| FindingLocation {
            file: self.file.clone(),
            line: self.line,
            end_line: self.end_line,
            removed: self.removed,
            quote: self.quote.clone(),
            ..FindingLocation::default()
        })
    }

    /// Returns the finding's first location, such as `src/pay.py:12`, or only its file if it has no
    /// location.
    pub fn place(&self) -> String {
        if self.unplaced { self.file.clone() } else { self.first_place().to_string() }
    }

    /// Whether the finding is confirmed, and its test failed when it was last run.
    pub fn is_proved(&self) -> bool {
        let stands = |state| !matches!(state, ProofState::Broken | ProofState::Passes);
        self.status == FindingStatus::Confirmed
            && self.proof.as_ref().is_some_and(|proof| stands(proof.state))
    }

    pub fn is_open(&self) -> bool {
        matches!(self.status, FindingStatus::Confirmed | FindingStatus::Unverified)
    }
}

impl ParsedReviewReply {
    /// Formats the findings and checks as a Markdown list, which is shown below the turn's text.
    pub(crate) fn markdown(&self) -> String {
        let finding =
            |it: &Finding| format!("- {} ({}): {}", code(&it.place()), it.severity, it.title);
        let set_aside = |it: &Finding| format!("{} **(not placed: {})**", finding(it), it.evidence);
        let check = |it: &SeatCheckOfFinding| {
            format!(
                "- Finding {}: {}. {}",
                it.finding,
                it.result,
                crate::text::headline(&it.evidence, 400)
            )
        };
        let mut lines: Vec<String> = self.findings.iter().map(finding).collect();
        lines.extend(self.set_aside.iter().map(set_aside).chain(self.checks.iter().map(check)));
        if let Some(problem) = &self.problem {
            lines.push(format!("- **This reply {problem}.**"));
        }
        if lines.is_empty() { "No findings.".to_owned() } else { lines.join("\n") }
    }
}
