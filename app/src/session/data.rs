//! The data that a session page receives: the transcript, and the models' Markdown rendered as
//! HTML.

use std::collections::BTreeMap;

use leptos::prelude::*;
use protocol::Update;
use serde::{Deserialize, Serialize};
use transcript::{PartialReplies, Transcript};

use super::{
    context::DocumentSummary,
    metadata::SessionAnnotations,
    streaming::{PartialReplyHtml, PartialReplyPatch},
};

/// The WebSocket close code that means that the visitor has lost access to the session.
pub const ACCESS_ENDED_CLOSE_CODE: u16 = 4403;

/// A placeholder URL to which footnote marks link, followed by their number. Sanitised HTML cannot
/// have relative links, so the page substitutes the real URL afterwards.
const FOOTNOTE_ADDRESS: &str = "https://footnote.invalid/";

/// HTML that was rendered from a model's Markdown and sanitised on the server. Model output reaches
/// a page as markup only through this type.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Html(pub(super) String);

impl Html {
    pub fn show(self) -> impl IntoView {
        // Chinese, Japanese and Korean draw the same characters differently, so the browser needs a
        // `lang` attribute.
        let has =
            |letters: std::ops::RangeInclusive<char>| self.0.chars().any(|c| letters.contains(&c));
        let language = [('ぁ'..='ヿ', "ja"), ('가'..='힣', "ko"), ('一'..='鿿', "zh")]
            .into_iter()
            .find_map(|(letters, code)| has(letters).then_some(code));
        let is_mostly_latin = self.0.len() < self.0.chars().count() * 5 / 4;
        view! { <div class="prose" dir="auto" lang=language.filter(|_| !is_mostly_latin) inner_html=self.0></div> }
    }

    /// Points each footnote mark at `address` followed by the footnote's number. Replacing text is
    /// safe because, in sanitised HTML, `<a href="` can only start a real link.
    pub fn with_footnote_links(self, address: &str) -> Self {
        let opening = format!("<a href=\"{FOOTNOTE_ADDRESS}");
        let mut parts = self.0.split(&opening);
        let mut html = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let link = part.split_once('"').and_then(|(number, rest)| {
                let number: usize = number.parse().ok()?;
                // A link with a title is left alone: only a model's own link has one, and a title
                // may contain `>`.
                let (_, after) = rest.split_once('>').filter(|(tag, _)| !tag.contains("title="))?;
                Some(format!("<a class=\"footnote\" href=\"{address}{number}\" aria-label=\"Quotation {number}\">{after}"))
            });
            html += &link.unwrap_or_else(|| format!("{opening}{part}"));
        }
        Self(html).with_highlighted_warnings()
    }

    /// Wraps each warning that modelrunner inserted into an answer, such as "quotation not found",
    /// in `<mark>`.
    pub fn with_highlighted_warnings(mut self) -> Self {
        for warning in
            ["quotation not found", "quotation not checked", protocol::Citation::UNKNOWN_FILE]
        {
            let warning = format!("{}{warning}]", protocol::prose::WARNING_START);
            self.0 = self.0.replace(&warning, &format!("<mark>{warning}</mark>"));
        }
        self
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Returns the length in bytes of the prefix that this HTML shares with `other`, and the
    /// remainder. The remainder may start inside a tag, so it must not be shown by itself.
    #[cfg(feature = "ssr")]
    pub fn split_common_prefix(&self, other: &Self) -> (usize, Self) {
        let same = self.0.chars().zip(other.0.chars()).take_while(|(own, other)| own == other);
        let kept = same.map(|(c, _)| c.len_utf8()).sum();
        (kept, Self(self.0[kept..].to_owned()))
    }

    /// Returns the first `kept` bytes followed by `rest`, which reverses `split_common_prefix`.
    pub fn spliced(&self, kept: usize, rest: &Self) -> Self {
        self.0.get(..kept).map_or_else(Self::default, |start| Self(format!("{start}{}", rest.0)))
    }

    /// Returns the web URLs that this HTML links to. In sanitised HTML, `<a href="` can only start
    /// a real link.
    pub fn links(&self) -> impl Iterator<Item = String> {
        let addresses =
            self.0.split("<a href=\"").skip(1).filter_map(|rest| rest.split('"').next());
        addresses
            .filter(|address| address.starts_with("http"))
            .map(|address| address.replace("&amp;", "&"))
    }
}

/// The state of a session when its page is rendered. Later changes arrive as [`PageUpdate`]s.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SessionData {
    pub transcript: Transcript,
    pub partial_replies: PartialReplies,
    /// The rendered HTML of each partial reply, keyed by attempt.
    pub partial_reply_html: BTreeMap<i64, PartialReplyHtml>,
    /// The rendered HTML of each event, keyed by sequence number: a turn's text, or each of a
    /// verdict's points in order.
    pub html: BTreeMap<i64, Vec<Html>>,
    pub context: Vec<DocumentSummary>,
    pub annotations: SessionAnnotations,
}

/// One message on the page's WebSocket.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PageUpdate {
    pub(crate) update: Option<Update>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) partial_replies: Vec<PartialReplyPatch>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) html: Vec<Html>,
    /// Summaries of the documents that the update adds, which are sent in place of their text.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) context: Vec<DocumentSummary>,
}

#[cfg(feature = "ssr")]
impl PageUpdate {
    pub async fn of(update: &Update) -> Self {
        let mut page = Self { update: Some(update.clone()), ..Self::default() };
        if let Some(Update::Event(log_entry)) = &mut page.update {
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
            [&protocol::QuotedText { text: turn.text.clone(), quotes: quotes.clone() }],
            mark,
        ),
        protocol::Event::Verdict { verdict } => with_footnote_marks(verdict.points(), mark),
        _ => Vec::new(),
    }
}

#[cfg(feature = "ssr")]
impl SessionData {
    pub async fn new(
        mut transcript: Transcript,
        partial_replies: PartialReplies,
        annotations: SessionAnnotations,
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
        // The page only mentions that a team background was used, so its text is not sent.
        if let Some(background) = &mut transcript.spec.team_background {
            background.clear();
        }
        transcript.spec.change = transcript.as_review().map(|session| {
            super::review::abridged(session.change, ::review::Ledger::of(&session).findings())
                .into()
        });

        let mut partial_reply_html = BTreeMap::new();
        for open in &transcript.open {
            if let Some(reply) = partial_replies.get(open.attempt) {
                partial_reply_html.insert(open.attempt, super::streaming::render(reply).await);
            }
        }
        Self { transcript, partial_replies, partial_reply_html, html, context, annotations }
    }
}

#[cfg(feature = "ssr")]
pub(super) async fn load(id: String) -> Result<SessionData, crate::page::PageError> {
    let (engine, session) = crate::request::resolve_session(&id).await?;
    let (transcript, partial_replies) = engine.live(&session).await?;
    Ok(SessionData::new(
        transcript,
        partial_replies,
        SessionAnnotations::of(&engine, &session).await?,
    )
    .await)
}
