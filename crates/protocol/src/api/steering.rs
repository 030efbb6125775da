//! What people can do to a session once it exists.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::request::{documents, documents_schema};
use crate::{Document, SeatRequest};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum SteerAction {
    Note {
        text: String,
    },
    Pause,
    Stop,
    /// Go on from the exact turn, after `note` if there is one.
    Resume {
        note: Option<String>,
        changes: SessionOverrides,
    },
    /// Go to the verdict now. For a session that has one, write it again.
    WrapUp {
        changes: SessionOverrides,
    },
    /// Add rounds to a session that has ended.
    Continue {
        follow_up: Option<String>,
        rounds: Option<u32>,
        #[serde(default)]
        context: Vec<Document>,
        changes: SessionOverrides,
    },
    /// Ask the judge, or `seat`, about a session that has ended. It takes one call.
    Question {
        text: String,
        seat: Option<String>,
        changes: SessionOverrides,
    },
    /// Keep a review's finding from being raised again or, with `undo`, take that back.
    Dismiss {
        finding: u32,
        why: Option<String>,
        undo: bool,
        /// On every branch of its repository.
        #[serde(default)]
        repository: bool,
    },
}

impl SteerAction {
    pub fn changes(&mut self) -> Option<&mut SessionOverrides> {
        match self {
            Self::Resume { changes, .. }
            | Self::WrapUp { changes }
            | Self::Continue { changes, .. }
            | Self::Question { changes, .. } => Some(changes),
            Self::Note { .. } | Self::Pause | Self::Stop | Self::Dismiss { .. } => None,
        }
    }

    /// For the audit log.
    pub fn audit_action(&self) -> &'static str {
        match self {
            Self::Note { .. } => "sent a note",
            Self::Pause => "paused a session",
            Self::Stop => "stopped a session",
            Self::Resume { .. } => "resumed a session",
            Self::WrapUp { .. } => "asked for an answer",
            Self::Continue { .. } => "continued a session",
            Self::Question { .. } => "asked a question",
            Self::Dismiss { undo: false, repository: true, .. } => {
                "dismissed a finding for a repository"
            }
            Self::Dismiss { undo: false, .. } => "dismissed a finding",
            Self::Dismiss { .. } => "restored a finding",
        }
    }
}

/// A new session that starts from a turn of another.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fork {
    /// The last turn to keep. By default, the last there is.
    pub turn: Option<u32>,
    pub note: Option<String>,
    /// How many more rounds to run. By default, those that were left, or one if none were.
    pub rounds: Option<u32>,
    /// More context, such as a new version of a file.
    #[serde(deserialize_with = "documents", skip_serializing_if = "Vec::is_empty")]
    #[schema(schema_with = documents_schema)]
    pub context: Vec<Document>,
    pub changes: SessionOverrides,
}

/// What may differ when a session goes on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SessionOverrides {
    /// New agents, by a seat's id, name or position (`1` is the first).
    pub seats: BTreeMap<String, SeatRequest>,
    pub max_budget: Option<f64>,
    pub max_tokens: Option<u64>,
}
