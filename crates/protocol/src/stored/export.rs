//! The file that a session is exported to, and imported from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{LogEntry, SessionId, SnapshotFile, archive::TurnComment};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionExport {
    /// The name of the file format, which is always `modelrunner-session`.
    pub format: String,
    pub version: u32,
    pub id: SessionId,
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub private: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = Date)]
    pub decided_on: Option<jiff::civil::Date>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review_on: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome_note: Option<String>,
    pub events: Vec<LogEntry>,
    /// The session's comments, with ids that count from 1.
    pub comments: Vec<TurnComment>,
    /// The files of each snapshot that the events name, by its id. For a finished review, these are
    /// only the files that it changes and those that a seat opened.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub snapshots: BTreeMap<String, Vec<SnapshotFile>>,
    /// The contents of the seats' files, in base64, by digest.
    pub files: BTreeMap<String, String>,
}

impl SessionExport {
    pub const FORMAT: &str = "modelrunner-session";
    pub const VERSION: u32 = 1;

    pub fn new(id: SessionId, events: Vec<LogEntry>) -> Self {
        let format = Self::FORMAT.to_owned();
        let version = Self::VERSION;
        Self {
            format,
            version,
            id,
            title: None,
            tags: Vec::new(),
            private: false,
            keep: false,
            decision: None,
            decided_on: None,
            review_on: None,
            outcome: None,
            outcome_note: None,
            events,
            comments: Vec::new(),
            snapshots: BTreeMap::new(),
            files: BTreeMap::new(),
        }
    }
}
