//! What the settings and welcome pages show and change.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::accounts::AccountRole;

/// A change to someone's account.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum AccountChange {
    Role(AccountRole),
    Active(bool),
    MonthlyCap(Option<f64>),
}

/// An API token or an open invitation. Its secret is not kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    pub id: i64,
    pub label: String,
    pub read_only: bool,
    pub created_at: Timestamp,
    pub last_used_at: Option<Timestamp>,
}

/// What a link that sets a password is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PasswordLink {
    FirstAdmin,
    Invitation { role: AccountRole },
    Reset { name: String },
}
