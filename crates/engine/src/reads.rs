//! Reads a session directly from the store, with no access check and nothing filtered out.

use protocol::SessionId;
use store::Store;
use transcript::Transcript;

use crate::{Error, Result};

pub(crate) async fn transcript(store: &Store, id: &SessionId) -> Result<Transcript> {
    modes::fold(id.clone(), store.sessions().log(id).await?).ok_or_else(|| Error::no_session(id))
}

pub(crate) async fn file(
    store: &Store,
    id: &SessionId,
    digest: &str,
    name: &str,
) -> Result<Vec<u8>> {
    let missing = || Error::NotFound(format!("The contents of {name} are not stored."));
    store.sessions().file(id, digest).await?.ok_or_else(missing)
}
