//! The accounts, tokens and links that the settings and welcome pages work with.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::accounts::AccountRole;

/// A change to someone's account.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AccountUpdate {
    Role(AccountRole),
    Active(bool),
    MonthlyCap(Option<f64>),
}

/// An API token or an unused invitation. The secret itself is not stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApiTokenOrInvitation {
    pub id: i64,
    pub label: String,
    pub read_only: bool,
    pub created_at: Timestamp,
    pub last_used_at: Option<Timestamp>,
}

/// The purpose of a link that lets someone set a password.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PasswordLinkPurpose {
    FirstAdmin,
    Invitation { role: AccountRole },
    Reset { name: String },
}
