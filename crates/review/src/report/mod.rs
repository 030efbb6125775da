//! Summarises a review: its findings after their checks, what it has not covered, and whether it
//! passes a gate, which is the severity threshold set with `--fail-on`.

mod markdown;
mod proof;
#[cfg(feature = "run")]
mod sarif;

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use protocol::{
    Change, Event, Finding, FindingStatus, SeatId, SessionState, SetupStage, Severity,
    UnreviewedFile,
    text::{abridge, count, list},
};
use serde::Serialize;
use utoipa::ToSchema;

pub use self::{
    markdown::{details, severity_label},
    proof::{ProofBlock, proof_blocks, proof_summary},
};
use crate::{BorrowedReviewTranscript, FindOrCheckStep, FindingLedger};

const MAX_REMARK_BYTES: usize = 2_000;

/// The current results of a review, from which every report format is rendered.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ReviewResults {
    /// The findings that have a location: proved ones first, then the other confirmed ones, and the
    /// most severe first within each group.
    pub findings: Vec<Finding>,
    /// The findings whose quoted lines were not found.
    pub set_aside: Vec<Finding>,
    pub unread: Vec<UnreviewedFile>,
    /// One sentence for each reason why the review is incomplete. An incomplete review never passes
    /// the `--fail-on` check.
    pub unfinished: Vec<String>,
    pub remarks: Vec<ReplyThatReportedNothing>,
    /// Sentences about how the review was done, such as which files an earlier review had read.
    pub notes: Vec<String>,
    /// The number of files that at least one seat has read.
    pub files_read: usize,
    pub commit: Option<String>,
    pub uncommitted: bool,
    /// The display name of each seat.
    pub names: BTreeMap<SeatId, String>,
    /// The digest of the change, which shows whether a finding was checked against this version of
    /// it.
    pub digest: String,
}

/// What a seat wrote when it reported nothing.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct ReplyThatReportedNothing {
    pub seat: SeatId,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = MergeGateOutcome)]
pub enum MergeGateOutcome {
    Passed,
    /// The review is unfinished, source code went unread, or an open finding at or above the
    /// `--fail-on` severity is unverified or has no location.
    Undecided,
    /// A finding at or above the `--fail-on` severity is confirmed.
    Failed,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct ReviewReport {
    /// The findings that have a location: proved ones first, then the other confirmed ones, and the
    /// most severe first within each group.
    pub findings: Vec<Finding>,
    /// The findings whose quoted lines were not found.
    pub set_aside: Vec<Finding>,
    pub unread: Vec<UnreviewedFile>,
    /// One sentence for each reason why the review is incomplete.
    pub unfinished: Vec<String>,
    pub remarks: Vec<ReplyThatReportedNothing>,
    /// Sentences about how the review was done, such as which files an earlier review had read.
    pub notes: Vec<String>,
    /// The review's outcome at each `--fail-on` severity threshold, keyed by `high`, `medium` and
    /// `low`.
    pub gate: BTreeMap<String, MergeGateOutcome>,
    /// The id of the commit that was reviewed, if git read the change.
    pub commit: Option<String>,
    /// Whether the change also includes uncommitted edits on top of `commit`.
    pub uncommitted: bool,
}

impl From<ReviewResults> for ReviewReport {
    fn from(review: ReviewResults) -> Self {
        let outcome = |level: &Severity| (level.to_string(), review.outcome(Some(*level)));
        let gate = Severity::ALL.iter().map(outcome).collect();
        let ReviewResults {
            findings,
            set_aside,
            unread,
            unfinished,
            remarks,
            notes,
            commit,
            uncommitted,
            ..
        } = review;
        Self { findings, set_aside, unread, unfinished, remarks, notes, gate, commit, uncommitted }
    }
}

/// Whether a report lists `finding` briefly, after the main findings.
pub fn is_folded(finding: &Finding) -> bool {
    is_minor(finding) && !finding.is_proved()
}

/// Whether `finding` is open, but one that a careful author could leave.
pub fn is_minor(finding: &Finding) -> bool {
    finding.is_open()
        && (finding.severity == Severity::Low
            || (finding.pre_existing && finding.severity < Severity::High))
}

impl ReviewResults {
    pub fn of(session: &BorrowedReviewTranscript, name_of: impl Fn(&SeatId) -> String) -> Self {
        let BorrowedReviewTranscript { spec, change, .. } = session;
        let ledger = FindingLedger::of(session);
        let mut all = ledger.findings().to_vec();
        all.sort_by_key(|it| {
            (it.status, !it.is_proved(), is_minor(it), Reverse(it.severity), it.id)
        });
        let (set_aside, findings) = all.into_iter().partition(|finding| finding.unplaced);
        let mut review = Self {
            findings,
            set_aside,
            unread: change.unread.clone(),
            commit: change.commit.clone(),
            uncommitted: change.uncommitted,
            names: spec.seats.iter().map(|seat| (seat.id.clone(), name_of(&seat.id))).collect(),
            digest: change.digest.clone(),
            ..Self::default()
        };
        review.add_notes(session);
        review.add_turns(session);
        review.add_gaps(session, &ledger);
        review
    }

