//! What lists show: sessions in brief, and the queue.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    Event, LogEntry, Mode, SessionId, Spec, Spend, State, archive::Metadata, text::headline,
};

const TITLE_CHARS: usize = 200;
const SUMMARY_CHARS: usize = 600;

/// A session in one line. It is derived from the log and kept up to date with each event.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionSummary {
    pub id: SessionId,
    pub mode: Mode,
    /// The start of the topic.
    pub topic: String,
    pub label: Option<String>,
    #[serde(flatten)]
    pub state: State,
    pub backends: Vec<String>,
    /// The latest round that has begun, and the round limit.
    pub round: u32,
    pub rounds: u32,
    pub turns: u32,
    /// Attempts that failed and were made again.
    pub retries: u32,
    #[serde(default)]
    pub is_fork: bool,
    /// The summary of its answer, as plain text.
    pub answer: Option<String>,
    pub spend: Spend,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Timestamp,
    /// Not from the log: the store fills it in for whoever asks.
    #[serde(flatten)]
    pub metadata: Metadata,
}

impl SessionSummary {
    pub fn new(id: SessionId, spec: &Spec, at: Timestamp) -> Self {
        Self {
            id,
            mode: spec.mode.clone(),
            topic: headline(&spec.topic, TITLE_CHARS),
            label: spec.label.clone(),
            state: State::Queued,
            backends: spec.backends(),
            round: 0,
            rounds: spec.rounds,
            turns: 0,
            retries: 0,
            is_fork: false,
            answer: None,
            spend: Spend::default(),
            created_at: at,
            updated_at: at,
            metadata: Metadata::default(),
        }
    }

    /// A change of seats is not seen here: whoever amends a session sets `backends` too.
    pub fn apply(&mut self, LogEntry { at, event, .. }: &LogEntry) {
        self.updated_at = *at;
        if let Some((_, usage)) = event.usage() {
            self.spend.add(usage);
        }
        self.note_answer(event);
        match event {
            Event::State { state } => self.state = state.clone(),
            Event::TurnStarted { round: round @ 1.., .. } => self.round = *round,
            _ if let Some(turn) = event.spoken_turn() => {
                self.round = turn.round;
                self.turns += 1;
            }
            Event::TurnFailed { retry_at: Some(_), .. } => self.retries += 1,
            Event::Continued { rounds, .. } | Event::Rebuttal { round: rounds, .. } => {
                self.rounds = *rounds
            }
            Event::Forked { .. } => self.spend = Spend::default(),
            _ => {}
        }
    }

    /// The part of [`Self::apply`] that can be repeated.
    pub fn note_answer(&mut self, event: &Event) {
        match event {
            Event::Verdict { verdict } => {
                let summary = crate::prose::summary(&verdict.answer.text);
                self.answer = Some(crate::prose::plain_line(summary, SUMMARY_CHARS));
            }
            Event::Continued { .. } => self.answer = None,
            Event::Forked { .. } => (self.answer, self.is_fork) = (None, true),
            _ => {}
        }
    }

    /// For a list, in which many sessions may have one label.
    pub fn heading(&self) -> String {
        match self.label.as_ref().filter(|_| self.metadata.title.is_none()) {
            Some(label) => format!("{label}: {}", self.topic),
            None => self.title().to_owned(),
        }
    }

    pub fn title(&self) -> &str {
        self.metadata.title.as_deref().or(self.label.as_deref()).unwrap_or(&self.topic)
    }
}

/// A session that runs or waits, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ActiveSession {
    #[serde(flatten)]
    pub session: SessionSummary,
    pub why: String,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WorkerStatus {
    pub name: String,
    pub backends: Vec<String>,
    pub running: u32,
    /// How many sessions it runs at once.
    pub slots: u32,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Activity {
    /// Oldest first, and then those that are queued, in the order that they will run.
    pub sessions: Vec<ActiveSession>,
    /// How many sessions run that the caller may not read.
    #[serde(default)]
    pub running_unseen: u32,
    pub workers: Vec<WorkerStatus>,
}
