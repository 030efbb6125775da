//! The requests that steer or fork an existing session.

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
    /// Continue from the turn where the session halted, after adding `note` if there is one.
    Resume {
        note: Option<String>,
        changes: SessionOverrides,
    },
    /// Skip to the verdict. If the session already has a verdict, write a new one.
    WrapUp {
        /// Whether to cancel the turns of the slowest seats, which would otherwise finish first.
        #[serde(default)]
        now: bool,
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
    /// Ask the judge, or `seat`, about a session that has ended. A question takes one model call.
    Question {
        text: String,
        seat: Option<String>,
        changes: SessionOverrides,
    },
    /// Stop a review's finding from being raised again or, with `undo`, restore the finding.
    Dismiss {
        finding: u32,
        why: Option<String>,
        undo: bool,
        /// Whether the dismissal applies to every branch of the review's repository.
        #[serde(default)]
        repository: bool,
    },
}

impl SteerAction {
    pub fn changes(&mut self) -> Option<&mut SessionOverrides> {
        match self {
            Self::Resume { changes, .. }
            | Self::WrapUp { changes, .. }
            | Self::Continue { changes, .. }
            | Self::Question { changes, .. } => Some(changes),
            Self::Note { .. } | Self::Pause | Self::Stop | Self::Dismiss { .. } => None,
        }
    }

    /// Returns the phrase that describes the action in the audit log.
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

/// A request for a new session that starts from a turn of an existing session.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ForkRequest {
    /// The last turn that the fork copies. The default is the session's latest turn.
    pub turn: Option<u32>,
    pub note: Option<String>,
    /// The number of further rounds to run. The default is the number that remained, or one if none
    /// remained.
    pub rounds: Option<u32>,
    /// More context, such as a new version of a file.
    #[serde(deserialize_with = "documents", skip_serializing_if = "Vec::is_empty")]
    #[schema(schema_with = documents_schema)]
    pub context: Vec<Document>,
    pub changes: SessionOverrides,
}

/// The settings that can be changed when a session is resumed, continued or forked.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SessionOverrides {
    /// Replacement agents, keyed by a seat's id, name or position (`1` is the first seat).
    pub seats: BTreeMap<String, SeatRequest>,
    pub max_budget: Option<f64>,
    pub max_tokens: Option<u64>,
}
