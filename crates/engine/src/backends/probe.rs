//! Tests that a backend works by making one tiny model call.

use std::time::{Duration, Instant};

use agents::{RegisteredBackend, SeatSetup, TurnInput};
use protocol::{Agent, BackendTestResult, Effort, Failure, FailureKind, Role, text::duration};

use crate::{Result, SharedEngineState};

/// The time limit of the test call, which is long enough for a local server to load its model.
const PROBE_TIMEOUT: Duration = Duration::from_secs(90);

impl SharedEngineState {
    pub(super) async fn probe(
        &self,
        entry: &RegisteredBackend,
        model: Option<String>,
    ) -> Result<BackendTestResult> {
        let confinement = if entry.backend.is_always_confined() {
            Some(self.confinement(Vec::new()).await?)
        } else {
            None
        };
        let setup = SeatSetup {
            agent: Agent {
                model: model.clone(),
                effort: Some(Effort::Low),
                ..Agent::on(&entry.name)
            },
            system: "This is a test of a connection.".to_owned(),
            bare_confinement: confinement,
            ..self.bare_setup(&Agent::on(&entry.name))?
        };
        let prompt = TurnInput {
            text: "Reply with the one word OK.".to_owned(),
            images: Vec::new(),
            is_last: true,
            role: Role::new("assistant"),
            wants_stance: false,
            is_parallel: false,
            number: 1,
            round: 1,
            options: Vec::new(),
        };
        let started = Instant::now();
        let call = async {
            entry.backend.installed().await.map_err(|fix| Failure::new(FailureKind::Setup, fix))?;
            let mut conversation = entry.backend.open(setup).await?;
            let outcome =
                conversation.turn(&prompt, &tokio::sync::mpsc::unbounded_channel().0).await;
            conversation.close().await;
            outcome.result
        };
        let format_millis = |millis: u128| duration(millis as u64);
        let failure = match tokio::time::timeout(PROBE_TIMEOUT, call).await {
            Ok(Ok(reply)) => {
                let agent = Agent { model: model.or(reply.model), ..Agent::on(&entry.name) };
                return Ok(BackendTestResult {
                    ok: true,
                    detail: format!(
                        "{} answered in {}.",
                        agent.label(),
                        format_millis(started.elapsed().as_millis())
                    ),
                });
            }
            Ok(Err(failure)) => failure,
            Err(_) => Failure::new(
                FailureKind::Timeout,
                format!(
                    "{} gave no answer in {}.",
                    entry.name,
                    format_millis(PROBE_TIMEOUT.as_millis())
                ),
            ),
        };
        let advice = match (failure.kind, &model) {
            (FailureKind::UnknownModel, Some(model)) => entry
                .backend
                .validate_model(model)
                .await
                .map(|unknown| unknown.describe(&entry.name, model)),
            (FailureKind::Dropped | FailureKind::Timeout, _) => {
                Some("Check its address, and that the server is running.".to_owned())
            }
            (FailureKind::RateLimit | FailureKind::Overloaded, _) => {
                Some("Try again in a minute.".to_owned())
            }
            _ => None,
        };
        Ok(BackendTestResult {
            ok: false,
            detail: format!("{failure} {}", advice.unwrap_or_default()).trim_end().to_owned(),
        })
    }
}
