//! A session's forks. A fork contains its parent's context, so the parent's privacy affects it.

use protocol::{
    SessionId, SessionSummary,
    archive::{SessionFilter, VisibleFork},
};

use crate::{
    Result, SessionTransaction, Viewer, groups::SessionStore, reads::session_ids,
    viewer::SqlBuilder,
};

/// Starts a statement in which `family` is the session, its forks, their forks and so on. The
/// conditions on `events` are those of the index `forks_by_parent`.
fn with_family(id: &SessionId) -> SqlBuilder {
    let mut query = SqlBuilder::new("with recursive family (id) as (select ");
    query.push_bind(id.as_str()).push(
        r#"::text union
           select session_id from family join events on substr(body::text, 28, 21) = family.id
           where turn is null and body::text like '{"type":"forked","parent":"%') "#,
    );
    query
}

impl SessionTransaction {
    /// Makes private the session's forks that have the same owner as the session, and returns the
    /// forks that were changed.
    pub async fn make_own_forks_private(&mut self) -> Result<Vec<SessionId>> {
        let id = &self.summary.id;
        let mut query = with_family(id);
        query
            .push(
                "update sessions set private = true
                 where id = any(array(select id from family)) and not private
                   and owner_id is not distinct from (select owner_id from sessions where id = ",
            )
            .push_bind(id.as_str())
            .push(") returning id");
        Ok(session_ids(query.build_query_scalar().fetch_all(&mut *self.tx).await?))
    }

    /// Makes this new fork private if `parent` is private. The parent's row stays locked until the
    /// commit, so its privacy cannot change in between.
    pub async fn inherit_privacy(&mut self, parent: &SessionId) -> Result<()> {
        let update = sqlx::query(
            "update sessions set private = true where id = $1 and (select private from sessions where id = $2 for share)",
        );
        update.bind(self.summary.id.as_str()).bind(parent.as_str()).execute(&mut *self.tx).await?;
        Ok(())
    }
}

impl SessionStore<'_> {
    /// Returns up to 50 direct forks of `id` that `viewer` may read, oldest first.
    pub async fn forks(self, viewer: Viewer, id: &SessionId) -> Result<Vec<SessionSummary>> {
        let mut query = viewer.select();
        viewer.push_filter(&mut query, &SessionFilter::default());
        query.push(
            r#" and s.id = any(array(select session_id from events e where turn is null
                 and body::text like '{"type":"forked","parent":"%' and substr(body::text, 28, 21) = "#,
        );
        // A fork of a fork also has a copy of its parent's `forked` event, so only the last one
        // counts.
        query.push_bind(id.as_str()).push(
            r#" and not exists (select from events where session_id = e.session_id and seq > e.seq
                 and turn is null and body::text like '{"type":"forked","parent":"%')))
               order by s.position limit 50"#,
        );
        query
            .build()
            .fetch_all(&self.store.pool)
            .await?
            .iter()
            .map(crate::listings::read_summary)
            .collect()
    }

    /// The forks of a private session that the whole team can read, oldest first.
    pub async fn visible_forks(self, id: &SessionId) -> Result<Vec<VisibleFork>> {
        let mut query = with_family(id);
        query.push(
            "select s.id, (select name from accounts where id = s.owner_id) from sessions s
             where s.id = any(array(select id from family)) and not private and trashed_at is null order by position",
        );
        let rows: Vec<(String, Option<String>)> =
            query.build_query_as().fetch_all(&self.store.pool).await?;
        let read = |(id, owner): (String, _)| Some(VisibleFork { id: id.try_into().ok()?, owner });
        Ok(rows.into_iter().filter_map(read).collect())
    }
}
