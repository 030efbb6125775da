//! The findings that are stored for each branch. The migration `0013_findings.sql` describes the
//! rows.

use protocol::{Finding, api::review::RepositoryDismissal};
use sqlx::{PgExecutor, Row};

use crate::{
    OwnerAndPrivacy, Result, SessionTransaction,
    groups::FindingStore,
    reads::{replace_nul, session_ids},
    time::{SqlTime, from_sql},
};

/// A stored finding, either as one review recorded it or in its current state on the branch.
#[derive(Debug, Clone)]
pub struct FindingRow {
    /// The finding's number on the branch.
    pub number: u32,
    /// The finding as it would be if it had not been dismissed.
    pub finding: Finding,
    pub dismissal: Option<String>,
    pub changed_at: i64,
    pub dismissed_at: i64,
}

/// The branch that a locked review belongs to. No other review of the branch can write findings
/// until the transaction ends.
#[derive(Debug)]
pub struct LockedReviewBranch {
    pub name: String,
    /// The review's owner and privacy, which decide whose findings the review may see.
    pub ownership: OwnerAndPrivacy,
    /// The highest finding number that any review of the branch has used, including private
    /// reviews.
    pub last_number: u32,
    /// Whether the review's findings are in the `findings` table. A review from before schema 13
    /// has no rows there until it is migrated.
    pub has_rows: bool,
}

/// Returns the current state of each finding on `branch` that `reader` may see. A team review sees
/// the team's findings, and a private review also sees its owner's private findings.
async fn current_findings(
    db: impl PgExecutor<'_>,
    branch: &str,
    reader: OwnerAndPrivacy,
) -> Result<Vec<FindingRow>> {
    let query = sqlx::query(
        "select distinct on (f.number) f.number, f.body::text, f.changed_at,
                first_value(f.dismissal) over dismissals as dismissal,
                first_value(f.dismissed_at) over dismissals as dismissed_at
         from findings f join sessions s on s.id = f.session_id
         where f.branch = $1 and (not s.private or ($2 and s.owner_id is not distinct from $3))
         window dismissals as (partition by f.number order by f.dismissed_at desc, s.position desc)
         order by f.number, f.changed_at desc, s.position desc",
    );
    let rows = query
        .bind(replace_nul(branch))
        .bind(reader.private)
        .bind(reader.owner)
        .fetch_all(db)
        .await?;
    let read = |row: &sqlx::postgres::PgRow| {
        Ok(FindingRow {
            number: row.try_get::<i64, _>("number")? as u32,
            finding: serde_json::from_str(row.try_get("body")?)?,
            dismissal: row.try_get("dismissal")?,
            changed_at: row.try_get("changed_at")?,
            dismissed_at: row.try_get("dismissed_at")?,
        })
    };
    rows.iter().map(read).collect()
}

impl FindingStore<'_> {
    pub async fn of_branch(self, branch: &str, reader: OwnerAndPrivacy) -> Result<Vec<FindingRow>> {
        current_findings(&self.store.pool, branch, reader).await
    }

    /// Returns the newest finished review of `branch` that is not in the trash, and whose findings
    /// `reader` may see.
    pub async fn last_finished_review(
        self,
        branch: &str,
        reader: OwnerAndPrivacy,
    ) -> Result<Option<protocol::SessionId>> {
        let query = sqlx::query_scalar(
            "select id from sessions
             where branch = $1 and status = 'completed' and trashed_at is null
               and (not private or ($2 and owner_id is not distinct from $3))
             order by created_at desc, position desc limit 1",
        );
        let query = query.bind(replace_nul(branch)).bind(reader.private).bind(reader.owner);
        Ok(session_ids(query.fetch_all(&self.store.pool).await?).pop())
    }

    /// Returns the repository-wide dismissals of `repository`, or of all repositories if it is
    /// `None`, newest first.
    pub async fn repository_dismissals(
        self,
        repository: Option<&str>,
        reader: OwnerAndPrivacy,
    ) -> Result<Vec<RepositoryDismissal>> {
        let query = sqlx::query_as(
            "select d.session_id, d.body::text, d.at
             from repository_dismissals d join sessions s on s.id = d.session_id
             where ($1::text is null or d.repository = $1)
               and (not s.private or ($2 and s.owner_id is not distinct from $3))
             order by d.at desc",
        );
        let query = query.bind(repository.map(replace_nul)).bind(reader.private).bind(reader.owner);
        let rows: Vec<(String, String, SqlTime)> = query.fetch_all(&self.store.pool).await?;
        let mut dismissals = Vec::new();
        for (session, body, at) in rows {
            for session in session_ids(vec![session]) {
                let finding = serde_json::from_str(&body)?;
                dismissals.push(RepositoryDismissal { session, finding, at: from_sql(at) });
            }
        }
        Ok(dismissals)
    }
}

