//! Reads the body of a reply, which may be server-sent events, lines of JSON or one JSON document.

use std::io;

use bytes::Bytes;
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use protocol::{Failure, FailureKind, Truncation};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::io::AsyncRead;
use tokio_util::io::StreamReader;

use super::{api::ApiProtocol, endpoint::HttpEndpoint, message::ParsedModelOutput};
use crate::{
    lines::{self, LineReadResult, LineReader},
    reading::{ReplyBuilder, text_of},
};

/// The number of bytes to read from an HTML page, which is enough to include its title.
const MAX_PAGE_BYTES: usize = 64_000;
const EVENT_FIELDS: [&str; 5] = ["data:", "event:", "id:", "retry:", ":"];

pub(super) struct ResponseStream<'a> {
    pub response: reqwest::Response,
    pub api: ApiProtocol,
    pub endpoint: &'a HttpEndpoint,
}

impl ResponseStream<'_> {
    pub async fn read(
        self,
        line_bytes: usize,
        answer: &mut ParsedModelOutput,
        builder: &mut ReplyBuilder<'_>,
    ) -> Result<(), Failure> {
        let Self { response, api, endpoint } = self;
        let bytes = StreamReader::new(response.bytes_stream().map_err(io::Error::other));
        let mut body =
            HttpStreamLineReader::new(LineReader::new(bytes, line_bytes), api, line_bytes);
        let has_events = read_events(&mut body, api, answer, builder).await?;
        if body.is_too_long {
            answer.cut = Some(Truncation::ReplyLimit);
            return Ok(());
        }

        let document = lines::parse(&body.document);
        if let Some(document) = document.as_ref().filter(|document| !is_wrong_route(document)) {
            api.read(document, answer, builder)?;
        }
        let is_truncated = document.is_none()
            && (body.document.is_empty() || body.document.starts_with(['{', '[']));
        if answer.finished {
            Ok(())
        } else if has_events || is_truncated || !builder.received().is_empty() {
            let cause = body.error.map(|error| format!(": {error}")).unwrap_or_default();
            Err(Failure::new(FailureKind::Dropped, format!("The reply broke off{cause}")))
        } else {
            Err(endpoint.unexpected_body(&body.document))
        }
    }
}

/// Reads events until the reply ends, and returns whether there were any.
async fn read_events(
    body: &mut HttpStreamLineReader<impl AsyncRead + Unpin + Send>,
    api: ApiProtocol,
    answer: &mut ParsedModelOutput,
    builder: &mut ReplyBuilder<'_>,
) -> Result<bool, Failure> {
    let max_bytes = body.max_bytes;
    let mut events = SseByteStream::new(body.event_lines());
    let mut has_events = false;
    // Chat completions report the token usage after the reason for stopping, so a model's refusal
    // to answer is returned only once the rest of the stream has been read.
    let mut refusal = None;
    while let Some(Ok(event)) = events.next().await {
        let Some(data) = event.data else { continue };
        has_events = true;
        if api == ApiProtocol::Chat && data.trim() == "[DONE]" {
            answer.finished = true;
            break;
        }
        let thinking_bytes = builder.received().len().saturating_sub(builder.shown().len());
        if answer.kept_bytes + thinking_bytes > max_bytes {
            answer.cut = Some(Truncation::ReplyLimit);
            answer.finished = true;
            break;
        }
        match api.read(&lines::parse(&data).unwrap_or_default(), answer, builder) {
            Err(failure) if api == ApiProtocol::Chat && failure.kind == FailureKind::Refusal => {
                refusal.get_or_insert(failure);
            }
            Err(failure) => return Err(refusal.unwrap_or(failure)),
            Ok(()) if answer.finished && api != ApiProtocol::Chat => break,
            Ok(()) => {}
        }
    }
    refusal.map_or(Ok(has_events), Err)
}

/// Detects LM Studio's response to a wrong path, which is HTTP 200 with an error that has no code.
fn is_wrong_route(document: &Value) -> bool {
    text_of(&document["error"]).starts_with("Unexpected endpoint")
}

/// Separates the lines of a body that belong to events from all others, within a size limit.
struct HttpStreamLineReader<R> {
    lines: LineReader<R>,
    /// Whether each line is an event of its own, as in Ollama's API.
    is_json_lines: bool,
    max_bytes: usize,
    /// The size of the event that is being read.
    event_bytes: usize,
    /// The lines that are not part of an event. A server that cannot stream sends its reply this way.
    document: String,
    is_too_long: bool,
    has_ended: bool,
    /// The error that ended the body, if one did.
    error: Option<io::Error>,
}

impl<R: AsyncRead + Unpin + Send> HttpStreamLineReader<R> {
    fn new(lines: LineReader<R>, api: ApiProtocol, max_bytes: usize) -> Self {
        Self {
            lines,
            is_json_lines: api == ApiProtocol::Ollama,
            max_bytes,
            event_bytes: 0,
            document: String::new(),
            is_too_long: false,
            has_ended: false,
            error: None,
        }
    }

    fn event_lines(&mut self) -> BoxStream<'_, io::Result<Bytes>> {
        let lines = stream::unfold(self, |body| async move {
            let line = body.next_event_line().await?;
            Some((Ok(line.into()), body))
        });
        lines.boxed()
    }

    async fn next_event_line(&mut self) -> Option<String> {
        while !self.has_ended {
            let line = match self.lines.next().await {
                LineReadResult::Text(line) if self.event_bytes <= self.max_bytes => line,
                LineReadResult::Text(_) | LineReadResult::TooLong => {
                    self.is_too_long = true;
                    return None;
                }
                LineReadResult::End(error) => {
                    self.error = error;
                    self.has_ended = true;
                    // Some servers leave out the blank line that ends the last event.
                    return Some("\n".to_owned());
                }
            };
            let line = line.trim_start_matches('\u{feff}').trim();
            if self.document.starts_with('<') {
                self.has_ended = self.document.len() > MAX_PAGE_BYTES;
            } else if line.is_empty() {
                self.event_bytes = 0;
                return Some("\n".to_owned());
            } else if EVENT_FIELDS.iter().any(|field| line.starts_with(field)) {
                self.event_bytes += line.len();
                return Some(format!("{line}\n"));
            } else if self.is_json_lines && self.document.is_empty() && lines::parse(line).is_some()
            {
                return Some(format!("data: {line}\n\n"));
            }
            if self.document.len() < self.max_bytes {
                self.document.extend([line, "\n"]);
            }
        }
        None
    }
}
