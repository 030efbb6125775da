//! The backends, the search service and the price table that admins have added.

use std::collections::BTreeMap;

use protocol::Price;
use sqlx::types::Json;

use crate::{Result, groups::BackendStore, reads::replace_nul};

#[derive(Clone, Default, sqlx::FromRow)]
pub struct StoredBackendSettings {
    pub name: String,
    /// The backend's kind, or `None` if the record only adds settings to a backend that is
    /// configured elsewhere.
    pub kind: Option<String>,
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub encrypted_key: Option<Vec<u8>>,
    pub encrypted_headers: Option<Vec<u8>>,
    pub context_tokens: Option<i64>,
    pub images: Option<bool>,
    #[sqlx(json)]
    pub prices: BTreeMap<String, Price>,
}

#[derive(Clone, sqlx::FromRow)]
pub struct StoredSearchService {
    pub kind: String,
    pub base_url: Option<String>,
    pub encrypted_key: Option<Vec<u8>>,
}

impl BackendStore<'_> {
    pub async fn search_service(self) -> Result<Option<StoredSearchService>> {
        Ok(sqlx::query_as("select * from search_service").fetch_optional(&self.store.pool).await?)
    }

    pub async fn put_search_service(self, service: &StoredSearchService) -> Result<()> {
        sqlx::query(
            "insert into search_service (kind, base_url, encrypted_key) values ($1, $2, $3)
             on conflict (only_row) do update set kind = $1, base_url = $2, encrypted_key = $3",
        )
        .bind(&service.kind)
        .bind(&service.base_url)
        .bind(&service.encrypted_key)
        .execute(&self.store.pool)
        .await?;
        Ok(())
    }

    pub async fn delete_search_service(self) -> Result<()> {
        sqlx::query("delete from search_service").execute(&self.store.pool).await?;
        Ok(())
    }

    pub async fn all(self) -> Result<Vec<StoredBackendSettings>> {
        Ok(sqlx::query_as("select * from backends order by name")
            .fetch_all(&self.store.pool)
            .await?)
    }

    pub async fn put(self, backend: &StoredBackendSettings) -> Result<()> {
        sqlx::query(
            "insert into backends values ($1, $2, $3, $4, $5, $6, $7, $8, $9)
             on conflict (name) do update set kind = $2, base_url = $3, model = $4, encrypted_key = $5,
                 encrypted_headers = $6, context_tokens = $7, images = $8, prices = $9",
        )
        .bind(&backend.name)
        .bind(&backend.kind)
        .bind(&backend.base_url)
        .bind(&backend.model)
        .bind(&backend.encrypted_key)
        .bind(&backend.encrypted_headers)
        .bind(backend.context_tokens)
        .bind(backend.images)
        .bind(Json(&backend.prices))
        .execute(&self.store.pool)
        .await?;
        Ok(())
    }

    /// Returns whether there was a backend of that name.
    pub async fn delete(self, name: &str) -> Result<bool> {
        let delete = sqlx::query("delete from backends where name = $1").bind(replace_nul(name));
        Ok(delete.execute(&self.store.pool).await?.rows_affected() > 0)
    }

    /// Returns the digest and text of the stored price table, or `None` if there is no table or its
    /// digest equals `known`.
    pub async fn price_table_if_changed(self, known: &str) -> Result<Option<(String, String)>> {
        let query = sqlx::query_as("select digest, body from price_table where digest <> $1");
        Ok(query.bind(known).fetch_optional(&self.store.pool).await?)
    }

    pub async fn put_price_table(self, digest: &str, body: &str) -> Result<()> {
        let upsert = sqlx::query(
            "insert into price_table (digest, body) values ($1, $2)
             on conflict (only_row) do update set digest = $1, body = $2",
        );
        upsert.bind(digest).bind(body).execute(&self.store.pool).await?;
        Ok(())
    }
}
