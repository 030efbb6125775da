//! What admins see of a backend's settings.

use std::collections::BTreeMap;

use crate::{BackendKind, Price};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct BackendDescription {
    pub name: String,
    /// Whether the database holds anything for it.
    pub is_stored: bool,
    /// Its kind, if its address and key are stored too.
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
