//! Backing up and restoring the database. A backup is one zip file that holds a manifest and each
//! table in Postgres's text format, which every major version can read.
//!
//! Rows are restored by column name into the current schema. A migration that does more than add
//! tables, or columns with defaults, therefore also needs a conversion step here.

use std::{
    fs::File,
    io::{Read, Write},
};

use futures::TryStreamExt;
use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, Executor, PgConnection};
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

use crate::{Error, MIGRATIONS, Result, groups::BackupStore};

const FORMAT: &str = "modelrunner-backup";
const MANIFEST: &str = "manifest.json";
/// The tables that are left out of a backup, because they describe running processes and open
/// pages, and mean nothing in another database.
const TRANSIENT_TABLES: [&str; 9] = [
    "_sqlx_migrations",
    "deltas",
    "workers",
    "servers",
    "usage_limits",
    "sign_in_attempts",
    "sent_forms",
    "uploaded_documents",
    "deleted_comments",
];

/// The tables that must be empty before a restore, which would otherwise delete their rows. Every
/// other table of user data depends on one of these.
const USER_DATA_TABLES: [&str; 6] =
    ["sessions", "accounts", "backends", "webhooks", "presets", "backgrounds"];

#[derive(Serialize, Deserialize)]
struct BackupManifest {
    format: String,
    /// The last migration that had been applied.
    schema: i64,
    tables: Vec<(String, Vec<String>)>,
}

pub struct RestoreReport {
    pub sessions: i64,
    /// The backup's retention rule, which stays suspended until an admin sets it again.
    pub suspended_retention_days: Option<u32>,
}

fn latest_schema() -> i64 {
    MIGRATIONS.iter().map(|migration| migration.version).max().unwrap_or(0)
}

/// Returns the tables to back up, each with its columns. The tables are in order of creation, so
/// that each comes after the tables that it references.
async fn tables(db: &mut PgConnection) -> Result<Vec<(String, Vec<String>)>> {
    let query = sqlx::query_as(
        "select c.relname::text, array_agg(a.attname::text order by a.attnum)
         from pg_class c join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
         where c.relnamespace = current_schema()::regnamespace and c.relkind = 'r' and c.relname <> all($1)
         group by c.oid, c.relname order by c.oid",
    );
    Ok(query.bind(TRANSIENT_TABLES).fetch_all(db).await?)
}

fn table_with_columns(table: &str, columns: &[String]) -> String {
    format!("\"{table}\" (\"{}\")", columns.join("\", \""))
}

