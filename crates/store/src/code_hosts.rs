//! The tokens for code hosts that admins have added.

use crate::{Result, groups::CodeHostStore};

#[derive(Clone, sqlx::FromRow)]
pub struct StoredCodeHostToken {
    pub id: i64,
    pub kind: String,
    pub url: String,
    pub account: String,
    pub repositories: Vec<String>,
    pub encrypted_token: Vec<u8>,
}

impl CodeHostStore<'_> {
    pub async fn all(self) -> Result<Vec<StoredCodeHostToken>> {
        Ok(sqlx::query_as("select * from code_host_tokens order by id")
            .fetch_all(&self.store.pool)
            .await?)
    }

    /// Stores a token, in place of any for the same repositories, and returns its id.
    pub async fn put(self, token: &StoredCodeHostToken) -> Result<i64> {
        let upsert = sqlx::query_scalar(
            "insert into code_host_tokens (kind, url, account, repositories, encrypted_token) values ($1, $2, $3, $4, $5)
             on conflict (url, repositories) do update set kind = $1, account = $3, encrypted_token = $5
             returning id",
        );
        let upsert = upsert
            .bind(&token.kind)
            .bind(&token.url)
            .bind(&token.account)
            .bind(&token.repositories);
        Ok(upsert.bind(&token.encrypted_token).fetch_one(&self.store.pool).await?)
    }

    /// Deletes a token, and returns its host's address if there was one.
    pub async fn delete(self, id: i64) -> Result<Option<String>> {
        let delete = sqlx::query_scalar("delete from code_host_tokens where id = $1 returning url");
        Ok(delete.bind(id).fetch_optional(&self.store.pool).await?)
    }
}