    /// Returns all the findings, including those whose quoted lines were not found.
    pub fn all_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().chain(&self.set_aside)
    }

    /// Returns whether the review passes, fails or is undecided at the `--fail-on` severity
    /// `level`. If `level` is `None`, every finished review passes.
    pub fn outcome(&self, level: Option<Severity>) -> MergeGateOutcome {
        let counts =
            |it: &&Finding| it.is_open() && level.is_some_and(|level| it.severity >= level);
        let has_unread_source = level.is_some() && self.unread.iter().any(|unread| unread.blocks);
        if self.findings.iter().filter(counts).any(|it| it.status == FindingStatus::Confirmed) {
            MergeGateOutcome::Failed
        } else if self.all_findings().any(|it| counts(&it))
            || has_unread_source
            || !self.unfinished.is_empty()
        {
            MergeGateOutcome::Undecided
        } else {
            MergeGateOutcome::Passed
        }
    }

    /// Returns a one-line summary of the review.
    pub fn summary(&self) -> String {
        let number = |status| self.findings.iter().filter(|it| it.status == status).count();
        let mut confirmed = match number(FindingStatus::Confirmed) {
            0 => "No confirmed findings".to_owned(),
            some => count(some as u64, "confirmed finding"),
        };
        if self.unfinished.is_empty() {
            confirmed += &format!(" in {}", count(self.files_read as u64, "file"));
        } else {
            confirmed += " so far";
        }

        let minor =
            self.findings.iter().filter(|it| it.status == FindingStatus::Confirmed && is_minor(it));
        let mut others: Vec<_> =
            FindingStatus::ALL[1..].iter().map(|it| (number(*it), it.to_string())).collect();
        others.push((
            self.set_aside.iter().filter(|it| it.is_open()).count(),
            "not placed".to_owned(),
        ));
        others.retain(|(number, _)| *number > 0);
        let others: Vec<String> =
            others.iter().map(|(number, what)| format!("{number} {what}")).collect();
        let proved = self.findings.iter().filter(|it| it.is_proved()).count();
        let kinds = [(proved, "proved"), (minor.count(), "minor")];
        let kinds = kinds.iter().filter(|(number, _)| *number > 0);
        let kinds: Vec<String> =
            kinds.map(|(number, kind)| format!("{number} of them {kind}")).collect();
        confirmed += &match (kinds.join(", ").as_str(), others.join(", ").as_str()) {
            ("", "") => String::new(),
            (only, "") | ("", only) => format!(" ({only})"),
            (kinds, others) => format!(" ({kinds}; also {others})"),
        };

        if !self.unfinished.is_empty() {
            format!("The review is not finished. {confirmed}.")
        } else if !self.unread.is_empty() {
            format!("{confirmed}, with {} not read.", count(self.unread.len() as u64, "file"))
        } else if !self.remarks.is_empty() {
            format!("{confirmed}.")
        } else {
            format!("{confirmed}. Everything was read.")
        }
    }

    pub fn name_of(&self, seat: &SeatId) -> String {
        self.names.get(seat).cloned().unwrap_or_else(|| seat.to_string())
    }

