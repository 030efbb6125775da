//! The sources that a turn cites, and whether modelrunner could verify them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::text::headline;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Citation {
    /// A quotation that the turn attributes to a document, a file or a web page.
    Document {
        document: String,
        /// The file's name or path, unless the source is a web page.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        file: Option<String>,
        /// The address, if the source is a web page.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        url: Option<String>,
        /// The line at which the quotation is, if the turn cites a line.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        line: Option<u32>,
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
        /// Whether the URL appears in the seat's own tool results or in the user's input. That does
        /// not show that the page supports the point.
        seen: bool,
    },
    /// A path, or a path and a line, that the turn names and that the session's files do not have.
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
            Self::Document { document, quote, page, line, .. } => {
                let page = page.map(|page| format!(", page {page}")).unwrap_or_default();
                let line = line.map(|line| format!(":{line}")).unwrap_or_default();
                format!("{document}{line}{page}: “{}”", headline(quote, 200))
            }
            Self::Link { url, .. } => headline(url, 200),
            Self::File { file, .. } => headline(file, 200),
        }
    }

    pub fn outcome(&self) -> &'static str {
        match self {
            Self::Document { found: true, url: Some(_), .. } => "found in the saved page",
            Self::Document { found: false, url: Some(_), .. } => "not found in a saved page",
            Self::Document { found: true, .. } => "found in the document",
            Self::Document { found: false, .. } => "not found in the document",
            Self::File { found: true, .. } => "among the files that were read",
            Self::File { found: false, .. } => Self::UNKNOWN_FILE,
            Self::Link { seen: true, .. } => "seen in its tool results or the context",
            Self::Link { seen: false, .. } => "not seen in its tool results or the context",
        }
    }
}
