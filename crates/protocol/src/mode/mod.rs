//! How a mode describes itself. The engine, the API, MCP, the terminal, exports and pages work from
//! this, and never from a mode's name. It is plain data, so a page is sent it with the session.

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
    /// Its command. A request may give this for its name.
    pub command: String,
    /// One sentence without its full stop, for `--help` and MCP.
    pub about: String,
    /// Its name on the form, and a few words under that.
    pub title: String,
    pub tagline: String,
    /// What the command line and MCP call the topic, such as `task`, and what they say of it.
    pub topic_name: String,
    pub topic_help: String,
    /// In speaking order, without the judge.
    pub roles: Vec<RoleDescription>,
    /// The parts of a round, in order.
    pub phases: Vec<Phase>,
    /// `None` for a mode that gives one answer and has no rounds.
    pub default_rounds: Option<u32>,
    /// A request cannot ask for another number of them.
    pub has_fixed_rounds: bool,
    /// What can end it before its last round.
    pub stop_rules: Vec<StopRule>,
    pub result: Vec<ResultSection>,
    /// Options that no other mode has.
    pub own_options: Vec<ModeOption>,
    /// Where a command writes a folder for each run, unless `--out` names another place.
    pub runs_folder: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RoleDescription {
    pub name: Role,
    /// `None` for a role that no request fills.
    pub seating: Option<RoleSeating>,
    pub reply: ReplyShape,
    pub can_concede: bool,
    /// It may search the web even in a session with no tools.
    pub searches: bool,
    /// What follows the seat's name above its turns, such as `proposes`.
    pub verb: Option<String>,
    /// The side that it takes in the adversarial style, such as `for`.
    pub side: Option<String>,
    /// The character in its coloured mark, in place of its name's first.
    pub mark: Option<char>,
}

/// How a request fills a role.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum RoleSeating {
    One(SingleSeat),
    /// Several seats, from `seats` and `agents`, each with a point of view of its own.
    Group(SeatGroup),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SingleSeat {
    pub id: String,
    pub field: SeatField,
    /// What flags, the form and MCP call that field in this mode, such as `critic`.
    pub option_name: String,
    /// On the form, and in `--help`.
    pub label: String,
    pub help: String,
    pub default_backend: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SeatGroup {
    pub default_size: usize,
    /// Its model, if it has one, is also that of every seat on its backend that names none.
    pub default_agent: Agent,
    /// Seats that are not named get the most unlike models that are ready.
    pub wants_different_models: bool,
}

/// The field of a request that names one seat's agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum SeatField {
    Agent1,
    Agent2,
    ContrarianBackend,
    Backend,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ReplyShape {
    #[default]
    Prose,
    /// Prose, then a stance block, which may carry a vote.
    ProseAndStance,
    /// A piece of work, kept exactly as it is written.
    Draft,
    /// As a draft, from a seat that is sent the bare topic and is told of no session.
    Answer,
    /// Prose, with a block for each fault that it finds or checks.
    Findings,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Phase {
    pub roles: Vec<Role>,
    pub schedule: Schedule,
    pub sees: Visibility,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Schedule {
    /// One seat after another.
    #[default]
    Sequential,
    /// All seats at once. The round can go on without a minority that fails.
    Parallel,
    /// After every `contrarian_every` rounds but the last.
    BetweenRounds,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Visibility {
    #[default]
    Everything,
    /// Everything but what its own phase writes in this round.
    Blind,
    /// Everything, without the names of the seats that wrote it.
    Anonymous,
    /// No turn, not even its own: each turn is a new conversation.
    Nothing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum StopRule {
    /// A seat whose role can concede does so.
    Concession,
    /// With `until_settled`, no seat has moved for two rounds.
    Settled,
    /// It ends on its first verdict, unless a claim that decides the answer is disputed. Then the
    /// seats get one more round. Its own option [`REBUTTAL`] can rule that out, or demand it.
    Undisputed,
}

pub const REBUTTAL: &str = "rebuttal";

/// One part of a result. Whatever shows a result knows these kinds, and not the modes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum ResultSection {
    /// An answer and lists of points by a judge, with their quotations checked.
    Verdict { judge_name: String, sees: Visibility },
    /// The seats' votes on the session's options.
    Votes,
    /// A role's last turn, with its earlier ones as drafts that can be compared.
    Drafts(Role),
    /// A role's last turn.
    Answer(Role),
}

/// A choice among a few words, of which the first is the default. It is kept in `Spec::mode_options`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModeOption {
    pub name: String,
    pub label: String,
    pub choices: Vec<String>,
}

impl SeatField {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Agent1 => "agent1",
            Self::Agent2 => "agent2",
            Self::ContrarianBackend => "contrarian_backend",
            Self::Backend => "backend",
        }
    }
}

impl SingleSeat {
    pub fn new(id: &str, field: SeatField, default_backend: &str) -> Self {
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

impl Phase {
    pub fn new(roles: impl Into<Vec<Role>>, schedule: Schedule, sees: Visibility) -> Self {
        Self { roles: roles.into(), schedule, sees }
    }
}

impl SeatGroup {
    /// Its size in a request that names `listed` seats and no number.
    pub fn size_with(&self, listed: usize) -> usize {
        match listed {
            0 => self.default_size,
            1 if self.wants_different_models => self.default_size,
            _ => listed,
        }
    }
}
