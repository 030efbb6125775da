//! Decides how a seat's conversation starts: its backend, and the system prompt and tools for its
//! role.

use std::{sync::Arc, time::Duration};

use agents::{Conversation, LookUpTools, RegisteredBackend, SeatSetup};
use futures::{FutureExt, future::BoxFuture};
use lookups::ToolSelection;
use modes::{SeatTools, TurnRequest};
use protocol::{Agent, Failure, FailureKind, SeatId};
use review::FindOrCheckStep;
use tokio::{sync::mpsc, time::timeout};
use transcript::Transcript;

use super::{look_ups::SeatLookUps, workspaces::SeatWorkspaces};
use crate::{SharedEngineState, web::SeatSearch};

const START_TIMEOUT: Duration = Duration::from_secs(90);

/// A conversation that is ready to be started.
pub(super) struct ConversationPlan {
    pub seat: SeatId,
    pub entry: Arc<RegisteredBackend>,
    /// The seat's agent, with its backend's default model if it names none.
    pub agent: Agent,
    pub system: String,
    pub look_ups: SeatLookUps,
    has_built_in_search: bool,
    is_offline: bool,
    has_shell: bool,
    /// The future that starts the conversation. Nothing is started until it is polled.
    pub start: BoxFuture<'static, Result<Box<dyn Conversation>, Failure>>,
}

impl ConversationPlan {
    /// Whether either plan's conversation could stand in for the other's. One with a shell never
    /// can, because it has its own workspace.
    pub fn matches(&self, other: &Self) -> bool {
        !self.has_shell
            && !other.has_shell
            && self.seat == other.seat
            && Arc::ptr_eq(&self.entry, &other.entry)
            && self.agent == other.agent
            && self.system == other.system
            && self.look_ups.tools == other.look_ups.tools
            && self.has_built_in_search == other.has_built_in_search
            && self.is_offline == other.is_offline
    }
}

impl SharedEngineState {
    /// Plans the conversation for `request`. If `system` is given, the seat has that system prompt
    /// and no tools.
    pub(super) fn plan_conversation(
        self: &Arc<Self>,
        transcript: &Transcript,
        request: &TurnRequest,
        system: Option<&str>,
        workspaces: Option<&SeatWorkspaces>,
    ) -> Result<ConversationPlan, Failure> {
        let entry = self.backends.entry(&request.seat.agent.backend).map_err(setup_failure)?;
        let (setup, look_ups) = self.seat_setup(transcript, request, system, workspaces)?;
        Ok(ConversationPlan {
            seat: request.seat.id.clone(),
            entry: entry.clone(),
            agent: setup.agent.clone(),
            system: setup.system.clone(),
            look_ups,
            has_built_in_search: setup.search,
            is_offline: setup.is_offline,
            has_shell: setup.shell.is_some(),
            start: self.clone().start_conversation(entry, setup).boxed(),
        })
    }

    async fn start_conversation(
        self: Arc<Self>,
        entry: Arc<RegisteredBackend>,
        mut setup: SeatSetup,
    ) -> Result<Box<dyn Conversation>, Failure> {
        if entry.backend.is_always_confined() && setup.shell.is_none() {
            setup.bare_confinement =
                Some(self.confinement(Vec::new()).await.map_err(setup_failure)?);
        }
        let limit = START_TIMEOUT.min(Duration::from_secs(self.config.limits.silence_seconds));
        let timed_out = |_| {
            Failure::new(FailureKind::Timeout, format!("{} did not start in time.", entry.name))
        };
        timeout(limit, entry.backend.open(setup)).await.map_err(timed_out)?
    }

    /// Returns the seat's setup, with the engine's end of its look-up tools.
    fn seat_setup(
        &self,
        transcript: &Transcript,
        request: &TurnRequest,
        system: Option<&str>,
        workspaces: Option<&SeatWorkspaces>,
    ) -> Result<(SeatSetup, SeatLookUps), Failure> {
        let (calls, received) = mpsc::unbounded_channel();
        let bare = SeatSetup {
            is_offline: transcript.spec.is_offline(),
            ..self.bare_setup(&request.seat.agent).map_err(setup_failure)?
        };
        if let Some(system) = system {
            let look_ups = SeatLookUps { tools: ToolSelection::default(), calls: received };
            return Ok((SeatSetup { system: system.to_owned(), ..bare }, look_ups));
        }

        let writes_answer = request.seat.id == SeatId::Judge || request.is_answer();
        let has_web = has_web(transcript, request);
        let search = self.search_of(&request.seat).filter(|_| has_web);
        let is_search_built_in =
            matches!(&search, Some(SeatSearch::Provider(provider)) if provider.is_built_in);
        let tools = ToolSelection {
            files: transcript.has_searchable_files(),
            web_search: search.is_some() && !is_search_built_in,
            read_page: has_web || (writes_answer && !transcript.pages.is_empty()),
            prove: transcript.spec.can_prove()
                && !writes_answer
                && matches!(
                    FindOrCheckStep::of_round(request.round),
                    FindOrCheckStep::Check { .. }
                ),
        };
        let workspaces = workspaces.filter(|_| !writes_answer);
        let shell = workspaces.and_then(|workspaces| {
            workspaces.shell_for(&transcript.spec, &request.seat, request.number)
        });
        let seat_tools = SeatTools {
            search: search.is_some(),
            pages: tools.read_page,
            files: tools.files,
            max_look_ups: self.config.limits.look_ups,
            workspace: shell.as_ref().map(|shell| shell.workspace.display().to_string()),
            readable: workspaces.map(|workspaces| workspaces.readable()).unwrap_or_default(),
            packages: workspaces
                .and_then(|it| Some(it.copies.as_ref()?.project.describe()))
                .unwrap_or_default(),
        };
        let definitions = tools.definitions();
        let setup = SeatSetup {
            system: modes::system(transcript, request, &seat_tools),
            search: is_search_built_in,
            look_ups: (!definitions.is_empty()).then_some(LookUpTools { definitions, calls }),
            shell,
            ..bare
        };
        Ok((setup, SeatLookUps { tools, calls: received }))
    }
}

/// Whether the turn may search and download new pages. An answer is checked as it streams, against
/// the pages that were saved when it began, so its writer reads only those.
pub(super) fn has_web(transcript: &Transcript, request: &TurnRequest) -> bool {
    !request.is_answer() && transcript::has_web(&transcript.spec, &transcript.mode, &request.seat)
}

pub(super) fn setup_failure(error: impl ToString) -> Failure {
    Failure::new(FailureKind::Setup, error.to_string())
}
