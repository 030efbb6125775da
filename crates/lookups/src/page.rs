//! Downloads a web page or a PDF, and extracts its text. Each error is a sentence that names the
//! cause.

use std::{net::SocketAddr, sync::LazyLock, time::Duration};

use protocol::{
    ConfiguredLimits, Document,
    text::{clip, headline, size},
};
use regex::{Captures, Regex};
use reqwest::{Response, header};
use tokio::sync::Semaphore;
use url::Url;

use crate::{PrivateAddresses, canonical_address, listing::NOTE_BYTES};

const MAX_REDIRECTS: usize = 10;
const ACCEPTED_TYPES: &str =
    "text/html, application/xhtml+xml, application/pdf, text/*;q=0.9, */*;q=0.5";

/// Matches the address in a Markdown link, which is how a page's text shows its links.
static LINK_TARGET: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\]\(((?:[^\s()]|\([^\s()]*\))+)\)").expect("the pattern is valid")
});

/// Returns the page at `url` as a document, named by its address after any redirects.
pub async fn fetch_page(
    url: Url,
    private: &PrivateAddresses<'_>,
    limits: &ConfiguredLimits,
) -> Result<Document, String> {
    let download = async {
        let (url, response) = follow_redirects(url, private).await?;
        let content_type = response.headers().get(header::CONTENT_TYPE);
        let content_type = content_type.and_then(|value| value.to_str().ok()).map(str::to_owned);
        let too_large = || {
            format!(
                "It is over the limit of {} (limits.page_bytes).",
                size(limits.page_bytes as u64)
            )
        };
        let bytes = read_body(response, limits.page_bytes).await?.ok_or_else(too_large)?;
        Ok::<_, String>((url, content_type, bytes))
    };
    let seconds = limits.page_seconds;
    let downloaded = tokio::time::timeout(Duration::from_secs(seconds), download).await;
    let (url, content_type, bytes) = downloaded.map_err(|_| {
        format!("It did not arrive within {seconds} seconds (limits.page_seconds).")
    })??;

    // Few pages are read at once, because each may need a process with 2 GB of memory.
    static READERS: Semaphore = Semaphore::const_new(4);
    let permit = READERS.acquire().await;
    let limits = limits.clone();
    let read = tokio::task::spawn_blocking(move || {
        let _held_until_done = permit;
        extract_text(&url, content_type.as_deref(), &bytes, &limits)
    });
    read.await.map_err(|error| error.to_string())?
}

async fn follow_redirects(
    mut url: Url,
    private: &PrivateAddresses<'_>,
) -> Result<(Url, Response), String> {
    for _ in 0..=MAX_REDIRECTS {
        let response = get(&url, private).await?;
        let status = response.status();
        let location = response.headers().get(header::LOCATION).filter(|_| status.is_redirection());
        let Some(location) = location else {
            if status.is_success() {
                return Ok((url, response));
            }
            let advice = match status.as_u16() {
                401 | 403 => " It may need a sign-in, or refuse programs.",
                _ => "",
            };
            return Err(format!("The site answered {status}.{advice}"));
        };
        let next = url.join(&String::from_utf8_lossy(location.as_bytes()));
        url = canonical_address(next.map_err(|_| "It redirects to an invalid address.")?.as_str())?;
    }
    Err(format!("It redirects more than {MAX_REDIRECTS} times."))
}

/// Sends one request. It goes to the IP addresses that were checked, whatever the host's name
/// resolves to a moment later.
async fn get(url: &Url, private: &PrivateAddresses<'_>) -> Result<Response, String> {
    let host = url.host_str().unwrap_or_default();
    let port = url.port_or_known_default().unwrap_or_default();
    let found = tokio::net::lookup_host(format!("{host}:{port}")).await;
    let addresses: Vec<SocketAddr> =
        found.map_err(|_| format!("The host {host} cannot be found."))?.collect();
    private.require_allowed(url, addresses.iter().map(SocketAddr::ip))?;
    let client = sandbox::pinned_client(host, &addresses).map_err(|error| unreachable(&error))?;
    let request = client.get(url.clone()).header(header::ACCEPT, ACCEPTED_TYPES);
    request.send().await.map_err(|error| unreachable(&error))
}

