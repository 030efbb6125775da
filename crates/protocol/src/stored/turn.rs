use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{Agent, Citation, ReviewBlocks, Seat, SeatId, Usage, string_enum};

/// One finished reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Turn {
    /// Counts from 1 in speaking order. On a panel it follows the seats, not who finished first.
    pub number: u32,
    pub round: u32,
    pub seat: SeatId,
    /// What filled the seat, with the model that the backend says it used.
    pub agent: Agent,
    pub text: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub thinking: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<ToolUse>,
    pub stance: Option<Stance>,
    /// Set if the seat tried to vote, and its vote could not be read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unreadable_vote: bool,
    pub conceded: bool,
    /// The documents that it cites and the addresses that it links to.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Citation>,
    /// The findings or checks that it wrote, in a review.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review: Option<Box<ReviewBlocks>>,
    /// The person wrote it, as a critique's first draft. No model was called.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_user: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Truncation>,
    pub usage: Usage,
}

impl Turn {
    /// Who wrote it, as people are shown.
    pub fn author(&self) -> String {
        if self.from_user { "written by you".to_owned() } else { self.agent.label() }
    }

    /// Its Markdown, with a warning after each quotation or path that was not found, and a list of
    /// its findings or checks.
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

    /// What a reader must know about it.
    pub fn cautions(&self) -> impl Iterator<Item = &'static str> + use<> {
        let vote =
            self.unreadable_vote.then_some("Its vote could not be read, and is not counted.");
        self.cut.map(Truncation::explain).into_iter().chain(vote)
    }

    /// With nothing but its text.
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
            usage,
        }
    }
}

/// Where a seat stands, in its own words.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Stance {
    pub position: String,
    /// From 0 to 1. Self-reported, so it is shown and never weighed.
    pub confidence: Option<f64>,
    pub moved: Option<bool>,
    pub concedes: bool,
    /// One of the session's options, spelled as the session spells it.
    pub option: Option<String>,
}

impl Stance {
    /// Everything but the position, as short phrases.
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
    /// Why a reply stops short.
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
        /// Words on the way to the reply, such as "Let me check."
        Remark = "remark",
        #[serde(other)]
        Other = "tool",
    }
}

/// Something that a seat did on the way to its reply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ToolUse {
    pub id: String,
    pub kind: ToolKind,
    /// The command, query or path.
    pub input: String,
    /// Absent while it runs.
    pub output: Option<String>,
    pub failed: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SavedFile {
    /// Relative to the workspace, with `/` between its parts.
    pub path: String,
    pub bytes: u64,
    /// SHA-256 of the contents, in hex.
    pub digest: String,
    pub executable: bool,
}

/// A workspace as it stood after a turn.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct WorkspaceSnapshot {
    pub files: Vec<SavedFile>,
    /// What was not kept, each with its reason.
    pub left_out: Vec<String>,
}
