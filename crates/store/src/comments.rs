use protocol::{SessionId, archive::Comment};

use crate::{
    Result, SessionTransaction, Store,
    reads::{replace_nul, timestamp_from_millis},
};

impl Store {
    /// Returns a session's comments, oldest first.
    pub async fn comments(&self, id: &SessionId) -> Result<Vec<Comment>> {
        let query = sqlx::query_as(
            "select id, turn, author, text, (extract(epoch from at) * 1000)::bigint from comments where session_id = $1 order by id",
        );
        let rows: Vec<(i64, i32, Option<String>, String, i64)> =
            query.bind(id.as_str()).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(id, turn, author, text, at)| Comment {
                id,
                turn: turn as u32,
                author,
                text,
                at: timestamp_from_millis(at),
            })
            .collect())
    }

    pub async fn delete_comment(&self, comment: i64) -> Result<()> {
        sqlx::query("delete from comments where id = $1").bind(comment).execute(&self.pool).await?;
        Ok(())
    }
}

impl SessionTransaction {
    /// Stores a comment, and returns its new id.
    pub async fn add_comment(&mut self, comment: &Comment) -> Result<i64> {
        let insert = sqlx::query_scalar(
            "with touched as (update sessions set touched_at = now() where id = $1)
             insert into comments (session_id, turn, author, text, at)
             values ($1, $2, $3, $4, to_timestamp($5::float8 / 1000)) returning id",
        )
        .bind(self.summary.id.as_str())
        .bind(comment.turn as i32)
        .bind(comment.author.as_deref().map(replace_nul))
        .bind(replace_nul(&comment.text))
        .bind(comment.at.as_millisecond() as f64);
        let id = insert.fetch_one(&mut *self.tx).await?;
        // Trials are not indexed, because searches exclude them.
        if !self.is_trial {
            crate::search::index_comment(&mut self.tx, &self.summary.id, id, &comment.text).await?;
        }
        Ok(id)
    }
}
