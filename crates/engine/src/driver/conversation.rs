//! Starts a seat's conversation once its backend has room for it and its login is safe to use.

use agents::SeatSetup;
use modes::{ContextAlreadySentToSeat, TurnRequest};
use protocol::{Agent, Failure, ReplyChunk};
use tokio::sync::OwnedSemaphorePermit;

use super::{
    SessionDriver,
    conversation_plan::{ConversationPlan, setup_failure},
    login_gate::{self, LoginRefreshLock},
    seats::OpenConversation,
};

impl SessionDriver<'_> {
    /// Starts a conversation for the seat. If `system` is given, the conversation has that system
    /// prompt and no tools. Returns `None` if the turn is interrupted or deferred first.
    pub(super) async fn open(
        &self,
        request: &TurnRequest,
        system: Option<&str>,
    ) -> Option<Result<(OpenConversation, LoginRefreshLock), Failure>> {
        let open = async {
            let plan = match self.plan_conversation(request, system) {
                Ok(plan) => plan,
                Err(failure) => return Some(Err(failure)),
            };
            let prestarted = self.worker.host.prestarted.take(&plan);
            let needs_start = prestarted.is_none();
            let (plan, permit) = match prestarted {
                Some(prestarted) => prestarted,
                None => (plan, self.wait_for_seat(request).await?),
            };
            let login_lock = self.pass_login_gate(request, needs_start).await?;
            let started = self.start_conversation(request, plan, permit).await?;
            Some(started.map(|open_conversation| (open_conversation, login_lock)))
        };
        tokio::select! {
            opened = open => opened,
            () = self.wait_until_skipped(request) => None,
        }
    }

    pub(super) fn plan_conversation(
        &self,
        request: &TurnRequest,
        system: Option<&str>,
    ) -> Result<ConversationPlan, Failure> {
        let transcript = self.log.transcript();
        self.worker.host.plan_conversation(&transcript, request, system, self.workspaces.get())
    }

    pub(super) async fn start_conversation(
        &self,
        request: &TurnRequest,
        plan: ConversationPlan,
        permit: OwnedSemaphorePermit,
    ) -> Option<Result<OpenConversation, Failure>> {
        if self.should_defer(request) {
            return None;
        }
        let ConversationPlan { entry, agent, system, look_ups, start, .. } = plan;
        let open = async {
            let has_images =
                self.log.transcript().sent_documents().any(|document| !document.images.is_empty());
            let sees_images = has_images && entry.sees_images(agent.model.as_deref()).await;
            Ok(OpenConversation {
                conversation: start.await?,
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
        if let Some(permit) = self.worker.host.seats.try_reserve(backend) {
            return Some(permit);
        }
        self.worker.host.prestarted.end_all_of(backend);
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

    /// Returns a setup for `agent` with no system prompt and no tools.
    pub(super) fn bare_setup(&self, agent: &Agent) -> Result<SeatSetup, Failure> {
        self.worker.host.bare_setup(agent).map_err(setup_failure)
    }
}