pub(crate) fn unreachable(error: &reqwest::Error) -> String {
    format!("The connection failed: {}.", sandbox::root_cause(error))
}

/// Returns the response's body, or `None` as soon as it is known to be over `max_bytes`.
pub(crate) async fn read_body(
    mut response: Response,
    max_bytes: usize,
) -> Result<Option<Vec<u8>>, String> {
    if response.content_length().is_some_and(|bytes| bytes > max_bytes as u64) {
        return Ok(None);
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| unreachable(&error))? {
        body.extend_from_slice(&chunk);
        if body.len() > max_bytes {
            return Ok(None);
        }
    }
    Ok(Some(body))
}

fn extract_text(
    url: &Url,
    content_type: Option<&str>,
    bytes: &[u8],
    limits: &ConfiguredLimits,
) -> Result<Document, String> {
    let read = documents::read_download(url.path(), content_type, bytes, limits);
    let mut page = read.map_err(|error| format!("It {}", error.problem))?;
    if page.text.trim().is_empty() && page.images.is_empty() {
        return Err("It has no text. It may need JavaScript.".to_owned());
    }
    if content_type.is_some_and(|media_type| media_type.to_ascii_lowercase().contains("html")) {
        page.text = with_absolute_links(&page.text, url);
    }
    Ok(Document { name: Some(url.to_string()), ..page })
}

/// Resolves the relative links in a page's text, so that a seat can follow them. Code is left as
/// it is, since `handlers[name](event)` only looks like a link.
pub fn with_absolute_links(text: &str, base: &Url) -> String {
    let mut code = protocol::prose::CodeBlockTracker::default();
    let resolve = |link: &Captures| {
        base.join(&link[1]).map_or_else(|_| link[0].to_owned(), |url| format!("]({url})"))
    };
    let mut resolved = String::new();
    for line in text.split_inclusive('\n') {
        if code.contains(line) {
            resolved += line;
            continue;
        }
        let mut position = 0;
        let mut is_in_code = false;
        resolved += &LINK_TARGET.replace_all(line, |link: &Captures| {
            let start = link.get_match().start();
            is_in_code ^= line[position..start].matches('`').count() % 2 == 1;
            position = start;
            if is_in_code { link[0].to_owned() } else { resolve(link) }
        });
    }
    resolved
}

/// Returns as much of a page from the byte `offset` as fits in `max_bytes`, under its address.
pub fn page_portion(page: &Document, offset: usize, max_bytes: usize) -> Result<String, String> {
    let total = page.text.len();
    if offset >= total {
        return Err(format!("The page ends at offset {total}."));
    }
    let heading = format!("The saved text of {}\n\n", headline(page.title(), 2_000));
    let start = page.text.floor_char_boundary(offset);
    let mut portion =
        clip(&page.text[start..], max_bytes.saturating_sub(heading.len() + NOTE_BYTES));
    if start + portion.len() == total {
        return Ok(heading + portion);
    }
    if let Some(line_end) = portion.rfind('\n').filter(|end| *end > portion.len() / 2) {
        portion = &portion[..=line_end];
    }
    let next = start + portion.len();
    Ok(format!("{heading}{portion}\n[The page goes on. Read on with offset {next}, of {total}.]"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn links_are_resolved_and_code_is_left_alone() {
        let base = Url::parse("https://a.example/docs/start").unwrap();
        let text = "[Next](next_(page)) `f[i](x)` [Top](/)\n```\nhandlers[name](event)\n```\n";
        assert_eq!(
            with_absolute_links(text, &base),
            "[Next](https://a.example/docs/next_(page)) `f[i](x)` [Top](https://a.example/)\n```\nhandlers[name](event)\n```\n"
        );
    }

    #[test]
    fn following_the_offsets_reads_every_byte_once() {
        let page = Document {
            name: Some("https://a.example/".to_owned()),
            ..Document::pasted("Grüße aus Köln.\n".repeat(200))
        };
        let mut read = String::new();
        while read.len() < page.text.len() {
            let portion = page_portion(&page, read.len(), 700).unwrap();
            assert!(portion.len() <= 700);
            let (_, text) = portion.split_once("\n\n").unwrap();
            read += text.split("\n[The page goes on").next().unwrap();
        }
        assert_eq!(read, page.text);
    }
}
