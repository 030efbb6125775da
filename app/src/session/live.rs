//! The page's copy of a session.

use std::collections::BTreeMap;

use leptos::prelude::*;
use transcript::{PartialReplies, Transcript};

use super::{
    context::DocumentSummary,
    data::{Html, PageUpdate, SessionData},
    metadata::Extras,
    streaming::DraftHtml,
};

/// Why the transcript is being shown, which decides what is offered beside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "ssr"), allow(dead_code))]
pub(super) enum Purpose {
    Page,
    /// An exported file, which has no server behind it.
    File,
    /// Beside another session, whose turns have the same numbers.
    Comparison,
}

#[derive(Clone, Copy)]
pub(super) struct Live {
    pub purpose: Purpose,
    /// The path of the session's page: `/s/ID`, or a share link's.
    pub base: StoredValue<String>,
    pub transcript: RwSignal<Transcript>,
    pub drafts: RwSignal<PartialReplies>,
    pub draft_html: RwSignal<BTreeMap<i64, DraftHtml>>,
    /// The reader has selected text in an open turn, so the turns stay as they are laid out.
    pub is_selecting: RwSignal<bool>,
    pub html: StoredValue<BTreeMap<i64, Vec<Html>>>,
    pub context: RwSignal<Vec<DocumentSummary>>,
    pub extras: RwSignal<Extras>,
    /// The turn whose comment box is open.
    pub commenting: RwSignal<Option<u32>>,
    pub cut_off: RwSignal<bool>,
    /// The reader has asked to delete it.
    pub is_leaving: StoredValue<bool>,
}

impl Live {
    pub fn new(data: SessionData, purpose: Purpose, base: String) -> Self {
        Self {
            purpose,
            base: StoredValue::new(base),
            transcript: RwSignal::new(data.transcript),
            drafts: RwSignal::new(data.drafts),
            draft_html: RwSignal::new(data.draft_html),
            is_selecting: RwSignal::new(false),
            html: StoredValue::new(data.html),
            context: RwSignal::new(data.context),
            extras: RwSignal::new(data.extras),
            commenting: RwSignal::new(None),
            cut_off: RwSignal::new(false),
            is_leaving: StoredValue::new(false),
        }
    }

    pub fn id(self) -> String {
        self.transcript.with_untracked(|transcript| transcript.id.to_string())
    }

    /// The address of the element called `id` on the session's own page.
    pub fn address(self, id: &str) -> String {
        match self.purpose {
            Purpose::Comparison => format!("{}#{id}", self.base.get_value()),
            _ => format!("#{id}"),
        }
    }

    /// The address of the place where the context has `words`, for a reader who may see that.
    pub fn passage_address(self, document: &str, words: &str) -> Option<String> {
        let is_there = self.purpose != Purpose::File && !self.context.read_untracked().is_empty();
        let [document, words] =
            [document, protocol::text::clip(words, 1_000)].map(crate::escape_for_url);
        is_there.then(|| {
            format!("{}/context?name={document}&words={words}#passage", self.base.get_value())
        })
    }

    pub fn html_of(self, seq: i64) -> Vec<Html> {
        self.html.with_value(|html| html.get(&seq).cloned().unwrap_or_default())
    }

    /// Something about the session, which changes only when that thing does.
    pub fn memo<T: PartialEq + Send + Sync + 'static>(
        self,
        of: impl Fn(&Transcript) -> T + Send + Sync + 'static,
    ) -> Memo<T> {
        Memo::new(move |_| self.transcript.with(&of))
    }

    pub fn take(self, PageUpdate { update, drafts, html, context }: PageUpdate) {
        if !context.is_empty() {
            self.context.write().extend(context);
        }
        for patch in drafts {
            if self.drafts.with_untracked(|drafts| drafts.get(patch.attempt).is_some()) {
                self.draft_html.write().entry(patch.attempt).or_default().apply(patch);
            }
        }
        let Some(update) = update else { return };
        match update {
            protocol::Update::Delta(delta) => self.drafts.update(|drafts| drafts.apply(&delta)),
            protocol::Update::Event(recorded) => {
                self.html.update_value(|all| drop(all.insert(recorded.seq, html)));
                self.transcript.update(|transcript| transcript.apply(recorded));
                self.transcript.with_untracked(|transcript| {
                    self.drafts.update(|drafts| drafts.keep_only(&transcript.open));
                    self.draft_html.write_untracked().retain(|attempt, _| {
                        transcript.open.iter().any(|it| it.attempt == *attempt)
                    });
                });
            }
        }
    }
}
