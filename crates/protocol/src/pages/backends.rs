//! What admins see of a backend that they have added.

use crate::BackendKind;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredBackend {
    pub name: String,
    pub kind: BackendKind,
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub has_key: bool,
}
