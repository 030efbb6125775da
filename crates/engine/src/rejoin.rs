//! Starting a session for a client that may send its request again, and knows nothing of sessions.

use jiff::{SignedDuration, Timestamp};
use protocol::{Request, SessionId, SessionOverrides, State, SteerAction};

use crate::{Engine, Error, IdempotencyKey, Placement, Result, digest};

/// For this long after a session's last event, the same request is a retry.
const FINISHED_COUNTS_FOR: SignedDuration = SignedDuration::from_mins(2);
const HALTED_COUNTS_FOR: SignedDuration = SignedDuration::from_hours(1);

impl Engine {
    /// The session that the same `body` started lately, going on from where it was, or else a new one.
    /// Under the client's own `key`, any session of the last day counts.
    pub async fn start_or_rejoin(
        &self,
        request: Request,
        body: &str,
        key: Option<String>,
    ) -> Result<SessionId> {
        self.check_may_write()?;
        let mut named = key.clone().unwrap_or_else(|| digest(body));
        loop {
            let once = IdempotencyKey { key: named.clone(), request: body.to_owned() };
            let record = self.idempotency(Some(once.clone()))?;
            let Some(id) =
                self.find_idempotent(record.as_ref()).await?.and_then(|mut ids| ids.pop())
            else {
                // Nobody who types into a chat app expects the team to read it. But one token may serve
                // many people, so it is admitted as if they could: without its owner's own background.
                let new = crate::ValidatedRequest { private: true, ..self.admit(request).await? };
                return Ok(self.start(new, Placement::Queue, Some(once)).await?.id);
            };
            let session = match self.listing(&id).await {
                Err(Error::NotFound(_)) => None,
                found => Some(found?),
            };
            let is_retry = |session: &protocol::SessionSummary| {
                let is_finished = matches!(session.state, State::Completed { .. });
                let counts_for = if is_finished { FINISHED_COUNTS_FOR } else { HALTED_COUNTS_FOR };
                key.is_some()
                    || session.state.is_active()
                    || Timestamp::now().duration_since(session.updated_at) < counts_for
            };
            if session.filter(is_retry).is_some() {
                let resume =
                    SteerAction::Resume { note: None, changes: SessionOverrides::default() };
                return match self.steer(&id, resume, Placement::Queue).await {
                    // It has finished.
                    Ok(_) | Err(Error::Conflict(_)) => Ok(id),
                    Err(error) => Err(error),
                };
            }
            named = digest(&named);
        }
    }
}
