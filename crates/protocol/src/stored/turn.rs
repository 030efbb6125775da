use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Agent, Citation, ParsedReviewReply, Seat, SeatId, Usage, string_enum};

/// One finished reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Turn {
    /// The turn's number, counting from 1 in speaking order. On a panel, the numbers follow the
    /// order of the seats and not the order in which they finished.
    pub number: u32,
    pub round: u32,
    pub seat: SeatId,
    /// The agent that filled the seat, with the model that the backend reports having used.
    pub agent: Agent,
    pub text: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub thinking: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<ToolUse>,
    pub stance: Option<Stance>,
    /// Whether the seat tried to vote, but its vote could not be parsed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unreadable_vote: bool,
    pub conceded: bool,
    /// The documents that the turn cites and the URLs that it links to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Citation>,
    /// The findings or checks that the turn contains, if the session is a review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Box<ParsedReviewReply>>,
    /// Whether the user wrote this turn as a critique's first draft, in which case no model was
    /// called.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_user: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Truncation>,
    /// Whether the seat was meant to have tools, but its model could not call any.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub tools_refused: bool,
    pub usage: Usage,
}

impl Turn {
    /// Returns the turn's author for display.
    pub fn author(&self) -> String {
        if self.from_user { "written by you".to_owned() } else { self.agent.label() }
    }

    /// Returns the turn's Markdown with a warning after each quotation or path that was not found,
    /// followed by a list of any findings or checks.
    pub fn marked_text(&self) -> String {
        let mut warnings: Vec<(usize, &str)> = Vec::new();
        for citation in self.sources.iter().filter(|citation| !citation.is_confirmed()) {
            if let Citation::Document { end, .. } | Citation::File { end, .. } = citation {
                warnings.push((*end, citation.outcome()));
            }
        }
        warnings.sort_unstable();
        warnings.dedup();
        let mut text = self.text.clone();
        for (end, warning) in warnings.into_iter().rev() {
            if text.is_char_boundary(end) {
                text.insert_str(end, &format!(" **({warning})**"));
            }
        }
        match &self.review {
            Some(blocks) => format!("{text}\n\n{}", blocks.markdown()).trim_start().to_owned(),
            None => text,
        }
    }

    /// Returns the warnings to show with the turn, such as that it was cut short.
    pub fn cautions(&self) -> impl Iterator<Item = &'static str> + use<> {
        let vote =
            self.unreadable_vote.then_some("Its vote could not be read, and is not counted.");
        let tools =
            self.tools_refused.then_some("It could not call tools, so it looked nothing up.");
        self.cut.map(Truncation::explain).into_iter().chain(vote).chain(tools)
    }

    /// Creates a turn that has only its text, with every optional field empty.
    pub fn new(number: u32, round: u32, seat: &Seat, text: String) -> Self {
        let agent = seat.agent.clone();
        let seat = seat.id.clone();
        let usage = Usage::default();
        Self {
            number,
            round,
            seat,
            agent,
            text,
            thinking: String::new(),
            steps: Vec::new(),
            stance: None,
            unreadable_vote: false,
            conceded: false,
            sources: Vec::new(),
            review: None,
            from_user: false,
            cut: None,
            tools_refused: false,
            usage,
        }
    }
}

/// A seat's position after a turn, in the seat's own words.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Stance {
    pub position: String,
    /// The seat's confidence, from 0 to 1. The value is self-reported, so it is displayed but never
    /// used as a weight.
    pub confidence: Option<f64>,
    pub moved: Option<bool>,
    pub concedes: bool,
    /// The option that the seat votes for, spelled as in the session's `options`.
    pub option: Option<String>,
}

impl Stance {
    /// Describes the vote, the confidence and any change of position, as short phrases.
    pub fn details(&self) -> Vec<String> {
        let confidence = |c: f64| format!("{:.0}% sure (self-reported)", c * 100.0);
        [
            self.option.as_ref().map(|option| format!("votes {option}")),
            self.confidence.map(confidence),
            (self.moved == Some(true)).then(|| "moved".to_owned()),
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

string_enum! {
    /// The reason why a reply was truncated.
    Truncation, "a reason for a cut" {
        OutputLimit = "output_limit",
        ReplyLimit = "reply_limit",
    }
}

impl Truncation {
    pub fn explain(self) -> &'static str {
        match self {
            Self::OutputLimit => "Cut short: the model reached its output limit.",
            Self::ReplyLimit => {
                "Cut short: the reply was over the size limit (limits.reply_bytes or limits.line_bytes)."
            }
        }
    }
}

string_enum! {
    ToolKind, "a kind of step" {
        Command = "command",
        Search = "search",
        File = "file",
        /// The reading of a web page.
        Page = "page",
        /// A search of the session's files.
        FileSearch = "grep",
        /// A listing of the session's files.
        Listing = "list",
        /// An attempt to prove a finding.
        Proof = "prove",
        /// An intermediate remark before the reply, such as "Let me check."
        Remark = "remark",
        #[serde(other)]
        Other = "tool",
    }
}

/// A step that a seat took before replying, such as a command or a search.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ToolUse {
    pub id: String,
    pub kind: ToolKind,
    /// The command, query or path.
    pub input: String,
    /// The step's output. Absent while the step is running.
    pub output: Option<String>,
    pub failed: bool,
}

impl ToolUse {
    /// Returns the path that this step read, without its range of lines, if it read a file.
    pub fn opened_file(&self) -> Option<&str> {
        if self.kind != ToolKind::File || self.failed {
            return None;
        }
        let is_range = |text: &str| text.chars().all(|c| c.is_ascii_digit() || c == '-');
        let with_range = self.input.rsplit_once(':').filter(|(_, lines)| is_range(lines));
        Some(with_range.map_or(&self.input, |(path, _)| path))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WorkspaceSnapshotFile {
    /// The file's path relative to the workspace, with `/` as the separator.
    pub path: String,
    pub bytes: u64,
    /// SHA-256 of the contents, in hex.
    pub digest: String,
    pub executable: bool,
}

/// The files of a workspace, as saved after a turn.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WorkspaceSnapshot {
    pub files: Vec<WorkspaceSnapshotFile>,
    /// The files that were not saved, each with the reason.
    pub left_out: Vec<String>,
}