impl BackupStore<'_> {
    /// Whether any row is encrypted with this machine's secret, such as `MODELRUNNER_SECRET`. A
    /// backup does not include that secret.
    pub async fn has_encrypted_rows(self) -> Result<bool> {
        let query = sqlx::query_scalar(
            "select exists (select from backends where coalesce(encrypted_key, encrypted_headers) is not null)
                 or exists (select from search_service where encrypted_key is not null) or exists (select from webhooks)
                 or exists (select from code_host_tokens)",
        );
        Ok(query.fetch_one(&self.store.pool).await?)
    }

    /// Writes a consistent backup while sessions keep running, and returns the number of sessions
    /// in it.
    pub async fn write(self, file: &mut File) -> Result<i64> {
        let failed = |error: &dyn std::fmt::Display| {
            Error::Setup(format!("The backup cannot be written: {error}."))
        };
        let mut tx =
            self.store.pool.begin_with("begin isolation level repeatable read read only").await?;
        tx.execute("set local idle_in_transaction_session_timeout = 0; set local datestyle = iso")
            .await?;
        let manifest = BackupManifest {
            format: FORMAT.to_owned(),
            schema: latest_schema(),
            tables: tables(&mut tx).await?,
        };
        let mut zip = ZipWriter::new(file);
        let options = SimpleFileOptions::default().large_file(true);
        zip.start_file(MANIFEST, options).map_err(|error| failed(&error))?;
        serde_json::to_writer(&mut zip, &manifest).map_err(|error| failed(&error))?;
        for (table, columns) in &manifest.tables {
            zip.start_file(table, options).map_err(|error| failed(&error))?;
            let mut rows = tx
                .copy_out_raw(&format!("copy {} to stdout", table_with_columns(table, columns)))
                .await?;
            while let Some(bytes) = rows.try_next().await? {
                zip.write_all(&bytes).map_err(|error| failed(&error))?;
            }
        }
        zip.finish().map_err(|error| failed(&error))?;
        Ok(sqlx::query_scalar("select count(*) from sessions").fetch_one(&mut *tx).await?)
    }

    /// Restores a backup into an empty database, in one transaction.
    pub async fn restore(self, file: File) -> Result<RestoreReport> {
        let refuse = |reason: &str| Error::Setup(format!("{reason} Nothing was restored."));
        let damaged = |error: &dyn std::fmt::Display| {
            refuse(&format!("This is not a whole modelrunner backup: {error}."))
        };
        let mut zip = ZipArchive::new(file).map_err(|error| damaged(&error))?;
        let manifest = zip.by_name(MANIFEST).map_err(|error| damaged(&error))?;
        let manifest: BackupManifest =
            serde_json::from_reader(manifest).map_err(|error| damaged(&error))?;
        if manifest.format != FORMAT || manifest.schema > latest_schema() {
            return Err(refuse("This backup was made by a newer modelrunner. Update this one."));
        }

        let mut tx = self.store.pool.begin().await?;
        tx.execute(
            "set local idle_in_transaction_session_timeout = 0; set constraints all deferred",
        )
        .await?;
        for table in USER_DATA_TABLES {
            tx.execute(AssertSqlSafe(format!("lock table {table}"))).await?;
            let in_use =
                sqlx::query_scalar(AssertSqlSafe(format!("select exists (select from {table})")));
            if in_use.fetch_one(&mut *tx).await? {
                return Err(refuse(&format!(
                    "This database holds {table}. Restore into an empty one: set MODELRUNNER_DATABASE_URL or MODELRUNNER_HOME."
                )));
            }
        }
        // To prevent SQL injection, a name from the manifest is used only if the database has it
        // too.
        let known = tables(&mut tx).await?;
        for (table, columns) in &manifest.tables {
            if !known.iter().any(|(name, present)| {
                name == table && columns.iter().all(|column| present.contains(column))
            }) {
                return Err(damaged(&format!("its table {table:?} is not known")));
            }
            tx.execute(AssertSqlSafe(format!("delete from \"{table}\""))).await?;
            let mut rows = zip.by_name(table).map_err(|error| damaged(&error))?;
            let mut copy = tx
                .copy_in_raw(&format!("copy {} from stdin", table_with_columns(table, columns)))
                .await?;
            let mut buffer = vec![0; 1 << 16];
            while let length @ 1.. = rows.read(&mut buffer).map_err(|error| damaged(&error))? {
                copy.send(&buffer[..length]).await?;
            }
            copy.finish().await?;
        }
        let sequence_resets = sqlx::query_scalar(
            "select format('select setval(pg_get_serial_sequence(%L, %L), max(%I)) from %I', table_name, column_name, column_name, table_name)
             from information_schema.columns where table_schema = current_schema() and is_identity = 'YES'",
        );
        let sequence_resets: Vec<String> = sequence_resets.fetch_all(&mut *tx).await?;
        tx.execute(AssertSqlSafe(sequence_resets.join(";"))).await?;
        // Retention is suspended, because it would delete every session in a backup that is older
        // than the retention period.
        tx.execute(
            "update team set suspended_retention_days = retention_days, retention_days = null
             where retention_days is not null",
        )
        .await?;
        let sessions =
            sqlx::query_scalar("select count(*) from sessions").fetch_one(&mut *tx).await?;
        tx.commit().await?;
        crate::search::index_older_sessions(&self.store.pool).await?;
        self.store.pool.execute("analyze sessions, passages").await?;
        Ok(RestoreReport {
            sessions,
            suspended_retention_days: self.store.retention().suspended_days().await?,
        })
    }
}
