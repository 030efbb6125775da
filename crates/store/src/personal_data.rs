//! Finding, transferring and erasing all the data that belongs to one account.

use protocol::{SessionId, accounts::Account};

use crate::{
    Result,
    groups::{AccountStore, SessionStore},
    reads::session_ids,
};

impl SessionStore<'_> {
    /// Returns the sessions that the account owns, including the trash, and the sessions that it
    /// has commented on.
    pub async fn owned_by(self, account: &Account) -> Result<(Vec<SessionId>, Vec<SessionId>)> {
        let query = sqlx::query_as(
            "select array(select id from sessions where owner_id = $1 order by position),
                    array(select distinct session_id from comments where author in ($2, $2 || ' (imported)'))",
        );
        let (owned, commented) =
            query.bind(account.id).bind(&account.name).fetch_one(&self.store.pool).await?;
        Ok((session_ids(owned), session_ids(commented)))
    }

    /// Returns the account's active sessions, with the running ones last. Stopping them in this
    /// order prevents a queued session from starting in a slot that has just been freed.
    pub async fn active_owned_by(self, account: i64) -> Result<Vec<SessionId>> {
        let query = sqlx::query_scalar(
            "select id from sessions where owner_id = $1 and trashed_at is null and status in ('queued', 'running', 'waiting')
             order by status = 'running', position",
        );
        Ok(session_ids(query.bind(account).fetch_all(&self.store.pool).await?))
    }
}

impl AccountStore<'_> {
    /// Transfers one account's sessions and studies to another account, and returns the number of
    /// sessions transferred.
    pub async fn transfer_sessions(self, from: i64, to: i64) -> Result<u64> {
        let query = sqlx::query_scalar(
            "with moved as (update sessions set owner_id = $2 where owner_id = $1 returning id),
                  studied as (update studies set owner_id = $2 where owner_id = $1),
                  forgotten as (delete from session_backgrounds where account_id = $1)
             select count(*), pg_notify($3, '') from moved",
        );
        let moved: i64 = query
            .bind(from)
            .bind(to)
            .bind(crate::wakeups::ACCESS_CHANNEL)
            .fetch_one(&self.store.pool)
            .await?;
        Ok(moved.unsigned_abs())
    }

    /// Erases an account and its data, and returns the sessions that were deleted. Returns `None`
    /// if the account is active or one of its sessions is running. The account's spending is kept
    /// without an owner, and its entries in the audit log are kept under the name `alias`.
    pub async fn erase(self, account: &Account, alias: &str) -> Result<Option<Vec<SessionId>>> {
        let mut tx = self.lock_accounts().await?;
        let is_in_use = sqlx::query_scalar(
            "select exists (select from accounts where id = $1 and active)
                 or exists (select from sessions where owner_id = $1 and lease_until > now())",
        );
        if is_in_use.bind(account.id).fetch_one(&mut *tx).await? {
            return Ok(None);
        }
        let gone = sqlx::query_scalar("delete from sessions where owner_id = $1 returning id");
        let gone: Vec<String> = gone.bind(account.id).fetch_all(&mut *tx).await?;
        let erase = sqlx::query(
            "with swept as (delete from deltas where session_id = any($4)),
                  studied as (delete from studies where owner_id = $1),
                  said as (delete from comments where author in ($2, $2 || ' (imported)')),
                  unsaid as (delete from deleted_comments where author in ($2, $2 || ' (imported)') or deleted_by = $2),
                  uploaded as (delete from uploaded_documents where account_id = $1),
                  starred as (delete from stars where account_id = $1),
                  described as (delete from backgrounds where account_id = $1),
                  copied as (delete from session_backgrounds where account_id = $1),
                  shared as (delete from shares where made_by = $1),
                  held as (delete from credentials where account_id = $1),
                  repeated as (delete from idempotency_keys where account_id = $1),
                  tried as (delete from sign_in_attempts where key = $2),
                  saved as (update presets set author = null where author = $2),
                  spent as (delete from spending where account_id = $1 returning *),
                  kept as (insert into spending as total
                      select month, 0, model, calls, unpriced_calls, input_tokens, output_tokens, cost_usd, assumed_usd from spent
                      on conflict (month, account_id, model) do update
                      set assumed_usd = total.assumed_usd + excluded.assumed_usd,
                          calls = total.calls + excluded.calls, unpriced_calls = total.unpriced_calls + excluded.unpriced_calls,
                          input_tokens = total.input_tokens + excluded.input_tokens,
                          output_tokens = total.output_tokens + excluded.output_tokens, cost_usd = total.cost_usd + excluded.cost_usd)
             update audit set actor = case when actor = $2 then $3 else actor end,
                 subject = case when subject = $2 or (actor = $2 and (action = 'signed in' or action like '% token')) then $3 else subject end
             where $2 in (actor, subject)",
        );
        erase
            .bind(account.id)
            .bind(&account.name)
            .bind(alias)
            .bind(&gone)
            .execute(&mut *tx)
            .await?;
        crate::snapshots::forget_uploader(&mut tx, account.id).await?;
        sqlx::query("delete from accounts where id = $1")
            .bind(account.id)
            .execute(&mut *tx)
            .await?;
        tx.commit().await?;
        Ok(Some(session_ids(gone)))
    }
}
