//! Handles the images in a session's context. Events hold the images' digests, and the bytes are
//! stored separately.

use protocol::{ConfiguredLimits, Document, Failure, FailureKind, Image, InvalidInput, SessionId};
use std::{collections::HashMap, sync::Arc};
use store::{SessionTransaction, Store};
use tokio::sync::Mutex;

use crate::driver::off_thread;

/// The bytes of a request's images and files, each with its digest, until they are stored.
#[derive(Debug, Clone, Default)]
pub(crate) struct UploadedFiles(Vec<(String, Vec<u8>)>);

impl UploadedFiles {
    /// Validates, scales and takes the images of `documents` with [`Self::take_from`], without
    /// blocking an async thread.
    pub async fn take_off_thread(
        documents: &mut Vec<Document>,
        limits: &ConfiguredLimits,
    ) -> Result<Self, InvalidInput> {
        let mut taken = std::mem::take(documents);
        let limits = limits.clone();
        let (uploads, taken) =
            off_thread(move || (Self::take_from(&mut taken, &limits), taken)).await;
        *documents = taken;
        uploads
    }

    /// Validates and scales each image, and replaces its bytes with its digest. This may block for
    /// seconds.
    pub fn take_from(
        documents: &mut [Document],
        limits: &ConfiguredLimits,
    ) -> Result<Self, InvalidInput> {
        let take = |image: &mut Image| {
            let (media_type, bytes) = documents::validate_image(image, limits)
                .map_err(|error| InvalidInput::new("context", error.to_string()))?;
            image.media_type = media_type.to_owned();
            image.digest = crate::digest(&bytes);
            image.base64 = String::new();
            Ok((image.digest.clone(), bytes))
        };
        let images = documents.iter_mut().flat_map(|document| &mut document.images);
        images.map(take).collect::<Result<_, InvalidInput>>().map(Self)
    }

    /// Adds a file, and returns the digest under which it will be stored.
    pub fn add(&mut self, bytes: Vec<u8>) -> String {
        let digest = crate::digest(&bytes);
        self.0.push((digest.clone(), bytes));
        digest
    }

    pub async fn store(&self, transaction: &mut SessionTransaction) -> crate::Result<()> {
        for (digest, bytes) in &self.0 {
            transaction.put_file(digest, bytes).await?;
        }
        Ok(())
    }
}

/// A running session's images with their bytes, by digest. Each is loaded once for all seats.
#[derive(Default)]
pub(crate) struct SessionImageBytesCache(Mutex<HashMap<String, Arc<Image>>>);

impl SessionImageBytesCache {
    pub async fn load(
        &self,
        store: &Store,
        id: &SessionId,
        images: Vec<Image>,
        limits: &ConfiguredLimits,
    ) -> Result<Vec<Arc<Image>>, Failure> {
        let mut cache = self.0.lock().await;
        let mut loaded = Vec::new();
        for image in images {
            let digest = image.digest.clone();
            if !cache.contains_key(&digest) {
                let bytes = crate::reads::file(store, id, &digest, &image.label).await;
                let bytes =
                    bytes.map_err(|error| Failure::new(FailureKind::Dropped, error.to_string()))?;
                let limits = limits.clone();
                let image = off_thread(move || documents::fit_stored_image(image, bytes, &limits));
                cache.insert(digest.clone(), Arc::new(image.await));
            }
            loaded.push(cache[&digest].clone());
        }
        Ok(loaded)
    }
}
