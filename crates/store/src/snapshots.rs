//! The files of repositories and folders that seats read with their look-up tools.

use protocol::SessionId;
use sqlx::PgConnection;

use crate::{Result, SessionTransaction, groups::SnapshotStore};

/// The approximate size of the contents that one statement inserts.
const BATCH_BYTES: usize = 8_000_000;

/// One version of a file. Its path, digest and mode identify it among one uploader's files.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct FileVersion {
    pub path: String,
    pub digest: String,
    pub executable: bool,
    /// The file's bytes, or `None` if this only refers to a version that is already stored.
    pub contents: Option<Vec<u8>>,
}

/// The identifying columns of several files, as the arrays that `unnest` takes.
struct FileKeys<'a> {
    digests: Vec<&'a str>,
    paths: Vec<&'a str>,
    modes: Vec<bool>,
}

impl<'a> FileKeys<'a> {
    fn of(files: impl Iterator<Item = &'a FileVersion> + Clone) -> Self {
        Self {
            digests: files.clone().map(|file| file.digest.as_str()).collect(),
            paths: files.clone().map(|file| file.path.as_str()).collect(),
            modes: files.map(|file| file.executable).collect(),
        }
    }
}

/// Stores the versions in `files` that have contents and that `uploader` has not stored yet.
async fn insert(db: &mut PgConnection, uploader: Option<i64>, files: &[FileVersion]) -> Result<()> {
    let mut pending = files.iter();
    while pending.len() > 0 {
        let mut batch = Vec::new();
        let mut contents: Vec<&[u8]> = Vec::new();
        let mut batch_bytes = 0;
        while batch_bytes < BATCH_BYTES
            && let Some(file) = pending.next()
        {
            if let Some(bytes) = &file.contents {
                batch_bytes += bytes.len();
                batch.push(file);
                contents.push(bytes);
            }
        }
        let keys = FileKeys::of(batch.into_iter());
        sqlx::query(
            "insert into snapshot_files (uploader, digest, path, executable, contents)
             select $1, * from unnest($2::text[], $3::text[], $4::boolean[], $5::bytea[])
             on conflict do nothing",
        )
        .bind(uploader.unwrap_or(0))
        .bind(keys.digests)
        .bind(keys.paths)
        .bind(keys.modes)
        .bind(contents)
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}

/// Waits for the transactions that are adding a snapshot, and keeps others from starting.
async fn lock_for_deletion(db: &mut PgConnection) -> Result<()> {
    sqlx::query("select pg_advisory_xact_lock(hashtextextended('snapshot files', 0))")
        .execute(db)
        .await?;
    Ok(())
}

/// Deletes the files that `account` has uploaded and no session has. Each of the others gets an
/// uploader of its own that is no account, so that nobody can reach it by its digest.
pub(crate) async fn forget_uploader(db: &mut PgConnection, account: i64) -> Result<()> {
    lock_for_deletion(db).await?;
    let delete = sqlx::query(
        "delete from snapshot_files f where uploader = $1
             and not exists (select from snapshot_ranges r where r.ids @> f.id)",
    );
    delete.bind(account).execute(&mut *db).await?;
    let disown = sqlx::query("update snapshot_files set uploader = -id where uploader = $1");
    disown.bind(account).execute(db).await?;
    Ok(())
}

impl SnapshotStore<'_> {
    /// Returns the indexes of the versions in `files` that `uploader` has not stored.
    pub async fn missing(self, uploader: Option<i64>, files: &[FileVersion]) -> Result<Vec<usize>> {
        let keys = FileKeys::of(files.iter());
        let positions: Vec<i64> = sqlx::query_scalar(
            "select position from unnest($2::text[], $3::text[], $4::boolean[])
                 with ordinality wanted (digest, path, executable, position)
             where not exists (select from snapshot_files f where f.uploader = $1
                 and (f.digest, f.path, f.executable) = (wanted.digest, wanted.path, wanted.executable))
             order by position",
        )
        .bind(uploader.unwrap_or(0))
        .bind(keys.digests)
        .bind(keys.paths)
        .bind(keys.modes)
        .fetch_all(&self.store.pool)
        .await?;
        Ok(positions.into_iter().map(|position| position as usize - 1).collect())
    }

    /// Stores files ahead of the session that will refer to them.
    pub async fn upload(self, uploader: Option<i64>, files: &[FileVersion]) -> Result<()> {
        insert(&mut *self.store.pool.acquire().await?, uploader, files).await
    }

    /// Returns the versions in `files` that `uploader` has stored, with their contents.
    pub async fn uploaded(
        self,
        uploader: Option<i64>,
        files: &[FileVersion],
    ) -> Result<Vec<FileVersion>> {
        let keys = FileKeys::of(files.iter());
        let query = sqlx::query_as(
            "select path, digest, executable, contents from snapshot_files
             join unnest($2::text[], $3::text[], $4::boolean[]) wanted (digest, path, executable)
                 using (digest, path, executable)
             where uploader = $1",
        );
        let query =
            query.bind(uploader.unwrap_or(0)).bind(keys.digests).bind(keys.paths).bind(keys.modes);
        Ok(query.fetch_all(&self.store.pool).await?)
    }

    /// Returns the files of one of a session's snapshots, or only those at `paths`.
    pub async fn files(
        self,
        session: &SessionId,
        snapshot: &str,
        paths: Option<&[&str]>,
    ) -> Result<Vec<FileVersion>> {
        let query = sqlx::query_as(
            "select path, digest, executable, contents
             from snapshot_ranges r join snapshot_files f on f.id >= lower(r.ids) and f.id < upper(r.ids)
             where session_id = $1 and snapshot = $2 and ($3::text[] is null or path = any($3))",
        );
        let query =
            query.bind(session.as_str()).bind(crate::reads::replace_nul(snapshot)).bind(paths);
        Ok(query.fetch_all(&self.store.pool).await?)
    }

    /// Deletes the files that were uploaded over a day ago for a session that never started.
    pub async fn delete_abandoned_uploads(self) -> Result<()> {
        let mut tx = self.store.pool.begin().await?;
        lock_for_deletion(&mut tx).await?;
        sqlx::query(
            "delete from snapshot_files f where uploaded_at < now() - interval '1 day'
                 and not exists (select from snapshot_ranges r where r.ids @> f.id)",
        )
        .execute(&mut *tx)
        .await?;
        Ok(tx.commit().await?)
    }
}

