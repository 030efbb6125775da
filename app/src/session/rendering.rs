//! Renders Markdown on blocking threads, so that it does not hold up the threads that serve
//! requests.

use std::{convert::Infallible, sync::LazyLock};

use quick_cache::{Weighter, sync::Cache};
use tokio::sync::Semaphore;
use transcript::PartialReply;

use super::{
    html::SanitisedHtml,
    partial_html::{PartialReplyHtml, is_markup},
};

const CACHED_BYTES: u64 = 8_000_000;

pub(super) async fn to_html(texts: Vec<String>) -> Vec<SanitisedHtml> {
    if texts.is_empty() {
        return Vec::new();
    }
    // Each rendering takes memory in proportion to its text, so only a few run at once.
    static RENDERERS: Semaphore = Semaphore::const_new(8);
    let permit = RENDERERS.acquire().await;
    let render = move || {
        let _held_until_done = permit;
        markdown::render(&texts).into_iter().map(SanitisedHtml).collect()
    };
    tokio::task::spawn_blocking(render).await.unwrap_or_default()
}

/// Renders texts through a cache, for when every watcher of a session needs the same HTML at about
/// the same time.
pub(super) async fn to_shared_html(texts: Vec<String>) -> Vec<SanitisedHtml> {
    static RECENT: LazyLock<Cache<Vec<String>, Vec<SanitisedHtml>, HtmlCacheWeighter>> =
        LazyLock::new(|| Cache::with_weighter(200, CACHED_BYTES, HtmlCacheWeighter));
    if texts.is_empty() {
        return Vec::new();
    }
    let render = async { Ok::<_, Infallible>(to_html(texts.clone()).await) };
    let Ok(html) = RECENT.get_or_insert_async(&texts, render).await;
    html
}

/// Weighs a cache entry by the size in bytes of its Markdown and HTML.
#[derive(Clone)]
struct HtmlCacheWeighter;

impl Weighter<Vec<String>, Vec<SanitisedHtml>> for HtmlCacheWeighter {
    fn weight(&self, texts: &Vec<String>, html: &Vec<SanitisedHtml>) -> u64 {
        const ENTRY_BYTES: usize = 200;
        let both = texts.iter().map(String::len).chain(html.iter().map(|html| html.as_str().len()));
        (ENTRY_BYTES + both.sum::<usize>()) as u64
    }
}

pub(crate) async fn render_partial_reply(reply: &PartialReply) -> PartialReplyHtml {
    let text = reply.text.trim_end();
    let is_in_code =
        text.lines().filter(|line| line.trim_start().starts_with("```")).count() % 2 == 1;
    let last_run = text.rsplit(is_markup).next().unwrap_or_default();
    let ends_in_word =
        last_run.rsplit_once(' ').is_some_and(|(_, word)| word.contains(char::is_alphanumeric));
    let source = if is_in_code { text.to_owned() } else { close_open_markers(text) };
    PartialReplyHtml {
        restarts: reply.restarts,
        rendered_bytes: text.len(),
        can_append_words: !is_in_code && ends_in_word && !reply.text[text.len()..].contains('\n'),
        html: to_shared_html(vec![source]).await.pop().unwrap_or_default(),
    }
}

/// Closes any code span or bold text that the last line leaves open, so that no raw Markdown
/// markers show.
pub(super) fn close_open_markers(text: &str) -> String {
    let line = text.lines().next_back().filter(|line| !line.contains("```")).unwrap_or_default();
    let outside_code: String = line.split('`').step_by(2).collect();
    let open = [("`", line), ("**", &outside_code)].into_iter();
    open.filter(|(mark, line)| line.matches(mark).count() % 2 == 1).fold(
        text.to_owned(),
        |text, (mark, _)| {
            text.strip_suffix(mark).map_or_else(|| format!("{text}{mark}"), str::to_owned)
        },
    )
}
