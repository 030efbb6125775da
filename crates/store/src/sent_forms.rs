//! The forms that have been sent, each known by a digest and remembered for as long as a sign-in lasts.

use crate::{Result, Store};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FormState {
    /// The caller is to carry it out, and then to call [`Store::end_sending`].
    First,
    UnderWay,
    Done,
}

impl Store {
    pub async fn begin_sending(&self, digest: &str) -> Result<FormState> {
        let query = sqlx::query_as(
            "with swept as (delete from sent_forms where at < now() - interval '30 days'),
                  added as (insert into sent_forms values ($1) on conflict do nothing returning digest)
             select exists (select from added), exists (select from sent_forms where digest = $1 and is_done)",
        );
        Ok(match query.bind(digest).fetch_one(&self.pool).await? {
            (true, _) => FormState::First,
            (false, false) => FormState::UnderWay,
            (false, true) => FormState::Done,
        })
    }

    /// A form that was refused may be sent again.
    pub async fn end_sending(&self, digest: &str, is_done: bool) -> Result<()> {
        let statement = if is_done {
            "update sent_forms set is_done = true where digest = $1"
        } else {
            "delete from sent_forms where digest = $1"
        };
        sqlx::query(statement).bind(digest).execute(&self.pool).await?;
        Ok(())
    }
}
