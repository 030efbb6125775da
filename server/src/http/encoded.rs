//! A cache of updates as JSON, so that each is serialised once however many watchers receive it.

use std::sync::{Arc, LazyLock};

use axum::extract::ws::Utf8Bytes;
use protocol::SessionStreamMessage;
use quick_cache::{Weighter, sync::Cache};

const CACHED_BYTES: u64 = 2_000_000;

/// Which JSON representation of an update a client receives.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PageOrApiUpdateFormat {
    Page,
    Api,
}

/// An update's memory address and its format. The cache entry keeps the update alive, so no other
/// update can reuse the address while the entry exists.
type CacheKey = (usize, PageOrApiUpdateFormat);
type CacheEntry = (Arc<SessionStreamMessage>, Utf8Bytes);

static RECENT: LazyLock<Cache<CacheKey, CacheEntry, UpdateCacheWeighter>> =
    LazyLock::new(|| Cache::with_weighter(128, CACHED_BYTES, UpdateCacheWeighter));

pub async fn encoded(
    update: &Arc<SessionStreamMessage>,
    format: PageOrApiUpdateFormat,
) -> serde_json::Result<Utf8Bytes> {
    let key = (Arc::as_ptr(update).addr(), format);
    if let Some((_, text)) = RECENT.get(&key) {
        return Ok(text);
    }
    let encode = async {
        let text = match format {
            PageOrApiUpdateFormat::Page => {
                serde_json::to_string(&app::PageUpdate::of(update).await)
            }
            PageOrApiUpdateFormat::Api => serde_json::to_string(&**update),
        };
        text.map(|text| (update.clone(), Utf8Bytes::from(text)))
    };
    // The future is boxed so that each idle watcher's task stays small.
    Ok(Box::pin(RECENT.get_or_insert_async(&key, encode)).await?.1)
}

/// Weighs a cache entry by the approximate number of bytes that it keeps in memory.
#[derive(Clone)]
struct UpdateCacheWeighter;

impl Weighter<CacheKey, CacheEntry> for UpdateCacheWeighter {
    fn weight(&self, _: &CacheKey, (update, text): &CacheEntry) -> u64 {
        const ENTRY_BYTES: usize = 1_000;
        // The JSON for a web page omits an event's documents, but they add to the weight because
        // the cache entry keeps them in memory.
        let documents = match &**update {
            SessionStreamMessage::Event(entry) => entry.event.documents(),
            SessionStreamMessage::Delta(_) => &[],
        };
        let document_bytes: usize = documents.iter().map(|document| document.text.len()).sum();
        (ENTRY_BYTES + 2 * text.len() + document_bytes) as u64
    }
}