    fn add_notes(&mut self, session: &BorrowedReviewTranscript) {
        let change = session.change;
        if let Some(earlier) = &change.read_before {
            let skipped = change.paths_read_before().len();
            let earlier = earlier.short();
            self.notes.push(if skipped == change.paths().len() {
                format!("No file has changed since review {earlier}, so none was read again. To read them anyway, use --again.")
            } else {
                format!("Only the files that have changed since review {earlier} were read again. That left out {}.", count(skipped as u64, "file"))
            });
        }
        let is_rule_file =
            |path: &&str| Change::RULE_FILES.contains(&path.rsplit('/').next().unwrap_or_default());
        if let Some(path) = change.paths().into_iter().find(is_rule_file) {
            self.notes.push(format!(
                "The change edits {path}. Its new rules apply only to later changes."
            ));
        }
        self.notes.extend(change.notes.clone());
        let mut events = session.entries.iter().map(|entry| &entry.event);
        if let Some(event @ Event::Setup { stage: SetupStage::Failed, .. }) =
            events.rfind(|event| matches!(event, Event::Setup { .. }))
        {
            self.notes.extend(event.remark(SeatId::to_string));
        }
        let without_tools: BTreeSet<String> = session
            .turns()
            .filter(|turn| turn.tools_refused)
            .map(|turn| self.name_of(&turn.seat))
            .collect();
        if !without_tools.is_empty() {
            self.notes.push(format!(
                "{} could not call tools, and so saw only the diff.",
                list(&Vec::from_iter(without_tools))
            ));
        }
    }

    /// Adds what is recorded only in the turns in which seats look for faults: their remarks and,
    /// in old logs, findings with no location.
    fn add_turns(&mut self, session: &BorrowedReviewTranscript) {
        let finders = session.turns().filter(|it| {
            matches!(FindOrCheckStep::of_round(it.round), FindOrCheckStep::Find { .. })
        });
        for turn in finders {
            let Some(blocks) = &turn.review else { continue };
            // In logs of schema 11 or earlier, a finding with no location is recorded only in its
            // turn.
            let unnumbered = blocks.set_aside.iter().filter(|finding| !finding.unplaced);
            self.set_aside.extend(unnumbered.map(|it| Finding {
                unplaced: true,
                places: Vec::new(),
                ..it.clone()
            }));
            let has_none = blocks.findings.is_empty() && blocks.set_aside.is_empty();
            if (has_none || blocks.problem.is_some()) && !turn.text.is_empty() {
                let text = abridge(&turn.text, MAX_REMARK_BYTES);
                self.remarks.push(ReplyThatReportedNothing { seat: turn.seat.clone(), text });
            }
        }
    }

    /// Records what the review has not covered: failed tasks, unchecked findings and unread files.
    fn add_gaps(&mut self, session: &BorrowedReviewTranscript, ledger: &FindingLedger) {
        let BorrowedReviewTranscript { change, state, .. } = session;
        let mut has_failure = false;
        for task in session.tasks(ledger) {
            let Some((_, failure)) = task.failed else { continue };
            let work = match task.stage {
                FindOrCheckStep::Find { part } if change.parts() > 1 => {
                    format!("review part {part}")
                }
                FindOrCheckStep::Find { .. } => "review the change".to_owned(),
                FindOrCheckStep::Check { .. } => "check its findings".to_owned(),
            };
            self.unfinished.push(format!("{} did not {work}: {failure}", self.name_of(task.seat)));
            has_failure = true;
        }
        for entry in session.entries {
            if let Event::Pooled { left_out: left_out @ 1.., .. } = entry.event {
                let findings = count(left_out.into(), "finding");
                self.unfinished.push(format!("{findings} went over the limit (limits.findings)."));
            }
        }
        let is_complete =
            matches!(state, SessionState::Completed { ending: protocol::Ending::Rounds, .. });
        let is_explained = has_failure && matches!(state, SessionState::Failed { .. });
        if !is_complete && !is_explained {
            self.unfinished.push(state.explain());
        }

        let is_read = |part| session.spec.seats.iter().any(|seat| session.has_read(&seat.id, part));
        let missed_parts: Vec<u32> = (1..=change.parts()).filter(|part| !is_read(*part)).collect();
        let missed = change.files.iter().filter(|file| missed_parts.contains(&file.part));
        let missed: BTreeSet<&str> = missed.map(|file| &*file.path).collect();
        self.files_read = change.paths().len() - missed.len();
        if state.is_active() {
            return;
        }
        let unread = |path| UnreviewedFile::new(path, "No seat gave a whole reply about it.");
        self.unread.extend(missed.into_iter().map(unread));
        for turn in (1..=change.parts()).flat_map(|part| session.unpooled_turns(part)) {
            for finding in turn.review.iter().flat_map(|it| it.findings.iter().chain(&it.set_aside))
            {
                self.unfinished.push(format!(
                    "{} reported this, and it has not been checked: {} ({}, {}).",
                    self.name_of(&turn.seat),
                    finding.title,
                    finding.severity,
                    finding.place()
                ));
            }
        }
    }
}
