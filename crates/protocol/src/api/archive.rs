//! How sessions are filed, found, discussed and shared.

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::{
    InvalidInput, Mode, SessionId, SessionSummary, Status, api::request::short_text, string_enum,
};

const MAX_TAGS: usize = 20;
const TAG_CHARS: usize = 40;
const DECISION_CHARS: usize = 4_000;

string_enum! {
    /// How a decision turned out.
    DecisionOutcome, "an outcome" {
        Right = "right",
        Mixed = "mixed",
        Wrong = "wrong",
    }
}

impl DecisionOutcome {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Right => "It turned out right",
            Self::Mixed => "It turned out mixed",
            Self::Wrong => "It turned out wrong",
        }
    }
}

/// What people have said about a session, as against what happened in it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Metadata {
    /// Set once it has been renamed.
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub private: bool,
    /// Absent for a session that no account started.
    pub owner: Option<String>,
    /// By whoever asks.
    pub starred: bool,
    pub in_trash: bool,
    /// The sweep or eval that it is a trial of. Trials stay out of lists and searches.
    pub study: Option<SessionId>,
    /// Retention passes over it.
    pub keep: bool,
    /// The day, in UTC, on which retention deletes it unless something happens in it first.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = Date)]
    pub expires_on: Option<Date>,
    /// What people decided in the end.
    pub decision: Option<String>,
    /// The day on which the decision was last changed, in UTC, if that is known.
    #[schema(value_type = Option<String>, format = Date)]
    pub decided_on: Option<Date>,
    /// When to look at that decision again.
    #[schema(value_type = Option<String>, format = Date)]
    pub review_on: Option<Date>,
    pub outcome: Option<DecisionOutcome>,
    pub outcome_note: Option<String>,
}

impl Metadata {
    /// How the decision turned out, with its note.
    pub fn outcome_text(&self) -> Option<String> {
        let outcome = self.outcome.map(|outcome| format!("{}.", outcome.describe()));
        let parts: Vec<String> = outcome.into_iter().chain(self.outcome_note.clone()).collect();
        (!parts.is_empty()).then(|| parts.join(" "))
    }
    pub fn title_of<'a>(&'a self, spec: &'a crate::Spec) -> &'a str {
        self.title.as_deref().or(spec.label.as_deref()).unwrap_or(&spec.topic)
    }
}

/// A change of filing. What it leaves out stays as it is.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MetadataPatch {
    /// An empty title goes back to the topic.
    pub title: Option<String>,
    pub tags: Option<Vec<String>>,
    pub private: Option<bool>,
    pub starred: Option<bool>,
    pub keep: Option<bool>,
    /// This and the three after it are removed by an empty text.
    pub decision: Option<String>,
    /// `YYYY-MM-DD`.
    pub review_on: Option<String>,
    /// `right`, `mixed` or `wrong`.
    pub outcome: Option<String>,
    pub outcome_note: Option<String>,
}

impl MetadataPatch {
    /// Whether it changes more than the caller's own star.
    pub fn is_for_everyone(&self) -> bool {
        let texts =
            [&self.title, &self.decision, &self.review_on, &self.outcome, &self.outcome_note];
        texts.iter().any(|text| text.is_some())
            || self.tags.is_some()
            || self.private.or(self.keep).is_some()
    }

    /// Trims the title, and spells each tag one way.
    pub fn normalised(mut self) -> Result<Self, InvalidInput> {
        if let Some(title) = &mut self.title {
            *title =
                if title.trim().is_empty() { String::new() } else { short_text("title", title)? };
        }
        for (field, text) in
            [("decision", &mut self.decision), ("outcome_note", &mut self.outcome_note)]
        {
            *text = text.as_ref().map(|text| text.trim().replace("\r\n", "\n"));
            if text
                .as_ref()
                .is_some_and(|text| text.chars().count() > DECISION_CHARS || text.contains('\0'))
            {
                return Err(InvalidInput::new(
                    field,
                    format!("This takes a text of up to {DECISION_CHARS} characters."),
                ));
            }
        }
        if let Some(day) = self.review_on.as_mut().filter(|day| !day.is_empty()) {
            let parsed = day.trim().parse::<Date>().ok().filter(|day| day.year() >= 1970);
            *day = parsed
                .ok_or_else(|| InvalidInput::new("review_on", "Write the day as YYYY-MM-DD."))?
                .to_string();
        }
        if let Some(word) = self.outcome.as_mut().filter(|word| !word.is_empty()) {
            *word = word
                .parse::<DecisionOutcome>()
                .map_err(|why| InvalidInput::new("outcome", why))?
                .to_string();
        }
        if let Some(tags) = &mut self.tags {
            *tags = tags.iter().map(|name| tag(name)).filter(|name| !name.is_empty()).collect();
            tags.sort();
            tags.dedup();
            let is_invalid = |tag: &String| {
                tag.chars().count() > TAG_CHARS
                    || tag.contains(|c: char| c.is_control() || c == ',')
            };
            if tags.len() > MAX_TAGS || tags.iter().any(is_invalid) {
                let rule = format!(
                    "A session has up to {MAX_TAGS} tags, each of up to {TAG_CHARS} characters with no comma."
                );
                return Err(InvalidInput::new("tags", rule));
            }
        }
        Ok(self)
    }
}