impl SessionTransaction {
    /// Assigns a new review to `branch`. An imported review belongs to no branch.
    pub async fn join_branch(&mut self, branch: &str) -> Result<()> {
        let update =
            sqlx::query("update sessions set branch = $2, has_finding_rows = true where id = $1");
        update
            .bind(self.summary.id.as_str())
            .bind(replace_nul(branch))
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    pub async fn lock_branch(&mut self) -> Result<Option<LockedReviewBranch>> {
        let query = sqlx::query_as(
            "select branch, owner_id, private, has_finding_rows
             from sessions, pg_advisory_xact_lock(hashtextextended('branch ' || branch, 0))
             where id = $1 and branch is not null",
        );
        let row: Option<(String, Option<i64>, bool, bool)> =
            query.bind(self.summary.id.as_str()).fetch_optional(&mut *self.tx).await?;
        let Some((name, owner, private, has_rows)) = row else { return Ok(None) };
        let query =
            sqlx::query_scalar("select coalesce(max(number), 0) from findings where branch = $1");
        let last_number: i64 = query.bind(&name).fetch_one(&mut *self.tx).await?;
        let ownership = OwnerAndPrivacy { owner, private };
        Ok(Some(LockedReviewBranch { name, ownership, last_number: last_number as u32, has_rows }))
    }

    pub async fn branch_findings(
        &mut self,
        branch: &LockedReviewBranch,
    ) -> Result<Vec<FindingRow>> {
        current_findings(&mut *self.tx, &branch.name, branch.ownership).await
    }

    /// Returns every finding number that the branch has used, each with its finding.
    pub async fn branch_numbers(
        &mut self,
        branch: &LockedReviewBranch,
    ) -> Result<Vec<(u32, Finding)>> {
        let query = sqlx::query_as(
            "select distinct on (number) number, body::text from findings where branch = $1 order by number",
        );
        let rows: Vec<(i64, String)> = query.bind(&branch.name).fetch_all(&mut *self.tx).await?;
        rows.iter()
            .map(|(number, body)| Ok((*number as u32, serde_json::from_str(body)?)))
            .collect()
    }

    /// Inserts the review's initial rows in `findings`.
    pub async fn insert_findings(&mut self, branch: &str, rows: &[FindingRow]) -> Result<()> {
        let insert = sqlx::query(
            "with marked as (update sessions set has_finding_rows = true where id = $1)
             insert into findings
             select $1, id, $2, number, body::json, dismissal, changed_at, dismissed_at
             from unnest($3::bigint[], $4::bigint[], $5::text[], $6::text[], $7::bigint[], $8::bigint[])
                  as given (id, number, body, dismissal, changed_at, dismissed_at)",
        );
        let numbers = |number: fn(&FindingRow) -> i64| rows.iter().map(number).collect::<Vec<_>>();
        let dismissals = rows.iter().map(|row| row.dismissal.as_deref().map(replace_nul));
        insert
            .bind(self.summary.id.as_str())
            .bind(replace_nul(branch))
            .bind(numbers(|row| row.finding.id.into()))
            .bind(numbers(|row| row.number.into()))
            .bind(findings_as_json(rows.iter().map(|row| &row.finding))?)
            .bind(dismissals.collect::<Vec<_>>())
            .bind(numbers(|row| row.changed_at))
            .bind(numbers(|row| row.dismissed_at))
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    /// Writes the rows of `findings`, and deletes the review's rows that are not among `ids`.
    /// Dismissals stay as they are.
    pub async fn update_findings(
        &mut self,
        branch: &LockedReviewBranch,
        findings: &[Finding],
        ids: &[u32],
    ) -> Result<()> {
        let upsert = sqlx::query(
            "with merged as (delete from findings where session_id = $1 and id <> all($5))
             insert into findings
             select $1, id, $2, id, body::json, null, (extract(epoch from clock_timestamp()) * 1e6)::bigint, 0
             from unnest($3::bigint[], $4::text[]) as given (id, body)
             on conflict (session_id, id) do update set body = excluded.body, changed_at = excluded.changed_at
             where findings.body::text <> excluded.body::text",
        );
        upsert
            .bind(self.summary.id.as_str())
            .bind(&branch.name)
            .bind(findings.iter().map(|finding| i64::from(finding.id)).collect::<Vec<_>>())
            .bind(findings_as_json(findings.iter())?)
            .bind(ids.iter().copied().map(i64::from).collect::<Vec<_>>())
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    /// Dismisses one of the review's findings on its branch, or undoes the dismissal if `reason` is
    /// `None`.
    pub async fn set_dismissal(&mut self, id: u32, reason: Option<&str>) -> Result<()> {
        let update = sqlx::query(
            "update findings set dismissal = $3, dismissed_at = (extract(epoch from clock_timestamp()) * 1e6)::bigint
             where session_id = $1 and id = $2",
        );
        let update =
            update.bind(self.summary.id.as_str()).bind(i64::from(id)).bind(reason.map(replace_nul));
        update.execute(&mut *self.tx).await?;
        Ok(())
    }

    pub async fn add_repository_dismissal(
        &mut self,
        repository: &str,
        finding: &Finding,
    ) -> Result<()> {
        let upsert = sqlx::query(
            "insert into repository_dismissals values ($1, $2, $3, $4::json)
             on conflict (session_id, id) do update set body = excluded.body, at = now()",
        );
        upsert
            .bind(self.summary.id.as_str())
            .bind(i64::from(finding.id))
            .bind(replace_nul(repository))
            .bind(serde_json::to_string(finding)?)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    pub async fn remove_repository_dismissal(
        &mut self,
        dismissal: &RepositoryDismissal,
    ) -> Result<()> {
        let delete =
            sqlx::query("delete from repository_dismissals where session_id = $1 and id = $2");
        let delete = delete.bind(dismissal.session.as_str()).bind(i64::from(dismissal.finding.id));
        delete.execute(&mut *self.tx).await?;
        Ok(())
    }
}

fn findings_as_json<'a>(findings: impl Iterator<Item = &'a Finding>) -> Result<Vec<String>> {
    Ok(findings.map(serde_json::to_string).collect::<serde_json::Result<_>>()?)
}
