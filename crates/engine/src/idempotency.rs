//! Ensures that a request is carried out once, however often it is sent.

use std::time::Duration;

use protocol::{InvalidInput, SessionId};
use serde::Serialize;
use store::{FormSubmissionState, IdempotencyRecord};
use tokio::time::{Instant, sleep};

use crate::{Engine, Error, Result, digest};

const MAX_KEY_BYTES: usize = 255;
/// How long a repeated form submission waits for the first one to finish.
const FIRST_SUBMISSION_TIMEOUT: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// A key that makes a repeated request return the first request's sessions and start nothing.
#[derive(Debug, Clone)]
pub struct IdempotencyKey {
    pub key: String,
    /// The full content of the request. A request with other content may not use the same key.
    pub request: String,
}

impl IdempotencyKey {
    /// Returns the key for a form that was submitted with `key`, or `None` if `key` is empty. The
    /// same form with different values counts as a different request.
    pub fn of_form(key: &str, form: &impl Serialize) -> Option<Self> {
        let request = serde_json::json!([key, form]).to_string();
        (!key.is_empty()).then(|| Self { key: digest(&request), request })
    }
}

/// Returns a random key that distinguishes the forms of one page load from all others.
pub fn new_form_key() -> String {
    format!("{:032x}", fastrand::u128(..))
}

impl Engine {
    pub(crate) fn idempotency(
        &self,
        key: Option<IdempotencyKey>,
    ) -> Result<Option<IdempotencyRecord>> {
        let Some(IdempotencyKey { key, request }) = key else { return Ok(None) };
        if !(1..=MAX_KEY_BYTES).contains(&key.len()) {
            return Err(InvalidInput::new(
                "Idempotency-Key",
                format!("An idempotency key has 1 to {MAX_KEY_BYTES} characters."),
            )
            .into());
        }
        Ok(Some(IdempotencyRecord {
            account: self.viewer()?.account,
            key,
            fingerprint: digest(&request),
        }))
    }

    /// Returns the sessions that an earlier request with this key created, if there was such a
    /// request. The list is never empty.
    pub(crate) async fn find_idempotent(
        &self,
        idempotency: Option<&IdempotencyRecord>,
    ) -> Result<Option<Vec<SessionId>>> {
        let Some(idempotency) = idempotency else { return Ok(None) };
        match self.store.sessions().find_idempotent(idempotency).await? {
            Some((fingerprint, _)) if fingerprint != idempotency.fingerprint => Err(
                Error::Conflict("This idempotency key was used for another request.".to_owned()),
            ),
            found => Ok(found.map(|(_, ids)| ids).filter(|ids| !ids.is_empty())),
        }
    }

    pub(crate) async fn find_idempotent_after_race(
        &self,
        idempotency: Option<IdempotencyRecord>,
    ) -> Result<Vec<SessionId>> {
        self.find_idempotent(idempotency.as_ref()).await?.ok_or_else(|| {
            Error::Conflict("This idempotency key has just expired. Try again.".to_owned())
        })
    }

    /// Runs `work`, or returns `None` if it has already been done under this key. Work that starts
    /// a session handles its key itself, so that a repeated request can be given that session.
    pub async fn do_once<T: Send + 'static>(
        &self,
        key: Option<IdempotencyKey>,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(IdempotencyRecord { account, key, .. }) = self.idempotency(key)? else {
            return work.await.map(Some);
        };
        let store = self.store.clone();
        let submission = format!("{account} {key}");
        // The work runs in its own task, because a second click makes the browser drop the first
        // request.
        let task = tokio::spawn(async move {
            let deadline = Instant::now() + FIRST_SUBMISSION_TIMEOUT;
            loop {
                match store.forms().begin(&submission).await? {
                    FormSubmissionState::First => break,
                    FormSubmissionState::Done => return Ok(None),
                    FormSubmissionState::UnderWay if Instant::now() < deadline => {
                        sleep(POLL_INTERVAL).await
                    }
                    FormSubmissionState::UnderWay => {
                        let refusal =
                            "This was sent already. Load the page again to see what came of it.";
                        return Err(Error::Conflict(refusal.to_owned()));
                    }
                }
            }
            let outcome = work.await;
            // If this write fails, the form stays marked as under way, so it is still not carried
            // out twice.
            let _ = store.forms().finish(&submission, outcome.is_ok()).await;
            outcome.map(Some)
        });
        task.await.map_err(|error| Error::Internal(error.to_string()))?
    }
}
