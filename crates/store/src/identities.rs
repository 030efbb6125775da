//! The links between accounts and their identities at a single sign-on provider.

use std::time::Duration;

use protocol::accounts::Account;

use crate::{Result, accounts::read_account, groups::AccountStore, reads::replace_nul};

impl AccountStore<'_> {
    pub async fn find_by_identity(self, issuer: &str, subject: &str) -> Result<Option<Account>> {
        let query = sqlx::query(
            "select a.* from accounts a join identities on account_id = a.id where issuer = $1 and subject = $2",
        );
        let row =
            query.bind(issuer).bind(replace_nul(subject)).fetch_optional(&self.store.pool).await?;
        row.as_ref().map(read_account).transpose()
    }

    /// Records that the identity provider or the proxy has just authenticated the account.
    pub async fn record_sign_on(self, account: i64) -> Result<()> {
        let update = sqlx::query(
            "update accounts set vouched_at = now() where id = $1 and coalesce(vouched_at < now() - interval '1 minute', true)",
        );
        update.bind(account).execute(&self.store.pool).await?;
        Ok(())
    }

    /// Whether the account uses single sign-on, and has not been authenticated that way in the last
    /// `period`.
    pub async fn has_lapsed(self, account: i64, period: Duration) -> Result<bool> {
        let query = sqlx::query_scalar(
            "select coalesce((select vouched_at < now() - $2 * interval '1 second' from accounts where id = $1),
                             exists (select from identities where account_id = $1))",
        );
        Ok(query.bind(account).bind(period.as_secs_f64()).fetch_one(&self.store.pool).await?)
    }

    /// Links an identity to the account, replacing any other identity that the account had.
    pub async fn add_identity(self, account: i64, issuer: &str, subject: &str) -> Result<()> {
        let insert = sqlx::query(
            "with replaced as (delete from identities where account_id = $1 and (issuer, subject) <> ($2, $3))
             insert into identities values ($2, $3, $1) on conflict do nothing",
        );
        insert
            .bind(account)
            .bind(issuer)
            .bind(replace_nul(subject))
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }
}
