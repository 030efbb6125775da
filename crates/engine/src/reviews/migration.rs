//! Up to schema 12 a branch's findings were only in its reviews' logs, and each person numbered their
//! own. They get their rows here, because that takes folding those logs.

use protocol::{Event, Finding, SessionId};
use review::{Ledger, ledger::is_same_fault};
use store::FindingRow;

use super::history::row_body;
use crate::{Engine, Result};

impl Engine {
    pub(super) async fn migrate_branch(&self, branch: &str) -> Result<()> {
        for id in self.store.reviews_without_rows(branch).await? {
            self.migrate_review(&id).await?;
        }
        Ok(())
    }

    async fn migrate_review(&self, id: &SessionId) -> Result<()> {
        let Some(mut locked) = self.store.lock(id).await? else { return Ok(()) };
        let Some(branch) = locked.lock_branch().await?.filter(|branch| !branch.has_rows) else {
            return Ok(());
        };
        let transcript = modes::fold(id.clone(), locked.events_after(0).await?);
        let Some(session) = transcript.as_ref().and_then(|it| it.as_review()) else {
            return Ok(());
        };
        let mut numbers = locked.branch_numbers(&branch).await?;
        let started_at = locked.listing.created_at.as_microsecond();
        let mut rows: Vec<FindingRow> = Vec::new();
        for finding in Ledger::of(&session).findings() {
            let number = number_for(finding, &numbers, &rows);
            numbers.push((number, finding.clone()));
            let dismissed = session.entries.iter().rfind(
                |entry| matches!(entry.event, Event::Dismissed { finding: id, .. } if id == finding.id),
            );
            let inherited_at = if finding.dismissal.is_some() { started_at } else { 0 };
            // An inherited dismissal did not keep the status under it, which the review before has.
            let has_lost_status =
                finding.dismissal.is_some() && !finding.new && dismissed.is_none();
            rows.push(FindingRow {
                number,
                finding: row_body(finding),
                dismissal: finding.dismissal.clone(),
                changed_at: if has_lost_status { 0 } else { started_at },
                dismissed_at: dismissed.map_or(inherited_at, |entry| entry.at.as_microsecond()),
            });
        }
        locked.insert_findings(&branch.name, &rows).await?;
        Ok(locked.commit().await?)
    }
}

/// The number that the same finding has already, or else its own id if that is free.
fn number_for(finding: &Finding, numbers: &[(u32, Finding)], own: &[FindingRow]) -> u32 {
    let is_same = |other: &Finding| {
        let is_copy = other.fingerprint == finding.fingerprint && other.title == finding.title;
        is_copy || (other.line == finding.line && is_same_fault(other, finding))
    };
    let unused = numbers.iter().filter(|(number, _)| own.iter().all(|row| row.number != *number));
    if let Some((number, _)) = unused.into_iter().rfind(|(_, other)| is_same(other)) {
        return *number;
    }
    if numbers.iter().all(|(number, _)| *number != finding.id) {
        return finding.id;
    }
    numbers.iter().map(|(number, _)| number + 1).max().unwrap_or(1)
}
