//! One adapter for each backend, behind one interface.
//!
//! Each adapter keeps three things apart: how its program is launched, how it signs in, and a
//! reader that turns its output into [`ReplyChunk`]s and an [`Outcome`] without doing any I/O.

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

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
use protocol::{Agent, BackendStatus, Failure, Image, Price, ReplyChunk, Role, Truncation, Usage};
use sandbox::{Confinement, Scratch};

pub use self::{
    catalog::{PriceTable, Service, context_tokens},
    environment::Environment,
    registry::{Backends, Entry},
    replay::replay,
    settings::{BackendSettings, Key, setting_advice},
    shell::run_check,
    spelling::UnknownModel,
};

#[async_trait]
pub trait Backend: Send + Sync {
    /// Whether this machine has the backend at all. It is quick and calls no model. The error
    /// gives the fix.
    async fn installed(&self) -> Result<(), String>;

    /// A closer look, for `doctor` and the form. It may run the CLI, but calls no model.
    async fn status(&self, scratch: &Arc<Scratch>) -> BackendStatus;

    async fn open(&self, setup: Setup) -> Result<Box<dyn Conversation>, Failure>;

    fn offers_search(&self) -> bool {
        false
    }

    /// Whether `model`, or its default one, is known to take images. It calls no model.
    async fn sees_images(&self, _model: Option<&str>) -> bool {
        false
    }

    /// Whether it says what its calls cost.
    fn reports_cost(&self) -> bool {
        false
    }

    /// What `model`, or its default one, costs in a request of this size, if that is known.
    fn price(&self, _model: Option<&str>, _request_tokens: u64) -> Option<Price> {
        None
    }

    /// Set if there is reason to think that it has no such model. It calls no model.
    async fn check_model(&self, _model: &str) -> Option<UnknownModel> {
        None
    }

    /// Whether its program has tools that cannot be turned off, and so is confined in every seat.
    fn is_always_confined(&self) -> bool {
        false
    }

    /// Set if its seats share one stored login, whose token any of them may rotate.
    fn shared_login(&self) -> Option<SharedLogin> {
        None
    }
}

/// One seat's exchange with its model. It remembers every turn that it has taken.
#[async_trait]
pub trait Conversation: Send {
    /// After a failure, a cut reply or a dropped future, the conversation must be closed.
    async fn turn(&mut self, prompt: &Prompt, signals: &Signals) -> Outcome;

    /// Returns once every process that it started has ended.
    async fn close(self: Box<Self>);
}

#[derive(Debug, Clone, Copy)]
pub struct SharedLogin {
    /// The token is known to last a good while yet.
    pub fresh: bool,
}

#[derive(Debug, Clone)]
pub struct Setup {
    pub agent: Agent,
    pub system: String,
    pub search: bool,
    pub shell: Option<Shell>,
    /// For a backend that is always confined, in a seat with no shell: it can read nothing of the user's.
    pub bare_confinement: Option<Confinement>,
    /// The session has no network, whether or not this seat has a shell.
    pub is_offline: bool,
    pub scratch: Arc<Scratch>,
    pub line_bytes: usize,
}

/// A shell and files for a seat.
#[derive(Debug, Clone)]
pub struct Shell {
    pub workspace: PathBuf,
    pub confinement: Option<Confinement>,
    pub internet: bool,
}

impl Setup {
    fn confinement(&self) -> Option<&Confinement> {
        self.shell.as_ref()?.confinement.as_ref()
    }
}

#[derive(Debug, Clone)]
pub struct Prompt {
    pub text: String,
    /// The images, with their bytes. All seats of a session share them.
    pub images: Vec<Arc<Image>>,
    /// The conversation ends with this turn, so there is no use in paying to cache it.
    pub is_last: bool,
    /// What the text asks for, which only the scripted backend needs to be told.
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

#[derive(Debug, Clone, PartialEq)]
pub enum Signal {
    Piece(ReplyChunk),
    /// The backend is at work, with nothing to show.
    Alive,
    /// The model's service has accepted the request, so the login works.
    Accepted,
}

pub type Signals = tokio::sync::mpsc::UnboundedSender<Signal>;

#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    pub result: Result<Reply, Failure>,
    /// A failed turn may have cost something too.
    pub usage: Usage,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Reply {
    pub text: String,
    /// The model that the backend says it used.
    pub model: Option<String>,
    pub cut: Option<Truncation>,
}

impl Outcome {
    fn explained(self, who: &str, sign_in: &str) -> Self {
        Self { result: self.result.map_err(|failure| http::explain(failure, who, sign_in)), ..self }
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self { result: Err(failure), usage: Usage::default() }
    }
}
