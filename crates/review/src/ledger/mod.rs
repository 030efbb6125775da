//! The ledger holds a review's findings, and is the only code that changes one.
//!
//! | A finding moves | Only when |
//! |---|---|
//! | to `confirmed` or `refuted` | a checker says so, with evidence. A proof also confirms it |
//! | to `fixed` | a checker says so of the new code, its test passes, its file is deleted, or a key is gone |
//! | to `dismissed` | a person dismisses it |
//! | into another finding | a checker says that it is the same fault, or its place and its wording both match |
//!
//! This file builds the ledger by replaying one review's log. [`carry_over`] adds the findings of
//! earlier reviews, and [`pool`] adds those that the seats have reported.

#[cfg(feature = "run")]
mod carry;
mod edits;
#[cfg(feature = "run")]
mod pool;
#[cfg(feature = "run")]
mod posted;
mod proofs;

use std::collections::{BTreeMap, BTreeSet};

use protocol::{
    CheckResult, Event, Finding, FindingStatus, LocationState, ProofState, SeatCheckOfFinding,
    SeatId, ToolKind, ToolUse, Turn, text::abridge,
};

pub use self::edits::{dismiss, is_same_fault, restore};
#[cfg(feature = "run")]
pub(crate) use self::edits::{overlaps, set_places};
#[cfg(feature = "run")]
pub use self::{
    carry::{EarlierFindings, carry_over},
    pool::{pool, renumber},
    posted::{add_report, is_same_finding, merge_into_posted, posted_numbers},
};
use crate::{BorrowedReviewTranscript, FindOrCheckStep, session::reply_problem};

const MAX_COMMANDS: usize = 10;
const MAX_COMMAND_BYTES: usize = 2_000;

/// The current state of a review's findings.
#[derive(Debug, Default)]
pub struct FindingLedger {
    /// The findings, in the order in which they were first reported.
    findings: Vec<Finding>,
    /// The ids of the findings whose checkers have not answered yet.
    awaiting: BTreeSet<u32>,
    /// The findings that were declared duplicates, each waiting to be merged until the finding that
    /// it duplicates has been checked.
    duplicates: Vec<DuplicateFinding>,
    /// A map from the id of each merged finding to the id of the finding that it was merged into.
    merged: BTreeMap<u32, u32>,
    /// The digest of the change under review.
    digest: String,
}

/// A checker's statement that the finding `id` is a duplicate of the finding `of`.
#[derive(Debug)]
struct DuplicateFinding {
    id: u32,
    of: u32,
    /// Whether one checker judged both findings in the same turn.
    were_checked_together: bool,
}

