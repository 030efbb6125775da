//! The files of a snapshot: a repository or a folder that seats read through their look-up tools,
//! and not in their prompts.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// One file of a snapshot. A file that its sender has already uploaded needs no contents.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct SnapshotFile {
    /// The file's relative path, with `/` as the separator.
    pub path: String,
    /// A hash that names this version of the file among its sender's uploads, such as its blob id
    /// in git. It may be left out if the contents are given.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub digest: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
    /// The contents, if they are UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The contents, if they are not UTF-8.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base64: Option<String>,
}

impl SnapshotFile {
    pub fn has_contents(&self) -> bool {
        self.text.is_some() || self.base64.is_some()
    }

    /// Returns the size of the contents as they are sent, which is 0 if they are left out.
    pub fn sent_bytes(&self) -> usize {
        self.text.as_ref().or(self.base64.as_ref()).map_or(0, String::len)
    }

    /// Removes the contents, and returns a copy of the file that has them.
    pub fn take_contents(&mut self) -> Self {
        let text = self.text.take();
        let base64 = self.base64.take();
        Self { text, base64, ..self.clone() }
    }
}

/// A list of files, as the routes under `/uploads` take and return it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SnapshotFiles {
    pub files: Vec<SnapshotFile>,
}
