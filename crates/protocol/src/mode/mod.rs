//! The data with which a mode describes itself. The engine, the API, MCP, the terminal, exports and
//! pages all work from the description, and never from a mode's name. A description is plain data,
//! so it can be sent to a page along with the session.

mod queries;

use serde::{Deserialize, Serialize};

use crate::{Agent, Mode, Role};

/// The kinds of session, which have little in common beyond their log.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SessionKind {
    /// Seats answer or argue in rounds.
    #[default]
    Argument,
    /// Seats look for faults in a change, and check each other's findings.
    Review,
    /// One seat answers once.
    Prompt,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ModeDescription {
    pub name: Mode,
    pub kind: SessionKind,
    /// The name of the mode's command. A request may use it in place of the mode's name.
    pub command: String,
    /// A one-sentence description without a full stop, for `--help` and MCP.
    pub about: String,
    /// The mode's name on the form. `tagline` is shown below it.
    pub title: String,
    pub tagline: String,
    /// The name that the command line and MCP use for the topic, such as `task`. `topic_help` is
    /// its help text.
    pub topic_name: String,
    pub topic_help: String,
    /// The mode's roles in speaking order, excluding the judge.
    pub roles: Vec<SeatRoleDescription>,
    /// The parts of a round, in order.
    pub phases: Vec<SpeakingStepInRound>,
    /// The default number of rounds, or `None` if the mode gives one answer and has no rounds.
    pub default_rounds: Option<u32>,
    /// Whether requests are forbidden to change the number of rounds.
    pub has_fixed_rounds: bool,
    /// The rules that can end a session before its last round.
    pub stop_rules: Vec<StopRule>,
    pub result: Vec<ResultSection>,
    /// Options that no other mode has.
    pub own_options: Vec<ModeOption>,
    /// The folder in which a command creates a subfolder for each run, unless `--out` overrides it.
    pub runs_folder: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SeatRoleDescription {
    pub name: Role,
    /// How a request fills the role, or `None` if requests do not fill it.
    pub seating: Option<SingleSeatOrGroup>,
    pub reply: ExpectedReplyContent,
    pub can_concede: bool,
    /// Whether the role may search the web even in a session without tools.
    pub searches: bool,
    /// The verb that follows the seat's name above its turns, such as `proposes`.
    pub verb: Option<String>,
    /// The side that the role takes in the adversarial style, such as `for`.
    pub side: Option<String>,
    /// The character to show in the role's coloured badge, instead of the first letter of its name.
    pub mark: Option<char>,
}

/// How a request fills a role.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum SingleSeatOrGroup {
    One(SeatAgentOptionDescription),
    /// Several seats, set by a request's `seats` and `agents`, each with its own point of view.
    Group(SeatGroupDefaults),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SeatAgentOptionDescription {
    pub id: String,
    pub field: RequestFieldForSeatAgent,
    /// The name that flags, the form and MCP use for `field` in this mode, such as `critic`.
    pub option_name: String,
    /// The seat's label on the form. `help` is its text in `--help`.
    pub label: String,
    pub help: String,
    pub default_backend: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SeatGroupDefaults {
    pub default_size: usize,
    /// The agent for seats that the request does not specify. If this agent has a model, every seat
    /// on the same backend uses that model unless it names its own.
    pub default_agent: Agent,
    /// Whether unspecified seats are given the most dissimilar models that are ready.
    pub wants_different_models: bool,
}

/// The field of a request that names one seat's agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum RequestFieldForSeatAgent {
    Agent1,
    Agent2,
    ContrarianBackend,
    Backend,
}

/// The format in which a role replies, which decides how its reply is parsed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ExpectedReplyContent {
    #[default]
    Prose,
    /// Prose, then a stance block, which may carry a vote.
    ProseAndStance,
    /// The reply is a draft of the work that the user asked for, and is kept verbatim.
    Draft,
    /// A reply that is kept verbatim like a draft, from a seat that is sent only the topic and no
    /// instructions about the session.
    Answer,
    /// Prose, with a block for each finding that the seat reports or checks.
    Findings,
}

/// One part of a round: which roles speak, in what order, and what they see.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SpeakingStepInRound {
    pub roles: Vec<Role>,
    pub schedule: SpeakingOrder,
    pub sees: TurnVisibility,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SpeakingOrder {
    /// The seats speak one after another.
    #[default]
    Sequential,
    /// All seats speak at once. The round can continue if a minority of them fail.
    Parallel,
    /// The phase's seats speak only after every Nth round, where N is the session's
    /// `contrarian_every` setting, and never after the last round.
    BetweenRounds,
}

/// Which of the session's turns a seat is shown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum TurnVisibility {
    #[default]
    Everything,
    /// A seat sees every turn except those written in the current round by its own phase (the group
    /// of roles that it speaks with).
    Blind,
    /// A seat sees everything, but without the names of the seats that wrote it.
    Anonymous,
    /// A seat sees no turns, not even its own, so each turn is a new conversation.
    Nothing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum StopRule {
    /// The session ends when a seat concedes, if that seat's role is allowed to.
    Concession,
    /// If `until_settled` is set, the session ends when no seat has changed its position for two
    /// rounds.
    Settled,
    /// The session ends on its first verdict, unless a decisive claim is disputed, in which case
    /// the seats get one more round. The mode's [`REBUTTAL`] option can forbid or require that
    /// round.
    Undisputed,
}

/// The name of the mode option that controls the extra round of [`StopRule::Undisputed`].
pub const REBUTTAL: &str = "rebuttal";

/// One part of a session's result. Code that renders results depends on these variants, and not on
/// individual modes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ResultSection {
    /// A judge's answer and lists of points, with their quotations verified.
    Verdict { judge_name: String, sees: TurnVisibility },
    /// The seats' votes on the session's options.
    Votes,
    /// A role's last turn, with its earlier turns as drafts that can be compared.
    Drafts(Role),
    /// The last turn of the given role, shown as the session's answer.
    Answer(Role),
}

/// An option that belongs to one mode and takes one of a few words. The first choice is the
/// default. The chosen value is stored in `SessionSpec::mode_options`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModeOption {
    pub name: String,
    pub label: String,
    pub choices: Vec<String>,
}

impl RequestFieldForSeatAgent {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Agent1 => "agent1",
            Self::Agent2 => "agent2",
            Self::ContrarianBackend => "contrarian_backend",
            Self::Backend => "backend",
        }
    }
}

impl SeatAgentOptionDescription {
    pub fn new(id: &str, field: RequestFieldForSeatAgent, default_backend: &str) -> Self {
        Self {
            id: id.into(),
            field,
            option_name: field.as_str().into(),
            label: id.into(),
            help: id.into(),
            default_backend: default_backend.into(),
        }
    }

    pub fn option_named(self, name: &str) -> Self {
        Self { option_name: name.into(), ..self }
    }

    pub fn described(self, label: &str, help: &str) -> Self {
        Self { label: label.into(), help: help.into(), ..self }
    }
}

impl SpeakingStepInRound {
    pub fn new(roles: impl Into<Vec<Role>>, schedule: SpeakingOrder, sees: TurnVisibility) -> Self {
        Self { roles: roles.into(), schedule, sees }
    }
}

impl SeatGroupDefaults {
    /// Returns the number of seats for a request that lists `listed` seats and does not set
    /// `agents`.
    pub fn size_with(&self, listed: usize) -> usize {
        match listed {
            0 => self.default_size,
            1 if self.wants_different_models => self.default_size,
            _ => listed,
        }
    }
}
