//! The addresses of the web servers that use this database.

use crate::{Result, groups::WorkerStore};

pub struct ServerRecord {
    pub origin: String,
    /// Whether the server was started with `--public-url`.
    pub is_public: bool,
    pub is_running: bool,
}

impl WorkerStore<'_> {
    /// Records that this process serves pages at `origin`, and removes the servers that have
    /// exited.
    pub async fn announce_server(self, origin: &str, is_public: bool) -> Result<()> {
        let insert = sqlx::query(
            "with swept as (
                 delete from servers
                 where id not in (select objid::bigint from pg_locks where locktype = 'advisory' and objsubid = 2)
             )
             insert into servers values ($1, $2, $3) on conflict do nothing",
        );
        insert
            .bind(self.store.shared.key)
            .bind(origin)
            .bind(is_public)
            .execute(&self.store.pool)
            .await?;
        Ok(())
    }

    /// Returns the best server to link to, preferring a running server, then a public one, then the
    /// newest.
    pub async fn best_server(self) -> Result<Option<ServerRecord>> {
        let query = sqlx::query_as(
            "select origin, is_public,
                    id in (select objid::bigint from pg_locks where locktype = 'advisory' and objsubid = 2) as is_running
             from servers order by is_running desc, is_public desc, started_at desc limit 1",
        );
        let row = query.fetch_optional(&self.store.pool).await?;
        Ok(row.map(|(origin, is_public, is_running)| ServerRecord {
            origin,
            is_public,
            is_running,
        }))
    }
}
