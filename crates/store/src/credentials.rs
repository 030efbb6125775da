//! Cookies, tokens and one-time links. Only the digest of each secret is stored.

use std::time::Duration;

use protocol::{accounts::Account, pages::ApiTokenOrInvitation};
use sqlx::Row;

use crate::{
    Result, accounts,
    groups::CredentialStore,
    time::{SqlTime, from_sql},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CredentialKind {
    Cookie,
    Token,
    Reset,
    Invitation,
    FirstAdmin,
}

impl CredentialKind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Cookie => "cookie",
            Self::Token => "token",
            Self::Reset => "reset",
            Self::Invitation => "invitation",
            Self::FirstAdmin => "first_admin",
        }
    }
}

pub struct NewCredential<'a> {
    pub kind: CredentialKind,
    pub account: Option<i64>,
    pub label: &'a str,
    pub read_only: bool,
    pub lifetime: Option<Duration>,
}

pub struct AccessCredential {
    pub kind: CredentialKind,
    pub account: Option<Account>,
    pub label: String,
    pub read_only: bool,
}

impl CredentialStore<'_> {
    pub async fn add(self, digest: &str, new: NewCredential<'_>) -> Result<()> {
        sqlx::query(
            "with swept as (delete from credentials where expires_at < now())
             insert into credentials (digest, kind, account_id, label, read_only, expires_at)
             values ($1, $2, $3, $4, $5, now() + $6 * interval '1 second')",
        )
        .bind(digest)
        .bind(new.kind.as_str())
        .bind(new.account)
        .bind(new.label)
        .bind(new.read_only)
        .bind(new.lifetime.map(|lifetime| lifetime.as_secs_f64()))
        .execute(&self.store.pool)
        .await?;
        Ok(())
    }

    /// Returns the credential with this digest, provided that it is one of `kinds`, has not expired
    /// and does not belong to an inactive account.
    pub async fn find(
        self,
        digest: &str,
        kinds: &[CredentialKind],
    ) -> Result<Option<AccessCredential>> {
        let query = sqlx::query(
            "with used as (
                 update credentials set last_used_at = now()
                 where digest = $1 and kind = 'token' and coalesce(last_used_at < now() - interval '1 minute', true)
             )
             select a.*, c.kind, c.label, c.read_only from credentials c left join accounts a on a.id = c.account_id
             where c.digest = $1 and coalesce(c.expires_at > now(), true) and coalesce(a.active, true)",
        );
        let Some(row) = query.bind(digest).fetch_optional(&self.store.pool).await? else {
            return Ok(None);
        };
        let stored: &str = row.try_get("kind")?;
        let Some(kind) = kinds.iter().copied().find(|kind| kind.as_str() == stored) else {
            return Ok(None);
        };
        let account = row
            .try_get::<Option<i64>, _>("id")?
            .map(|_| accounts::read_account(&row))
            .transpose()?;
        Ok(Some(AccessCredential {
            kind,
            account,
            label: row.try_get("label")?,
            read_only: row.try_get("read_only")?,
        }))
    }

    /// Lists the unexpired credentials of one kind for `account`, or for everyone if `account` is
    /// `None`.
    pub async fn list(
        self,
        kind: CredentialKind,
        account: Option<i64>,
    ) -> Result<Vec<ApiTokenOrInvitation>> {
        let query = sqlx::query_as(
            "select id, label, read_only, created_at, last_used_at
             from credentials where kind = $1 and coalesce(account_id = $2, $2 is null) and coalesce(expires_at > now(), true) order by id",
        );
        let rows: Vec<(i64, String, bool, SqlTime, Option<SqlTime>)> =
            query.bind(kind.as_str()).bind(account).fetch_all(&self.store.pool).await?;
        let read = |(id, label, read_only, created_at, used): (_, _, _, _, Option<SqlTime>)| {
            ApiTokenOrInvitation {
                id,
                label,
                read_only,
                created_at: from_sql(created_at),
                last_used_at: used.map(from_sql),
            }
        };
        Ok(rows.into_iter().map(read).collect())
    }

    pub async fn delete(self, id: i64) -> Result<()> {
        sqlx::query("delete from credentials where id = $1")
            .bind(id)
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }

    /// Deletes a credential by its digest, and returns whether it still existed.
    pub async fn consume(self, digest: &str) -> Result<bool> {
        let delete = sqlx::query("delete from credentials where digest = $1").bind(digest);
        Ok(delete.execute(&self.store.pool).await?.rows_affected() > 0)
    }
}
