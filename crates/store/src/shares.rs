use protocol::{SessionId, archive::ShareLink};

use crate::{
    Result,
    groups::ShareStore,
    reads::replace_nul,
    time::{SqlTime, from_sql, to_sql},
};

impl ShareStore<'_> {
    pub async fn add(self, share: &ShareLink, made_by: Option<i64>) -> Result<()> {
        sqlx::query("insert into shares (token, session_id, include_materials, expires_at, made_by) values ($1, $2, $3, $4, $5)")
            .bind(&share.token)
            .bind(share.session.as_str())
            .bind(share.include_materials)
            .bind(share.expires_at.map(to_sql))
            .bind(made_by)
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }

    pub async fn find(self, token: &str) -> Result<Option<ShareLink>> {
        Ok(self.live_shares(&replace_nul(token), "").await?.pop())
    }

    pub async fn of_session(self, id: &SessionId) -> Result<Vec<ShareLink>> {
        self.live_shares("", id.as_str()).await
    }

    async fn live_shares(self, token: &str, session: &str) -> Result<Vec<ShareLink>> {
        let query = sqlx::query_as(
            "select token, session_id, include_materials, expires_at from shares
             where (token = $1 or session_id = $2) and (expires_at is null or expires_at > now())
               and not exists (select from accounts a where not a.active
                               and a.id = coalesce(made_by, (select owner_id from sessions where id = session_id)))
             order by created_at",
        );
        let rows: Vec<(String, String, bool, Option<SqlTime>)> =
            query.bind(token).bind(session).fetch_all(&self.store.pool).await?;
        let read =
            |(token, session, include_materials, expires_at): (_, String, _, Option<SqlTime>)| {
                Some(ShareLink {
                    token,
                    session: session.try_into().ok()?,
                    include_materials,
                    expires_at: expires_at.map(from_sql),
                })
            };
        Ok(rows.into_iter().filter_map(read).collect())
    }

    /// Deletes the session's share link that has `token`, and returns whether it existed.
    pub async fn delete(self, id: &SessionId, token: &str) -> Result<bool> {
        let delete = sqlx::query("delete from shares where session_id = $1 and token = $2");
        Ok(delete
            .bind(id.as_str())
            .bind(replace_nul(token))
            .execute(&self.store.pool)
            .await?
            .rows_affected()
            > 0)
    }
}
