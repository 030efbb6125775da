//! Accounts and sign-in attempts. Changes to accounts take a table lock, so that exactly one
//! account becomes the first admin and an active admin always remains.

use protocol::{
    accounts::{Account, AccountRole},
    pages::AccountUpdate,
};
use sqlx::{PgConnection, Postgres, Row, Transaction, postgres::PgRow};

use crate::{Result, groups::AccountStore};

pub(crate) fn read_account(row: &PgRow) -> Result<Account> {
    Ok(Account {
        id: row.try_get("id")?,
        name: row.try_get("name")?,
        role: row.try_get::<&str, _>("role")?.parse().unwrap_or(AccountRole::Viewer),
        active: row.try_get("active")?,
        monthly_cap_usd: row.try_get("monthly_cap_usd")?,
    })
}

/// The reason why an account could not be created.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddAccountError {
    NameTaken,
    LinkUsed,
}

impl AccountStore<'_> {
    pub async fn any(self) -> Result<bool> {
        Ok(sqlx::query_scalar("select exists (select from accounts)")
            .fetch_one(&self.store.pool)
            .await?)
    }

    pub async fn all(self) -> Result<Vec<Account>> {
        sqlx::query("select * from accounts order by name")
            .fetch_all(&self.store.pool)
            .await?
            .iter()
            .map(read_account)
            .collect()
    }

    /// Returns the account with this name, and its password hash if it has one.
    pub async fn get(self, name: &str) -> Result<Option<(Account, Option<String>)>> {
        let row = sqlx::query("select * from accounts where name = $1")
            .bind(name)
            .fetch_optional(&self.store.pool)
            .await?;
        row.map(|row| Ok((read_account(&row)?, row.try_get("password_hash")?))).transpose()
    }

    pub(crate) async fn lock_accounts(self) -> Result<Transaction<'static, Postgres>> {
        let mut tx = self.store.pool.begin().await?;
        sqlx::query("lock table accounts in share row exclusive mode").execute(&mut *tx).await?;
        Ok(tx)
    }

    /// Creates an account, and consumes the one-time link whose digest is `link`. The first account
    /// is an admin regardless of `role`, and takes ownership of everything that was created without
    /// an account.
    pub async fn add(
        self,
        name: &str,
        role: AccountRole,
        password_hash: Option<&str>,
        link: Option<&str>,
    ) -> Result<std::result::Result<Account, AddAccountError>> {
        let mut tx = self.lock_accounts().await?;
        if let Some(link) = link {
            let used = sqlx::query("delete from credentials where digest = $1")
                .bind(link)
                .execute(&mut *tx)
                .await?;
            if used.rows_affected() == 0 {
                return Ok(Err(AddAccountError::LinkUsed));
            }
        }
        let is_first: bool = sqlx::query_scalar("select not exists (select from accounts)")
            .fetch_one(&mut *tx)
            .await?;
        let insert = sqlx::query(
            "insert into accounts (name, role, password_hash) values ($1, $2, $3) on conflict do nothing returning *",
        );
        let insert = insert
            .bind(name)
            .bind(if is_first { AccountRole::Admin } else { role }.as_str())
            .bind(password_hash);
        let Some(row) = insert.fetch_optional(&mut *tx).await? else {
            return Ok(Err(AddAccountError::NameTaken));
        };
        let account = read_account(&row)?;
        if is_first {
            let take_over = sqlx::query(
                "with owned as (update sessions set owner_id = $1), starred as (update stars set account_id = $1),
                      studied as (update studies set owner_id = $1),
                      spent as (update spending set account_id = $1), said as (update comments set author = $2 where author is null)
                 delete from credentials where kind = 'first_admin'",
            );
            take_over.bind(account.id).bind(name).execute(&mut *tx).await?;
        }
        tx.commit().await?;
        Ok(Ok(account))
    }

    /// Applies `changes` to an account. Returns false, and changes nothing, if no active admin
    /// would be left.
    pub async fn update(self, id: i64, changes: &[AccountUpdate]) -> Result<bool> {
        let mut tx = self.lock_accounts().await?;
        for change in changes {
            apply_change(&mut tx, id, *change).await?;
        }
        let has_admin = sqlx::query_scalar(
            "select exists (select from accounts where role = 'admin' and active)",
        );
        if !has_admin.fetch_one(&mut *tx).await? {
            return Ok(false);
        }
        tx.commit().await?;
        Ok(true)
    }

    /// Sets an account's password, and revokes its reset links and all of its sign-in cookies
    /// except the one whose digest is `keep`.
    pub async fn set_password(self, id: i64, password_hash: &str, keep: &str) -> Result<()> {
        let update = sqlx::query(
            "with ended as (delete from credentials where account_id = $1 and kind in ('cookie', 'reset') and digest <> $3)
             update accounts set password_hash = $2 where id = $1",
        );
        update.bind(id).bind(password_hash).bind(keep).execute(&self.store.pool).await?;
        Ok(())
    }

    /// Records an attempt to sign in, and returns how many `key` has had in the last `seconds`.
    pub async fn count_attempt(self, key: &str, seconds: u32) -> Result<i64> {
        let insert = sqlx::query(
            "with swept as (delete from sign_in_attempts where at < now() - $2 * interval '1 second')
             insert into sign_in_attempts values ($1)",
        );
        insert.bind(key).bind(f64::from(seconds)).execute(&self.store.pool).await?;
        // The count is a separate statement, so that concurrent attempts see each other.
        Ok(sqlx::query_scalar("select count(*) from sign_in_attempts where key = $1")
            .bind(key)
            .fetch_one(&self.store.pool)
            .await?)
    }

    /// Deletes the latest `count` sign-in attempts that were recorded for `key`.
    pub async fn forget_attempts(self, key: &str, count: i64) -> Result<()> {
        let delete = sqlx::query(
            "delete from sign_in_attempts where ctid in (select ctid from sign_in_attempts where key = $1 order by at desc limit $2)",
        );
        delete.bind(key).bind(count).execute(&self.store.pool).await?;
        Ok(())
    }
}

