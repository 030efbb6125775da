use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Agent, Change, Document, Mode, Role, SeatId, Spend, string_enum};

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
        /// The seats treat the attached documents as a starting point, and may go beyond them.
        #[default]
        Open = "open",
        /// The seats must base their replies on the attached documents.
        Strict = "strict",
        /// The attached documents are stored, but are not sent to the seats.
        None = "none",
    }
}

string_enum! {
    #[derive(Default)]
    Network, "a network setting" {
        /// The sandbox can reach the model endpoint and the public internet.
        #[default]
        Public = "public",
        /// The sandbox can reach only the model endpoint.
        None = "none",
    }
}

string_enum! {
    /// Where seats with tools work.
    Workspaces, "a kind of workspace" {
        Separate = "separate",
        Shared = "shared",
        /// The seats work in the folder where the command was run, without a sandbox.
        Unconfined = "unconfined",
    }
}

/// One participant in a session: a role, and the agent that plays it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Seat {
    pub id: SeatId,
    /// The name that people and other seats see. The name never reveals the model or its vendor.
    pub name: String,
    pub role: Role,
    pub agent: Agent,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub framing: Option<String>,
    /// Whether this seat is denied the tools that the session's other seats have.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_tools: bool,
}

impl Seat {
    /// Whether `name` is a placeholder such as `Seat 2`, which tells a reader nothing about the
    /// seat.
    pub fn is_numbered_name(name: &str) -> bool {
        name.strip_prefix("Seat ").is_some_and(|number| number.parse::<u32>().is_ok())
    }
}

/// A session's spending limits. No further turn starts once either limit is reached.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Budget {
    pub usd: Option<f64>,
    pub tokens: Option<u64>,
}

impl Budget {
    pub fn is_used_up_by(self, spend: &Spend) -> bool {
        self.usd.is_some_and(|usd| spend.counted_usd() >= usd)
            || self.tokens.is_some_and(|tokens| spend.tokens() >= tokens)
    }
}

/// The workspace, network access and paths that are granted to seats with tools.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ToolGrant {
    pub workspaces: Workspaces,
    pub network: Network,
    /// Absolute paths that seats may read, besides `folder`.
    pub read: Vec<String>,
    /// The folder where the command was run. Seats can read it, or work in it if there is no
    /// sandbox.
    pub folder: Option<String>,
    /// The working tree whose installed packages a review's seats may read. It counts only on the
    /// installation that `granted_on` names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub packages_from: Option<String>,
    /// The id of the modelrunner installation whose user granted these paths from the command line.
    /// If this is absent, the paths are granted only as far as the operator of the machine that
    /// runs the session allows.
    pub granted_on: Option<String>,
}

/// Everything that decides how a session runs, with defaults filled in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionSpec {
    pub mode: Mode,
    pub topic: String,
    /// The seats that argue, in speaking order, then the contrarian and the judge if there are any.
    pub seats: Vec<Seat>,
    pub rounds: u32,
    pub style: Style,
    pub contrarian_every: Option<u32>,
    /// Whether the judge uses the first seat's agent, even after that agent changes. This is the
    /// case when the request names no judge.
    pub judge_follows: bool,
    pub context: Vec<Document>,
    pub context_mode: ContextMode,
    pub options: Vec<String>,
    pub until_settled: bool,
    pub interactive: bool,
    pub budget: Budget,
    pub tools: Option<ToolGrant>,
    /// Whether the request asked for every seat to search and read the web.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub web: bool,
    pub label: Option<String>,
    /// The retry limit for this session, which applies if it is lower than `limits.retries`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_retries: Option<u32>,
    /// The instructions of a runner (a subagent definition pinned to one model), which replace
    /// modelrunner's own in a `prompt` session.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// A command that is run in the first seat's sandbox when the turns are over.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    /// Whether a panel halts when a seat fails, instead of continuing without that seat.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_every_seat: bool,
    /// In a session of a sweep (a comparison of models on one task), the byte offset in `topic` at
    /// which the task ends and the appended Agent Skill text begins.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task_bytes: Option<usize>,
    /// The values of the options that belong only to this mode.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mode_options: BTreeMap<String, String>,
    /// The team's background (standing information that is saved once and sent to seats), as it was
    /// when the session started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team_background: Option<String>,
    /// Whether the session started with its owner's background (standing information that the owner
    /// has saved for seats to read). That text is kept out of the log.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_personal_background: bool,
    /// The change under review, if the session is a review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Change>)]
    pub change: Option<Arc<Change>>,
}

impl SessionSpec {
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

    /// Returns the topic without the Agent Skill text that a sweep (a comparison of models on one
    /// task) appends to it.
    pub fn task(&self) -> &str {
        crate::text::clip(&self.topic, self.task_bytes.unwrap_or(usize::MAX))
    }

    /// Returns the distinct backends that the session needs, in seat order.
    pub fn backends(&self) -> Vec<String> {
        let mut backends = Vec::new();
        for seat in &self.seats {
            if !backends.contains(&seat.agent.backend) {
                backends.push(seat.agent.backend.clone());
            }
        }
        backends
    }

    /// Whether the session's network is closed. A search query could leak data, so such a session
    /// has no web tools either.
    pub fn is_offline(&self) -> bool {
        self.tools.as_ref().is_some_and(|tools| tools.network == Network::None)
    }

    /// Whether the session is a review whose findings can be proved by running its code.
    pub fn can_prove(&self) -> bool {
        self.tools.is_some() && self.change.as_ref().is_some_and(|change| change.snapshot.is_some())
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
