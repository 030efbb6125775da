//! Renders Markdown on blocking threads, so that it does not hold up the threads that serve
//! requests.

use std::{convert::Infallible, sync::LazyLock};

use quick_cache::{Weighter, sync::Cache};
use tokio::sync::Semaphore;

use super::data::Html;

const CACHED_BYTES: u64 = 8_000_000;

pub(super) async fn to_html(texts: Vec<String>) -> Vec<Html> {
    if texts.is_empty() {
        return Vec::new();
    }
    // Each rendering takes memory in proportion to its text, so only a few run at once.
    static RENDERERS: Semaphore = Semaphore::const_new(8);
    let permit = RENDERERS.acquire().await;
    let render = move || {
        let _held_until_done = permit;
        markdown::render(&texts).into_iter().map(Html).collect()
    };
    tokio::task::spawn_blocking(render).await.unwrap_or_default()
}

/// Renders texts through a cache, for when every watcher of a session needs the same HTML at about
/// the same time.
pub(super) async fn to_shared_html(texts: Vec<String>) -> Vec<Html> {
    static RECENT: LazyLock<Cache<Vec<String>, Vec<Html>, ByteWeighter>> =
        LazyLock::new(|| Cache::with_weighter(200, CACHED_BYTES, ByteWeighter));
    if texts.is_empty() {
        return Vec::new();
    }
    let render = async { Ok::<_, Infallible>(to_html(texts.clone()).await) };
    let Ok(html) = RECENT.get_or_insert_async(&texts, render).await;
    html
}

/// Weighs a cache entry by the size in bytes of its Markdown and HTML.
#[derive(Clone)]
struct ByteWeighter;

impl Weighter<Vec<String>, Vec<Html>> for ByteWeighter {
    fn weight(&self, texts: &Vec<String>, html: &Vec<Html>) -> u64 {
        const ENTRY_BYTES: usize = 200;
        let both = texts.iter().map(String::len).chain(html.iter().map(|html| html.as_str().len()));
        (ENTRY_BYTES + both.sum::<usize>()) as u64
    }
}
