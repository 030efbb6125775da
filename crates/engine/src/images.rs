//! Handles the images in a session's context. Events hold the images' digests, and the bytes are
//! stored separately.

use protocol::{ConfiguredLimits, Document, Failure, FailureKind, Image, InvalidInput, SessionId};
use std::{collections::HashMap, sync::Arc};
use store::{SessionTransaction, Store};
use tokio::sync::Mutex;

use crate::{driver::off_thread, snapshots::NewSnapshot};

/// A request's images and snapshots, until they are stored.
#[derive(Debug, Clone, Default)]
pub(crate) struct UploadedFiles {
    /// The bytes of each image, with its digest.
    images: Vec<(String, Vec<u8>)>,
    /// The files that are too large for the prompt or, in a review, those of the repository.
    pub snapshot: Option<NewSnapshot>,
}

impl UploadedFiles {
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
        Ok(Self { images: images.map(take).collect::<Result<_, InvalidInput>>()?, snapshot: None })
    }

    pub async fn store(
        &self,
        transaction: &mut SessionTransaction,
        uploader: Option<i64>,
    ) -> crate::Result<()> {
        for (digest, bytes) in &self.images {
            transaction.put_file(digest, bytes).await?;
        }
        if let Some(snapshot) = &self.snapshot {
            snapshot.store(transaction, uploader).await?;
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
