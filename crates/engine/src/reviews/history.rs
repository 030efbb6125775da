//! Loads the findings stored for a git branch into a new review, and stores the review's updates to
//! those findings in the database.

use std::{collections::BTreeSet, sync::Arc};

use protocol::{Change, Event, Finding, LogEntry};
use review::{
    FindOrCheckStep, FindingLedger,
    ledger::{self, EarlierFindings},
    source::{FinishedReview, files_read, skip_unchanged},
};
use store::{FindingRow, SessionTransaction};
use transcript::{StoredFiles, Transcript};

use super::{nothing_to_review, posted};
use crate::{Engine, Result, ValidatedRequest, driver::off_thread};

impl Engine {
    /// Returns the findings of `branch` that a new review starts from. Findings from the caller's
    /// own private reviews are included only if the new review is private too.
    pub async fn branch_findings(&self, branch: &str, is_private: bool) -> Result<Vec<Finding>> {
        Ok(self.finding_rows(branch, is_private).await?.iter().map(finding_of).collect())
    }

    async fn finding_rows(&self, branch: &str, is_private: bool) -> Result<Vec<FindingRow>> {
        self.viewer()?;
        Ok(self.store.findings().of_branch(branch, self.ownership(is_private)).await?)
    }

    /// Returns the review of the same branch whose reading of the files may stand for this one's.
    async fn last_finished_review(
        &self,
        change: &Change,
        new: &ValidatedRequest,
    ) -> Result<Option<FinishedReview>> {
        let Some(branch) = change.branch.as_deref().filter(|_| !new.review_inputs.reads_again)
        else {
            return Ok(None);
        };
        let found =
            self.store.findings().last_finished_review(branch, self.ownership(new.private)).await?;
        let stored = match found {
            Some(id) => crate::reads::transcript(&self.store, &id).await.ok(),
            None => None,
        };
        let posted = new.review_inputs.pull_request.posted.as_ref();
        if let Some(posted) =
            posted.filter(|posted| stored.iter().all(|stored| stored.created_at < posted.read_at))
        {
            let finished =
                |files_read| FinishedReview { files_read, findings: posted.findings.clone() };
            return Ok(posted.files_read.clone().map(finished));
        }
        Ok(stored.as_ref().and_then(as_finished))
    }

    pub(crate) async fn add_earlier_findings(
        &self,
        mut new: ValidatedRequest,
    ) -> Result<ValidatedRequest> {
        let Some(mut change) = new.spec.change.take().map(Arc::unwrap_or_clone) else {
            return Ok(new);
        };
        let rows = match &change.branch {
            Some(branch) => self.finding_rows(branch, new.private).await?,
            None => Vec::new(),
        };
        let rows = posted::with_posted(rows, &new.review_inputs.pull_request);
        let dismissals = match change.repository() {
            Some(name) => {
                self.store
                    .findings()
                    .repository_dismissals(Some(name), self.ownership(new.private))
                    .await?
            }
            None => Vec::new(),
        };
        let remembered = EarlierFindings {
            findings: rows.iter().map(finding_of).collect(),
            dismissed_for_repository: dismissals
                .into_iter()
                .map(|dismissal| dismissal.finding)
                .collect(),
        };
        let last = self.last_finished_review(&change, &new).await?;
        let mut files = StoredFiles::new();
        if let Some(snapshot) = &new.uploads.snapshot {
            let known = remembered.findings.iter().chain(&remembered.dismissed_for_repository);
            let mut paths: BTreeSet<&str> =
                known.flat_map(|it| &it.places).map(|place| &*place.file).collect();
            if !paths.is_empty() {
                paths.extend(change.paths());
            }
            files = self.read_from_snapshot(snapshot, paths).await?;
        }
        let mut max_checks = self.host.config.limits.findings;
        let part_bytes = self.host.part_bytes(&new.spec);
        off_thread(move || {
            let findings = remembered.findings.clone();
            let files = |path: &str| Some(files.get(path)?.text()?.to_owned());
            if let Some(last) = &last {
                let is_identical = skip_unchanged(&mut change, last, &findings, &files, part_bytes);
                if is_identical && !findings.iter().any(posted::has_new_reply) {
                    max_checks = 0;
                }
                new.spec.rounds = FindOrCheckStep::Check { part: change.parts() }.round();
            }
            let gone = &new.review_inputs.gone;
            ledger::carry_over(&mut change, &new.spec, remembered, &files, gone, max_checks);
            let was_open = |finding: &Finding| {
                finding.is_open() || finding.status == protocol::FindingStatus::Fixed
            };
            // A pull request gets its summary even if it has nothing to read.
            if change.files.is_empty()
                && !change.earlier.iter().any(was_open)
                && change.pull_request.is_none()
            {
                return Err(nothing_to_review(&change).into());
            }
            let shown = new.review_inputs.pull_request.posted.take().unwrap_or_default().findings;
            posted::record_closed(&mut change, &findings, &shown);
            new.finding_rows = carried_rows(rows, &change);
            new.spec.change = Some(Arc::new(change));
            Ok(new)
        })
        .await
    }
}

