use sqlx::{PgPool, migrate::MigrateError};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The database's disk is full. Free some space; nothing that was stored is damaged.")]
    DiskFull,
    #[error("The database cannot be reached: {0}.")]
    Unreachable(String),
    /// A temporary failure. The same statement may succeed later.
    #[error("The database cannot run a statement now: {0}.")]
    Busy(String),
    /// A permanent failure. The same statement will keep failing until someone repairs the
    /// database.
    #[error("The database refused a statement: {0}.")]
    Refused(String),
    #[error("This session holds data that this version cannot read ({0}). Update modelrunner.")]
    Unreadable(#[from] serde_json::Error),
    /// A problem with setting up, backing up or restoring the database. The message describes it
    /// for the user.
    #[error("{0}")]
    Setup(String),
}

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let code = error.as_database_error().and_then(|error| error.code()).map(String::from);
        let Some(code) = code else { return Self::Unreachable(cause(&error)) };
        match (code.as_str(), code.get(..2).unwrap_or_default()) {
            ("53100", _) => Self::DiskFull,
            // These codes mean a timeout, a read-only standby, a deadlock, a lack of memory, a held
            // lock or a failed read.
            ("57014", _) | (_, "25" | "40" | "53" | "55" | "58") => Self::Busy(cause(&error)),
            // These codes mean a lost connection, or a server that is stopping or starting.
            (_, "08" | "57") => Self::Unreachable(cause(&error)),
            _ => Self::Refused(cause(&error)),
        }
    }
}

impl From<MigrateError> for Error {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
            MigrateError::VersionMissing(_) => Self::Setup(
                "This database was last used by a newer modelrunner, or by another program. Update \
                 modelrunner, or give it a database of its own."
                    .to_owned(),
            ),
            other => Self::Setup(format!("The database's tables cannot be brought up to date: {other}.")),
        }
    }
}

/// Returns an error that explains the fix if the database role may not create tables and schemas.
pub(crate) async fn missing_rights(pool: &PgPool) -> Option<Error> {
    let query = sqlx::query_as(
        "select quote_ident(current_user), quote_ident(current_database())
         where not (coalesce(has_schema_privilege(current_schema(), 'create'), false)
                    and has_database_privilege(current_database(), 'create'))",
    );
    let (role, database): (String, String) = query.fetch_optional(pool).await.ok()??;
    Some(Error::Setup(format!(
        "The role {role} may not create tables and schemas in the database {database}. From \
         Postgres 15 on, only a database's owner may. As a superuser, run \
         `ALTER DATABASE {database} OWNER TO {role}`. If the schema public has another owner, also \
         run `GRANT ALL ON SCHEMA public TO {role}` in that database."
    )))
}

pub(crate) fn cause(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Database(error) => error.message().to_owned(),
        sqlx::Error::Io(error) => error.to_string(),
        sqlx::Error::PoolTimedOut => "it did not answer".to_owned(),
        other => other.to_string(),
    }
}