/// A session after a change of filing.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MetadataUpdate {
    #[serde(flatten)]
    pub session: SessionSummary,
    /// Its owner's forks of it, which became private with it.
    pub forks_made_private: Vec<SessionId>,
    /// If it is private, the forks of it that the team can still read. They hold its context.
    pub open_forks: Vec<VisibleFork>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct VisibleFork {
    pub id: SessionId,
    pub owner: Option<String>,
}

pub fn tag(name: &str) -> String {
    name.trim().trim_start_matches('#').trim().to_lowercase()
}

/// Which sessions to list. Every part that is given must hold.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SessionFilter {
    /// Words, `"a phrase"`, `-without` and `this or that`. Results are then ranked.
    pub q: Option<String>,
    pub mode: Option<Mode>,
    pub status: Option<Status>,
    pub backend: Option<String>,
    /// The owner's name.
    pub person: Option<String>,
    pub tag: Option<String>,
    /// Only your own reviews with this `branch`.
    pub branch: Option<String>,
    /// Started on or after this day.
    #[param(value_type = Option<String>, format = Date)]
    pub from: Option<Date>,
    /// Started on or before this day.
    #[param(value_type = Option<String>, format = Date)]
    pub to: Option<Date>,
    /// The time zone of `from` and `to`, in minutes east of UTC. 0 by default.
    #[param(minimum = -1440, maximum = 1440)]
    pub utc_offset: Option<i16>,
    pub starred: Option<bool>,
    /// With a decision recorded, or with none.
    pub decided: Option<bool>,
    #[param(inline)]
    pub outcome: Option<DecisionOutcome>,
    /// Its day to look again has come, and it has no outcome yet.
    pub due: Option<bool>,
    /// List the trash instead.
    pub trash: Option<bool>,
    /// 20 by default.
    #[param(minimum = 1, maximum = 200)]
    pub limit: Option<u32>,
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
}

impl SessionFilter {
    /// By anything but words.
    pub fn is_narrowed(&self) -> bool {
        Self { q: None, cursor: None, limit: None, utc_offset: None, ..self.clone() }
            != Self::default()
    }

    pub const MOST: u32 = 200;
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionList {
    pub sessions: Vec<SearchResult>,
    /// Absent on the last page.
    pub next_cursor: Option<String>,
    /// Present if a search ran out of time before the page was full. It has looked about this far
    /// back, and `next_cursor` goes on from there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub searched_back_to: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SearchResult {
    #[serde(flatten)]
    pub session: SessionSummary,
    /// The best few places where a search matched.
    pub matches: Vec<SearchMatch>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SearchMatch {
    /// `title`, `topic`, `context`, `note`, `follow-up`, `turn`, `verdict`, `question`, `answer`,
    /// `tags`, `decision`, `outcome` or `comment`.
    pub place: String,
    pub turn: Option<u32>,
    /// Text around the match. Every second piece, from the second, is a matching word.
    pub snippet: Vec<String>,
}

impl SearchMatch {
    /// The place as people are shown it, such as `turn 3` or `answer`.
    pub fn label(&self) -> String {
        match (self.place.as_str(), self.turn) {
            ("verdict", _) => "answer".to_owned(),
            ("comment", Some(turn)) => format!("comment on turn {turn}"),
            (_, Some(turn)) => format!("turn {turn}"),
            (place, None) => place.to_owned(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Comment {
    pub id: i64,
    pub turn: u32,
    /// Absent if it was written with no account.
    pub author: Option<String>,
    pub text: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewShare {
    /// Show the context, thinking, tool output and files too.
    pub include_materials: bool,
    /// By default it lasts until it is revoked.
    #[schema(minimum = 1)]
    pub expires_in_seconds: Option<u32>,
}

/// A link that lets anyone who has it read one session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Share {
    /// The link is `/shared/TOKEN`.
    pub token: String,
    pub session: SessionId,
    pub include_materials: bool,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
}

/// A filled-in form that the team has saved under a name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preset {
    pub name: String,
    pub author: Option<String>,
    pub fields: std::collections::BTreeMap<String, String>,
}

impl Preset {
    /// A longer name is cut.
    pub const NAME_CHARS: usize = 40;
}

/// How long sessions are kept, and what that rule would delete now.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct Retention {
    /// The rule in force. With none, sessions are kept for good.
    pub days: Option<u32>,
    /// The rule of a restored backup. It deletes nothing until it is set again.
    pub suspended_days: Option<u32>,
    /// The rule that the rest is about.
    pub preview_days: Option<u32>,
    /// How many sessions would go, private ones and trials included.
    pub count: u64,
    /// The newest 50 of those that the caller may read.
    pub sessions: Vec<SessionSummary>,
}
