//! Keeps the documents that a person has added to a form, so that the form can refer to them.

use protocol::Document;

use super::ArchiveManager;
use crate::{Error, Result, digest, driver::off_thread};

impl ArchiveManager<'_> {
    /// Stores `document` for a day, and returns the id by which only the caller can get it back.
    pub async fn store_upload(&self, document: Document) -> Result<String> {
        self.engine.require_write_access()?;
        let encode = move || serde_json::to_vec(&document).map(|json| (digest(&json), json));
        let (id, json) =
            off_thread(encode).await.map_err(|error| Error::Internal(error.to_string()))?;
        self.engine.store.uploads().put(self.engine.uploader(), &id, &json).await?;
        Ok(id)
    }

    /// Returns one of the caller's uploads, or `None` if it has expired.
    pub async fn upload(&self, id: &str) -> Result<Option<Document>> {
        self.engine.require_write_access()?;
        let json = self.engine.store.uploads().get(self.engine.uploader(), id).await?;
        let document = off_thread(move || json.as_deref().map(serde_json::from_slice).transpose());
        document.await.map_err(|error| Error::Internal(error.to_string()))
    }
}
