//! Starts a seat's conversation, with the system prompt and the tools for its role.

use std::time::Duration;

use agents::{LookUpTools, SeatSetup};
use lookups::ToolSelection;
use modes::{ContextAlreadySentToSeat, SeatTools, TurnRequest};
use protocol::{Agent, Failure, FailureKind, ReplyChunk, SeatId};
use review::FindOrCheckStep;
use tokio::{
    sync::{OwnedSemaphorePermit, mpsc},
    time::timeout,
};

use super::{
    SessionDriver,
    login_gate::{self, LoginRefreshLock},
    look_ups::SeatLookUps,
    seats::OpenConversation,
};
use crate::web::SeatSearch;

const START_TIMEOUT: Duration = Duration::from_secs(90);

impl SessionDriver<'_> {
    /// Starts a conversation for the seat. If `system` is given, the conversation has that system
    /// prompt and no tools. Returns `None` if the turn is interrupted or deferred first.
    pub(super) async fn open(
        &self,
        request: &TurnRequest,
        system: Option<&str>,
    ) -> Option<Result<(OpenConversation, LoginRefreshLock), Failure>> {
        let permit = self.wait_for_seat(request).await?;
        let login_lock = self.pass_login_gate(request, true).await?;
        Some(
            self.start_conversation(request, system, permit)
                .await?
                .map(|open_conversation| (open_conversation, login_lock)),
        )
    }

    pub(super) async fn start_conversation(
        &self,
        request: &TurnRequest,
        system: Option<&str>,
        permit: OwnedSemaphorePermit,
    ) -> Option<Result<OpenConversation, Failure>> {
        if self.should_defer(request) {
            return None;
        }
        let open = async {
            let entry = self.worker.host.backends.entry(&request.seat.agent.backend);
            let entry = entry.map_err(|reason| Failure::new(FailureKind::Setup, reason))?;
            let backend = &entry.backend;
            let (mut setup, look_ups) = self.setup(request, system)?;
            if backend.is_always_confined() && setup.shell.is_none() {
                setup.bare_confinement =
                    Some(self.worker.host.confinement(Vec::new()).await.map_err(setup_failure)?);
            }
            let system = setup.system.clone();
            let has_images =
                self.log.transcript().sent_documents().any(|document| !document.images.is_empty());
            let sees_images = has_images && entry.sees_images(setup.agent.model.as_deref()).await;
            let start_timeout = START_TIMEOUT
                .min(Duration::from_secs(self.worker.host.config.limits.silence_seconds));
            let timed_out = || {
                Failure::new(
                    FailureKind::Timeout,
                    format!("{} did not start in time.", request.seat.agent.backend),
                )
            };
            let conversation =
                timeout(start_timeout, backend.open(setup)).await.map_err(|_| timed_out())??;
            Ok(OpenConversation {
                conversation,
                agent: request.seat.agent.clone(),
                seen: ContextAlreadySentToSeat::new(sees_images),
                look_ups,
                sent_bytes: system.len(),
                tool_bytes: 0,
                system,
                permit,
            })
        };
        self.log.interruption().run_until_cancelled_owned(open).await
    }

    async fn wait_for_seat(&self, request: &TurnRequest) -> Option<OwnedSemaphorePermit> {
        let backend = &request.seat.agent.backend;
        let show_waiting = || {
            self.log.show(
                request.number,
                ReplyChunk::Waiting { reason: format!("waiting for a free {backend} seat") },
            )
        };
        let permit = self
            .log
            .interruption()
            .run_until_cancelled_owned(self.worker.host.seats.reserve(backend, show_waiting))
            .await;
        self.log.show(request.number, ReplyChunk::Waiting { reason: String::new() });
        permit
    }

    pub(super) async fn pass_login_gate(
        &self,
        request: &TurnRequest,
        starting: bool,
    ) -> Option<LoginRefreshLock> {
        let host = &self.worker.host;
        let backend = &request.seat.agent.backend;
        match host.backends.get(backend).ok().and_then(|backend| backend.shared_login()) {
            Some(login) if starting || !login.fresh => {
                self.log
                    .interruption()
                    .run_until_cancelled_owned(login_gate::pass(&host.config.home, backend))
                    .await
            }
            _ => Some(LoginRefreshLock::default()),
        }
    }

    /// Returns the seat's setup, with the engine's end of its look-up tools. If `system` is given,
    /// the seat has that system prompt and no tools.
    pub(super) fn setup(
        &self,
        request: &TurnRequest,
        system: Option<&str>,
    ) -> Result<(SeatSetup, SeatLookUps), Failure> {
        let transcript = self.log.transcript();
        let (calls, received) = mpsc::unbounded_channel();
        let bare = SeatSetup {
            is_offline: transcript.spec.is_offline(),
            ..self.bare_setup(&request.seat.agent)?
        };
        if let Some(system) = system {
            let look_ups = SeatLookUps { tools: ToolSelection::default(), calls: received };
            return Ok((SeatSetup { system: system.to_owned(), ..bare }, look_ups));
        }

        let writes_answer = request.seat.id == SeatId::Judge || request.is_answer();
        let has_web = self.has_web(request);
        let search = self.worker.host.search_of(&request.seat).filter(|_| has_web);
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
        let workspaces = self.workspaces.get().filter(|_| !writes_answer);
        let shell = workspaces.and_then(|workspaces| {
            workspaces.shell_for(&transcript.spec, &request.seat, request.number)
        });
        let seat_tools = SeatTools {
            search: search.is_some(),
            pages: tools.read_page,
            files: tools.files,
            max_look_ups: self.worker.host.config.limits.look_ups,
            workspace: shell.as_ref().map(|shell| shell.workspace.display().to_string()),
            readable: workspaces.map(|workspaces| workspaces.readable()).unwrap_or_default(),
            packages: workspaces
                .and_then(|it| Some(it.copies.as_ref()?.project.describe()))
                .unwrap_or_default(),
        };
        let definitions = tools.definitions();
        let setup = SeatSetup {
            system: modes::system(&transcript, request, &seat_tools),
            search: is_search_built_in,
            look_ups: (!definitions.is_empty()).then_some(LookUpTools { definitions, calls }),
            shell,
            ..bare
        };
        Ok((setup, SeatLookUps { tools, calls: received }))
    }

    /// Returns a setup for `agent` with no system prompt and no tools.
    pub(super) fn bare_setup(&self, agent: &Agent) -> Result<SeatSetup, Failure> {
        self.worker.host.bare_setup(agent).map_err(setup_failure)
    }
}

fn setup_failure(error: crate::Error) -> Failure {
    Failure::new(FailureKind::Setup, error.to_string())
}
