//! The sources that a turn cites, and whether modelrunner could verify them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text::headline;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Citation {
    /// A quotation that the turn attributes to one of the user's documents.
    Document {
        document: String,
        quote: String,
        found: bool,
        /// The page number, if the document is a PDF.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        page: Option<u32>,
        /// Where the citation ends in the turn's text, in bytes.
        end: usize,
    },
    Link {
        url: String,
        /// Whether the URL appears in the seat's own tool results or in the user's input. The URL
        /// is never fetched.
        seen: bool,
    },
    /// A path that the turn names, and that is not among the files that the seats read.
    File {
        file: String,
        found: bool,
        /// Where the path ends in the turn's text, in bytes.
        end: usize,
    },
}

impl Citation {
    pub const UNKNOWN_FILE: &str = "not found among the files that were read";

    pub fn is_confirmed(&self) -> bool {
        match self {
            Self::Document { found, .. } | Self::File { found, .. } => *found,
            Self::Link { seen, .. } => *seen,
        }
    }

    /// Describes the cited source on one line.
    pub fn subject(&self) -> String {
        match self {
            Self::Document { document, quote, page, .. } => {
                let page = page.map(|page| format!(", page {page}")).unwrap_or_default();
                format!("{document}{page}: “{}”", headline(quote, 200))
            }
            Self::Link { url, .. } => headline(url, 200),
            Self::File { file, .. } => headline(file, 200),
        }
    }

    pub fn outcome(&self) -> &'static str {
        match self {
            Self::Document { found: true, .. } => "found in the document",
            Self::Document { found: false, .. } => "not found in the document",
            Self::File { found: true, .. } => "among the files that were read",
            Self::File { found: false, .. } => Self::UNKNOWN_FILE,
            Self::Link { seen: true, .. } => "seen in its tool results or the context",
            Self::Link { seen: false, .. } => "not seen in its tool results or the context",
        }
    }
}