impl SessionTransaction {
    /// Gives the session the snapshot `id`, which consists of `files`. Returns their total size, or
    /// `None` if a file has no contents and `uploader` has not stored it either.
    pub async fn put_snapshot(
        &mut self,
        id: &str,
        uploader: Option<i64>,
        files: &[FileVersion],
    ) -> Result<Option<u64>> {
        self.keep_snapshot_files().await?;
        insert(&mut self.tx, uploader, files).await?;
        let keys = FileKeys::of(files.iter());
        let (found, bytes): (i64, i64) = sqlx::query_as(
            "with found as (
                 select id, octet_length(contents) as bytes, id - row_number() over (order by id) as run from snapshot_files
                 join unnest($4::text[], $5::text[], $6::boolean[]) wanted (digest, path, executable)
                     using (digest, path, executable)
                 where uploader = $3),
             added as (
                 insert into snapshot_ranges
                 select $1, $2, int8range(min(id), max(id), '[]') from found group by run
                 on conflict do nothing)
             select count(*), coalesce(sum(bytes), 0) from found",
        )
        .bind(self.summary.id.as_str())
        .bind(crate::reads::replace_nul(id))
        .bind(uploader.unwrap_or(0))
        .bind(keys.digests)
        .bind(keys.paths)
        .bind(keys.modes)
        .fetch_one(&mut *self.tx)
        .await?;
        Ok((found as usize == files.len()).then_some(bytes as u64))
    }

    pub async fn copy_snapshots(&mut self, from: &SessionId, ids: &[&str]) -> Result<()> {
        self.keep_snapshot_files().await?;
        let copy = sqlx::query(
            "insert into snapshot_ranges
             select $1, snapshot, ids from snapshot_ranges where session_id = $2 and snapshot = any($3)",
        );
        copy.bind(self.summary.id.as_str())
            .bind(from.as_str())
            .bind(ids)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }

    /// Keeps every stored file from being deleted until this transaction ends.
    async fn keep_snapshot_files(&mut self) -> Result<()> {
        sqlx::query("select pg_advisory_xact_lock_shared(hashtextextended('snapshot files', 0))")
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }
}
