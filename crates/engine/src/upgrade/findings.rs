//! Creates finding rows for reviews from schema 12 or earlier, whose findings are only in their
//! logs and were numbered separately for each person.

use protocol::{Event, Finding, LogEntry};
use review::{FindingLedger, ledger::is_same_fault};
use store::{FindingRow, SessionTransaction};

use crate::{Result, reviews::history::row_body};

/// Stores the session's findings as database rows, if it is a review that has no such rows yet.
pub(super) async fn add_rows(
    transaction: &mut SessionTransaction,
    log: Vec<LogEntry>,
) -> Result<()> {
    let Some(branch) = transaction.lock_branch().await?.filter(|branch| !branch.has_rows) else {
        return Ok(());
    };
    let transcript = modes::fold(transaction.summary.id.clone(), log);
    let Some(session) = transcript.as_ref().and_then(|transcript| transcript.as_review()) else {
        return Ok(());
    };
    let mut numbers = transaction.branch_numbers(&branch).await?;
    let started_at = transaction.summary.created_at.as_microsecond();
    let mut rows: Vec<FindingRow> = Vec::new();
    for finding in FindingLedger::of(&session).findings() {
        let number = number_for(finding, &numbers, &rows);
        numbers.push((number, finding.clone()));
        let dismissed = session.entries.iter().rfind(
            |entry| matches!(entry.event, Event::Dismissed { finding: id, .. } if id == finding.id),
        );
        let inherited_at = if finding.dismissal.is_some() { started_at } else { 0 };
        // A dismissal inherited from an earlier review does not record the finding's status before
        // it was dismissed. This row's `changed_at` is then 0, so that the earlier review's row,
        // which has that status, takes precedence.
        let has_lost_status = finding.dismissal.is_some() && !finding.new && dismissed.is_none();
        rows.push(FindingRow {
            number,
            finding: row_body(finding),
            dismissal: finding.dismissal.clone(),
            changed_at: if has_lost_status { 0 } else { started_at },
            dismissed_at: dismissed.map_or(inherited_at, |entry| entry.at.as_microsecond()),
        });
    }
    Ok(transaction.insert_findings(&branch.name, &rows).await?)
}

/// Returns the number that the branch already uses for the same finding, or else the finding's own
/// id if that is free, or else the next unused number.
fn number_for(finding: &Finding, numbers: &[(u32, Finding)], own_rows: &[FindingRow]) -> u32 {
    let is_same = |other: &Finding| {
        let is_copy = other.fingerprint == finding.fingerprint && other.title == finding.title;
        is_copy || (other.line == finding.line && is_same_fault(other, finding))
    };
    let unused =
        numbers.iter().filter(|(number, _)| own_rows.iter().all(|row| row.number != *number));
    if let Some((number, _)) = unused.into_iter().rfind(|(_, other)| is_same(other)) {
        return *number;
    }
    if numbers.iter().all(|(number, _)| *number != finding.id) {
        return finding.id;
    }
    numbers.iter().map(|(number, _)| number + 1).max().unwrap_or(1)
}