/// Applies one change to an account, and revokes the credentials and links that the account may no
/// longer hold.
async fn apply_change(db: &mut PgConnection, id: i64, change: AccountUpdate) -> Result<()> {
    let update = match change {
        AccountUpdate::Role(role) => {
            sqlx::query("update accounts set role = $1 where id = $2").bind(role.as_str())
        }
        AccountUpdate::Active(active) => {
            sqlx::query("update accounts set active = $1 where id = $2").bind(active)
        }
        AccountUpdate::MonthlyCap(usd) => {
            sqlx::query("update accounts set monthly_cap_usd = $1 where id = $2").bind(usd)
        }
    };
    if !matches!(
        change,
        AccountUpdate::MonthlyCap(_)
            | AccountUpdate::Role(AccountRole::Admin)
            | AccountUpdate::Active(true)
    ) {
        // An admin who is demoted or deactivated may hold a link that resets anyone's password.
        let end_resets = sqlx::query(
            "delete from credentials where kind = 'reset' and exists (select from accounts where id = $1 and role = 'admin')",
        );
        end_resets.bind(id).execute(&mut *db).await?;
    }
    if let AccountUpdate::Active(active) = change {
        // Share links are also deleted on reactivation, so that none of them starts working again.
        let end_shares = sqlx::query(
            "delete from shares using sessions s, accounts a
             where s.id = session_id and a.id = $1 and coalesce(made_by, s.owner_id) = a.id and not (a.active and $2)",
        );
        end_shares.bind(id).bind(active).execute(&mut *db).await?;
    }
    update.bind(id).execute(&mut *db).await?;
    // An inactive account loses all of its credentials, and a former admin loses their invitations.
    let revoke = sqlx::query(
        "delete from credentials c using accounts a
         where a.id = $1 and c.account_id = a.id and (not a.active or (c.kind = 'invitation' and a.role <> 'admin'))",
    );
    revoke.bind(id).execute(&mut *db).await?;
    Ok(())
}
