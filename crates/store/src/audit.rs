use protocol::accounts::{AuditEntry, AuditFilter};

use crate::{
    Result,
    groups::AuditStore,
    reads::replace_nul,
    time::{SqlTime, from_sql},
};

fn day_start_seconds(day: jiff::civil::Date) -> f64 {
    day.duration_since(jiff::civil::date(1970, 1, 1)).as_secs().max(0) as f64
}

impl AuditStore<'_> {
    /// Adds an entry to the audit log, unless the same entry was added within the last
    /// `quiet_seconds`.
    pub async fn record(
        self,
        actor: &str,
        action: &str,
        subject: &str,
        quiet_seconds: u32,
    ) -> Result<()> {
        let insert = sqlx::query(
            "insert into audit (actor, action, subject) select $1, $2, $3
             where not exists (select from audit where subject = $3 and actor = $1 and action = $2 and at > now() - $4 * interval '1 second')",
        );
        insert
            .bind(actor)
            .bind(action)
            .bind(replace_nul(subject))
            .bind(f64::from(quiet_seconds))
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }

    /// Returns the audit entries that match `filter`, newest first.
    pub async fn list(self, filter: &AuditFilter, limit: u32) -> Result<Vec<AuditEntry>> {
        let query = sqlx::query_as(
            "select id, at, actor, action, subject from audit
             where id < $1 and ($3::text is null or actor = lower($3))
               and ($4::text is null or strpos(lower(action || ' ' || subject), lower($4)) > 0 or actor = '(' || lower($4) || ')')
               and at >= to_timestamp($5) and at < to_timestamp($6)
             order by id desc limit $2",
        );
        let rows: Vec<(i64, SqlTime, String, String, String)> = query
            .bind(filter.before.unwrap_or(i64::MAX))
            .bind(i64::from(limit))
            .bind(filter.actor.as_deref().map(replace_nul))
            .bind(filter.about.as_deref().map(replace_nul))
            .bind(filter.from.map_or(0.0, day_start_seconds))
            .bind(filter.to.map_or(f64::INFINITY, |day| day_start_seconds(day) + 86_400.0))
            .fetch_all(&self.store.pool)
            .await?;
        Ok(rows
            .into_iter()
            .map(|(id, at, actor, action, subject)| AuditEntry {
                id,
                at: from_sql(at),
                actor,
                action,
                subject,
            })
            .collect())
    }
}
