//! Brings what has been posted and answered on a pull request into its branch's findings, so that
//! the database and the pull request agree.

use std::collections::BTreeMap;

use jiff::Timestamp;
use protocol::{Change, Finding, PostedReview, PullRequestUpload, ReplyOnPullRequest};
use review::ledger;
use store::FindingRow;

use super::history::{finding_of, row_body};

/// Returns the stored `rows` as they stand once the pull request's record and replies are applied.
pub(super) fn with_posted(rows: Vec<FindingRow>, upload: &PullRequestUpload) -> Vec<FindingRow> {
    let now = Timestamp::now().as_microsecond();
    let mut rows = match &upload.posted {
        Some(posted) => merge(rows, posted, now),
        None => rows,
    };
    for answer in &upload.replies {
        if let Some(row) = rows.iter_mut().find(|row| row.number == answer.finding) {
            apply_reply(row, answer, now);
        }
    }
    rows
}

fn merge(rows: Vec<FindingRow>, posted: &PostedReview, now: i64) -> Vec<FindingRow> {
    let row_of = |finding: &Finding| FindingRow {
        number: finding.id,
        finding: row_body(finding),
        dismissal: finding.dismissal.clone(),
        changed_at: now,
        dismissed_at: now,
    };
    let mut merged: BTreeMap<u32, FindingRow> =
        posted.findings.iter().map(|finding| (finding.id, row_of(finding))).collect();
    let stored: Vec<Finding> = rows.iter().map(finding_of).collect();
    let numbers = ledger::posted_numbers(&posted.findings, &stored);
    for ((row, finding), number) in rows.into_iter().zip(&stored).zip(numbers) {
        match posted.findings.iter().find(|shown| shown.id == number) {
            Some(shown) if ledger::is_same_finding(shown, finding) => {
                merged.insert(number, newer_of(row, shown, posted, now));
            }
            Some(shown) => {
                let mut shown = shown.clone();
                ledger::add_report(&mut shown, finding);
                merged.insert(number, row_of(&shown));
            }
            None if number == row.number => {
                merged.insert(number, row);
            }
            None => {
                merged.insert(number, row_of(&Finding { id: number, ..finding.clone() }));
            }
        }
    }
    merged.into_values().collect()
}

/// Updates a stored finding from its posted version, where that is newer. The posted texts may have
/// been shortened, so they are used only if something has happened to the finding.
fn newer_of(mut row: FindingRow, shown: &Finding, posted: &PostedReview, now: i64) -> FindingRow {
    let body = row_body(shown);
    let has_news = body.status != row.finding.status
        || body.checked_against != row.finding.checked_against
        || body.replies.len() > row.finding.replies.len();
    if has_news && posted.read_at.as_microsecond() > row.changed_at {
        row.finding = body;
        row.changed_at = now;
    } else if body.new && row.finding.checked_against == body.checked_against {
        ledger::add_report(&mut row.finding, &body);
    }
    let is_dismissed_since =
        posted.posted_at.as_microsecond() > row.dismissed_at && !shown.dismissed_for_repository;
    if is_dismissed_since && row.dismissal.is_none() && shown.dismissal.is_some() {
        row.dismissal.clone_from(&shown.dismissal);
        row.dismissed_at = now;
    }
    row
}

fn apply_reply(row: &mut FindingRow, answer: &ReplyOnPullRequest, now: i64) {
    if row.finding.replies.iter().any(|known| known.digest == answer.reply.digest) {
        return;
    }
    row.finding.replies.push(answer.reply.clone());
    row.changed_at = now;
    if answer.dismissal.is_some() {
        row.dismissal.clone_from(&answer.dismissal);
        row.dismissed_at = now;
    } else {
        row.finding.checked_against.clear();
    }
}

/// Whether a checker has yet to see a reply to this finding.
pub(super) fn has_new_reply(finding: &Finding) -> bool {
    finding.is_open() && !finding.replies.is_empty() && finding.checked_against.is_empty()
}

/// Records in `change` what posting it must know of the branch's `findings` that it does not carry.
pub(super) fn record_closed(change: &mut Change, findings: &[Finding], posted: &[Finding]) {
    let Some(pull_request) = &mut change.pull_request else { return };
    let is_shown_as_open =
        |finding: &&Finding| posted.iter().any(|shown| shown.id == finding.id && shown.is_open());
    let is_left_behind =
        |finding: &&Finding| change.earlier.iter().all(|carried| carried.id != finding.id);
    pull_request.last_number = findings.iter().map(|finding| finding.id).max().unwrap_or(0);
    pull_request.closed =
        findings.iter().filter(is_shown_as_open).filter(is_left_behind).cloned().collect();
}
