//! The page's reactive copy of a session, which updates from the server keep current.

use std::collections::BTreeMap;

use leptos::prelude::*;
use transcript::{PartialReplies, Transcript};

use super::{
    annotations::SessionMetadataAndComments,
    data::{DocumentSummary, InitialSessionState, PageUpdate},
    html::SanitisedHtml,
    partial_html::PartialReplyHtml,
};

/// The place in which a transcript is rendered, which decides what links and buttons it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "ssr"), allow(dead_code))]
pub(super) enum TranscriptRenderTarget {
    Page,
    /// An exported HTML file, which cannot call the server.
    File,
    /// The comparison page, beside another session whose turns have the same numbers.
    Comparison,
}

/// The signals that hold a session's state on its page. Components copy this handle freely.
#[derive(Clone, Copy)]
pub(super) struct LiveSession {
    pub render_target: TranscriptRenderTarget,
    /// The path of the session's page: `/s/ID`, or a share link's.
    pub base: StoredValue<String>,
    pub transcript: RwSignal<Transcript>,
    pub partial_replies: RwSignal<PartialReplies>,
    pub partial_reply_html: RwSignal<BTreeMap<i64, PartialReplyHtml>>,
    /// Whether the reader has selected text in an open turn. The layout of the turns is frozen
    /// meanwhile, so that the selection survives.
    pub is_selecting: RwSignal<bool>,
    pub html: StoredValue<BTreeMap<i64, Vec<SanitisedHtml>>>,
    pub context: RwSignal<Vec<DocumentSummary>>,
    pub annotations: RwSignal<SessionMetadataAndComments>,
    /// The number of the turn whose comment box is open.
    pub commenting: RwSignal<Option<u32>>,
    pub is_disconnected: RwSignal<bool>,
    /// Whether the user has asked to delete the session, so that the page is about to navigate
    /// away.
    pub is_leaving: StoredValue<bool>,
}

impl LiveSession {
    pub fn new(
        data: InitialSessionState,
        render_target: TranscriptRenderTarget,
        base: String,
    ) -> Self {
        Self {
            render_target,
            base: StoredValue::new(base),
            transcript: RwSignal::new(data.transcript),
            partial_replies: RwSignal::new(data.partial_replies),
            partial_reply_html: RwSignal::new(data.partial_reply_html),
            is_selecting: RwSignal::new(false),
            html: StoredValue::new(data.html),
            context: RwSignal::new(data.context),
            annotations: RwSignal::new(data.annotations),
            commenting: RwSignal::new(None),
            is_disconnected: RwSignal::new(false),
            is_leaving: StoredValue::new(false),
        }
    }

    pub fn id(self) -> String {
        self.transcript.with_untracked(|transcript| transcript.id.to_string())
    }

    /// Returns the URL of the element with this `id` on the session's own page.
    pub fn address(self, id: &str) -> String {
        match self.render_target {
            TranscriptRenderTarget::Comparison => format!("{}#{id}", self.base.get_value()),
            _ => format!("#{id}"),
        }
    }

    /// Returns the URL of the passage of a context document that contains `words`, or `None` if the
    /// reader cannot open the context.
    pub fn passage_address(self, document: &str, words: &str) -> Option<String> {
        let is_there = self.render_target != TranscriptRenderTarget::File
            && (!self.context.read_untracked().is_empty()
                || self.transcript.with_untracked(|it| {
                    it.snapshots().next().is_some()
                        || it.pages.iter().any(|saved| !saved.page.url.is_empty())
                }));
        let [document, words] =
            [document, protocol::text::clip(words, 1_000)].map(crate::escape_for_url);
        is_there.then(|| {
            format!("{}/context?name={document}&words={words}#passage", self.base.get_value())
        })
    }

    pub fn event_html(self, seq: i64) -> Vec<SanitisedHtml> {
        self.html.with_value(|html| html.get(&seq).cloned().unwrap_or_default())
    }

    /// Derives a value from the transcript, as a memo that notifies its readers only when the value
    /// changes.
    pub fn memo<T: PartialEq + Send + Sync + 'static>(
        self,
        derive: impl Fn(&Transcript) -> T + Send + Sync + 'static,
    ) -> Memo<T> {
        Memo::new(move |_| self.transcript.with(&derive))
    }

    pub fn apply_update(self, PageUpdate { update, partial_replies, html, context }: PageUpdate) {
        if !context.is_empty() {
            self.context.write().extend(context);
        }
        for patch in partial_replies {
            if self
                .partial_replies
                .with_untracked(|partial_replies| partial_replies.get(patch.attempt).is_some())
            {
                self.partial_reply_html.write().entry(patch.attempt).or_default().apply(patch);
            }
        }
        let Some(update) = update else { return };
        match update {
            protocol::SessionStreamMessage::Delta(delta) => {
                self.partial_replies.update(|partial_replies| partial_replies.apply(&delta))
            }
            protocol::SessionStreamMessage::Event(log_entry) => {
                self.html.update_value(|all| drop(all.insert(log_entry.seq, html)));
                self.transcript.update(|transcript| transcript.apply(log_entry));
                self.transcript.with_untracked(|transcript| {
                    self.partial_replies
                        .update(|partial_replies| partial_replies.retain_open(&transcript.open));
                    self.partial_reply_html.write_untracked().retain(|attempt, _| {
                        transcript.open.iter().any(|open| open.attempt == *attempt)
                    });
                });
            }
        }
    }
}
