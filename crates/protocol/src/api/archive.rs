//! Types for labelling, searching, commenting on and sharing sessions.

use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

pub use super::metadata::{DecisionOutcome, SessionMetadata};
use crate::{InvalidInput, Mode, SessionId, SessionSummary, Status, api::request::short_text};

const MAX_TAGS: usize = 20;
const MAX_TAG_CHARS: usize = 40;
const MAX_DECISION_CHARS: usize = 4_000;

/// An update to a session's metadata. Fields that are left out keep their values.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MetadataPatch {
    /// The new title. An empty string restores the default title.
    pub title: Option<String>,
    pub tags: Option<Vec<String>>,
    pub private: Option<bool>,
    pub starred: Option<bool>,
    pub keep: Option<bool>,
    /// The decision that people made. An empty string clears this field, and likewise `review_on`,
    /// `outcome` and `outcome_note`.
    pub decision: Option<String>,
    /// The day on which the decision should be reviewed, as `YYYY-MM-DD`.
    pub review_on: Option<String>,
    /// How the decision turned out: `right`, `mixed` or `wrong`.
    pub outcome: Option<String>,
    pub outcome_note: Option<String>,
}

impl MetadataPatch {
    /// Whether the patch changes anything besides the caller's own star.
    pub fn changes_shared_fields(&self) -> bool {
        let texts =
            [&self.title, &self.decision, &self.review_on, &self.outcome, &self.outcome_note];
        texts.iter().any(|text| text.is_some())
            || self.tags.is_some()
            || self.private.or(self.keep).is_some()
    }

