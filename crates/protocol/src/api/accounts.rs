//! People, their tokens, and what admins see.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{InvalidInput, string_enum};

/// How many entries of the audit log are read at once.
pub const AUDIT_PAGE: u32 = 100;

string_enum! {
    #[derive(Default)]
    AccountRole, "a role" {
        Admin = "admin",
        #[default]
        Member = "member",
        /// Reads, and spends nothing.
        Viewer = "viewer",
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Account {
    pub id: i64,
    pub name: String,
    pub role: AccountRole,
    pub active: bool,
    pub monthly_cap_usd: Option<f64>,
}

/// A name as it is stored. It is plain ASCII, so that nobody can pass for someone else.
pub fn account_name(name: &str) -> Result<String, InvalidInput> {
    let name = name.trim().to_ascii_lowercase();
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || ".-_@+".contains(c));
    if is_plain && name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Ok(name);
    }
    Err(InvalidInput::new(
        "name",
        "A name is up to 64 letters, digits and . - _ @ +, and starts with a letter or digit.",
    ))
}

/// One calendar month, in UTC.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spending {
    /// `YYYY-MM`.
    pub month: String,
    pub team_cap_usd: Option<f64>,
    pub rows: Vec<SpendRow>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SpendRow {
    pub person: Option<String>,
    /// `BACKEND[:MODEL]`.
    pub model: String,
    pub spend: crate::Spend,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct AuditEntry {
    pub id: i64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
    pub actor: String,
    pub action: String,
    /// A session's id or an account's name, and never a session's words.
    pub subject: String,
}

/// Which entries of the audit log to read. Every part that is given must hold.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, utoipa::IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    /// The id of the last entry of the page before.
    pub before: Option<i64>,
    /// An account's name.
    pub actor: Option<String>,
    /// Words in the action or its subject.
    pub about: Option<String>,
    /// On or after this day, in UTC.
    #[param(value_type = Option<String>, format = Date)]
    pub from: Option<jiff::civil::Date>,
    /// On or before this day, in UTC.
    #[param(value_type = Option<String>, format = Date)]
    pub to: Option<jiff::civil::Date>,
}

/// One person's sessions, comments and actions.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PersonalData {
    pub account: Account,
    /// What they have saved about themselves for the models.
    pub background: String,
    /// By session, the background that it started with, which may be an earlier version.
    pub session_backgrounds: std::collections::BTreeMap<String, String>,
    /// Those that they own, without any in the trash. Each imports again.
    pub sessions: Vec<crate::SessionExport>,
    /// By session, in anyone's.
    pub comments: std::collections::BTreeMap<String, Vec<crate::archive::Comment>>,
    /// What they did, newest first.
    pub audit: Vec<AuditEntry>,
}
