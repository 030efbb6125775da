use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Agent, SeatId, words};

words! {
    #[derive(Default)]
    Mode, "a mode" {
        #[default]
        Debate = "debate",
        Critique = "critique",
        #[serde(alias = "chat")]
        Panel = "panel",
        Prompt = "prompt",
    }
}

words! {
    #[derive(Default)]
    Style, "a style" {
        #[default]
        Exploratory = "exploratory",
        Adversarial = "adversarial",
    }
}

words! {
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

words! {
    #[derive(Default)]
    Network, "a network setting" {
        /// The model endpoint and the public internet.
        #[default]
        Public = "public",
        /// The model endpoint alone.
        None = "none",
    }
}

words! {
    /// Where seats with tools work.
    Workspaces, "a kind of workspace" {
        Separate = "separate",
        Shared = "shared",
        /// No sandbox: the folder where the command was run.
        Unconfined = "unconfined",
    }
}

words! {
    Role, "a role" {
        /// Speaks first in a debate: proposes, or argues for.
        Proposer = "proposer",
        /// Speaks second in a debate: challenges, or argues against.
        Challenger = "challenger",
        Contrarian = "contrarian",
        Creator = "creator",
        Critic = "critic",
        Panelist = "panelist",
        Judge = "judge",
        Assistant = "assistant",
    }
}

impl Role {
    /// Whether the seat's turns end with a stance, and so may carry a vote.
    pub fn takes_stance(self) -> bool {
        matches!(self, Self::Proposer | Self::Challenger | Self::Panelist)
    }

    pub fn can_concede(self) -> bool {
        matches!(self, Self::Proposer | Self::Challenger | Self::Critic)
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

/// A piece of context.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Document {
    /// The file's name, if it came from one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub text: String,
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
}

impl Spec {
    pub fn seat(&self, id: &SeatId) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.id == *id)
    }

    pub fn plays(&self, seat: &SeatId, role: Role) -> bool {
        self.seat(seat).is_some_and(|seat| seat.role == role)
    }

    pub fn seat_in(&self, role: Role) -> Option<&Seat> {
        self.seats.iter().find(|seat| seat.role == role)
    }

    pub fn name_of(&self, id: &SeatId) -> String {
        self.seat(id).map_or_else(|| id.to_string(), |seat| seat.name.clone())
    }

    /// The seats that speak in every round.
    pub fn speakers(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| !matches!(seat.role, Role::Contrarian | Role::Judge))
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

    /// How many model calls it makes if it runs to its last round and none has to be repeated.
    pub fn most_calls(&self) -> u32 {
        let challenges = self
            .contrarian_every
            .and_then(|every| self.rounds.saturating_sub(1).checked_div(every));
        let readings = if self.style == Style::Adversarial { 2 } else { 1 };
        self.speakers().count() as u32 * self.rounds
            + challenges.unwrap_or(0)
            + self.seat_in(Role::Judge).map_or(0, |_| readings)
    }

    pub fn can_have_verdict(&self) -> bool {
        matches!(self.mode, Mode::Debate | Mode::Panel)
    }

    /// The name of the workspace that `seat` writes in, if its files are kept.
    pub fn workspace_of(&self, seat: &Seat) -> Option<String> {
        match (self.tools.as_ref()?.workspaces, seat.role) {
            _ if seat.without_tools => None,
            (Workspaces::Unconfined, _) | (_, Role::Judge) => None,
            (Workspaces::Shared, _) => Some("shared".to_owned()),
            (Workspaces::Separate, _) => Some(seat.id.to_string()),
        }
    }

    /// Seats a judge: `agent` if given, otherwise the present one or the first seat's.
    pub(crate) fn seat_judge(&mut self, agent: Option<Agent>) {
        let seated = self.seat_in(Role::Judge).is_some();
        if !self.can_have_verdict() || (seated && agent.is_none() && !self.judge_follows) {
            return;
        }
        self.judge_follows = agent.is_none();
        let Some(agent) = agent.or_else(|| Some(self.seats.first()?.agent.clone())) else { return };
        let name = if self.mode == Mode::Panel { "Synthesizer" } else { "Judge" };
        self.seats.retain(|seat| seat.role != Role::Judge);
        self.seats.push(Seat {
            id: SeatId::judge(),
            name: name.to_owned(),
            role: Role::Judge,
            agent,
            framing: None,
            without_tools: false,
        });
    }
}