impl FindingLedger {
    pub fn of(session: &BorrowedReviewTranscript) -> Self {
        let mut ledger = Self { digest: session.change.digest.clone(), ..Self::default() };
        for finding in &session.change.earlier {
            ledger.add(finding);
        }
        for entry in session.events() {
            ledger.apply(&entry.event);
        }
        ledger
    }

    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    pub fn get(&self, id: u32) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.id == id)
    }

    /// Returns the findings that `seat` still has to check in the portion of the change numbered
    /// `part`.
    pub fn awaiting<'a>(
        &'a self,
        seat: &'a SeatId,
        part: u32,
    ) -> impl Iterator<Item = &'a Finding> {
        self.findings.iter().filter(move |finding| {
            self.awaiting.contains(&finding.id)
                && finding.is_open()
                && finding.part == part
                && finding.checker.as_ref() == Some(seat)
        })
    }

    /// Returns every finding id that this review has used, including those of merged findings.
    pub fn ids(&self) -> BTreeSet<u32> {
        self.findings.iter().map(|finding| finding.id).chain(self.merged.keys().copied()).collect()
    }

    fn get_mut(&mut self, id: u32) -> Option<&mut Finding> {
        self.findings.iter_mut().find(|finding| finding.id == id)
    }

    fn add(&mut self, finding: &Finding) {
        if finding.checker.is_some() {
            self.awaiting.insert(finding.id);
        }
        match self.get_mut(finding.id) {
            Some(known) => {
                edits::merge(known, finding);
                known.checker = finding.checker.clone().or(known.checker.take());
            }
            None => self.findings.push(finding.clone()),
        }
    }

    fn apply(&mut self, event: &Event) {
        match event {
            Event::Pooled { findings, .. } => {
                for finding in findings {
                    self.add(finding);
                }
            }
            Event::TurnFinished { turn }
                if let FindOrCheckStep::Check { part } = FindOrCheckStep::of_round(turn.round) =>
            {
                self.apply_checks(turn, part);
            }
            Event::SeatSkipped { seat, round, failure }
                if let FindOrCheckStep::Check { part } = FindOrCheckStep::of_round(*round) =>
            {
                self.explain_unchecked(seat, part, &format!("Its check failed: {failure}"));
            }
            Event::Proved { finding, proof } => self.apply_proof(*finding, proof),
            Event::Retested { finding, proof } => self.apply_retest(*finding, proof),
            Event::Dismissed { finding, why, undo, repository } => match self.get_mut(*finding) {
                Some(finding) if *undo => restore(finding),
                Some(finding) => dismiss(finding, why, *repository),
                None => {}
            },
            _ => {}
        }
    }

    /// Records `why` as the evidence of each unverified finding that `seat` was to check in the
    /// portion of the change numbered `part`. Returns the ids of all the findings that the seat was
    /// to check there.
    fn explain_unchecked(&mut self, seat: &SeatId, part: u32, why: &str) -> Vec<u32> {
        let assigned: Vec<u32> = self.awaiting(seat, part).map(|finding| finding.id).collect();
        for finding in &mut self.findings {
            if assigned.contains(&finding.id) && finding.status == FindingStatus::Unverified {
                finding.evidence = why.to_owned();
            }
        }
        assigned
    }

    fn apply_checks(&mut self, turn: &Turn, part: u32) {
        let no_result = "Its check gave no result that could be read.";
        let assigned = self.explain_unchecked(&turn.seat, part, no_result);
        if reply_problem(turn).is_some() {
            return;
        }
        self.awaiting.retain(|id| !assigned.contains(id));
        for check in turn.review.iter().flat_map(|blocks| &blocks.checks) {
            match (check.result, check.of) {
                (CheckResult::Duplicate, Some(of)) => {
                    let were_checked_together = assigned.contains(&of);
                    self.duplicates.push(DuplicateFinding {
                        id: check.finding,
                        of,
                        were_checked_together,
                    });
                }
                _ => self.apply_check(check, turn),
            }
        }
        self.duplicates.sort_by_key(|duplicate| duplicate.id);
        for duplicate in std::mem::take(&mut self.duplicates) {
            self.merge_duplicate(duplicate);
        }
    }

    fn apply_check(&mut self, check: &SeatCheckOfFinding, turn: &Turn) {
        let digest = self.digest.clone();
        let Some(finding) = self.get_mut(check.finding) else { return };
        let was_confirmed = edits::undismissed_status(finding) == FindingStatus::Confirmed;
        let has_failing_test = finding.proof.as_ref().is_some_and(|proof| {
            matches!(proof.state, ProofState::Proved | ProofState::StillFails)
        });
        let status = match check.result {
            CheckResult::Fixed if has_failing_test => return,
            CheckResult::Refuted if has_failing_test => FindingStatus::Refuted,
            CheckResult::Confirmed => FindingStatus::Confirmed,
            CheckResult::Fixed if !finding.new => FindingStatus::Fixed,
            // An earlier review confirmed the fault, so this change must have fixed it, unless a
            // person's reply has shown that it never was one.
            CheckResult::Refuted if was_confirmed && !finding.new && finding.replies.is_empty() => {
                FindingStatus::Fixed
            }
            CheckResult::Refuted => FindingStatus::Refuted,
            _ if was_confirmed => return,
            _ => FindingStatus::Unverified,
        };
        // A checker that closes a finding has found that its test no longer shows a fault.
        if status != FindingStatus::Confirmed || !finding.is_proved() {
            finding.proof = None;
        }
        if status == FindingStatus::Fixed && keep_unfixed_places(finding, &check.evidence) {
            return;
        }

        let commands = turn.steps.iter().filter(|step| step.kind == ToolKind::Command);
        finding.commands = commands.take(MAX_COMMANDS).map(shown_command).collect();
        finding.evidence.clone_from(&check.evidence);
        finding.checked_against = digest;
        edits::set_undismissed_status(finding, status);
        if status == FindingStatus::Confirmed {
            finding.pre_existing = check.pre_existing;
            if let Some(severity) = check.severity {
                edits::set_checkers_severity(finding, severity, &check.severity_reason);
            }
        }
    }

    /// Merges a duplicate into its original, whose status then applies to both. For that reason, it
    /// is merged into a closed finding only if whoever closed that finding judged the same lines.
    fn merge_duplicate(&mut self, duplicate: DuplicateFinding) {
        let of = self.merged.get(&duplicate.of).copied().unwrap_or(duplicate.of);
        let (Some(finding), Some(original)) = (self.get(duplicate.id), self.get(of)) else {
            return;
        };
        if self.awaiting.contains(&of) && original.is_open() {
            self.duplicates.push(duplicate);
            return;
        }
        let is_covered = edits::overlaps(finding, original)
            && finding.severity <= edits::reported_severity(original);
        let may_merge = match original.status {
            _ if of == duplicate.id || !finding.new => false,
            _ if original.unplaced && !finding.unplaced => false,
            FindingStatus::Confirmed | FindingStatus::Unverified => {
                !original.found_by_code || edits::overlaps(finding, original)
            }
            FindingStatus::Refuted if finding.is_proved() => false,
            FindingStatus::Refuted => is_covered || duplicate.were_checked_together,
            FindingStatus::Dismissed => is_covered,
            FindingStatus::Fixed => false,
        };
        if !may_merge {
            if let Some(finding) = self.get_mut(duplicate.id)
                && finding.status == FindingStatus::Unverified
            {
                finding.evidence =
                    format!("Its checker took it for finding {of}, which does not cover it.");
            }
            return;
        }

        let finding = finding.clone();
        self.findings.retain(|other| other.id != finding.id);
        for target in self.merged.values_mut().filter(|target| **target == finding.id) {
            *target = of;
        }
        self.merged.insert(finding.id, of);
        if let Some(original) = self.get_mut(of) {
            edits::merge(original, &finding);
        }
    }
}

fn shown_command(step: &ToolUse) -> String {
    let command = abridge(step.input.trim(), MAX_COMMAND_BYTES);
    if step.failed { format!("{command}\n# That failed.") } else { command }
}

/// Removes the locations that a reported fix covers, and returns whether any remain. If none
/// remain, `finding` is left as it was. The fix covers the locations whose lines have changed. If
/// no lines have changed, the fix is elsewhere, and it covers the locations that the checker could
/// see.
fn keep_unfixed_places(finding: &mut Finding, evidence: &str) -> bool {
    let has_changed = finding.places.iter().any(|place| place.state == LocationState::Changed);
    let fixed = if has_changed { LocationState::Changed } else { LocationState::Unchanged };
    let mut left = finding.places.clone();
    left.retain(|place| place.state != fixed);
    if left.is_empty() {
        return false;
    }
    finding.evidence = format!("It is fixed elsewhere, but not yet at these lines. {evidence}");
    finding.checked_against.clear();
    edits::set_places(finding, left);
    true
}
