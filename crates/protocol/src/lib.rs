//! The vocabulary that every other crate shares. Nothing here does I/O, and all of it also runs in
//! the browser.
//!
//! | Module | Holds | May change by |
//! |---|---|---|
//! | `stored` | What is in the database and in exports | Optional fields and new event types |
//! | [`api`] | What scripts send and receive | Optional fields and new routes |
//! | [`mode`], [`pages`] | What passes only between a server and the pages of the same build | Anything |

pub mod api;
mod demo;
mod limits;
pub mod mode;
pub mod pages;
pub mod prose;
mod stored;
pub mod text;

pub use self::{
    api::{
        accounts, archive,
        backends::{
            BackendKind, BackendSource, BackendStatus, BackendTestResult, ModelInfo,
            PriceTableStatus, ReplacePriceTableRequest, SaveBackendRequest, SearchServiceKind,
        },
        batch,
        estimate::{CostEstimate, CostRange, ReviewMaterial, SeatInCostEstimate},
        input,
        overview::{ActiveSession, QueueOverview, SessionSummary, WorkerStatus},
        request::{LocalChangeUpload, PullRequestUpload, ReplyOnPullRequest, Request, SeatRequest},
        review::CodeHostKind,
        runner,
        steering::{ForkRequest, SessionOverrides, SteerAction},
        stream::{ReplyChunk, SessionStreamMessage, StreamDelta},
        study, webhooks,
    },
    demo::{DEMO_NOTICE, DEMO_QUESTION, RECORDED_MODEL},
    limits::{ConfiguredLimits, InvalidInput},
    mode::{ModeDescription, SessionKind},
    stored::{
        agent::{Agent, Effort},
        change::{Change, ChangedFile, DiffLine, Hunk, UnreviewedFile},
        citation::Citation,
        claim::{Claim, ClaimAgreementLevel, ClaimEvidence, ClaimSide},
        document::{Document, Image},
        event::{AgentsOrBudgetUpdate, ControlRequest, Event, LogEntry},
        export::SessionExport,
        failure::{Failure, FailureKind},
        family::model_family,
        finding::{
            CheckResult, Finding, FindingLocation, FindingStatus, LocationState, ParsedReviewReply,
            SeatCheckOfFinding, Severity,
        },
        id::{SeatId, SessionId},
        names::{Mode, Role},
        proof::{LineEdit, ProjectTestResult, ProjectTests, Proof, ProofState, SetupStage},
        pull_request::{FilesRead, FindingReply, PostedReview, PullRequest},
        snapshot::{SnapshotFile, SnapshotFiles},
        spec::{Budget, ContextMode, Network, Seat, SessionSpec, Style, ToolGrant, Workspaces},
        state::{Ending, Pause, SessionState, Status},
        turn::{
            Stance, ToolKind, ToolUse, Truncation, Turn, WorkspaceSnapshot, WorkspaceSnapshotFile,
        },
        usage::{Price, Spend, Usage},
        verdict::{
            CheckedQuotation, DebateRuling, OpeningAndFinalVotes, OptionVoteCounts, QuoteSource,
            SeatAbsence, TextWithQuotations, Verdict,
        },
        web::{SavedPage, SearchResult, WebSearch, is_web_address, web_addresses},
    },
};

/// Declares an enum whose variants are single words, spelled the same in JSON, flags and forms.
/// Each word is matched as a `tt`, because utoipa cannot read a `literal` fragment.
macro_rules! string_enum {
    ($(#[$meta:meta])* $name:ident, $what:literal {
        $($(#[$variant_meta:meta])* $variant:ident = $word:tt),+ $(,)?
    }) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $word),+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().find(|v| v.as_str().eq_ignore_ascii_case(word.trim()));
                found.copied().ok_or_else(|| {
                    format!("{word:?} is not {}. Choose from: {}.", $what, [$($word),+].join(", "))
                })
            }
        }
    };
}
pub(crate) use string_enum;
