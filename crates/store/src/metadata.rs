//! Stores sessions' titles, tags and stars, and manages the sessions in the trash.

use protocol::{
    SessionId,
    archive::{MetadataPatch, SessionFilter},
};

use crate::{
    Result, SessionTransaction, Viewer, groups::SessionStore, reads::session_ids, search,
    viewer::SqlBuilder,
};

impl SessionTransaction {
    /// Applies `patch` to the session's metadata. `patch.starred` sets the star of `account`.
    pub async fn update_metadata(&mut self, patch: &MetadataPatch, account: i64) -> Result<()> {
        let id = &self.summary.id;
        sqlx::query(
            "with starred as (insert into stars select $1, $6 where $5 on conflict do nothing),
                  unstarred as (delete from stars where session_id = $1 and account_id = $6 and not $5)
             update sessions
             set touched_at = now(), title = nullif(coalesce($2, title), ''), tags = coalesce($3, tags), private = coalesce($4, private),
                 keep = coalesce($7, keep), decision = nullif(coalesce($8, decision), ''),
                 decided_on = case when $8 = '' then null when $8 is null or $8 = decision then decided_on
                                   else (now() at time zone 'utc')::date end,
                 review_reopened = case when outcome is not null and nullif($9::text, '')::date is distinct from review_on
                                             and $9::text <> '' then true
                                        when $10::text is not null or $11::text is not null then false else review_reopened end,
                 review_on = case when $9::text is null then review_on else nullif($9, '')::date end,
                 outcome = nullif(coalesce($10, outcome), ''), outcome_note = nullif(coalesce($11, outcome_note), '')
             where id = $1",
        )
        .bind(id.as_str())
        .bind(&patch.title)
        .bind(&patch.tags)
        .bind(patch.private)
        .bind(patch.starred)
        .bind(account)
        .bind(patch.keep)
        .bind(&patch.decision)
        .bind(&patch.review_on)
        .bind(&patch.outcome)
        .bind(&patch.outcome_note)
        .execute(&mut *self.tx)
        .await?;
        if let Some(title) = patch.title.as_deref() {
            let shown = if title.is_empty() { self.summary.label.as_deref() } else { Some(title) };
            search::index_title(&mut self.tx, id, shown).await?;
        }
        let texts = [&patch.decision, &patch.outcome, &patch.outcome_note];
        if patch.tags.is_some() || texts.iter().any(|text| text.is_some()) {
            search::index_metadata(&mut self.tx, id).await?;
        }
        Ok(())
    }

    /// Sets the date of the session's decision. An import uses this, because its decision was made
    /// before the day of the import.
    pub async fn set_decided_on(&mut self, day: Option<jiff::civil::Date>) -> Result<()> {
        let update = sqlx::query(
            "update sessions set decided_on = $2::text::date where id = $1 and decision is not null",
        );
        let day = day.filter(|day| day.year() >= 1970).map(|day| day.to_string());
        update.bind(self.summary.id.as_str()).bind(day).execute(&mut *self.tx).await?;
        Ok(())
    }

    pub async fn join_batch(&mut self, batch: &SessionId) -> Result<()> {
        let update = sqlx::query("update sessions set batch_id = $2 where id = $1");
        update.bind(self.summary.id.as_str()).bind(batch.as_str()).execute(&mut *self.tx).await?;
        Ok(())
    }

    pub async fn set_in_trash(&mut self, in_trash: bool) -> Result<()> {
        let update = sqlx::query(
            "update sessions set touched_at = now(), trashed_at = case when $2 then now() end where id = $1",
        );
        update.bind(self.summary.id.as_str()).bind(in_trash).execute(&mut *self.tx).await?;
        Ok(())
    }

    pub async fn is_in_trash(&mut self) -> Result<bool> {
        let query = sqlx::query_scalar("select trashed_at is not null from sessions where id = $1");
        Ok(query.bind(self.summary.id.as_str()).fetch_one(&mut *self.tx).await?)
    }
}

impl SessionStore<'_> {
    /// Permanently deletes the sessions in `viewer`'s trash, or just those listed in `only`, and
    /// returns their ids. Deleting a session's row also deletes all of its other data.
    pub async fn empty_trash(
        self,
        viewer: Viewer,
        only: Option<&[SessionId]>,
    ) -> Result<Vec<SessionId>> {
        let mut query = SqlBuilder::new("with gone as (delete from sessions s where");
        viewer.push_filter(
            &mut query,
            &SessionFilter { trash: Some(true), ..SessionFilter::default() },
        );
        if let Some(ids) = only {
            let ids: Vec<&str> = ids.iter().map(SessionId::as_str).collect();
            query.push(" and s.id = any(").push_bind(ids).push(")");
        }
        query.push(" returning id), swept as (delete from deltas where session_id in (select id from gone)) select id from gone");
        Ok(session_ids(query.build_query_scalar().fetch_all(&self.store.pool).await?))
    }
}
