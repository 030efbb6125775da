//! One adapter for each backend, behind one interface.
//!
//! Each adapter keeps three things apart: how its program is launched, how it signs in, and a
//! reader that turns its output into [`ReplyChunk`]s and an [`ReplyOutcome`] without doing any I/O.

mod acp;
mod catalog;
mod claude;
mod claude_settings;
mod cli;
mod codex;
mod credential;
mod demo;
mod environment;
mod http;
mod lines;
mod provider;
mod reading;
mod registry;
mod replay;
mod settings;
mod shell;
mod spelling;
mod thinking;
mod toolbox;

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use protocol::{
    Agent, BackendStatus, Failure, Image, Price, ReplyChunk, Role, Truncation, Usage, WebSearch,
};
use sandbox::{ProcessTempRoot, SandboxConfig};

pub use self::{
    catalog::{HostedProvider, PriceTable, context_tokens},
    environment::EnvVariables,
    registry::{BackendRegistry, RegisteredBackend},
    replay::replay,
    settings::{BackendSettings, StoredApiKey, setting_advice},
    shell::{CommandRun, run_check, run_command},
    spelling::UnknownModel,
    toolbox::{LookUpCall, LookUpTools, ToolResult},
};

/// The list price in US dollars of one search with a provider's own tool, apart from its tokens.
pub const PROVIDER_SEARCH_USD: f64 = 0.01;

/// A provider's own web search, which needs no further set-up.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProviderSearch {
    /// The provider that receives the queries.
    pub destination: String,
    /// Whether the backend's program runs the search itself when [`SeatSetup::search`] is set.
    /// Otherwise the engine calls [`Backend::search`].
    pub is_built_in: bool,
}

/// A source of models, such as an agent's CLI or an HTTP API, with which seats hold conversations.
#[async_trait]
pub trait Backend: Send + Sync {
    /// Verifies that the backend is available on this machine, quickly and without calling a model.
    /// The error tells the user what to do.
    async fn installed(&self) -> Result<(), String>;

    /// Returns a detailed status for the `doctor` command and the new-session form. This may run
    /// the CLI, but calls no model.
    async fn status(&self, scratch: &Arc<ProcessTempRoot>) -> BackendStatus;

    async fn open(&self, setup: SeatSetup) -> Result<Box<dyn Conversation>, Failure>;

    fn provider_search(&self) -> Option<ProviderSearch> {
        None
    }

    /// Searches the web with one small call to `model`. The usage leaves out the search's own fee,
    /// unless it has a cost that the provider reported.
    async fn search(
        &self,
        _model: Option<&str>,
        _query: &str,
    ) -> Result<(WebSearch, Usage), Failure> {
        Err(Failure::new(protocol::FailureKind::Setup, "This backend has no search of its own."))
    }

    /// Returns whether `model`, or the default model, is known to accept images. No model is
    /// called.
    async fn sees_images(&self, _model: Option<&str>) -> bool {
        false
    }

    /// Returns whether the backend reports the cost of its calls.
    fn reports_cost(&self) -> bool {
        false
    }

    /// Returns the price of `model`, or of the default model, for a request of this size, if known.
    fn price(&self, _model: Option<&str>, _request_tokens: u64) -> Option<Price> {
        None
    }

    /// Returns `Some` if the backend appears not to have `model`. No model is called.
    async fn validate_model(&self, _model: &str) -> Option<UnknownModel> {
        None
    }

    /// Returns whether the backend's program has tools that cannot be turned off, and so must run
    /// in the sandbox for every seat.
    fn is_always_confined(&self) -> bool {
        false
    }

    /// Returns `Some` if the backend's seats share one stored login, whose token any of them may
    /// rotate.
    fn shared_login(&self) -> Option<SharedLoginFreshness> {
        None
    }
}

