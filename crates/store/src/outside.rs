//! An outside database, before anything is written to it.

use std::str::FromStr;

use sqlx::{ConnectOptions, Connection, PgConnection, postgres::PgConnectOptions};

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

/// One connection, because a pool would hide the reason for a failure behind a timeout.
pub(crate) async fn connect(options: &PgConnectOptions, setting: &str) -> Result<PgConnection> {
    let unreachable = |why: String| {
        let (host, port) = (options.get_host(), options.get_port());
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
    let tables = sqlx::query_as(
        "select exists (
                  select from pg_class c join pg_namespace n on n.oid = c.relnamespace
                  where c.relkind in ('r', 'p') and c.relname <> '_sqlx_migrations'
                    and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
                    and not exists (select from pg_depend
                                    where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')),
                coalesce(has_table_privilege(to_regclass('_sqlx_migrations'), 'select'), false)",
    );
    let (has_tables, has_migrations): (bool, bool) = tables.fetch_one(&mut db).await?;
    // Other programs use the same library for their migrations, so it is the checksum that tells.
    let mut checksums: Vec<Vec<u8>> = Vec::new();
    if has_migrations {
        let applied = sqlx::query_scalar("select checksum from _sqlx_migrations");
        checksums = applied.fetch_all(&mut db).await?;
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
