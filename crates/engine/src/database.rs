//! Chooses the database that a process uses. `DATABASE_URL` is treated with caution, because it is
//! often exported for another program.

use store::{DatabaseLocation, ProgramOwningDatabase};

use crate::{Config, Error, Result};

const OWN_VARIABLE: &str = "MODELRUNNER_DATABASE_URL";
const COMMON_VARIABLE: &str = "DATABASE_URL";

/// The purpose for which a process needs a database.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DatabasePurpose {
    /// An ordinary command, which uses the database in `DATABASE_URL` only if it already belongs to
    /// modelrunner.
    Command,
    /// `serve`, `worker` or `restore`, which also accept an empty database in `DATABASE_URL`, and
    /// never use another program's.
    SetUp,
}

pub struct DatabaseChoice {
    pub database: DatabaseLocation,
    /// A one-line notice for the user, if `DATABASE_URL` is set but was not used.
    pub notice: Option<String>,
}

impl Config {
    pub async fn choose_database(&self, purpose: DatabasePurpose) -> Result<DatabaseChoice> {
        let outside =
            |url: &str, setting| DatabaseLocation::Outside { url: url.to_owned(), setting };
        let chosen = |database| Ok(DatabaseChoice { database, notice: None });
        if let Some(url) = self.env.get(OWN_VARIABLE) {
            return chosen(outside(url, OWN_VARIABLE));
        }
        let (database, name) = match &self.database_url {
            Some(url) => (outside(url, "database_url"), "the one in config.toml"),
            None => (DatabaseLocation::Embedded(self.postgres_folder()), "the embedded one"),
        };
        let Some(url) = self.env.get(COMMON_VARIABLE) else { return chosen(database) };

        // An unreachable database is an error, because it may be modelrunner's own, and falling
        // back to another would split the stored sessions between two databases.
        let description = match (store::detect_database_owner(url, COMMON_VARIABLE).await?, purpose)
        {
            (ProgramOwningDatabase::Modelrunner, _)
            | (ProgramOwningDatabase::Nobody, DatabasePurpose::SetUp) => {
                return chosen(outside(url, COMMON_VARIABLE));
            }
            (ProgramOwningDatabase::Nobody, DatabasePurpose::Command) => "an empty database",
            (ProgramOwningDatabase::AnotherProgram, _) => "another program's database",
        };
        if purpose == DatabasePurpose::SetUp && self.database_url.is_none() {
            return Err(Error::Setup(format!(
                "{COMMON_VARIABLE} names {description}, and nothing was written to it. Set {OWN_VARIABLE} \
                 to modelrunner's own, or unset {COMMON_VARIABLE} to use the embedded one."
            )));
        }
        let notice = format!(
            "{COMMON_VARIABLE} names {description}, so {name} is used. Set {OWN_VARIABLE} to choose another."
        );
        Ok(DatabaseChoice { database, notice: Some(notice) })
    }

    /// Returns whether a database may already exist, and so may hold stored backends.
    pub fn has_database(&self) -> bool {
        self.has_external_database_url() || self.postgres_folder().exists()
    }

    pub(crate) fn has_external_database_url(&self) -> bool {
        [OWN_VARIABLE, COMMON_VARIABLE].iter().any(|name| self.env.get(name).is_some())
            || self.database_url.is_some()
    }
}