fn as_finished(transcript: &Transcript) -> Option<FinishedReview> {
    let session = transcript.as_review()?;
    transcript.review()?.unfinished.is_empty().then(|| FinishedReview {
        files_read: files_read(&transcript.id, session.change),
        findings: FindingLedger::of(&session).findings().to_vec(),
    })
}

pub(super) fn finding_of(row: &FindingRow) -> Finding {
    let mut finding = Finding { id: row.number, new: false, ..row.finding.clone() };
    if let Some(reason) = &row.dismissal {
        ledger::dismiss(&mut finding, reason, false);
    }
    finding
}

/// Returns `finding` as its database row stores it: without its code excerpt, and with any
/// dismissal undone.
pub(crate) fn row_body(finding: &Finding) -> Finding {
    let mut body = Finding { excerpt: String::new(), ..finding.clone() };
    ledger::restore(&mut body);
    body
}

/// Returns whether the review sees an older version of this earlier finding's code than the branch
/// has.
fn is_superseded(finding: &Finding, change: &Change) -> bool {
    !finding.new && finding.places.iter().any(|place| change.superseded.contains(&place.file))
}

/// Returns the new review's copies of the database rows that hold the branch's findings. Each copy
/// keeps the timestamps of its original, so it never hides an update that another review makes in
/// the meantime.
fn carried_rows(rows: Vec<FindingRow>, change: &Change) -> Vec<FindingRow> {
    let carried = |row: FindingRow| {
        let earlier = change.earlier.iter().find(|earlier| earlier.id == row.number)?;
        let finding = if is_superseded(earlier, change) { &row.finding } else { earlier };
        Some(FindingRow { finding: Finding { id: row.number, ..row_body(finding) }, ..row })
    };
    rows.into_iter().filter_map(carried).collect()
}

/// Appends `events` to a review's log and, in the same transaction, updates its branch's findings.
/// `transcript` must hold every event before `events`.
pub(crate) async fn append_to_review(
    transaction: &mut SessionTransaction,
    mut transcript: Transcript,
    events: &[Event],
) -> store::Result<Vec<LogEntry>> {
    let changes_findings = |event: &Event| {
        matches!(
            event,
            Event::Pooled { .. }
                | Event::TurnFinished { .. }
                | Event::SeatSkipped { .. }
                | Event::Proved { .. }
                | Event::Retested { .. }
        )
    };
    let branch =
        if events.iter().any(changes_findings) { transaction.lock_branch().await? } else { None };
    let Some(branch) = branch.filter(|branch| branch.has_rows) else {
        return transaction.append(events).await;
    };

    let mut events = events.to_vec();
    if let Some(pooled) = events.iter_mut().find(|event| matches!(event, Event::Pooled { .. }))
        && let Some(session) = transcript.as_review()
    {
        let remembered: Vec<Finding> =
            transaction.branch_findings(&branch).await?.iter().map(finding_of).collect();
        let last_posted = session.change.pull_request.as_ref().map_or(0, |it| it.last_number);
        ledger::renumber(
            pooled,
            &FindingLedger::of(&session),
            &remembered,
            branch.last_number.max(last_posted),
        );
    }
    let appended = transaction.append(&events).await?;
    for entry in &appended {
        transcript.apply(entry.clone());
    }
    if let Some(session) = transcript.as_review() {
        let ledger = FindingLedger::of(&session);
        let ids: Vec<u32> = ledger.findings().iter().map(|finding| finding.id).collect();
        let current =
            ledger.findings().iter().filter(|finding| !is_superseded(finding, session.change));
        transaction
            .update_findings(&branch, &current.map(row_body).collect::<Vec<_>>(), &ids)
            .await?;
    }
    Ok(appended)
}
