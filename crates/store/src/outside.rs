//! Connecting to an external database, and inspecting it before anything is written to it.

use std::str::FromStr;

use sqlx::{ConnectOptions, Connection, Executor, PgConnection, Row, postgres::PgConnectOptions};

use crate::{CONNECT_TIMEOUT, Error, MIGRATIONS, Result, error};

/// The program whose tables a database holds, if any.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ProgramOwningDatabase {
    Nobody,
    Modelrunner,
    AnotherProgram,
}

pub(crate) fn options(url: &str) -> Option<PgConnectOptions> {
    let is_postgres = url.starts_with("postgres://") || url.starts_with("postgresql://");
    PgConnectOptions::from_str(url).ok().filter(|_| is_postgres)
}

/// Connects, and refuses a pooler that shares one Postgres session among its clients. Locks and
/// notifications belong to a Postgres session, so start-up would hang behind such a pooler.
pub(crate) async fn connect_unpooled(
    options: &PgConnectOptions,
    setting: &str,
) -> Result<PgConnection> {
    let (mut first, mut second) =
        tokio::try_join!(connect(options, setting), connect(options, setting))?;
    let before = backend_pid(&mut first).await?;
    // While the second client is in a transaction, a pooler either gives it the first client's
    // Postgres session or moves the first client to another one.
    second.execute("begin").await?;
    let is_pooled =
        backend_pid(&mut second).await? == before || backend_pid(&mut first).await? != before;
    second.execute("rollback").await?;
    second.close().await?;
    if is_pooled {
        return Err(pooler_error(setting));
    }
    Ok(first)
}

fn pooler_error(setting: &str) -> Error {
    Error::Setup(format!(
        "{setting} leads to a connection pooler that modelrunner cannot use. Give the address of \
         Postgres itself, or of a pooler in session mode (not transaction mode) that ignores the \
         startup parameter extra_float_digits."
    ))
}

/// Returns the id of the connection's server process. The query is not prepared, since preparing
/// may fail behind a pooler.
async fn backend_pid(db: &mut PgConnection) -> Result<i32> {
    Ok(db.fetch_one("select pg_backend_pid()").await?.try_get(0)?)
}

/// Opens a single connection. A pool would hide the reason for a failure behind a timeout.
pub(crate) async fn connect(options: &PgConnectOptions, setting: &str) -> Result<PgConnection> {
    let unreachable = |reason: String| {
        if reason.contains("unsupported startup parameter") {
            return pooler_error(setting);
        }
        let host = options.get_host();
        let port = options.get_port();
        Error::Setup(format!(
            "The database at {host}:{port} cannot be reached: {reason}. Check {setting}, or unset it \
             to use the embedded Postgres."
        ))
    };
    tokio::time::timeout(CONNECT_TIMEOUT, options.connect())
        .await
        .map_err(|_| unreachable("it did not answer".to_owned()))?
        .map_err(|e| unreachable(error::cause(&e)))
}

/// Determines whose tables the database at `url` holds, without writing to it. `setting` names
/// where `url` was configured, for error messages.
pub async fn detect_database_owner(url: &str, setting: &str) -> Result<ProgramOwningDatabase> {
    let Some(options) = options(url) else { return Ok(ProgramOwningDatabase::AnotherProgram) };
    let mut db = connect(&options.disable_statement_logging(), setting).await?;
    // Tables are looked for before migrations, because another modelrunner process may be
    // migrating, and commits its first tables together with their migration's row. No statement is
    // prepared, so that this also works behind a pooler.
    let tables = db.fetch_one(
        "select exists (
                  select from pg_class c join pg_namespace n on n.oid = c.relnamespace
                  where c.relkind in ('r', 'p') and c.relname <> '_sqlx_migrations'
                    and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
                    and not exists (select from pg_depend
                                    where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')),
                coalesce(has_table_privilege(to_regclass('_sqlx_migrations'), 'select'), false)",
    ).await?;
    let has_tables: bool = tables.try_get(0)?;
    let has_migrations: bool = tables.try_get(1)?;
    // Other programs also use sqlx for their migrations, so only the checksums identify
    // modelrunner's.
    let mut checksums: Vec<Vec<u8>> = Vec::new();
    if has_migrations {
        let applied = db.fetch_all("select checksum from _sqlx_migrations").await?;
        checksums = applied.iter().map(|row| row.try_get(0)).collect::<sqlx::Result<_>>()?;
    }
    db.close().await?;
    let is_ours =
        |checksum: &Vec<u8>| MIGRATIONS.iter().any(|migration| *migration.checksum == **checksum);
    Ok(if checksums.iter().any(is_ours) {
        ProgramOwningDatabase::Modelrunner
    } else if has_tables || !checksums.is_empty() {
        ProgramOwningDatabase::AnotherProgram
    } else {
        ProgramOwningDatabase::Nobody
    })
}
