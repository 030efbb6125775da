//! The documents that people have added to a form, but not yet to a session.

use crate::{Result, groups::UploadStore};

/// The size of one person's uploads beyond which their oldest are deleted early.
const MAX_BYTES_PER_ACCOUNT: i64 = 500_000_000;

impl UploadStore<'_> {
    /// Stores a document's JSON under `id`, or renews it if it is already there.
    pub async fn put(self, account: Option<i64>, id: &str, document: &[u8]) -> Result<()> {
        let insert = sqlx::query(
            "with sizes as (select id, sum(octet_length(document)) over (order by uploaded_at desc) as total
                            from uploaded_documents where account_id = $1 and id <> $2),
                  evicted as (delete from uploaded_documents
                              where account_id = $1 and id in (select id from sizes where total > $4))
             insert into uploaded_documents values ($1, $2, $3)
             on conflict (account_id, id) do update set uploaded_at = now()",
        );
        let insert = insert.bind(account.unwrap_or(0)).bind(id).bind(document);
        insert.bind(MAX_BYTES_PER_ACCOUNT).execute(&self.store.pool).await?;
        Ok(())
    }

    pub async fn get(self, account: Option<i64>, id: &str) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar(
            "select document from uploaded_documents where account_id = $1 and id = $2",
        );
        let query = query.bind(account.unwrap_or(0)).bind(crate::reads::replace_nul(id));
        Ok(query.fetch_optional(&self.store.pool).await?)
    }

    pub async fn delete_expired(self) -> Result<()> {
        sqlx::query("delete from uploaded_documents where uploaded_at < now() - interval '1 day'")
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }
}
