//! Starts a seat's conversation, with the system prompt and the tools for its role.

use std::time::Duration;

use agents::SeatSetup;
use modes::{ContextAlreadySentToSeat, SeatTools, TurnRequest};
use protocol::{Agent, Failure, FailureKind, Network, ReplyChunk, SeatId};
use tokio::{sync::OwnedSemaphorePermit, time::timeout};

use super::{
    SessionDriver,
    login_gate::{self, LoginRefreshLock},
    seats::OpenConversation,
};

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
            let mut setup = self.setup(request, backend.offers_search(), system)?;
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

    pub(super) fn setup(
        &self,
        request: &TurnRequest,
        offers_search: bool,
        system: Option<&str>,
    ) -> Result<SeatSetup, Failure> {
        let transcript = self.log.transcript();
        let may_have_tools =
            system.is_none() && request.seat.id != SeatId::Judge && !request.is_answer();
        let wants_search = match &transcript.spec.tools {
            // A search query could leak data, so a session with no network also has no search.
            Some(tools) if tools.network == Network::None => false,
            Some(_) if !request.seat.without_tools => true,
            _ => transcript.mode.role(&request.seat.role).searches,
        };
        let workspaces = self.workspaces.get().filter(|_| may_have_tools);
        let shell =
            workspaces.and_then(|workspaces| workspaces.shell_for(&transcript.spec, &request.seat));
        let seat_tools = SeatTools {
            search: may_have_tools && wants_search && offers_search,
            workspace: shell.as_ref().map(|shell| shell.workspace.display().to_string()),
            readable: workspaces.map(|workspaces| workspaces.readable()).unwrap_or_default(),
        };
        Ok(SeatSetup {
            system: system
                .map_or_else(|| modes::system(&transcript, request, &seat_tools), str::to_owned),
            search: seat_tools.search,
            shell,
            is_offline: transcript
                .spec
                .tools
                .as_ref()
                .is_some_and(|tools| tools.network == Network::None),
            ..self.bare_setup(&request.seat.agent)?
        })
    }

    /// Returns a setup for `agent` with no system prompt and no tools.
    pub(super) fn bare_setup(&self, agent: &Agent) -> Result<SeatSetup, Failure> {
        self.worker.host.bare_setup(agent).map_err(setup_failure)
    }
}

fn setup_failure(error: crate::Error) -> Failure {
    Failure::new(FailureKind::Setup, error.to_string())
}
