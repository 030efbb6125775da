use protocol::{SessionId, archive::TurnComment};

use crate::{
    Result, SessionTransaction,
    groups::CommentStore,
    reads::replace_nul,
    time::{SqlTime, from_sql, to_sql},
};

type CommentRow = (i64, i32, Option<String>, String, SqlTime);

fn read_comment((id, turn, author, text, at): CommentRow) -> TurnComment {
    TurnComment { id, turn: turn as u32, author, text, at: from_sql(at) }
}

impl CommentStore<'_> {
    /// Returns a session's comments, oldest first.
    pub async fn of_session(self, id: &SessionId) -> Result<Vec<TurnComment>> {
        let query = sqlx::query_as(
            "select id, turn, author, text, at from comments where session_id = $1 order by at, id",
        );
        let rows: Vec<CommentRow> = query.bind(id.as_str()).fetch_all(&self.store.pool).await?;
        Ok(rows.into_iter().map(read_comment).collect())
    }

    /// Deletes a comment, and keeps a copy from which `person` can restore it.
    pub async fn delete(self, comment: i64, person: Option<&str>) -> Result<()> {
        let delete = sqlx::query(
            "with gone as (delete from comments where id = $1 returning *)
             insert into deleted_comments select id, session_id, turn, author, text, at, $2 from gone",
        );
        delete.bind(comment).bind(person).execute(&self.store.pool).await?;
        Ok(())
    }

    /// Returns the comments on a session that `person` has deleted in the last ten minutes.
    pub async fn recently_deleted(
        self,
        id: &SessionId,
        person: Option<&str>,
    ) -> Result<Vec<TurnComment>> {
        let query = sqlx::query_as(
            "select id, turn, author, text, at from deleted_comments
             where session_id = $1 and deleted_by is not distinct from $2
               and deleted_at > now() - interval '10 minutes' order by id",
        );
        let rows: Vec<CommentRow> =
            query.bind(id.as_str()).bind(person).fetch_all(&self.store.pool).await?;
        Ok(rows.into_iter().map(read_comment).collect())
    }

    /// Removes the copies of deleted comments that can no longer be restored.
    pub async fn forget_deleted(self) -> Result<()> {
        sqlx::query(
            "delete from deleted_comments where deleted_at < now() - interval '10 minutes'",
        )
        .execute(&self.store.pool)
        .await?;
        Ok(())
    }
}

impl SessionTransaction {
    /// Puts a deleted comment back, unless that has been done already.
    pub async fn restore_comment(&mut self, comment: &TurnComment) -> Result<()> {
        let take = sqlx::query("delete from deleted_comments where id = $1").bind(comment.id);
        if take.execute(&mut *self.tx).await?.rows_affected() > 0 {
            self.add_comment(comment).await?;
        }
        Ok(())
    }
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
