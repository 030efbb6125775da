//! Carrying out a request once, however often it is sent.

use std::time::Duration;

use protocol::{InvalidInput, SessionId};
use serde::Serialize;
use store::{FormState, IdempotencyRecord};
use tokio::time::{Instant, sleep};

use crate::{Engine, Error, Result, digest};

const KEY_BYTES: usize = 255;
/// How long a repeated form waits for its first sending to end.
const FIRST_ENDS_WITHIN: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Makes a repeated request give the sessions of the first, and start nothing.
#[derive(Debug, Clone)]
pub struct IdempotencyKey {
    pub key: String,
    /// All that the request says. Another request may not use the same key.
    pub request: String,
}

impl IdempotencyKey {
    /// For a page's form that was sent with `key`. With anything else typed in it, it is another request.
    pub fn of_form(key: &str, form: &impl Serialize) -> Option<Self> {
        let request = serde_json::json!([key, form]).to_string();
        (!key.is_empty()).then(|| Self { key: digest(&request), request })
    }
}

/// Tells the forms of one page from those of every other.
pub fn new_form_key() -> String {
    format!("{:032x}", fastrand::u128(..))
}

impl Engine {
    pub(crate) fn idempotency(
        &self,
        key: Option<IdempotencyKey>,
    ) -> Result<Option<IdempotencyRecord>> {
        let Some(IdempotencyKey { key, request }) = key else { return Ok(None) };
        if !(1..=KEY_BYTES).contains(&key.len()) {
            return Err(InvalidInput::new(
                "Idempotency-Key",
                format!("An idempotency key has 1 to {KEY_BYTES} characters."),
            )
            .into());
        }
        Ok(Some(IdempotencyRecord {
            account: self.viewer()?.account,
            key,
            fingerprint: digest(&request),
        }))
    }

    /// The sessions that an earlier request with this key made. There is at least one.
    pub(crate) async fn find_idempotent(
        &self,
        idempotency: Option<&IdempotencyRecord>,
    ) -> Result<Option<Vec<SessionId>>> {
        let Some(idempotency) = idempotency else { return Ok(None) };
        match self.store.find_idempotent(idempotency).await? {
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

    /// Does `work` unless it has been done under this key, and then returns `None`. Work that starts
    /// a session takes its key itself, so that the repeat can be given that session.
    pub async fn do_once<T: Send + 'static>(
        &self,
        key: Option<IdempotencyKey>,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(IdempotencyRecord { account, key, .. }) = self.idempotency(key)? else {
            return work.await.map(Some);
        };
        let store = self.store.clone();
        let sending = format!("{account} {key}");
        // A task of its own, because a second press makes the browser drop the first request.
        let task = tokio::spawn(async move {
            let deadline = Instant::now() + FIRST_ENDS_WITHIN;
            loop {
                match store.begin_sending(&sending).await? {
                    FormState::First => break,
                    FormState::Done => return Ok(None),
                    FormState::UnderWay if Instant::now() < deadline => sleep(LOOK_EVERY).await,
                    FormState::UnderWay => {
                        let refusal =
                            "This was sent already. Load the page again to see what came of it.";
                        return Err(Error::Conflict(refusal.to_owned()));
                    }
                }
            }
            let outcome = work.await;
            // If this is lost the form stays under way, and is still not carried out twice.
            let _ = store.end_sending(&sending, outcome.is_ok()).await;
            outcome.map(Some)
        });
        task.await.map_err(|error| Error::Setup(error.to_string()))?
    }
}
