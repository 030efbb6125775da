//! Runs the look-ups that a seat asks for during one turn, within the turn's limits.
//!
//! Each search and page is stored as soon as it arrives. If the turn is lost, its next attempt finds
//! them in the log, and neither pays for them nor downloads them again.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use agents::{LookUpCall, Signals, ToolResult, TurnProgressUpdate};
use lookups::{KnownAddresses, LookUp, ToolSelection};
use modes::TurnRequest;
use protocol::{
    Document, Event, Failure, FailureKind, ReplyChunk, SavedPage, ToolKind, ToolUse, Usage,
    WebSearch,
    text::{abridge, clip},
};
use tokio::sync::mpsc::UnboundedReceiver;

use super::{SessionDriver, context_size::estimated_input, off_thread};
use crate::web::SeatSearch;

/// How much of a look-up's result is kept with its turn. A page or a file is stored whole elsewhere.
const MAX_SHOWN_BYTES: usize = 6_000;
const MAX_SHOWN_INPUT_BYTES: usize = 2_000;
const MAX_QUERY_BYTES: usize = 400;
/// The room in a seat's context below which it may look up nothing more.
const MIN_RESULT_BYTES: usize = 1_000;
/// The number of look-ups that are refused before the turn is ended. An agent's own program keeps
/// offering the tools to its model, and each refusal costs another request.
const MAX_REFUSALS: usize = 25;
const NOT_STORED: &str = "The result could not be stored, so it is not available.";

/// The engine's end of one conversation's look-up tools.
pub(super) struct SeatLookUps {
    pub tools: ToolSelection,
    pub calls: UnboundedReceiver<LookUpCall>,
}

/// What a seat may still look up in its turn, and how much it has been sent.
#[derive(Default)]
pub(super) struct LookUpAllowance {
    pub calls_left: usize,
    /// The room that is left in the seat's context window.
    pub bytes_left: usize,
    /// The size of the results beyond what the turn's steps show of them.
    pub unshown_bytes: usize,
    /// The size of the conversation when the turn began.
    pub start_bytes: usize,
    pub result_bytes: usize,
    pub results: usize,
    pub refusals: usize,
    /// The time that the seat's proofs have taken, which does not count against its turn.
    pub proof_time: Duration,
}

