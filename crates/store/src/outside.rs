//! An outside database, before anything is written to it.

use std::str::FromStr;

use sqlx::{ConnectOptions, Connection, Executor, PgConnection, Row, postgres::PgConnectOptions};

use crate::{CONNECT_WITHIN, Error, MIGRATIONS, Result, error};

/// Whose tables a database holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Occupant {
    Nobody,
    Modelrunner,
    AnotherProgram,
}

pub(crate) fn options(url: &str) -> Option<PgConnectOptions> {
    let is_postgres = url.starts_with("postgres://") || url.starts_with("postgresql://");
    PgConnectOptions::from_str(url).ok().filter(|_| is_postgres)
}

/// Connects, and refuses a pooler that shares one Postgres session among its clients. Locks and
/// notifications belong to a session, so the start would hang behind one.
pub(crate) async fn connect_unpooled(
    options: &PgConnectOptions,
    setting: &str,
) -> Result<PgConnection> {
    let (mut first, mut second) =
        tokio::try_join!(connect(options, setting), connect(options, setting))?;
    let before = backend_pid(&mut first).await?;
    // While the second client holds a session, a pooler gives it the first's or gives the first another.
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

/// The query is not prepared, since that may fail behind a pooler.
async fn backend_pid(db: &mut PgConnection) -> Result<i32> {
    Ok(db.fetch_one("select pg_backend_pid()").await?.try_get(0)?)
}

/// One connection, because a pool would hide the reason for a failure behind a timeout.
pub(crate) async fn connect(options: &PgConnectOptions, setting: &str) -> Result<PgConnection> {
    let unreachable = |why: String| {
        if why.contains("unsupported startup parameter") {
            return pooler_error(setting);
        }
        let host = options.get_host();
        let port = options.get_port();
        Error::Setup(format!(
            "The database at {host}:{port} cannot be reached: {why}. Check {setting}, or unset it \
             to use the embedded Postgres."
        ))
    };
    tokio::time::timeout(CONNECT_WITHIN, options.connect())
        .await
        .map_err(|_| unreachable("it did not answer".to_owned()))?
        .map_err(|e| unreachable(error::cause(&e)))
}

/// Only reads. `setting` is where `url` came from, for an error to name.
pub async fn occupant(url: &str, setting: &str) -> Result<Occupant> {
    let Some(options) = options(url) else { return Ok(Occupant::AnotherProgram) };
    let mut db = connect(&options.disable_statement_logging(), setting).await?;
    // Tables are looked for first: another process of ours commits its first ones with their migration's row.
    // No statement is prepared, so that this also works behind a pooler.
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
    // Other programs use the same library for their migrations, so it is the checksum that tells.
    let mut checksums: Vec<Vec<u8>> = Vec::new();
    if has_migrations {
        let applied = db.fetch_all("select checksum from _sqlx_migrations").await?;
        checksums = applied.iter().map(|row| row.try_get(0)).collect::<sqlx::Result<_>>()?;
    }
    db.close().await?;
    let is_ours = |checksum: &Vec<u8>| MIGRATIONS.iter().any(|it| *it.checksum == **checksum);
    Ok(if checksums.iter().any(is_ours) {
        Occupant::Modelrunner
    } else if has_tables || !checksums.is_empty() {
        Occupant::AnotherProgram
    } else {
        Occupant::Nobody
    })
}
