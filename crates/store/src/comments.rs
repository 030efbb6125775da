use protocol::{SessionId, archive::TurnComment};

use crate::{
    Result, SessionTransaction,
    groups::CommentStore,
    reads::replace_nul,
    time::{SqlTime, from_sql, to_sql},
};

impl CommentStore<'_> {
    /// Returns a session's comments, oldest first.
    pub async fn of_session(self, id: &SessionId) -> Result<Vec<TurnComment>> {
        let query = sqlx::query_as(
            "select id, turn, author, text, at from comments where session_id = $1 order by id",
        );
        let rows: Vec<(i64, i32, Option<String>, String, SqlTime)> =
            query.bind(id.as_str()).fetch_all(&self.store.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(id, turn, author, text, at)| TurnComment {
                id,
                turn: turn as u32,
                author,
                text,
                at: from_sql(at),
            })
            .collect())
    }

    pub async fn delete(self, comment: i64) -> Result<()> {
        sqlx::query("delete from comments where id = $1")
            .bind(comment)
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }
}

impl SessionTransaction {
    /// Stores a comment, and returns its new id.
    pub async fn add_comment(&mut self, comment: &TurnComment) -> Result<i64> {
        let insert = sqlx::query_scalar(
            "with touched as (update sessions set touched_at = now() where id = $1)
             insert into comments (session_id, turn, author, text, at)
             values ($1, $2, $3, $4, $5) returning id",
        )
        .bind(self.summary.id.as_str())
        .bind(comment.turn as i32)
        .bind(comment.author.as_deref().map(replace_nul))
        .bind(replace_nul(&comment.text))
        .bind(to_sql(comment.at));
        let id = insert.fetch_one(&mut *self.tx).await?;
        // Comments on a trial (a session of a sweep or an eval) are not indexed, because searches
        // exclude trials.
        if !self.is_trial {
            crate::search::index_comment(&mut self.tx, &self.summary.id, id, &comment.text).await?;
        }
        Ok(id)
    }
}
