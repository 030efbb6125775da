//! The bodies of the routes that bring folders, repositories and web pages to a server.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Document;

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct MissingFiles {
    /// The positions, counting from 0, of the listed files that you have not uploaded.
    pub missing: Vec<usize>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FolderListing {
    /// The path of each file, relative to the folder.
    pub paths: Vec<String>,
    /// The folder's `.gitignore` files, each named by its path.
    pub ignore_files: Vec<Document>,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PageRequest {
    /// The address of a public web page or PDF.
    pub url: String,
}
