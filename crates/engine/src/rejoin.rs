//! Starts a session for a client that may retry its request and knows nothing of sessions, such as
//! a chat app.

use jiff::{SignedDuration, Timestamp};
use protocol::{Request, SessionId, SessionOverrides, SessionState, SteerAction};

use crate::{Engine, Error, IdempotencyKey, Result, RunLocation, digest};

/// How long after a completed session's last event an identical request counts as a retry.
const FINISHED_RETRY_WINDOW: SignedDuration = SignedDuration::from_mins(2);
const HALTED_RETRY_WINDOW: SignedDuration = SignedDuration::from_hours(1);

impl Engine {
    /// Resumes and returns the session that the same `body` started recently, or else starts a new
    /// one. If the client sent its own `key`, any session from the last day counts as recent.
    pub async fn start_or_rejoin(
        &self,
        request: Request,
        body: &str,
        key: Option<String>,
    ) -> Result<SessionId> {
        self.require_write_access()?;
        let mut current_key = key.clone().unwrap_or_else(|| digest(body));
        loop {
            let idempotency_key =
                IdempotencyKey { key: current_key.clone(), request: body.to_owned() };
            let record = self.idempotency(Some(idempotency_key.clone()))?;
            let Some(id) =
                self.find_idempotent(record.as_ref()).await?.and_then(|mut ids| ids.pop())
            else {
                // The session is private, because a chat app's user does not expect the team to
                // read it. One token may serve many people, though, so the request is validated as
                // if it were not private, which leaves out the saved text about the token's owner.
                let new = crate::ValidatedRequest {
                    private: true,
                    ..self.validate_request(request).await?
                };
                return Ok(self.start(new, RunLocation::Queue, Some(idempotency_key)).await?.id);
            };
            let session = match self.listing(&id).await {
                Err(Error::NotFound(_)) => None,
                found => Some(found?),
            };
            let is_retry = |session: &protocol::SessionSummary| {
                let is_finished = matches!(session.state, SessionState::Completed { .. });
                let retry_window =
                    if is_finished { FINISHED_RETRY_WINDOW } else { HALTED_RETRY_WINDOW };
                key.is_some()
                    || session.state.is_active()
                    || Timestamp::now().duration_since(session.updated_at) < retry_window
            };
            if session.filter(is_retry).is_some() {
                let resume =
                    SteerAction::Resume { note: None, changes: SessionOverrides::default() };
                return match self.steer(&id, resume, RunLocation::Queue).await {
                    // A conflict means that the session has already finished.
                    Ok(_) | Err(Error::Conflict(_)) => Ok(id),
                    Err(error) => Err(error),
                };
            }
            current_key = digest(&current_key);
        }
    }
}
