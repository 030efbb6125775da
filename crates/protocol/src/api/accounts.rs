//! Accounts, and the spending reports and audit log that admins see.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{InvalidInput, string_enum};

/// The number of entries in one page of the audit log.
pub const AUDIT_PAGE_SIZE: u32 = 100;

string_enum! {
    #[derive(Default)]
    AccountRole, "a role" {
        Admin = "admin",
        #[default]
        Member = "member",
        /// A viewer can read sessions, but cannot do anything that costs money.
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

/// Validates an account name and returns it as it is stored. Names are plain ASCII, so that nobody
/// can impersonate someone else with look-alike characters.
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

/// The team's spending in one calendar month, in UTC.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MonthlySpending {
    /// The month, as `YYYY-MM`.
    pub month: String,
    pub team_cap_usd: Option<f64>,
    pub rows: Vec<SpendRow>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SpendRow {
    pub person: Option<String>,
    /// The model that was called, as `BACKEND[:MODEL]`.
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
    /// What the action was applied to, such as a session's id or an account's name. This field
    /// never holds text from a session.
    pub subject: String,
}

/// A filter for the audit log. An entry must match every field that is set.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, utoipa::IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct AuditFilter {
    /// The id of the last entry on the previous page.
    pub before: Option<i64>,
    /// The name of the account that performed the action.
    pub actor: Option<String>,
    /// Text to look for in an entry's action, or in the name or id of what the action applied to.
    pub about: Option<String>,
    /// The first day to include, in UTC.
    #[param(value_type = Option<String>, format = Date)]
    pub from: Option<jiff::civil::Date>,
    /// The last day to include, in UTC.
    #[param(value_type = Option<String>, format = Date)]
    pub to: Option<jiff::civil::Date>,
}

/// An export of one person's sessions, comments and actions.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct PersonalDataExport {
    pub account: Account,
    /// The background text that the person has saved about themselves for the models.
    pub background: String,
    /// The person's saved background text as it was when each session started, by session id.
    pub session_backgrounds: std::collections::BTreeMap<String, String>,
    /// The sessions that the person owns, except those in the trash. Each can be imported again.
    pub sessions: Vec<crate::SessionExport>,
    /// The person's comments on anyone's sessions, by session id.
    pub comments: std::collections::BTreeMap<String, Vec<crate::archive::TurnComment>>,
    /// The person's entries in the audit log, newest first.
    pub audit: Vec<AuditEntry>,
}
