//! What a session's page is given: the transcript, with models' Markdown turned into HTML.

use std::collections::BTreeMap;

use leptos::prelude::*;
use protocol::Update;
use serde::{Deserialize, Serialize};
use transcript::{PartialReplies, Transcript};

use super::{
    context::DocumentSummary,
    metadata::Extras,
    streaming::{DraftHtml, DraftPatch},
};

/// The code with which a WebSocket is closed when its reader may no longer read.
pub const ACCESS_ENDED: u16 = 4403;

/// A footnote mark is rendered as a link to this address and its number. Sanitised HTML has no
/// relative links, so the page puts in the real address afterwards.
const FOOTNOTE_ADDRESS: &str = "https://footnote.invalid/";

/// Sanitised on the server. It is the only thing that a page puts in as markup.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Html(pub(super) String);

impl Html {
    pub fn show(self) -> impl IntoView {
        // Chinese, Japanese and Korean draw the same characters differently.
        let has =
            |letters: std::ops::RangeInclusive<char>| self.0.chars().any(|c| letters.contains(&c));
        let language = [('ぁ'..='ヿ', "ja"), ('가'..='힣', "ko"), ('一'..='鿿', "zh")]
            .into_iter()
            .find_map(|(letters, code)| has(letters).then_some(code));
        let is_mostly_latin = self.0.len() < self.0.chars().count() * 5 / 4;
        view! { <div class="prose" dir="auto" lang=language.filter(|_| !is_mostly_latin) inner_html=self.0></div> }
    }

    /// Points each footnote mark at `address` followed by its number. In sanitised HTML, only a
    /// link's own tag can have the text that is replaced.
    pub fn with_footnote_links(self, address: &str) -> Self {
        let opening = format!("<a href=\"{FOOTNOTE_ADDRESS}");
        let mut parts = self.0.split(&opening);
        let mut html = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let link = part.split_once('"').and_then(|(number, rest)| {
                let number: usize = number.parse().ok()?;
                // A title, which only a model's own link can have, may hold any character.
                let (_, after) = rest.split_once('>').filter(|(tag, _)| !tag.contains("title="))?;
                Some(format!("<a class=\"footnote\" href=\"{address}{number}\" aria-label=\"Quotation {number}\">{after}"))
            });
            html += &link.unwrap_or_else(|| format!("{opening}{part}"));
        }
        Self(html).with_highlighted_warnings()
    }

    /// Sets each warning that code has written into an answer apart from the text around it.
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

    /// How many bytes it starts with that `other` does too, and the rest, which is not to be shown by itself.
    #[cfg(feature = "ssr")]
    pub fn after_common_start(&self, other: &Self) -> (usize, Self) {
        let same = self.0.chars().zip(other.0.chars()).take_while(|(own, other)| own == other);
        let kept = same.map(|(c, _)| c.len_utf8()).sum();
        (kept, Self(self.0[kept..].to_owned()))
    }

    /// The reverse of `after_common_start`.
    pub fn spliced(&self, kept: usize, rest: &Self) -> Self {
        self.0.get(..kept).map_or_else(Self::default, |start| Self(format!("{start}{}", rest.0)))
    }

    /// The addresses that it links to. In sanitised HTML, only a link's own tag can start this way.
    pub fn links(&self) -> impl Iterator<Item = String> {
        let addresses =
            self.0.split("<a href=\"").skip(1).filter_map(|rest| rest.split('"').next());
        addresses
            .filter(|address| address.starts_with("http"))
            .map(|address| address.replace("&amp;", "&"))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct SessionData {
    pub transcript: Transcript,
    pub drafts: PartialReplies,
    /// By attempt.
    pub draft_html: BTreeMap<i64, DraftHtml>,
    /// By event: a turn's text, or each of a verdict's points in order.
    pub html: BTreeMap<i64, Vec<Html>>,
    pub context: Vec<DocumentSummary>,
    pub extras: Extras,
}

/// One message on the page's WebSocket.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PageUpdate {
    pub(crate) update: Option<Update>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) drafts: Vec<DraftPatch>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) html: Vec<Html>,
    /// In place of the documents that the update adds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) context: Vec<DocumentSummary>,
}

#[cfg(feature = "ssr")]
impl PageUpdate {
    pub async fn of(update: &Update) -> Self {
        let mut page = Self { update: Some(update.clone()), ..Self::default() };
        if let Some(Update::Event(recorded)) = &mut page.update {
            page.html = super::rendering::to_shared_html(markdown_in(&recorded.event)).await;
            page.context = recorded.event.documents().iter().map(DocumentSummary::of).collect();
            if !page.context.is_empty() {
                leave_out_texts(&mut recorded.event);
            }
        }
        page
    }
}

/// What the page is sent in another form, or does not show.
#[cfg(feature = "ssr")]
fn leave_out_texts(event: &mut protocol::Event) {
    use protocol::Event;

    match event {
        Event::TurnFinished { turn } if turn.seat == protocol::SeatId::Judge => turn.text.clear(),
        Event::ContextAdded { documents } => documents.iter_mut().for_each(|it| it.text.clear()),
        Event::Imported { config, .. } => *config = serde_json::Value::Null,
        _ => {}
    }
}

#[cfg(feature = "ssr")]
fn markdown_in(event: &protocol::Event) -> Vec<String> {
    use transcript::with_footnote_marks;

    // After an exclamation mark, a link would be read as an image.
    let mark = |number| format!("\u{2060}[{number}]({FOOTNOTE_ADDRESS}{number})");
    match event {
        // Its blocks are not to be shown, and the rest is in the verdict.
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
    pub async fn new(mut transcript: Transcript, drafts: PartialReplies, extras: Extras) -> Self {
        let context = transcript.documents().map(DocumentSummary::of).collect();
        let texts: Vec<Vec<String>> =
            transcript.entries.iter().map(|entry| markdown_in(&entry.event)).collect();
        let mut rendered = super::rendering::to_html(texts.concat()).await.into_iter();
        let mut html = BTreeMap::new();
        for (entry, texts) in transcript.entries.iter_mut().zip(texts) {
            html.insert(entry.seq, rendered.by_ref().take(texts.len()).collect());
            leave_out_texts(&mut entry.event);
        }
        transcript.spec.context.clear();
        // The page only says that there was one.
        transcript.spec.team_background.iter_mut().for_each(String::clear);
        transcript.spec.change = transcript.as_review().map(|session| {
            super::review::abridged(session.change, ::review::Ledger::of(&session).findings())
                .into()
        });
        let mut draft_html = BTreeMap::new();
        for open in &transcript.open {
            if let Some(draft) = drafts.get(open.attempt) {
                draft_html.insert(open.attempt, super::streaming::render(draft).await);
            }
        }
        Self { transcript, drafts, draft_html, html, context, extras }
    }
}

#[cfg(feature = "ssr")]
pub(super) async fn load(id: String) -> Result<SessionData, crate::page::PageError> {
    let (engine, session) = crate::request::named(&id).await?;
    let (transcript, drafts) = engine.live(&session).await?;
    Ok(SessionData::new(transcript, drafts, Extras::of(&engine, &session).await?).await)
}
