//! Backgrounds, which are the texts that people and the team save about themselves for the models,
//! and the copy that each session started with.

use std::collections::BTreeMap;

use protocol::SessionId;

use crate::{Result, SessionTransaction, groups::BackgroundStore, reads::replace_nul};

/// The copy of a person's background (the text that they saved about themselves for the models)
/// that one session started with.
#[derive(Debug, Clone)]
pub struct StoredPersonalBackground {
    pub account: i64,
    pub text: String,
    /// Whether the owner chose to send `text` to the models even though the team can read the
    /// session.
    pub is_for_team: bool,
}

impl BackgroundStore<'_> {
    /// Returns the background texts that the team and `account` have saved about themselves for the
    /// models, in that order. A text that is not set is an empty string.
    pub async fn get(self, account: i64) -> Result<(String, String)> {
        let query = sqlx::query_as(
            "select coalesce((select background from team), ''),
                    coalesce((select text from backgrounds where account_id = $1), '')",
        );
        Ok(query.bind(account).fetch_one(&self.store.pool).await?)
    }

    pub async fn set_team(self, text: &str) -> Result<()> {
        let upsert = sqlx::query(
            "insert into team (background) values ($1) on conflict (only_row) do update set background = $1",
        );
        upsert.bind(replace_nul(text)).execute(&self.store.pool).await?;
        Ok(())
    }

    pub async fn set_personal(self, account: i64, text: &str) -> Result<()> {
        let upsert = sqlx::query(
            "insert into backgrounds values ($1, $2) on conflict (account_id) do update set text = excluded.text",
        );
        upsert.bind(account).bind(replace_nul(text)).execute(&self.store.pool).await?;
        Ok(())
    }

    pub async fn of_session(self, id: &SessionId) -> Result<Option<StoredPersonalBackground>> {
        let query = sqlx::query_as(
            "select account_id, text, is_for_team from session_backgrounds where session_id = $1",
        );
        let row = query.bind(id.as_str()).fetch_optional(&self.store.pool).await?;
        Ok(row.map(|(account, text, is_for_team)| StoredPersonalBackground {
            account,
            text,
            is_for_team,
        }))
    }

    /// Returns the copy of the account's background text that each session started with, by session
    /// id.
    pub async fn of_account_sessions(self, account: i64) -> Result<BTreeMap<String, String>> {
        let query = sqlx::query_as(
            "select session_id, text from session_backgrounds where account_id = $1",
        );
        Ok(query.bind(account).fetch_all(&self.store.pool).await?.into_iter().collect())
    }
}

impl SessionTransaction {
    pub async fn put_background(&mut self, background: &StoredPersonalBackground) -> Result<()> {
        sqlx::query("insert into session_backgrounds values ($1, $2, $3, $4)")
            .bind(self.summary.id.as_str())
            .bind(background.account)
            .bind(&background.text)
            .bind(background.is_for_team)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    /// Deletes the session's copy of a person's background text if it was meant only for a private
    /// session, so that later turns are not sent it.
    pub async fn drop_private_background(&mut self) -> Result<()> {
        let delete = sqlx::query(
            "delete from session_backgrounds where session_id = $1 and not is_for_team",
        );
        delete.bind(self.summary.id.as_str()).execute(&mut *self.tx).await?;
        Ok(())
    }
}
