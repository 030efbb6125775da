//! The search services that an admin can set up for all seats: SearXNG, Brave and Tavily.

use std::time::Duration;

use protocol::{SearchResult, SearchServiceKind, WebSearch, text::headline};
use reqwest::{RequestBuilder, StatusCode};
use serde_json::{Value, json};
use url::Url;

use crate::page::{read_body, unreachable};

const MAX_RESULTS: usize = 8;
const MAX_RESPONSE_BYTES: usize = 5_000_000;
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, PartialEq, Eq)]
pub struct SearchService {
    pub kind: SearchServiceKind,
    base_url: Url,
    key: Option<String>,
}

impl SearchService {
    /// Validates a service's settings. Only SearXNG needs an address, and only the others a key.
    pub fn new(
        kind: SearchServiceKind,
        base_url: Option<&str>,
        key: Option<String>,
    ) -> Result<Self, String> {
        let base_url = match (kind, base_url) {
            (_, Some(address)) => address,
            (SearchServiceKind::Brave, None) => "https://api.search.brave.com",
            (SearchServiceKind::Tavily, None) => "https://api.tavily.com",
            (SearchServiceKind::Searxng, None) => {
                return Err("SearXNG needs its address.".to_owned());
            }
        };
        if key.is_none() && kind != SearchServiceKind::Searxng {
            return Err(format!("{} needs a key.", kind.title()));
        }
        let base_url =
            Url::parse(base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let base_url = base_url.ok_or(
            "The search service's address is not a URL. Write it like http://localhost:8888.",
        )?;
        Ok(Self { kind, base_url, key })
    }

    /// Says where queries go, such as `SearXNG at search.example.com`.
    pub fn destination(&self) -> String {
        match self.kind {
            SearchServiceKind::Searxng => {
                format!("SearXNG at {}", self.base_url.host_str().unwrap_or_default())
            }
            kind => kind.title().to_owned(),
        }
    }

    /// Returns the list price of one search in US dollars. A free allowance is not taken into account.
    pub fn price(&self) -> f64 {
        match self.kind {
            SearchServiceKind::Searxng => 0.0,
            SearchServiceKind::Brave => 0.005,
            SearchServiceKind::Tavily => 0.008,
        }
    }

    /// Returns the address of `route`. The configured address may already end with it.
    fn address(&self, route: &str, query: &[(&str, &str)]) -> Url {
        let mut url = self.base_url.clone();
        url.set_path(&format!(
            "{}{route}",
            self.base_url.path().trim_end_matches('/').trim_end_matches(route)
        ));
        if !query.is_empty() {
            url.query_pairs_mut().extend_pairs(query);
        }
        url
    }

    fn request(&self, query: &str) -> Result<RequestBuilder, String> {
        let client =
            sandbox::http_client(self.base_url.as_str()).map_err(|error| error.to_string())?;
        let key = self.key.as_deref().unwrap_or_default();
        Ok(match self.kind {
            SearchServiceKind::Searxng => {
                client.get(self.address("/search", &[("q", query), ("format", "json")]))
            }
            SearchServiceKind::Brave => {
                let count = MAX_RESULTS.to_string();
                let parameters = [("q", query), ("count", &count), ("text_decorations", "false")];
                client
                    .get(self.address("/res/v1/web/search", &parameters))
                    .header("x-subscription-token", key)
            }
            SearchServiceKind::Tavily => {
                let body = json!({"query": query, "max_results": MAX_RESULTS});
                client.post(self.address("/search", &[])).bearer_auth(key).json(&body)
            }
        })
    }

    pub async fn search(&self, query: &str) -> Result<WebSearch, String> {
        let title = self.kind.title();
        let failed = |reason: String| format!("{title} could not be searched. {reason}");
        let send = || async {
            let request =
                self.request(query)?.header("accept", "application/json").timeout(TIMEOUT);
            request.send().await.map_err(|error| unreachable(&error.without_url()))
        };
        let mut response = send().await.map_err(failed)?;
        // Seats search at the same moment, and the cheapest plans allow one request a second.
        for seconds in [1, 2] {
            if response.status() == StatusCode::TOO_MANY_REQUESTS {
                tokio::time::sleep(Duration::from_secs(seconds)).await;
                response = send().await.map_err(failed)?;
            }
        }
        let status = response.status();
        if !status.is_success() {
            return Err(format!("{title} answered {status}.{}", self.advice(status)));
        }
        let body = read_body(response, MAX_RESPONSE_BYTES).await.map_err(failed)?;
        let body: Value = serde_json::from_slice(&body.unwrap_or_default()).unwrap_or_default();
        Ok(WebSearch {
            query: query.to_owned(),
            results: self.results(&body).map_err(failed)?,
            summary: String::new(),
        })
    }

    fn advice(&self, status: StatusCode) -> &'static str {
        match (self.kind, status.as_u16()) {
            (SearchServiceKind::Searxng, 403) => {
                " Add `json` to search.formats in its settings.yml."
            }
            (SearchServiceKind::Brave | SearchServiceKind::Tavily, 401 | 403 | 422) => {
                " Check its key."
            }
            (_, 402 | 429 | 432 | 433) => " Its rate limit or its allowance is used up.",
            (_, 300..=399 | 404) => " Check its address.",
            _ => "",
        }
    }

    fn results(&self, body: &Value) -> Result<Vec<SearchResult>, String> {
        let (results, snippet_field) = match self.kind {
            // Brave leaves `web` out when it finds nothing.
            SearchServiceKind::Brave if body["type"] == "search" && body["web"].is_null() => {
                return Ok(Vec::new());
            }
            SearchServiceKind::Brave => (&body["web"]["results"], "description"),
            SearchServiceKind::Searxng | SearchServiceKind::Tavily => (&body["results"], "content"),
        };
        let results =
            results.as_array().ok_or("Its reply is not a list of results. Check its address.")?;
        let failed_engines =
            body["unresponsive_engines"].as_array().filter(|engines| !engines.is_empty());
        if let Some(engines) = failed_engines.filter(|_| results.is_empty()) {
            return Err(format!(
                "Its engines did not answer: {}.",
                headline(&json!(engines).to_string(), 200)
            ));
        }
        let result = |result: &Value| {
            let text = |field: &str, max_chars| {
                headline(result[field].as_str().unwrap_or_default(), max_chars)
            };
            let url = result["url"].as_str().filter(|url| protocol::is_web_address(url))?;
            Some(SearchResult {
                url: url.to_owned(),
                title: text("title", 200),
                snippet: text(snippet_field, 500),
            })
        };
        Ok(results.iter().filter_map(result).take(MAX_RESULTS).collect())
    }
}

/// Formats a search's results for the model that asked for them.
pub fn search_results_text(search: &WebSearch) -> String {
    if search.results.is_empty() {
        return "The search found nothing. Try other words.".to_owned();
    }
    let result = |SearchResult { url, title, snippet }: &SearchResult| {
        format!("{title}\n{url}\n{snippet}").trim().to_owned()
    };
    let mut parts: Vec<String> = search.results.iter().map(result).collect();
    if !search.summary.is_empty() {
        parts.push(format!("A model's summary of these results:\n{}", search.summary));
    }
    parts.push("[These snippets cannot be cited. Read a page before you quote it.]".to_owned());
    parts.join("\n\n")
}