/// One seat's conversation with its model, which remembers all of its earlier turns.
#[async_trait]
pub trait Conversation: Send {
    /// Sends `prompt` and streams the reply to `signals`. The conversation must be closed after a
    /// failure or a truncated reply, or if this future is dropped.
    async fn turn(&mut self, prompt: &TurnInput, signals: &Signals) -> ReplyOutcome;

    /// Ends the conversation, and returns once every process that it started has ended.
    async fn close(self: Box<Self>);
}

/// The state of a stored login that all of a backend's seats share.
#[derive(Debug, Clone, Copy)]
pub struct SharedLoginFreshness {
    /// Whether the shared login's access token is expected to stay valid for some time without
    /// being renewed.
    pub fresh: bool,
}

/// Everything that a backend needs to open a conversation for one seat.
#[derive(Debug, Clone)]
pub struct SeatSetup {
    pub agent: Agent,
    pub system: String,
    /// Whether the backend's program may use its built-in web search.
    pub search: bool,
    pub look_ups: Option<LookUpTools>,
    pub shell: Option<ShellWorkspaceAndSandbox>,
    /// The sandbox for a seat that has no shell, but whose backend has tools that cannot be turned
    /// off. None of the user's files can be read from this sandbox.
    pub bare_confinement: Option<SandboxConfig>,
    /// Whether the session forbids network access, regardless of whether this seat has a shell.
    pub is_offline: bool,
    pub scratch: Arc<ProcessTempRoot>,
    /// The maximum length of one line of the backend's output.
    pub line_bytes: usize,
}

/// The workspace and sandbox of a seat that may run commands and use files.
#[derive(Debug, Clone)]
pub struct ShellWorkspaceAndSandbox {
    pub workspace: PathBuf,
    pub confinement: Option<SandboxConfig>,
    pub internet: bool,
}

impl SeatSetup {
    fn confinement(&self) -> Option<&SandboxConfig> {
        self.shell.as_ref()?.confinement.as_ref()
    }
}

/// The input for one turn of a conversation.
#[derive(Debug, Clone)]
pub struct TurnInput {
    pub text: String,
    /// The images to send, with their bytes. All seats of a session share them.
    pub images: Vec<Arc<Image>>,
    /// Whether the conversation ends with this turn, in which case paying to cache it is pointless.
    pub is_last: bool,
    /// The seat's role. This field and those below it are used only by the scripted demo backend,
    /// since a real model reads the same information in `text`.
    pub role: Role,
    pub wants_stance: bool,
    pub is_parallel: bool,
    pub number: u32,
    pub round: u32,
    pub options: Vec<String>,
}

fn data_url(image: &Arc<Image>) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}

/// A progress report that a backend sends while a turn is running.
#[derive(Debug, Clone, PartialEq)]
pub enum TurnProgressUpdate {
    Chunk(ReplyChunk),
    /// The backend is still working, but has no output to show.
    Alive,
    /// The model's service has accepted the request, so the login works.
    Accepted,
    /// The program's built-in search has returned these results.
    Searched(WebSearch),
    /// The model cannot call the seat's tools, and replies without them.
    ToolsRefused,
}

pub type Signals = tokio::sync::mpsc::UnboundedSender<TurnProgressUpdate>;

/// The result of one turn, with what it used.
#[derive(Debug, Clone, PartialEq)]
pub struct ReplyOutcome {
    pub result: Result<TurnReply, Failure>,
    /// The tokens and cost of the turn. A failed turn may also have used some.
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TurnReply {
    pub text: String,
    /// The model that the backend says it used.
    pub model: Option<String>,
    /// The limit that truncated the reply, if any did.
    pub cut: Option<Truncation>,
}

impl ReplyOutcome {
    fn explained(self, backend: &str, auth_advice: &str) -> Self {
        Self {
            result: self.result.map_err(|failure| http::explain(failure, backend, auth_advice)),
            ..self
        }
    }
}

impl From<Failure> for ReplyOutcome {
    fn from(failure: Failure) -> Self {
        Self { result: Err(failure), usage: Usage::default() }
    }
}
