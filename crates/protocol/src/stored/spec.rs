use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Agent, Change, Document, Mode, Role, SeatId, string_enum};

/// Trials that were stored up to schema 6 have no `task_bytes`. Their skill starts with these words.
const SCHEMA_6_SKILL_START: &str = "\n\nDo this with the skill below. Its files are in the folder";

string_enum! {
    #[derive(Default)]
    Style, "a style" {
        #[default]
        Exploratory = "exploratory",
        Adversarial = "adversarial",
    }
}

string_enum! {
    #[derive(Default)]
    ContextMode, "a context mode" {
        /// Background to think beyond.
        #[default]
        Open = "open",
        /// The situation to stay grounded in.
        Strict = "strict",
        /// Stored, but not sent.
        None = "none",
    }
}

string_enum! {
    #[derive(Default)]
    Network, "a network setting" {
        /// The model endpoint and the public internet.
        #[default]
        Public = "public",
        /// The model endpoint alone.
        None = "none",
    }
}

string_enum! {
    /// Where seats with tools work.
    Workspaces, "a kind of workspace" {
        Separate = "separate",
        Shared = "shared",
        /// No sandbox: the folder where the command was run.
        Unconfined = "unconfined",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Seat {
    pub id: SeatId,
    /// What people and other seats call it. Never the model or its vendor.
    pub name: String,
    pub role: Role,
    pub agent: Agent,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub framing: Option<String>,
    /// It goes without the tools that the session's other seats have.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_tools: bool,
}

impl Seat {
    /// Whether `name` is only a place in the order, such as `Seat 2`, and tells a reader nothing.
    pub fn is_numbered_name(name: &str) -> bool {
        name.strip_prefix("Seat ").is_some_and(|number| number.parse::<u32>().is_ok())
    }
}

/// No turn starts once either figure is reached.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Budget {
    pub usd: Option<f64>,
    pub tokens: Option<u64>,
}

/// What seats with tools are given.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tools {
    pub workspaces: Workspaces,
    pub network: Network,
    /// Absolute paths that seats may read, besides `folder`.
    pub read: Vec<String>,
    /// Where the command was run. Seats read it, or work in it if there is no sandbox.
    pub folder: Option<String>,
    /// The modelrunner home whose user granted these paths from the command line. Without one,
    /// they hold only as far as the operator of the worker allows.
    pub granted_on: Option<String>,
}

/// Everything that decides how a session runs, with defaults filled in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Spec {
    pub mode: Mode,
    pub topic: String,
    /// The seats that argue, in speaking order, then the contrarian and the judge if there are any.
    pub seats: Vec<Seat>,
    pub rounds: u32,
    pub style: Style,
    pub contrarian_every: Option<u32>,
    /// Nobody named a judge, so it takes the first seat's agent, even after that changes.
    pub judge_follows: bool,
    pub context: Vec<Document>,
    pub context_mode: ContextMode,
    pub options: Vec<String>,
    pub until_settled: bool,
    pub interactive: bool,
    pub budget: Budget,
    pub tools: Option<Tools>,
    pub label: Option<String>,
    /// In place of `limits.retries`, if it is lower.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_retries: Option<u32>,
    /// A runner's, in place of ours for a prompt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// A command that is run in the first seat's sandbox when the turns are over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// A panel that halts when a seat fails, and does not go on without it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_every_seat: bool,
    /// In a sweep's trial, where the task ends in `topic` and the skill begins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_bytes: Option<usize>,
    /// The options that only its mode has.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mode_options: BTreeMap<String, String>,
    /// The team's saved background, as it was when the session started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team_background: Option<String>,
    /// Whether it started with its owner's background, whose text is kept out of the log.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_personal_background: bool,
    /// What a review is of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Change>)]
    pub change: Option<Arc<Change>>,
}

impl Spec {
    pub fn seat(&self, id: &SeatId) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.id == *id)
    }

    pub fn plays(&self, seat: &SeatId, role: &Role) -> bool {
        self.seat(seat).is_some_and(|seat| seat.role == *role)
    }

    pub fn seat_in(&self, role: &Role) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.role == *role)
    }

    pub fn judge(&self) -> Option<&Seat> {
        self.seat(&SeatId::Judge)
    }

    pub fn name_of(&self, id: &SeatId) -> String {
        self.seat(id).map_or_else(|| id.to_string(), |seat| seat.name.clone())
    }

    /// The topic without the skill that follows it in a sweep's trial.
    pub fn task(&self) -> &str {
        let end = self.task_bytes.or_else(|| self.topic.find(SCHEMA_6_SKILL_START));
        crate::text::clip(&self.topic, end.unwrap_or(usize::MAX))
    }

    /// Each backend that the session needs, once.
    pub fn backends(&self) -> Vec<String> {
        let mut backends = Vec::new();
        for seat in &self.seats {
            if !backends.contains(&seat.agent.backend) {
                backends.push(seat.agent.backend.clone());
            }
        }
        backends
    }

    /// The name of the workspace that `seat` writes in, if its files are kept.
    pub fn workspace_of(&self, seat: &Seat) -> Option<String> {
        match (self.tools.as_ref()?.workspaces, &seat.id) {
            _ if seat.without_tools || self.change.is_some() => None,
            (Workspaces::Unconfined, _) | (_, SeatId::Judge) => None,
            (Workspaces::Shared, _) => Some("shared".to_owned()),
            (Workspaces::Separate, id) => Some(id.to_string()),
        }
    }
}
