//! The data that a session page receives: the transcript, and the models' Markdown rendered as
//! HTML.

use std::collections::BTreeMap;

use protocol::SessionStreamMessage;
#[cfg(feature = "ssr")]
use protocol::{Change, ChangedFile, Finding};
use serde::{Deserialize, Serialize};
use transcript::{PartialReplies, Transcript};

use super::{
    annotations::SessionMetadataAndComments,
    html::SanitisedHtml,
    partial_html::{PartialReplyHtml, PartialReplyPatch},
};

/// The WebSocket close code that means that the visitor has lost access to the session.
pub const ACCESS_ENDED_CLOSE_CODE: u16 = 4403;

/// The state of a session when its page is rendered. Later changes arrive as [`PageUpdate`]s.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct InitialSessionState {
    pub transcript: Transcript,
    pub partial_replies: PartialReplies,
    /// The rendered HTML of each partial reply, keyed by attempt.
    pub partial_reply_html: BTreeMap<i64, PartialReplyHtml>,
    /// The rendered HTML of each event, keyed by sequence number: a turn's text, or each of a
    /// verdict's points in order.
    pub html: BTreeMap<i64, Vec<SanitisedHtml>>,
    pub context: Vec<DocumentSummary>,
    pub annotations: SessionMetadataAndComments,
}

/// One message on the page's WebSocket.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PageUpdate {
    pub(crate) update: Option<SessionStreamMessage>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) partial_replies: Vec<PartialReplyPatch>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) html: Vec<SanitisedHtml>,
    /// Summaries of the documents that the update adds, which are sent in place of their text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) context: Vec<DocumentSummary>,
}

#[cfg(feature = "ssr")]
impl PageUpdate {
    pub async fn of(update: &SessionStreamMessage) -> Self {
        let mut page = Self { update: Some(update.clone()), ..Self::default() };
        if let Some(SessionStreamMessage::Event(log_entry)) = &mut page.update {
            page.html = super::rendering::to_shared_html(markdown_in(&log_entry.event)).await;
            page.context = log_entry.event.documents().iter().map(DocumentSummary::of).collect();
            if !page.context.is_empty() {
                strip_large_texts(&mut log_entry.event);
            }
        }
        page
    }
}

/// Removes the large texts that the page receives in another form or does not show.
#[cfg(feature = "ssr")]
fn strip_large_texts(event: &mut protocol::Event) {
    use protocol::Event;

    match event {
        Event::TurnFinished { turn } if turn.seat == protocol::SeatId::Judge => turn.text.clear(),
        Event::ContextAdded { documents } => {
            for document in documents {
                document.text.clear();
            }
        }
        Event::Imported { config, .. } => *config = serde_json::Value::Null,
        _ => {}
    }
}

#[cfg(feature = "ssr")]
fn markdown_in(event: &protocol::Event) -> Vec<String> {
    use super::html::FOOTNOTE_ADDRESS;
    use transcript::with_footnote_marks;

    // The word joiner stops a preceding exclamation mark from turning the link into an image.
    let mark = |number| format!("\u{2060}[{number}]({FOOTNOTE_ADDRESS}{number})");
    match event {
        // The judge's raw reply is not shown, because the verdict holds its readable content.
        protocol::Event::TurnFinished { turn } if turn.seat == protocol::SeatId::Judge => {
            Vec::new()
        }
        protocol::Event::TurnFinished { turn } => vec![turn.marked_text()],
        protocol::Event::Answered { turn, quotes } => with_footnote_marks(
            [&protocol::TextWithQuotations { text: turn.text.clone(), quotes: quotes.clone() }],
            mark,
        ),
        protocol::Event::Verdict { verdict } => with_footnote_marks(verdict.points(), mark),
        _ => Vec::new(),
    }
}

#[cfg(feature = "ssr")]
impl InitialSessionState {
    pub async fn new(
        mut transcript: Transcript,
        partial_replies: PartialReplies,
        annotations: SessionMetadataAndComments,
    ) -> Self {
        let context = transcript.documents().map(DocumentSummary::of).collect();
        let texts: Vec<Vec<String>> =
            transcript.entries.iter().map(|entry| markdown_in(&entry.event)).collect();
        let mut rendered = super::rendering::to_html(texts.concat()).await.into_iter();
        let mut html = BTreeMap::new();
        for (entry, texts) in transcript.entries.iter_mut().zip(texts) {
            html.insert(entry.seq, rendered.by_ref().take(texts.len()).collect());
            strip_large_texts(&mut entry.event);
        }

        transcript.spec.context.clear();
        // The page only mentions that the saved text about the team was used, so that text is not
        // sent to the browser.
        if let Some(background) = &mut transcript.spec.team_background {
            background.clear();
        }
        transcript.spec.change = transcript.as_review().map(|session| {
            abridged(session.change, ::review::FindingLedger::of(&session).findings()).into()
        });

        let mut partial_reply_html = BTreeMap::new();
        for open in &transcript.open {
            if let Some(reply) = partial_replies.get(open.attempt) {
                partial_reply_html
                    .insert(open.attempt, super::rendering::render_partial_reply(reply).await);
            }
        }
        Self { transcript, partial_replies, partial_reply_html, html, context, annotations }
    }
}

#[cfg(feature = "ssr")]
pub(super) async fn load(id: String) -> Result<InitialSessionState, crate::page::PageError> {
    let (engine, session) = crate::request::resolve_session(&id).await?;
    let (transcript, partial_replies) = engine.live(&session).await?;
    Ok(InitialSessionState::new(
        transcript,
        partial_replies,
        SessionMetadataAndComments::of(&engine, &session).await?,
    )
    .await)
}

/// The description of a document that the session page receives in place of the document's text.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct DocumentSummary {
    pub(super) title: String,
    pub(super) size: String,
    pub(super) unread: Vec<String>,
}

#[cfg(feature = "ssr")]
impl DocumentSummary {
    pub fn of(document: &protocol::Document) -> Self {
        Self {
            title: document.title().to_owned(),
            size: document.size(),
            unread: document.unread.clone(),
        }
    }
}

/// Returns a copy of the reviewed code change that is small enough to send to a page. Files with
/// findings get the space first, and a file that does not fit loses its hunks.
#[cfg(feature = "ssr")]
pub fn abridged(change: &Change, findings: &[Finding]) -> Change {
    let mut shown = Change { guidance: None, commit_messages: String::new(), ..change.clone() };
    let mut files: Vec<&mut ChangedFile> = shown.files.iter_mut().collect();
    files.sort_by_key(|file| {
        !findings.iter().flat_map(|finding| &finding.places).any(|place| place.file == file.path)
    });
    let mut remaining_bytes: usize = 400_000;
    for file in files {
        match remaining_bytes.checked_sub(file.bytes()) {
            Some(left) => remaining_bytes = left,
            None => {
                file.hunks.clear();
                file.notes.push("too long to show here".to_owned());
            }
        }
    }
    shown
}