impl SessionDriver<'_> {
    /// Answers the seat's look-ups until the future is dropped, or the seat has ignored too many
    /// refusals. `built_in` receives the searches that the seat's own program has run.
    pub(super) async fn serve_look_ups(
        &self,
        request: &TurnRequest,
        look_ups: &mut SeatLookUps,
        built_in: &mut UnboundedReceiver<WebSearch>,
        allowance: &mut LookUpAllowance,
        signals: &Signals,
    ) -> Failure {
        let mut number = 0;
        while allowance.refusals <= MAX_REFUSALS {
            tokio::select! {
                // A search's results are recorded before the seat asks to read one of them.
                biased;
                Some(search) = built_in.recv() => {
                    allowance.calls_left = allowance.calls_left.saturating_sub(1);
                    let _ = self.record_search(request, search, None).await;
                }
                Some(call) = look_ups.calls.recv() => {
                    number += 1;
                    let look_up = look_ups.tools.parse(&call.name, &call.arguments);
                    let (kind, input) = match &look_up {
                        Ok(look_up) => look_up.describe(),
                        Err(_) => (ToolKind::Other, format!("{} {}", call.name, call.arguments)),
                    };
                    let step = ToolUse { id: format!("look-up-{number}"), kind, input: abridge(&input, MAX_SHOWN_INPUT_BYTES), output: None, failed: false };
                    let result = self.run_and_show(request, look_up, step, allowance, signals).await;
                    let _ = call.reply.send(result);
                }
                else => std::future::pending().await,
            }
        }
        let reason = self.reason_to_stop(request, allowance).unwrap_or("it had no more");
        let message =
            format!("The model went on asking for look-ups after it was told that {reason}.");
        Failure::new(FailureKind::Other, message)
    }

    async fn run_and_show(
        &self,
        request: &TurnRequest,
        look_up: Result<LookUp, String>,
        step: ToolUse,
        allowance: &mut LookUpAllowance,
        signals: &Signals,
    ) -> ToolResult {
        let show = |step| drop(signals.send(TurnProgressUpdate::Chunk(ReplyChunk::Step { step })));
        show(step.clone());
        let started = Instant::now();
        let is_proof = step.kind == ToolKind::Proof;
        let max_proof_time = Duration::from_secs(self.worker.host.config.limits.turn_seconds);
        let has_no_time = is_proof && allowance.proof_time >= max_proof_time;
        let no_time = has_no_time.then_some("this turn has used all its time for proofs");
        let outcome = match self.reason_to_stop(request, allowance).or(no_time) {
            Some(reason) => {
                allowance.refusals += 1;
                Err(format!(
                    "Nothing was looked up: {reason}. Write your reply now, and say what you could not check."
                ))
            }
            None => {
                allowance.calls_left -= 1;
                let max_bytes = self
                    .worker
                    .host
                    .config
                    .limits
                    .look_up_bytes
                    .min(allowance.bytes_left / 2)
                    .max(MIN_RESULT_BYTES);
                async { self.look_up(request, look_up?, max_bytes).await }.await
            }
        };
        if is_proof {
            allowance.proof_time += started.elapsed();
        }
        let failed = outcome.is_err();
        let mut output = outcome.unwrap_or_else(|error| error);
        allowance.bytes_left = allowance.bytes_left.saturating_sub(output.len());
        allowance.unshown_bytes += output.len().saturating_sub(MAX_SHOWN_BYTES);
        allowance.result_bytes += output.len();
        allowance.results += 1;
        let is_last = self.reason_to_stop(request, allowance).is_some();
        show(ToolUse { output: Some(abridge(&output, MAX_SHOWN_BYTES)), failed, ..step });
        if is_last && !failed {
            output += "\n\n[That was your last look-up in this turn. Write your reply now.]";
        }
        ToolResult { output, failed, is_last }
    }

    fn reason_to_stop(
        &self,
        request: &TurnRequest,
        allowance: &LookUpAllowance,
    ) -> Option<&'static str> {
        if allowance.calls_left == 0 {
            Some("this turn has used all its look-ups (limits.look_ups)")
        } else if allowance.bytes_left < MIN_RESULT_BYTES {
            Some("your context is full")
        } else {
            self.is_budget_spent(request, allowance).then_some("the session's budget is spent")
        }
    }

    /// Whether the budget is spent, with an estimate for this turn, whose usage is not yet known.
    fn is_budget_spent(&self, request: &TurnRequest, allowance: &LookUpAllowance) -> bool {
        let LookUpAllowance { start_bytes, result_bytes, results, .. } = *allowance;
        let mut usage = estimated_input(start_bytes, result_bytes, results);
        usage.cost_usd =
            self.worker.host.cost(&request.seat.agent, None, &usage, 1 + results as u64);
        let transcript = self.log.transcript();
        let mut spend = transcript.spend;
        spend.add(&usage);
        transcript.spec.budget.is_used_up_by(&spend)
    }

    async fn look_up(
        &self,
        request: &TurnRequest,
        look_up: LookUp,
        max_bytes: usize,
    ) -> Result<String, String> {
        let files = self.log.transcript().texts.files.clone();
        match look_up {
            LookUp::ListFiles { path } => {
                off_thread(move || lookups::list_files(&files, &path, max_bytes)).await
            }
            LookUp::ReadFile { path, start_line, end_line } => {
                off_thread(move || {
                    lookups::read_file(&files, &path, start_line, end_line, max_bytes)
                })
                .await
            }
            LookUp::SearchFiles { pattern, path } => {
                off_thread(move || lookups::search_files(&files, &pattern, &path, max_bytes)).await
            }
            LookUp::WebSearch { query } => Ok(abridge(
                &lookups::search_results_text(&self.search(request, &query).await?),
                max_bytes,
            )),
            LookUp::ReadPage { url, offset } => {
                lookups::page_portion(&*self.page(request, &url).await?, offset, max_bytes)
            }
            LookUp::Prove { arguments } => Box::pin(self.prove(request, arguments)).await,
        }
    }

    async fn search(&self, request: &TurnRequest, query: &str) -> Result<WebSearch, String> {
        // A provider's search may open an address that is in the query, and so send it anything.
        if query.contains("://") || query.len() > MAX_QUERY_BYTES {
            return Err(format!(
                "A query is a few search terms, with no address and at most {MAX_QUERY_BYTES} bytes."
            ));
        }
        let is_same = |search: &&WebSearch| {
            search.query.to_lowercase() == query.to_lowercase() && !search.results.is_empty()
        };
        if let Some(earlier) = self.log.transcript().searches.iter().find(is_same) {
            return Ok(earlier.clone());
        }
        let host = &self.worker.host;
        let (search, usage) =
            match host.search_of(&request.seat).ok_or("There is no search service.")? {
                SeatSearch::Service(service) => {
                    let usage = Usage { cost_usd: Some(service.price()), ..Usage::default() };
                    (service.search(query).await?, (service.price() > 0.0).then_some(usage))
                }
                SeatSearch::Provider(_) => {
                    let agent = host.with_default_model(&request.seat.agent);
                    let backend = host.backends.get(&agent.backend)?;
                    let searched = backend.search(agent.model.as_deref(), query).await;
                    let (search, mut usage) = searched
                        .map_err(|failure| format!("The search failed: {}", failure.message))?;
                    let by_price =
                        || Some(host.cost(&agent, None, &usage, 1)? + agents::PROVIDER_SEARCH_USD);
                    usage.cost_usd = usage.cost_usd.or_else(by_price);
                    (search, Some(usage))
                }
            };
        self.record_search(request, search.clone(), usage).await?;
        Ok(search)
    }

    async fn record_search(
        &self,
        request: &TurnRequest,
        search: WebSearch,
        usage: Option<Usage>,
    ) -> Result<(), String> {
        let searched = Event::Searched { seat: request.seat.id.clone(), search, usage };
        self.log.append(vec![searched], &[]).await.map_err(|_| NOT_STORED.to_owned())
    }

    /// Returns the saved copy of the page at `address`, after downloading it if the seat may.
    async fn page(&self, request: &TurnRequest, address: &str) -> Result<Arc<Document>, String> {
        let transcript = self.log.transcript();
        let asked = lookups::canonical_address(address)?;
        let session = transcript.clone();
        let known = off_thread(move || KnownAddresses::of(&session).find(&asked)).await;
        if let Some(saved) = known.as_ref().and_then(|url| self.saved_page(url.as_str())) {
            return Ok(saved);
        }
        if !super::conversation_plan::has_web(&self.log.transcript(), request) {
            return Err("Only the pages that are already saved can be read now.".to_owned());
        }
        let url = known.ok_or("That address did not come from the person, a search result or a page that has been read, so it is not opened. Search for the page.")?;
        let max_pages = self.worker.host.config.limits.pages;
        let too_many =
            || format!("This session has saved its limit of {max_pages} pages (limits.pages).");
        if transcript.pages.len() >= max_pages {
            return Err(too_many());
        }
        drop(transcript);

        let page = self.worker.host.config.fetch_page(url.clone(), false).await?;
        if page.text.trim().is_empty() {
            return Err("It has only pictures, and no text.".to_owned());
        }
        // Another seat may have saved a page meanwhile. All must cite the same copy.
        let _one_at_a_time = self.saving_page.lock().await;
        if let Some(saved) = self.saved_page(page.title()) {
            return Ok(saved);
        }
        if self.log.transcript().pages.len() >= max_pages {
            return Err(too_many());
        }
        self.save_page(page, url.as_str()).await
    }

    fn saved_page(&self, url: &str) -> Option<Arc<Document>> {
        let transcript = self.log.transcript();
        let redirected = transcript.pages.iter().find(|saved| saved.page.requested_url == url);
        let url = redirected.map_or(url, |saved| &saved.page.url);
        let given = || {
            transcript
                .sent_documents()
                .filter(|it| it.url() == Some(url) && !it.text.is_empty())
                .last()
                .cloned()
                .map(Arc::new)
        };
        transcript.texts.pages.iter().find(|page| page.title() == url).cloned().or_else(given)
    }

    async fn save_page(
        &self,
        Document { name, mut text, unread, .. }: Document,
        requested_url: &str,
    ) -> Result<Arc<Document>, String> {
        for note in unread {
            text += &format!("\n\n[Not read: {}]", clip(&note, 1_000));
        }
        let page = SavedPage {
            url: name.clone().unwrap_or_default(),
            requested_url: requested_url.to_owned(),
            digest: crate::digest(&text),
        };
        let blobs = [(page.digest.clone(), text.clone().into_bytes())];
        self.log
            .append(vec![Event::PageSaved { page }], &blobs)
            .await
            .map_err(|_| NOT_STORED.to_owned())?;
        let document = Arc::new(Document { name, text, ..Document::default() });
        self.log.remember_page(document.clone());
        Ok(document)
    }
}
