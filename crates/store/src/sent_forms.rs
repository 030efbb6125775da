//! Detecting a form that is submitted twice. Each submission is identified by a digest, and is
//! remembered for as long as a sign-in lasts.

use crate::{Result, groups::FormStore};

/// Whether a submitted form is new, is being processed by another request, or has been processed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FormSubmissionState {
    /// The form has not been submitted before. The caller must process it, and then call
    /// [`FormStore::finish`].
    First,
    UnderWay,
    Done,
}

impl FormStore<'_> {
    pub async fn begin(self, digest: &str) -> Result<FormSubmissionState> {
        let query = sqlx::query_as(
            "with swept as (delete from sent_forms where at < now() - interval '30 days'),
                  added as (insert into sent_forms values ($1) on conflict do nothing returning digest)
             select exists (select from added), exists (select from sent_forms where digest = $1 and is_done)",
        );
        let (is_new, is_done): (bool, bool) =
            query.bind(digest).fetch_one(&self.store.pool).await?;
        Ok(if is_new {
            FormSubmissionState::First
        } else if is_done {
            FormSubmissionState::Done
        } else {
            FormSubmissionState::UnderWay
        })
    }

    /// Records the end of a submission. If `is_done` is false, the form was refused and may be
    /// submitted again.
    pub async fn finish(self, digest: &str, is_done: bool) -> Result<()> {
        let statement = if is_done {
            "update sent_forms set is_done = true where digest = $1"
        } else {
            "delete from sent_forms where digest = $1"
        };
        sqlx::query(statement).bind(digest).execute(&self.store.pool).await?;
        Ok(())
    }
}