    /// Validates the patch, trims its texts, and normalises, sorts and deduplicates its tags.
    pub fn normalised(mut self) -> Result<Self, InvalidInput> {
        if let Some(title) = &mut self.title {
            *title =
                if title.trim().is_empty() { String::new() } else { short_text("title", title)? };
        }
        for (field, text) in
            [("decision", &mut self.decision), ("outcome_note", &mut self.outcome_note)]
        {
            *text = text.as_ref().map(|text| text.trim().replace("\r\n", "\n"));
            if text.as_ref().is_some_and(|text| {
                text.chars().count() > MAX_DECISION_CHARS || text.contains('\0')
            }) {
                return Err(InvalidInput::new(
                    field,
                    format!("This takes a text of up to {MAX_DECISION_CHARS} characters."),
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
                .map_err(|reason| InvalidInput::new("outcome", reason))?
                .to_string();
        }
        if let Some(tags) = &mut self.tags {
            *tags = tags.iter().map(|name| tag(name)).filter(|name| !name.is_empty()).collect();
            tags.sort();
            tags.dedup();
            let is_invalid = |tag: &String| {
                tag.chars().count() > MAX_TAG_CHARS
                    || tag.contains(|c: char| c.is_control() || c == ',')
            };
            if tags.len() > MAX_TAGS || tags.iter().any(is_invalid) {
                let rule = format!(
                    "A session has up to {MAX_TAGS} tags, each of up to {MAX_TAG_CHARS} characters with no comma."
                );
                return Err(InvalidInput::new("tags", rule));
            }
        }
        Ok(self)
    }
}

/// The result of updating a session's metadata.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
pub struct MetadataPatchResult {
    #[serde(flatten)]
    pub session: SessionSummary,
    /// The owner's own forks of the session, which were made private along with it.
    pub forks_made_private: Vec<SessionId>,
    /// If the session is private, the forks of it that the team can still read. Those forks contain
    /// the session's context.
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

/// A filter for listing sessions. A session must match every field that is set.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct SessionFilter {
    /// The search text, which may contain words, `"a phrase"`, `-excluded` and `this or that`. The
    /// results of a search are ranked.
    pub q: Option<String>,
    pub mode: Option<Mode>,
    pub status: Option<Status>,
    pub backend: Option<String>,
    /// Lists only sessions whose owner has this name.
    pub person: Option<String>,
    pub tag: Option<String>,
    /// Lists only your own reviews of this branch.
    pub branch: Option<String>,
    /// Lists only sessions that started on or after this day.
    #[param(value_type = Option<String>, format = Date)]
    pub from: Option<Date>,
    /// Lists only sessions that started on or before this day.
    #[param(value_type = Option<String>, format = Date)]
    pub to: Option<Date>,
    /// The time zone of `from` and `to`, in minutes east of UTC. The default is 0.
    #[param(minimum = -1440, maximum = 1440)]
    pub utc_offset: Option<i16>,
    pub starred: Option<bool>,
    /// Whether the session has a recorded decision.
    pub decided: Option<bool>,
    #[param(inline)]
    pub outcome: Option<DecisionOutcome>,
    /// Whether the session's `review_on` day has arrived while it has no outcome.
    pub due: Option<bool>,
    /// Whether to list the sessions in the trash instead of the others.
    pub trash: Option<bool>,
    /// The maximum number of sessions on a page. The default is 20.
    #[param(minimum = 1, maximum = 200)]
    pub limit: Option<u32>,
    /// The `next_cursor` of the previous page.
    pub cursor: Option<String>,
}

impl SessionFilter {
    /// Whether the filter restricts the list by anything other than the search text.
    pub fn is_narrowed(&self) -> bool {
        Self { q: None, cursor: None, limit: None, utc_offset: None, ..self.clone() }
            != Self::default()
    }

    pub const MAX_LIMIT: u32 = 200;
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SessionList {
    pub sessions: Vec<SearchResult>,
    /// The cursor for the next page. Absent on the last page.
    pub next_cursor: Option<String>,
    /// Roughly how far back the search got, if it ran out of time before the page was full.
    /// `next_cursor` continues from that point.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub searched_back_to: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SearchResult {
    #[serde(flatten)]
    pub session: SessionSummary,
    /// The best few passages that matched the search.
    pub matches: Vec<SearchMatch>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SearchMatch {
    /// The part of the session that matched: `title`, `topic`, `context`, `note`, `follow-up`,
    /// `turn`, `verdict`, `question`, `answer`, `tags`, `decision`, `outcome` or `comment`.
    pub place: String,
    pub turn: Option<u32>,
    /// The text around the match, in pieces that alternate between surrounding text and matching
    /// words. The first piece is surrounding text.
    pub snippet: Vec<String>,
}

impl SearchMatch {
    /// Returns a label for the part that matched, such as `turn 3` or `answer`.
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
pub struct TurnComment {
    pub id: i64,
    pub turn: u32,
    /// The author's name. Absent if the comment was written without an account.
    pub author: Option<String>,
    pub text: String,
    #[schema(value_type = String, format = DateTime)]
    pub at: Timestamp,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CreateShareLinkRequest {
    /// Whether the share link also shows the session's context, thinking, tool output and files.
    pub include_materials: bool,
    /// The link's lifetime. By default the link works until it is revoked.
    #[schema(minimum = 1)]
    pub expires_in_seconds: Option<u32>,
}

/// A link that lets anyone who has it read one session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ShareLink {
    /// The secret part of the link, whose path is `/shared/TOKEN`.
    pub token: String,
    pub session: SessionId,
    pub include_materials: bool,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Timestamp>,
}

/// A filled-in new-session form that the team has saved under a name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preset {
    pub name: String,
    pub author: Option<String>,
    pub fields: std::collections::BTreeMap<String, String>,
}

impl Preset {
    /// The maximum length of a preset's name. A longer name is truncated.
    pub const MAX_NAME_CHARS: usize = 40;
}

/// The retention rule, which says how long idle sessions are kept, and a preview of what it would
/// delete.
#[derive(Debug, Clone, Default, Serialize, Deserialize, ToSchema)]
pub struct RetentionStatus {
    /// The number of days in the active rule. Without a rule, sessions are kept indefinitely.
    pub days: Option<u32>,
    /// The number of days in a retention rule that was restored from a backup. Such a rule deletes
    /// nothing until it is set again.
    pub suspended_days: Option<u32>,
    /// The number of days that `count` and `sessions` were calculated for.
    pub preview_days: Option<u32>,
    /// The number of sessions that would be deleted, including private sessions and those that a
    /// model comparison (a sweep or an eval) ran.
    pub count: u64,
    /// The newest 50 sessions that would be deleted, among those that the caller may read.
    pub sessions: Vec<SessionSummary>,
}
