//! Faults that seats report in a change, and what checking them showed.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{SeatId, prose::code, string_enum};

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
    /// In the order in which a report lists them.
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
    /// What has become of the lines of an earlier finding.
    #[derive(Default)]
    LocationState, "a place's state" {
        #[default]
        Unchanged = "unchanged",
        Changed = "changed",
        /// The review cannot see them.
        Unknown = "unknown",
    }
}

/// Some lines that have a finding's fault.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct FindingLocation {
    pub file: String,
    pub line: u32,
    pub end_line: u32,
    /// The change removes these lines, and their numbers are those of the old file.
    pub removed: bool,
    /// For removed lines, the line of the new file that stands where they were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_line: Option<u32>,
    pub quote: String,
    pub state: LocationState,
    /// The lines as they were, if they have changed.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub earlier_quote: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Finding {
    /// Counts from 1, and stays the same in later reviews of its branch.
    pub id: u32,
    pub file: String,
    pub line: u32,
    pub end_line: u32,
    /// The change removes these lines, and their numbers are those of the old file.
    pub removed: bool,
    /// Its lines, as the file has them.
    pub quote: String,
    /// Every place that has the fault. The first is also given by the fields above.
    pub places: Vec<FindingLocation>,
    /// Its quoted lines were not found, so it has no place.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unplaced: bool,
    /// What a gate goes by: its checker's, if that gave a reason, and otherwise its finder's.
    pub severity: Severity,
    /// Its finder's, if its checker gave another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reported_severity: Option<Severity>,
    /// Why `severity` is not what its finder wrote.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub severity_reason: String,
    /// Its checker says that the fault was there before the change.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pre_existing: bool,
    pub title: String,
    pub why: String,
    pub fix: String,
    /// What the findings that were merged into it said.
    pub also: Vec<String>,
    pub found_by: Vec<SeatId>,
    /// It is a key that a program found, and no model.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub found_by_code: bool,
    pub status: FindingStatus,
    /// What its check showed, or why it has none.
    pub evidence: String,
    /// The seat that is to check it in this review, or that has.
    pub checker: Option<SeatId>,
    /// The commands that ran in the turn that checked it.
    pub commands: Vec<String>,
    /// The digest of the change that it was last confirmed or refuted on.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub checked_against: String,
    /// Why it was dismissed.
    pub dismissal: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dismissed_for_repository: bool,
    /// What it goes back to if its dismissal is undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_before_dismissal: Option<FindingStatus>,
    /// No earlier review of its branch had it.
    pub new: bool,
    /// From its file and the text of its lines, and not from their numbers or a model's words.
    pub fingerprint: String,
    /// The part of the change that it is checked with.
    pub part: u32,
    /// The numbered lines around it, if it is outside the change.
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

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FindingCheck {
    pub finding: u32,
    pub result: CheckResult,
    /// The finding that it is a duplicate of.
    pub of: Option<u32>,
    pub evidence: String,
    /// The checker's own, if it gave one with a reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub severity_reason: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pre_existing: bool,
}

/// The blocks of one turn of a review.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct ReviewBlocks {
    /// With their lines checked. They have no ids until they are pooled.
    pub findings: Vec<Finding>,
    /// Those whose quoted lines are not in the file that they name.
    pub set_aside: Vec<Finding>,
    pub checks: Vec<FindingCheck>,
    /// Why the turn does not count as a whole reading of its part.
    pub problem: Option<String>,
}

impl std::fmt::Display for FindingLocation {
    /// Such as `src/pay.py:12`.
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

    /// Its first place, such as `src/pay.py:12`, or only its file if it has none.
    pub fn place(&self) -> String {
        if self.unplaced { self.file.clone() } else { self.first_place().to_string() }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.status, FindingStatus::Confirmed | FindingStatus::Unverified)
    }
}

impl ReviewBlocks {
    /// A Markdown list of them, to stand under the turn's text.
    pub(crate) fn markdown(&self) -> String {
        let finding =
            |it: &Finding| format!("- {} ({}): {}", code(&it.place()), it.severity, it.title);
        let set_aside = |it: &Finding| format!("{} **(not placed: {})**", finding(it), it.evidence);
        let check = |it: &FindingCheck| {
            format!(
                "- Finding {}: {}. {}",
                it.finding,
                it.result,
                crate::text::headline(&it.evidence, 400)
            )
        };
        let mut lines: Vec<String> = self.findings.iter().map(finding).collect();
        lines.extend(self.set_aside.iter().map(set_aside).chain(self.checks.iter().map(check)));
        lines.extend(self.problem.iter().map(|problem| format!("- **This reply {problem}.**")));
        if lines.is_empty() { "No findings.".to_owned() } else { lines.join("\n") }
    }
}
