//! A backend's settings, as the admin pages show them.

use std::collections::BTreeMap;

use crate::{BackendKind, Price};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct BackendDescription {
    pub name: String,
    /// Whether the database holds any settings for the backend.
    pub is_stored: bool,
    /// The backend's kind, which is set only if its address and key are stored in the database too.
    pub kind: Option<BackendKind>,
    pub base_url: Option<String>,
    pub has_key: bool,
    pub model: Option<String>,
    pub context_tokens: Option<u64>,
    pub images: Option<bool>,
    pub header_names: Vec<String>,
    pub prices: BTreeMap<String, Price>,
    /// The fields that `config.toml` sets, whose values there take precedence.
    pub set_in_config: Vec<&'static str>,
}
