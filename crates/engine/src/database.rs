//! Which database a process uses. `DATABASE_URL` is often exported for another program.

use store::{Database, Occupant};

use crate::{Config, Error, Result};

const OWN_VARIABLE: &str = "MODELRUNNER_DATABASE_URL";
const COMMON_VARIABLE: &str = "DATABASE_URL";

/// What a process needs a database for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum DatabaseUse {
    /// It takes the one that `DATABASE_URL` names only if that is modelrunner's already.
    Command,
    /// `serve`, `worker` and `restore` also take an empty one, and refuse any other.
    SetUp,
}

pub struct DatabaseChoice {
    pub database: Database,
    /// One line for the user, if `DATABASE_URL` is passed over.
    pub notice: Option<String>,
}

impl Config {
    pub async fn choose_database(&self, purpose: DatabaseUse) -> Result<DatabaseChoice> {
        let outside = |url: &str, setting| Database::Outside { url: url.to_owned(), setting };
        let chosen = |database| Ok(DatabaseChoice { database, notice: None });
        if let Some(url) = self.env.get(OWN_VARIABLE) {
            return chosen(outside(url, OWN_VARIABLE));
        }
        let (database, name) = match &self.database_url {
            Some(url) => (outside(url, "database_url"), "the one in config.toml"),
            None => (Database::Embedded(self.postgres_folder()), "the embedded one"),
        };
        let Some(url) = self.env.get(COMMON_VARIABLE) else { return chosen(database) };

        // If it cannot be reached it may still be ours, and another database would split the archive.
        let what = match (store::occupant(url, COMMON_VARIABLE).await?, purpose) {
            (Occupant::Modelrunner, _) | (Occupant::Nobody, DatabaseUse::SetUp) => {
                return chosen(outside(url, COMMON_VARIABLE));
            }
            (Occupant::Nobody, DatabaseUse::Command) => "an empty database",
            (Occupant::AnotherProgram, _) => "another program's database",
        };
        if purpose == DatabaseUse::SetUp && self.database_url.is_none() {
            return Err(Error::Setup(format!(
                "{COMMON_VARIABLE} names {what}, and nothing was written to it. Set {OWN_VARIABLE} \
                 to modelrunner's own, or unset {COMMON_VARIABLE} to use the embedded one."
            )));
        }
        let notice = format!(
            "{COMMON_VARIABLE} names {what}, so {name} is used. Set {OWN_VARIABLE} to choose another."
        );
        Ok(DatabaseChoice { database, notice: Some(notice) })
    }

    /// Whether there may be a database already, which may hold backends.
    pub fn has_database(&self) -> bool {
        self.names_outside_database() || self.postgres_folder().exists()
    }

    pub(crate) fn names_outside_database(&self) -> bool {
        [OWN_VARIABLE, COMMON_VARIABLE].iter().any(|name| self.env.get(name).is_some())
            || self.database_url.is_some()
    }
}
